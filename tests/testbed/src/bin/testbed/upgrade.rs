//! Replaces a running older release with this one, by the changelog alone, with both stores.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::api::{Api, path_of, text};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::http::get_text;
use testbed::kubelet::Kubelet;
use testbed::objects::{Behaviour, CronJob};
use testbed::scrape::Scrape;
use testbed::wait::{wait_for, wait_until};

/// How long 0.1.0's rules let a problem last before they alert.
const ALERT_WAIT: Duration = Duration::from_secs(170);
const ALERTING_AGAIN_WITHIN: Duration = Duration::from_secs(60);
/// `(CronJob, problem)` of some that must be alerting before the upgrade. Any others that are get checked too.
const PROBLEMS: [(&str, &str); 7] = [
    ("always-fails", "failing"),
    ("failed-once", "failing"),
    ("bad-image", "stuck"),
    ("hangs", "overrunning"),
    ("refused", "missed"),
    ("queued", "overdue"),
    ("deleted-unfinished", "overdue"),
];
/// Their Jobs are gone and no more come, so only the checkpoint knows what they did.
const AT_REST: [&str; 2] = ["failed-once", "succeeded-once"];
const FACTS: [&str; 5] = ["problems", "last_success", "last_failure", "consecutive_failures", "usual_duration_seconds"];

type Problem = (String, String);

pub fn run(new_binary: &Path, old_binary: &Path) {
    let plane = ControlPlane::start();
    let (api, kubelet) = (&plane.api, Kubelet::start(&plane.api));
    let kubeconfig = account_with_the_old_rights(&plane);
    let stores = [format!("--state-file={}", plane.file("state").display()), "--state-configmap=default/state".into()];
    let start = |binary, store| Exporter::start(binary, &kubeconfig, &[store, "--grace=10s", "--start-timeout=10s"]);
    let old = stores.each_ref().map(|store| start(old_binary, store));
    create_cronjobs(api);
    let alerting = wait_until_alerting(&old[0]);
    println!("Alerting in the old release: {alerting:?}");

    let mut upgraded = Vec::new();
    for (mut old, store) in old.into_iter().zip(&stores) {
        let before = cronjobs(&old);
        let started = Instant::now();
        // A Deployment starts the new Pod before it stops the old one. A volume is held by one at a time.
        let rolling = store.contains("configmap").then(|| start(new_binary, store));
        assert!(old.process.terminate().success());
        let new = rolling.unwrap_or_else(|| start(new_binary, store));
        let silent = wait_for("the alerts", 2 * ALERT_WAIT.as_secs(), || {
            let scrape = new.scrape();
            let silent: Vec<_> = alerting.iter().filter(|problem| !is_alerting(&scrape, problem)).collect();
            (silent.is_empty() || started.elapsed() > ALERTING_AGAIN_WITHIN).then_some(silent)
        });
        assert!(silent.is_empty(), "{store}: not alerting again within a minute: {silent:?}");
        println!("{store}: all {} are alerting again after {:.1?}", alerting.len(), started.elapsed());
        assert_nothing_lost(&before, &cronjobs(&new));
        upgraded.push((new, before));
    }

    api.suspend("default", "always-fails", true);
    for ((mut new, before), store) in upgraded.into_iter().zip(&stores) {
        let has_every_failure = |scrape: &Scrape| {
            let is_idle = api.made_by("jobs", "always-fails").is_empty();
            is_idle && scrape.of("always-fails", "consecutive_failures") == Some(kubelet.count("always-fails", false))
        };
        let scrape = new.wait_until("every failure, each once", 90, has_every_failure);
        assert_eq!(scrape.problems("always-succeeds"), [""; 0]);
        assert!(new.process.terminate().success());
        let log = new.process.log();
        assert!(!["cannot save", "cannot load", "aside"].iter().any(|words| log.contains(words)), "{log}");

        let restarted = start(new_binary, store);
        restarted.wait_until("every failure after a restart", 30, has_every_failure);
        assert_nothing_lost(&before, &cronjobs(&restarted));
        let failures = kubelet.count("always-fails", false);
        println!("{store}: nothing is lost, after a restart either; {failures} failures in a row, as the kubelet says");
    }
}

