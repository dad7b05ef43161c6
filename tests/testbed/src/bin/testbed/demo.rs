//! A handful of CronJobs that succeed, fail, hang and miss.

use std::path::Path;
use std::process::Command;

use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::kubelet::Kubelet;
use testbed::objects::{Behaviour, CronJob};
use testbed::prometheus::{Alertmanager, Prometheus, hurried, shipped_rules};
use testbed::wait::{pause_seconds, wait_until};

pub fn run(binary: &Path) {
    println!("Starting a control plane on loopback...");
    let plane = ControlPlane::start();
    let (api, kubeconfig) = (&plane.api, plane.admin_kubeconfig());
    let _kubelet = Kubelet::start(api);
    let exporter = Exporter::start(binary, &kubeconfig, &["--copy-labels=team"]);
    let alertmanager = Alertmanager::start();
    let prometheus = Prometheus::start(
        &[("cronjob-exporter", &[exporter.port])],
        "2s",
        &hurried(&shipped_rules()),
        Some(&alertmanager),
    );

    ["billing", "data", "ops", "search"].into_iter().for_each(|namespace| api.create_namespace(namespace));
    api.forbid_by_quota("search", "count/jobs.batch");
    let cronjobs = [
        CronJob::rapid("heartbeat", Behaviour::Succeed).namespace("ops"),
        CronJob::new("rotate-logs", "* * * * *", Behaviour::Succeed).namespace("ops"),
        CronJob::new("backup", "30 4 * * 1-5", Behaviour::Succeed)
            .namespace("data")
            .set("/spec/timeZone", "Europe/Paris"),
        CronJob::new("archive", "@monthly", Behaviour::Succeed).namespace("data").set("/spec/suspend", true),
        CronJob::new("invoices", "* * * * *", Behaviour::Fail)
            .namespace("billing")
            .setting("severity", "critical")
            .set("/metadata/labels/team", "billing"),
        CronJob::rapid("export", Behaviour::Hang).namespace("data").policy("Forbid").setting("max-duration", "15s"),
        CronJob::rapid("train", Behaviour::Unschedulable)
            .namespace("data")
            .policy("Forbid")
            .setting("start-timeout", "15s"),
        CronJob::rapid("reindex", Behaviour::Succeed).namespace("search").setting("grace", "10s"),
    ];
    cronjobs.into_iter().for_each(|cronjob| drop(cronjob.create(api)));
    println!("Waiting for the first runs, which takes up to a minute...");
    let queries = ["cronjob_last_success_timestamp_seconds", "cronjob_missed_runs > 0"];
    wait_until("Prometheus to see the problems", 180, || prometheus.query("cronjob_problem").len() >= 4);

    println!();
    Command::new(binary).args(["status", "--kubeconfig"]).arg(&kubeconfig).status().unwrap();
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
    println!("\nTry: {} explain search/reindex --kubeconfig {}", binary.display(), kubeconfig.display());
    println!("\nAlerts appear below, after seconds in place of minutes. Ctrl-C stops everything.");
    let mut shown = std::collections::HashSet::new();
    loop {
        for alert in alertmanager.delivered() {
            let field = |pointer| testbed::api::text(&alert, pointer);
            let line = format!("  {} to {}: {}", field("/status"), field("/receiver"), field("/annotations/summary"));
            if shown.insert(line.clone()) {
                println!("{line}");
            }
        }
        pause_seconds(1);
    }
}
