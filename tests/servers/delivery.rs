//! From a real cluster to Slack and PagerDuty, through Prometheus and through vmalert at once.
//!
//! The stories share one control plane and overlap, since two of them must sit out the exporter's real 170 s.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::alertmanager::Alertmanager;
use testbed::api::{Api, path, text};
use testbed::exporter::Exporter;
use testbed::objects::{Behaviour, CronJob, change_behaviour, change_pod_behaviour};
use testbed::process::{free_port, run};
use testbed::prometheus::{Prometheus, hurried, shipped_rules};
use testbed::proxy::{Fault, Proxy};
use testbed::vmalert::Vmalert;
use testbed::wait::{Repeating, wait_until};

use crate::support::{Cluster, assert_has, binary};

const ARGUMENTS: &[&str] =
    &["--copy-labels=team", "--grace=15s", "--external-url=https://cron.example/", "--state-configmap=default/state"];

struct Stacks {
    prometheus: Prometheus,
    vmalert: Vmalert,
    /// Prometheus' and vmalert's.
    alertmanagers: [Alertmanager; 2],
}

impl Stacks {
    fn start(ports: &[u16]) -> Self {
        let (alertmanagers, rules) = ([(); 2].map(|()| Alertmanager::start()), hurried(&shipped_rules()));
        Self {
            prometheus: Prometheus::start(&[("cronjob-exporter", ports)], "1s", &rules, Some(&alertmanagers[0])),
            vmalert: Vmalert::start(ports, &rules, &alertmanagers[1]),
            alertmanagers,
        }
    }

    #[track_caller]
    fn wait_for_delivery(&self, line: &str, seconds: u64) {
        wait_until(line, seconds, || self.alertmanagers.iter().all(|it| deliveries(it).iter().any(|it| it == line)));
    }

    #[track_caller]
    fn wait_for_no_series(&self, expression: &str) {
        wait_until(&format!("nothing to match {expression}"), 90, || {
            self.prometheus.query(expression).is_empty() && self.vmalert.query(expression).is_empty()
        });
    }
}

fn deliveries(alertmanager: &Alertmanager) -> Vec<String> {
    let line = |alert: &Value| {
        let fields = ["/status", "/labels/alertname", "/labels/namespace", "/labels/cronjob", "/receiver"];
        let words = fields.iter().filter_map(|field| alert.pointer(field)?.as_str());
        // The exporter's own namespace differs between the two scrapes.
        words.filter(|word| !["monitoring", "cronjob-exporter"].contains(word)).collect::<Vec<_>>().join(" ")
    };
    let mut lines: Vec<String> = alertmanager.delivered().iter().map(line).collect();
    lines.retain(|line| !line.contains("CronJobExporterNamespaceRenamed"));
    lines.sort();
    lines
}

/// Ends the runs of `flaky`: two of every three fail, until ten have.
fn play_flaky(api: &Api) -> Repeating {
    CronJob::rapid("flaky", Behaviour::Hang).create(api);
    let (api, mut ended) = (api.clone(), HashSet::new());
    Repeating::every(Duration::from_millis(300), move || {
        for pod in api.made_by("pods", "flaky") {
            if ended.insert(text(&pod, "/metadata/uid").to_string()) {
                let fails = ended.len() % 3 != 0 && ended.len() < 15;
                change_pod_behaviour(&api, &pod, if fails { Behaviour::Exit(1) } else { Behaviour::Succeed });
            }
        }
    })
}