/// No more than the chart of 0.1.0 granted.
fn account_with_the_old_rights(plane: &ControlPlane) -> PathBuf {
    let api = &plane.api;
    api.create_account("default", "exporter");
    api.grant("exporter", "", &["cronjobs", "jobs", "pods", "events"]);
    let names: Vec<String> = (0..32).map(|bucket| format!("state-{bucket}")).chain(["state".into()]).collect();
    let metadata = json!({ "name": "state", "namespace": "default" });
    let verbs = ["get", "create", "patch"];
    let rule = json!({ "apiGroups": [""], "resources": ["configmaps"], "resourceNames": names, "verbs": verbs });
    api.create("roles", &json!({ "metadata": metadata, "rules": [rule] }));
    let subjects = json!([{ "kind": "ServiceAccount", "name": "exporter", "namespace": "default" }]);
    let role = json!({ "kind": "Role", "name": "state" });
    api.create("rolebindings", &json!({ "metadata": metadata, "roleRef": role, "subjects": subjects }));
    plane.account_kubeconfig("default", "exporter")
}

fn create_cronjobs(api: &Api) {
    CronJob::rapid("always-fails", Behaviour::Fail).create(api);
    CronJob::rapid("always-succeeds", Behaviour::Succeed).create(api);
    CronJob::new("failed-once", "", Behaviour::Fail).without_history().run_once(api);
    CronJob::new("succeeded-once", "", Behaviour::SucceedAfter(3)).without_history().run_once(api);
    CronJob::new("bad-image", "", Behaviour::ImagePull).run_once(api);
    CronJob::new("hangs", "", Behaviour::Hang).setting("max-duration", "10s").run_once(api);
    CronJob::new("queued", "", Behaviour::Succeed).job("suspend", true).setting("max-duration", "10s").run_once(api);
    CronJob::new("deleted-unfinished", "", Behaviour::Hang).run_once(api);
    let job = wait_for("a Job", 60, || api.made_by("jobs", "deleted-unfinished").pop());
    api.delete(&path_of("jobs", &job));
    api.create_namespace("full");
    api.forbid_by_quota("full", "count/jobs.batch");
    CronJob::rapid("refused", Behaviour::Succeed).namespace("full").create(api);
}

/// Returns each problem that has lasted long enough to alert, once the expected ones have.
fn wait_until_alerting(exporter: &Exporter) -> Vec<Problem> {
    let mut since = BTreeMap::<Problem, Instant>::new();
    let mut alerting = Vec::new();
    wait_until("the problems to alert", 2 * ALERT_WAIT.as_secs(), || {
        let of_cronjob = |(name, cronjob): (String, Value)| -> Vec<Problem> {
            list(&cronjob["problems"]).iter().map(|problem| (name.clone(), text(problem, "/problem").into())).collect()
        };
        let problems = cronjobs(exporter).into_iter().flat_map(of_cronjob);
        since = problems.map(|it| (it.clone(), since.get(&it).copied().unwrap_or_else(Instant::now))).collect();
        alerting = since.iter().filter(|(_, since)| since.elapsed() >= ALERT_WAIT).map(|(it, _)| it.clone()).collect();
        PROBLEMS.iter().all(|&(cronjob, problem)| alerting.contains(&(cronjob.into(), problem.into())))
    });
    alerting
}

fn is_alerting(scrape: &Scrape, (cronjob, problem): &Problem) -> bool {
    let labels = [format!("cronjob=\"{cronjob}\""), format!("problem=\"{problem}\"")];
    scrape.lines("cronjob_alert", &labels).any(|line| line.ends_with(" 1"))
}

fn assert_nothing_lost(before: &BTreeMap<String, Value>, after: &BTreeMap<String, Value>) {
    assert_eq!(before.keys().collect::<Vec<_>>(), after.keys().collect::<Vec<_>>());
    for name in AT_REST {
        assert_eq!(list(&before[name]["history"]).len(), 1, "{name} has not run");
        for fact in FACTS.into_iter().chain(["history"]) {
            let (old, new) = (&before[name][fact], &after[name][fact]);
            assert!(is_kept(old, new), "{fact} of {name} was {old}, and is {new}");
        }
    }
}

/// Objects may have gained fields.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(key, old)| old.is_null() || is_kept(old, &new[key])),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_kept(old, new))
        }
        _ => old == new,
    }
}

/// By name, from the JSON.
fn cronjobs(exporter: &Exporter) -> BTreeMap<String, Value> {
    let listing: Value = serde_json::from_str(&get_text(&exporter.url("/api/v1/cronjobs")).expect("JSON")).unwrap();
    list(&listing["cronjobs"]).iter().map(|cronjob| (text(cronjob, "/name").into(), cronjob.clone())).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}
