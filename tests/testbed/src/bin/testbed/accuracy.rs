//! The same scenarios for two sets of rules, with hours scaled down to minutes for both.

use std::collections::HashSet;
use std::path::Path;

use testbed::api::{Api, path};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::kubelet::{Kubelet, node_of};
use testbed::objects::{Behaviour, CronJob, change_behaviour, change_pod_behaviour};
use testbed::process::{Process, free_port};
use testbed::prometheus::{Prometheus, hurried, shipped_rules};
use testbed::unix_now;
use testbed::wait::{pause_seconds, wait_until};

/// Most scenarios run each minute, so 150 s stands for "two and a half intervals". All three leave out suspended CronJobs
/// where they can, and wait as long as the other rules do.
const USUAL_RULES: &str = r#"
  - name: usual
    rules:
      - alert: UsualJobFailed
        for: 10s
        expr: |
          max by (namespace, cronjob) (label_replace(
            kube_job_failed{condition="true"} * on (namespace, job_name) group_left (owner_name) kube_job_owner,
            "cronjob", "$1", "owner_name", "(.+)")) > 0
      - alert: UsualNoSuccess
        for: 10s
        expr: |
          time() - kube_cronjob_status_last_successful_time > 150
          unless on (namespace, cronjob) kube_cronjob_spec_suspend == 1
      - alert: UsualLate
        for: 10s
        expr: |
          time() - kube_cronjob_next_schedule_time > 60
          unless on (namespace, cronjob) kube_cronjob_spec_suspend == 1
"#;

/// The CronJob, what happens to it, and whether someone should be paged.
const SCENARIOS: [(&str, &str, bool); 13] = [
    ("healthy", "Succeeds every time", false),
    ("node-lost", "Succeeds, and its Pods go with the node", false),
    ("old-failure", "Failed once, and has succeeded since", false),
    ("weekday", "A weekday job at the weekend", false),
    ("resumed", "Resumed after a long suspension", false),
    ("slow-forbid", "Outlasts its interval under Forbid, on purpose", false),
    ("failing", "Fails every time", true),
    ("no-history", "Has always failed, with history limits 0", true),
    ("late-failure", "A rare job fails once, with history limits 0", true),
    ("job-quota", "A quota refuses its Jobs", true),
    ("pod-quota", "A quota refuses its Pods", true),
    ("hung", "Hangs under Forbid, with no annotation", true),
    ("controller", "The controller manager is stopped", true),
];

pub fn run(binary: &Path, ksm: &Path) {
    let mut plane = ControlPlane::start();
    let (api, kubeconfig) = (plane.api.clone(), plane.admin_kubeconfig());
    let _kubelet = Kubelet::start(&api);
    let exporter = Exporter::start(binary, &kubeconfig, &["--start-timeout=60s"]);
    let port = free_port();
    let _peer = Process::start(&mut crate::peer::command(ksm, &kubeconfig, port), &plane.file("peer.log"));
    let jobs = [("cronjob-exporter", &[exporter.port][..]), ("kube-state-metrics", &[port])];
    let prometheus = Prometheus::start(&jobs, "2s", &(hurried(&shipped_rules()) + USUAL_RULES), None);
    let firing = |seconds: u64| -> HashSet<(String, bool)> {
        let alerts = prometheus.query(&format!(
            r#"max_over_time(ALERTS{{alertstate="firing", severity!="info", cronjob!=""}}[{seconds}s])"#
        ));
        alerts.iter().map(|(labels, _)| (labels["cronjob"].clone(), labels["alertname"].starts_with("Usual"))).collect()
    };

    println!("Playing the scenarios, which takes about ten minutes...");
    let judged_seconds = play(&api);
    let mut paged = firing(judged_seconds);
    plane.controllers = None;
    pause_seconds(180);
    paged.extend(firing(60).into_iter().filter(|(name, _)| name == "controller"));

    println!("\n| Scenario | Should page | cronjob-exporter | kube-state-metrics rules |\n| --- | --- | --- | --- |");
    for (name, story, should_page) in SCENARIOS {
        let [ours, theirs] = [false, true].map(|usual| match (should_page, paged.contains(&(name.into(), usual))) {
            (false, true) => "**false page**",
            (true, false) => "**silent**",
            _ => "right",
        });
        println!("| {story} | {} | {ours} | {theirs} |", if should_page { "yes" } else { "no" });
    }
}

/// Returns for how long every scenario has been in the state that it is judged on.
fn play(api: &Api) -> u64 {
    wait_until("the start of a minute", 70, || (5..20).contains(&(unix_now() % 60)));
    let minute = |from_now: i64| (unix_now() / 60 + from_now) % 60;
    let each_minute = |name, behaviour| CronJob::new(name, "* * * * *", behaviour);
    let with_pause = |name| CronJob::new(name, &format!("{} * * * *", minute(1)), Behaviour::Succeed);
    for (namespace, resource) in [("job-quota", "count/jobs.batch"), ("pod-quota", "pods")] {
        api.create_namespace(namespace);
        api.forbid_by_quota(namespace, resource);
        each_minute(namespace, Behaviour::Succeed).namespace(namespace).create(api);
    }
    let cronjobs = [
        each_minute("healthy", Behaviour::Succeed),
        each_minute("controller", Behaviour::Succeed),
        each_minute("node-lost", Behaviour::Succeed),
        each_minute("old-failure", Behaviour::Fail),
        with_pause("weekday"),
        each_minute("resumed", Behaviour::Succeed).set("/spec/startingDeadlineSeconds", 10),
        each_minute("slow-forbid", Behaviour::Hang).policy("Forbid"),
        each_minute("failing", Behaviour::Fail),
        each_minute("no-history", Behaviour::Fail).without_history(),
        CronJob::new("late-failure", &format!("{} * * * *", minute(2)), Behaviour::Fail).without_history(),
        each_minute("hung", Behaviour::Succeed).policy("Forbid"),
    ];
    cronjobs.into_iter().for_each(|cronjob| drop(cronjob.create(api)));
    pause_seconds(65);
    change_behaviour(api, "default", "old-failure", Behaviour::Succeed);
    change_behaviour(api, "default", "hung", Behaviour::Hang);
    api.suspend("default", "resumed", true);
    api.delete(&path("nodes", "", &node_of("node-lost")));
    pause_seconds(90);
    let judged_from = std::time::Instant::now();
    pause_seconds(90);
    // This run has taken three of its intervals, and ends well.
    for pod in api.made_by("pods", "slow-forbid") {
        change_pod_behaviour(api, &pod, Behaviour::Succeed);
    }
    api.suspend("default", "resumed", false);
    pause_seconds(110);
    judged_from.elapsed().as_secs()
}
