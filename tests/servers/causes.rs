//! Why a run did not happen, on the real control plane.

use std::process::Command;

use serde_json::{Value, json};
use testbed::api::{path, path_of, text};
use testbed::exporter::Exporter;
use testbed::http::{get, get_text};
use testbed::kubelet::{STATUS_MESSAGE, node_of};
use testbed::objects::{Behaviour, CronJob};
use testbed::wait::{wait_for, wait_until};

use crate::support::{Cluster, assert_has, binary, caught_up};

fn running_pod(cluster: &Cluster, cronjob: &str, other_than: &Value) -> Value {
    wait_for("a running Pod", 150, || {
        let mut pods = cluster.api.made_by("pods", cronjob).into_iter();
        pods.find(|pod| pod["status"]["phase"] == "Running" && pod["metadata"]["uid"] != other_than["metadata"]["uid"])
    })
}

#[test]
fn evicted_lost_and_orphaned_pods_are_explained() {
    let cluster = Cluster::start();
    let (api, exporter) = (&cluster.api, cluster.exporter(&[]));
    let names = ["evicted", "lost", "orphaned", "cleaned"];
    for name in names {
        CronJob::new(name, "", Behaviour::Hang).set("/spec/jobTemplate/spec/backoffLimit", 3).run_once(api);
    }
    let [evicted, lost, ..] = names.map(|name| running_pod(&cluster, name, &Value::Null));
    api.delete(&path("nodes", "", &node_of("lost")));
    let eviction =
        json!({ "apiVersion": "policy/v1", "kind": "Eviction", "metadata": { "name": evicted["metadata"]["name"] } });
    api.send("POST", &format!("{}/eviction", path_of("pods", &evicted)), &eviction);
    // With no propagation policy, the API orphans a Job's Pods.
    api.send("DELETE", &path_of("jobs", &api.made_by("jobs", "orphaned")[0]), &Value::Null);
    api.delete(&path_of("jobs", &api.made_by("jobs", "cleaned")[0]));

    running_pod(&cluster, "evicted", &evicted);
    running_pod(&cluster, "lost", &lost);
    let scrape = caught_up(&exporter);
    for (name, reason) in [("evicted", "EvictionByEvictionAPI"), ("lost", "DeletionByPodGC")] {
        assert_eq!(scrape.find("cronjob_pod_disruptions_total", &[("cronjob", name), ("reason", reason)]), Some(1.0));
        assert_eq!(scrape.of(name, "healthy"), Some(1.0));
        assert_has(
            &get_text(&exporter.url(&format!("/?cronjob=default/{name}"))).unwrap(),
            &["started again from zero", reason],
        );
        assert_has(&cluster.command(&["explain", name]), &["started again from zero on a new Pod", "evicted"]);
    }
    for scrape in [scrape, cluster.exporter(&[]).scrape()] {
        assert_eq!((scrape.of("orphaned", "orphaned_pods"), scrape.of("cleaned", "orphaned_pods")), (Some(1.0), None));
    }
    let orphan = &api.made_by("pods", "orphaned")[0];
    assert_has(
        &cluster.command(&["explain", "orphaned"]),
        &["left 1 Pod running", &format!("delete pod {}", text(orphan, "/metadata/name"))],
    );
}

#[test]
fn quotas_and_waiting_pods_are_explained_with_and_without_rights() {
    let cluster = Cluster::start();
    let (api, flags) = (&cluster.api, ["--grace=5s", "--start-timeout=10s"]);
    api.create_account("default", "narrow");
    api.grant("narrow", "", &["cronjobs", "jobs"]);
    let narrow = Exporter::start(binary(), &cluster.plane.account_kubeconfig("default", "narrow"), &flags);
    let exporter = cluster.exporter(&flags);
    for (name, resource) in [("no-job", "count/jobs.batch"), ("no-pod", "pods")] {
        api.create_namespace(name);
        api.forbid_by_quota(name, resource);
        CronJob::rapid(name, Behaviour::Succeed).policy("Forbid").namespace(name).create(api);
    }
    CronJob::new("no-node", "", Behaviour::Unschedulable).run_once(api);
    CronJob::new("no-image", "", Behaviour::ImagePull).run_once(api);

    exporter.wait_for_problems("no-job", &["missed:CreateRefused"]);
    exporter.wait_for_problems("no-pod", &["stuck:NoPods"]);
    exporter.wait_for_problems("no-node", &["stuck:Unschedulable"]);
    exporter.wait_for_problems("no-image", &["stuck:ImagePull"]);
    let explain = |name: &str| cluster.command(&["explain", name, flags[0], flags[1]]);
    assert_has(
        &explain("no-job/no-job"),
        &["refused to create the Job", "exceeded quota: none, requested: count/jobs.batch=1"],
    );
    assert_has(&explain("no-pod/no-pod"), &["no Pod could be created", "exceeded quota: none, requested: pods=1"]);
    assert_has(&explain("no-node"), &["stuck (Unschedulable)", "no node fits its Pod", STATUS_MESSAGE]);
    assert_has(&cluster.command(&["explain", "no-node"]), &[": healthy", "normal while a node pool scales from zero"]);

    narrow.wait_for_problems("no-job", &["missed:NotStarted"]);
    assert!(narrow.wait_for_problems("no-pod", &["stuck:NoPods"]).is_synced());
    assert_eq!(
        ["pods", "events"].map(|resource| narrow
            .process
            .log()
            .matches(&format!("no right to list and watch {resource}"))
            .count()),
        [1, 1]
    );

    api.create_account("default", "nobody");
    let refused = Command::new(binary())
        .args(["status", "--kubeconfig"])
        .arg(cluster.plane.account_kubeconfig("default", "nobody"))
        .output()
        .unwrap();
    assert_eq!(refused.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&refused.stderr), &["403", "grant list and watch on cronjobs and jobs", "-n"]);
}