#[test]
fn each_trouble_is_one_message_to_the_right_team_from_either_engine() {
    let mut cluster = Cluster::start();
    let (api, kubeconfig) = (cluster.api.clone(), cluster.plane.admin_kubeconfig());
    let billing = json!({ "metadata": { "name": "billing", "labels": { "team": "billing" } } });
    api.send("POST", "/api/v1/namespaces", &billing);
    let proxy = Proxy::start(&api.url);
    let mut first = cluster.exporter(ARGUMENTS);
    let second = Exporter::start(binary(), &cluster.plane.admin_kubeconfig_for(&proxy.url()), ARGUMENTS);
    let port_after_move = free_port();
    let flaky = play_flaky(&api);
    let stacks = Stacks::start(&[first.port, second.port, port_after_move]);

    // A critical and an ordinary failure in one namespace.
    let nightly = |name| CronJob::new(name, "", Behaviour::Fail).namespace("billing");
    nightly("payroll").setting("severity", "critical").run_once(&api);
    nightly("invoices").run_once(&api);
    stacks.wait_for_delivery("firing CronJobFailingCritical billing payroll billing-pager", 120);
    stacks.wait_for_delivery("firing CronJobFailing billing invoices billing-chat", 120);

    // A rerun by hand fails for another cause.
    change_behaviour(&api, "billing", "invoices", Behaviour::Exit(2));
    run(cluster.plane.client("kubectl").args("-n billing create job rerun --from=cronjob/invoices".split(' ')), "");
    wait_until("the new cause", 120, || {
        let has_it = |alert: &Value| text(alert, "/annotations/summary").ends_with("failed: Error (exit code 2)");
        stacks.alertmanagers.iter().all(|alertmanager| alertmanager.active().iter().any(has_it))
    });

    // The controller stops, once the flaky runs have been played.
    first.wait_until("fifteen runs", 240, |scrape| scrape.runs("flaky", "succeeded") >= 5.0);
    drop(flaky);
    // Missed slots would push its runs out of the last 20.
    api.patch(&path("cronjobs", "default", "flaky"), json!({ "spec": { "schedule": "@every 24h" } }));
    cluster.plane.controllers = None;
    for (index, namespace) in ["default", "billing"].iter().cycle().take(5).enumerate() {
        CronJob::new(&format!("waiting-{index}"), "", Behaviour::Succeed).namespace(namespace).run_once(&api);
    }

    // One replica falls out of date, and the other moves, so that for a while neither says anything.
    proxy.set(Fault::Status(503));
    second.wait_until("it to serve no alerts", 90, |scrape| scrape.find("cronjob_alert", &[]).is_none());
    assert!(first.process.terminate().success());
    stacks.wait_for_no_series("count_over_time(cronjob_alert[8s]) > 0");
    let moved = Exporter::launch(binary(), &kubeconfig, ARGUMENTS, port_after_move).ready();
    moved.wait_until("the alert", 60, |scrape| scrape.of("payroll", "alert") == Some(1.0));

    let acknowledged =
        json!({ "cronjob-exporter/acknowledged": jiff::Timestamp::from_second(testbed::unix_now() - 20).unwrap() });
    api.patch(&path("cronjobs", "billing", "payroll"), json!({ "metadata": { "annotations": acknowledged } }));
    stacks.wait_for_delivery("resolved CronJobFailingCritical billing payroll billing-pager", 90);
    stacks.wait_for_delivery("firing CronJobControllerStalled platform-pager", 240);
    stacks.wait_for_delivery("firing CronJobFlaky default flaky platform-chat", 60);

    let scrape = moved.scrape();
    assert_eq!(scrape.problems("waiting-0"), ["missed:NotStarted"]);
    assert_eq!(scrape.find("cronjob_alert", &[("problem", "missed")]), None);
    assert!(stacks.prometheus.rules().iter().all(|rule| rule["health"] == "ok"));
    stacks.alertmanagers.iter().for_each(check_messages);
    let labels = stacks.alertmanagers.each_ref().map(|alertmanager| {
        alertmanager.delivered().into_iter().find(|it| it["labels"]["cronjob"] == "invoices").unwrap()["labels"].take()
    });
    let names = labels.map(|labels| labels.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" "));
    assert_eq!(names[0], "alertname cluster cronjob label_team namespace severity");
    assert_eq!(names[1], "alertgroup alertname cronjob exported_namespace label_team namespace region severity");
}

fn check_messages(alertmanager: &Alertmanager) {
    assert_eq!(
        deliveries(alertmanager),
        [
            "firing CronJobControllerStalled platform-pager",
            "firing CronJobFailing billing invoices billing-chat",
            "firing CronJobFailingCritical billing payroll billing-pager",
            "firing CronJobFlaky default flaky platform-chat",
            "resolved CronJobFailingCritical billing payroll billing-pager",
        ]
    );
    let mut events = alertmanager.messages("/pagerduty");
    events.retain(|event| text(event, "/routing_key").ends_with("billing"));
    let [opened, closed] = &events[..] else { panic!("{events:?}") };
    assert_has(text(opened, "/payload/summary"), &["CronJob billing/payroll failed: OOMKilled (exit code 137)"]);
    assert_eq!((text(closed, "/event_action"), &closed["dedup_key"]), ("resolve", &opened["dedup_key"]));

    let chat = alertmanager.messages("/slack").into_iter().find(|message| message["channel"] == "#billing").unwrap();
    assert_has(text(&chat, "/attachments/0/title"), &["CronJob billing/invoices failed: OOMKilled (exit code 137)"]);
    let body = text(&chat, "/attachments/0/text");
    assert_has(
        body,
        &["https://cron.example/?cronjob=billing/invoices", "kubectl -n billing describe cronjob invoices"],
    );
    assert!(!body.contains("Runbook") && !body.contains("no value"), "{body}");
}
