//! Every endpoint, command, rule and dashboard query, on the loaded cluster.

use std::path::Path;
use std::process::Command;

use testbed::api::text;
use testbed::control_plane::ControlPlane;
use testbed::dashboards::Dashboard;
use testbed::fleet::Fleet;
use testbed::http::get_text;
use testbed::prometheus::{Prometheus, shipped_rules};
use testbed::wait::pause_seconds;

use super::contender::Contender;
use super::{heading, median_millis, row};

const SCRAPED_SECONDS: u64 = 100;

pub fn run(plane: &ControlPlane, fleet: &Fleet, binary: &Path) {
    let kubeconfig = plane.admin_kubeconfig();
    let running = Contender::Ours(binary).start(&kubeconfig, fleet);
    let cronjob = fleet.cronjob(7);
    let (namespace, name) = (text(&cronjob, "/metadata/namespace"), text(&cronjob, "/metadata/name"));
    let target = format!("{namespace}/{name}");
    let timed = |label: &str, millis: f64| row(label, [format!("{millis:.1}")]);

    heading("Endpoints and commands on the cluster", &["", "ms"]);
    for path in [
        "/",
        "/?q=report&state=problem",
        &format!("/?cronjob={target}"),
        "/api/v1/cronjobs",
        "/api/v1/cronjobs?limit=500",
        "/metrics",
        "/readyz",
    ] {
        timed(&format!("`{path}`"), median_millis(9, || get_text(&running.url(path)).expect("an answer")));
    }
    for words in [&["explain", &target][..], &["status", "-n", namespace], &["status"], &["metrics"], &["check"]] {
        let run = || {
            assert!(
                Command::new(binary).args(words).arg("--kubeconfig").arg(&kubeconfig).output().unwrap().status.code()
                    < Some(2)
            )
        };
        timed(&format!("`{}`", words.join(" ")), median_millis(3, run));
    }

    let prometheus = Prometheus::start(&[("cronjob-exporter", &[running.port])], "15s", &shipped_rules(), None);
    pause_seconds(SCRAPED_SECONDS);
    let troubled = prometheus.query("cronjob_healthy == 0").len();
    heading(
        &format!("Prometheus, after {SCRAPED_SECONDS} s of scrapes, with {troubled} CronJobs in trouble"),
        &["", "ms"],
    );
    let mut rules: Vec<(f64, String)> = prometheus
        .rules()
        .iter()
        .map(|rule| (1000.0 * rule["evaluationTime"].as_f64().unwrap(), text(rule, "/name").into()))
        .collect();
    rules.sort_by(|a, b| b.0.total_cmp(&a.0));
    timed("All rules", rules.iter().map(|(millis, _)| millis).sum());
    rules.iter().take(3).for_each(|(millis, name)| timed(&format!("Rule `{name}`"), *millis));
    for (board, selection) in [("overview", [".*"; 3]), ("cronjob", [".*", namespace, name])] {
        let dashboard = Dashboard::open(board, selection, 3600, 60);
        timed(&format!("{board}: variables"), median_millis(3, || dashboard.variables(&prometheus)));
        for (query, target) in dashboard.queries() {
            timed(&format!("{board}: {query}"), median_millis(3, || dashboard.run(&prometheus, target)));
        }
    }
}