/// All that the gzip streams in a checkpoint hold.
fn inflated(checkpoint: &[u8]) -> String {
    let mut bytes = Vec::new();
    for start in 0..checkpoint.len() {
        std::io::copy(&mut flate2::bufread::GzDecoder::new(&checkpoint[start..]), &mut bytes).ok();
    }
    String::from_utf8_lossy(&bytes).into()
}

#[test]
fn planted_secrets_reach_no_response_log_or_checkpoint() {
    let cluster = Cluster::start();
    let state = cluster.plane.file("state");
    let mut exporter =
        cluster.exporter(&["--log-level=trace", "--start-timeout=1s", "--state-file", state.to_str().unwrap()]);
    let container = json!({ "name": "main", "image": "example", "args": ["s3cr3t-argument"], "env": [{ "name": "A", "value": "s3cr3t-value" }] });
    for (name, behaviour) in [("failing", Behaviour::Fail), ("waiting", Behaviour::ImagePull)] {
        let cronjob = CronJob::new(name, "", behaviour)
            .set("/spec/jobTemplate/spec/template/spec/containers", json!([container]));
        cronjob
            .set("/metadata/annotations/note", "s3cr3t-annotation")
            .setting("grace", "s3cr3t-setting")
            .run_once(&cluster.api);
    }
    exporter.wait_for_problems("failing", &["failing:BackoffLimitExceeded"]);
    exporter.wait_for_problems("waiting", &["stuck:ImagePull"]);
    assert_has(&cluster.command(&["explain", "failing"]), &["exited with code 137, OOMKilled", STATUS_MESSAGE]);

    let paths = ["/metrics", "/", "/?cronjob=default/failing", "/?cronjob=default/waiting", "/api/v1/cronjobs"];
    let mut texts = paths.map(|path| String::from_utf8(get(&exporter.url(path), &[]).unwrap().1).unwrap()).to_vec();
    assert!(texts.iter().all(|text| text.contains("failing") || text.contains("waiting")));
    assert!(exporter.process.terminate().success());
    let saved = inflated(&std::fs::read(&state).unwrap());
    assert_has(&saved, &["failing", "waiting"]);
    texts.extend([exporter.process.log(), saved]);
    assert_eq!(texts.iter().find(|text| text.contains("s3cr3t") || text.contains(STATUS_MESSAGE)), None);
}

/// A proxy records the requests, and answers with logs that would clear the terminal.
#[test]
fn explain_shows_a_failed_pods_last_lines_and_reads_one_namespace() {
    let cluster = Cluster::start();
    CronJob::new("failing", "", Behaviour::Fail).run_once(&cluster.api);
    wait_until("the failure", 60, || cluster.command(&["status"]).contains("failing ("));
    let proxy = testbed::proxy::Proxy::start(&cluster.api.url);
    proxy.set(testbed::proxy::Fault::Logs("loading\n\u{1b}[2Jout of memory\n"));
    let mut explain = Command::new(binary());
    explain
        .args(["explain", "default/failing", "--logs", "--kubeconfig"])
        .arg(cluster.plane.admin_kubeconfig_for(&proxy.url()));
    assert_has(&testbed::process::run(&mut explain, ""), &["container main:\n  loading\n  \u{fffd}[2Jout of memory\n"]);

    let pod = &cluster.api.made_by("pods", "failing")[0];
    assert_has(
        &proxy.requests().join("\n"),
        &[&format!("GET {}/log?container=main&tailLines=20", path_of("pods", pod))],
    );
    let is_within = |request: &String| {
        let scopes = ["/namespaces/default/", "/namespaces?fieldSelector=metadata.name%3Ddefault"];
        request.starts_with("GET ") && scopes.iter().any(|scope| request.contains(scope))
    };
    assert_eq!(proxy.requests().into_iter().find(|request| !is_within(request)), None);
}
