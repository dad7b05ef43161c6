//! A handful of CronJobs that succeed, fail, hang and miss, with ten weeks of history.

mod past;
mod stories;

use std::path::Path;
use std::process::Command;

use cronjob_exporter::time::Time;
use serde_json::json;
use testbed::api::{Api, path_of, text};
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::kubelet::Kubelet;
use testbed::prometheus::{Alertmanager, Prometheus, hurried, shipped_rules};
use testbed::wait::{pause_seconds, wait_until};

use self::past::Past;

/// Nothing answers there: it shows where the links to a real log store would be.
const LOGS_URL: &str = "https://logs.example.com/?job={namespace}/{job}&from={from}&to={to}";

pub fn run(binary: &Path) {
    println!("Starting a control plane on loopback...");
    let plane = ControlPlane::start();
    let (api, kubeconfig) = (&plane.api, plane.admin_kubeconfig());
    let _kubelet = Kubelet::start(api);
    let checkpoint = plane.file("checkpoint");
    create_cronjobs(api, &checkpoint);
    let state_file = checkpoint.to_str().unwrap();
    let arguments = ["--copy-labels=team", "--cluster-name=demo", "--logs-url", LOGS_URL, "--state-file", state_file];
    let exporter = Exporter::start(binary, &kubeconfig, &arguments);
    let alertmanager = Alertmanager::start();
    let prometheus = Prometheus::start(
        &[("cronjob-exporter", &[exporter.port])],
        "2s",
        &hurried(&shipped_rules()),
        Some(&alertmanager),
    );

    println!("Waiting for the first runs, which takes up to a minute...");
    let queries = ["cronjob_last_success_timestamp_seconds", "cronjob_missed_runs > 0"];
    wait_until("Prometheus to see the problems", 180, || prometheus.query("cronjob_problem").len() >= 4);

    println!();
    Command::new(binary).args(["status", "--exporter", &exporter.url("")]).status().unwrap();
    for query in queries {
        println!("\nPrometheus answers {query}");
        for (labels, value) in prometheus.query(query) {
            println!("  {}/{} {value}", labels["namespace"], labels["cronjob"]);
        }
    }
    println!("\nStatus page   {}", exporter.url("/"));
    println!("Metrics       {}", exporter.url("/metrics"));
    println!("Prometheus    {}", prometheus.url);
    println!("Alertmanager  http://127.0.0.1:{}/api/v2/alerts", alertmanager.port);
    println!("\nTry:");
    for command in ["explain billing/invoices", "runs --outcome failed", "report --by label:team"] {
        println!("  {} {command} --exporter {}", binary.display(), exporter.url(""));
    }
    println!("  {} explain data/train --kubeconfig {}", binary.display(), kubeconfig.display());
    println!("\nAlerts appear below: old trouble at once, and new after three minutes. Ctrl-C stops everything.");
    let mut shown = std::collections::HashSet::new();
    loop {
        for alert in alertmanager.delivered() {
            let field = |pointer| text(&alert, pointer);
            let line = format!("  {} to {}: {}", field("/status"), field("/receiver"), field("/annotations/summary"));
            if shown.insert(line.clone()) {
                println!("{line}");
            }
        }
        pause_seconds(1);
    }
}

fn create_cronjobs(api: &Api, checkpoint: &Path) {
    ["billing", "data", "ops", "search"].into_iter().for_each(|namespace| api.create_namespace(namespace));
    api.forbid_by_quota("search", "count/jobs.batch");
    let mut past = Past::until(Time::from_unix(testbed::unix_now()));
    for story in stories::all() {
        if story.deleted_for.is_some() {
            past.tell(&story, text(&story.manifest.0, "/metadata/name"));
            continue;
        }
        let created = api.create("cronjobs", &story.manifest.0);
        let status = past.tell(&story, text(&created, "/metadata/uid"));
        api.patch(&format!("{}/status", path_of("cronjobs", &created)), json!({ "status": status }));
    }
    past.save(checkpoint);
}
