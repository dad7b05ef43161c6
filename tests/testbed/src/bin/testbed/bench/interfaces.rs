//! Memory, and every page, endpoint and command, on a cluster whose CronJobs have all the history that is kept.

use std::path::Path;
use std::process::{Command, Stdio};

use testbed::api::text;
use testbed::control_plane::ControlPlane;
use testbed::fleet::Fleet;
use testbed::http::get;

use super::contender::{Contender, Running, chart_arguments};
use super::{Table, history, median_millis, millis};

/// The larger ones have rows for all CronJobs, and are timed once.
const DOWNLOADS: [&str; 4] = [
    "/api/v1/cronjobs?limit=all&history=false",
    "/api/v1/report?format=csv",
    "/api/v1/report?format=csv&daily=true&since=100d",
    "/api/v1/runs?format=csv&since=100d",
];

/// Each is timed for one namespace too, as the small input.
pub fn run(plane: &ControlPlane, fleet: &Fleet, binary: &Path) -> [Table; 3] {
    // With --data, the ConfigMaps of an earlier run are still there.
    let state = format!("with-history-{}", testbed::unix_now());
    history::save(plane, &state);
    let kubeconfig = plane.admin_kubeconfig();
    let running = Contender::Ours(binary).start_with(&chart_arguments(&state), &kubeconfig, fleet);
    running.wait_for_a_save();
    history::assert_loaded(&running);
    let at_start = running.process.mebibytes("VmHWM");

    let cronjob = fleet.cronjob(7 % fleet.cronjobs);
    let namespace = text(&cronjob, "/metadata/namespace");
    let target = format!("{namespace}/{}", text(&cronjob, "/metadata/name"));
    let in_namespace = fleet.cronjobs.div_ceil(fleet.namespaces);
    let sizes = [in_namespace, fleet.cronjobs].map(|count| format!("{count} CronJobs"));
    let columns = ["", &sizes[0], &sizes[1]];
    let paths = time_paths(&running, namespace, &target, Table::new("Pages and endpoints, ms (target 50)", &columns));

    let mut commands = Table::new("Commands, ms", &columns);
    let (exporter, state) = (format!("--exporter={}", running.url("")), format!("--state-configmap=default/{state}"));
    let explain = format!("explain {target}");
    let asking =
        ["status", &explain, "runs", "report", "report --by label:team --daily"].map(|words| (words, &exporter));
    let reading = ["status", &explain, "report", "schedule", "check"].map(|words| (words, &state));
    for (words, source) in asking.into_iter().chain(reading) {
        let time = |scope: &[&str]| {
            let mut command = Command::new(binary);
            command.args(words.split(' ')).args(scope).arg(source).arg("--kubeconfig").arg(&kubeconfig);
            let run = || assert!(command.stdout(Stdio::null()).output().unwrap().status.code() < Some(2), "{words}");
            format!("{:.0}", median_millis(if *source == exporter { 3 } else { 1 }, run))
        };
        let label = format!("`{words} {}`", source.split('=').next().unwrap());
        commands.row(&label, [time(&["-n", namespace]), time(&[])]);
    }

    let mut memory = Table::new(&format!("{} CronJobs with 100 days of history", fleet.cronjobs), &["", "", "Target"]);
    memory.row("Start to a complete scrape, ms", [format!("{:.0}", millis(running.startup)), String::new()]);
    memory.row("Peak memory after the first save, MiB", [format!("{at_start:.1}"), "64".into()]);
    let peak = running.process.mebibytes("VmHWM");
    memory.row("Peak memory after all that follows, MiB", [format!("{peak:.1}"), "64".into()]);
    [memory, paths, commands]
}

fn time_paths(running: &Running, namespace: &str, target: &str, mut table: Table) -> Table {
    let time = |path: &str, runs| {
        let fetch = || assert_eq!(get(&running.url(path), &[]).map(|(status, _)| status), Some(200), "{path}");
        format!("{:.1}", median_millis(runs, fetch))
    };
    let paths = [
        "/?",
        "/?q=report&state=problem",
        "/?view=timeline",
        "/?view=timeline&span=week",
        "/?view=runs",
        "/?view=schedule",
        "/?view=report",
        "/?view=report&by=namespace&since=100d",
        &format!("/?cronjob={target}"),
        "/api/v1/cronjobs?",
        "/api/v1/cronjobs?limit=500",
        &format!("/api/v1/explain?cronjob={target}"),
        "/api/v1/runs?",
        "/api/v1/runs?since=100d&outcome=failed",
        "/api/v1/report?",
        "/api/v1/report?since=100d&by=label:team",
        "/api/v1/report?since=100d&by=namespace&daily=true",
        "/api/v1/schedule?",
        "/api/v1/schedule?until=30d",
    ];
    for path in paths.into_iter().chain(DOWNLOADS) {
        let (runs, kind) = if DOWNLOADS.contains(&path) { (1, ", a whole download") } else { (7, "") };
        let label = format!("`{}`{kind}", path.trim_end_matches('?'));
        table.row(&label, [time(&format!("{path}&namespace={namespace}"), runs), time(path, runs)]);
    }
    table
}
