//! Starting, scraping and sitting still.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use testbed::control_plane::ControlPlane;
use testbed::fleet::{Fleet, in_parallel};
use testbed::http::Server;
use testbed::wait::pause_seconds;

use super::contender::{Contender, inflate};
use super::{heading, median, median_millis, millis, row};

const STARTS: usize = 5;
const SCRAPES: usize = 15;
/// Long enough for a checkpoint to be saved, and for Go's collector to have run.
const SETTLE_SECONDS: u64 = 150;
const UNRELATED_PODS: usize = 20_000;
const MIB: f64 = (1 << 20) as f64;

const FIGURES: [&str; 7] = [
    "Peak memory, MiB",
    "Settled memory, MiB",
    "A gzip scrape, ms",
    "Start to a complete scrape, ms",
    "Series",
    "Bytes from the API server to start, MiB",
    "API server and etcd CPU to start, ms",
];

pub fn compare(plane: &ControlPlane, fleet: &Fleet, contenders: &[Contender]) {
    let kubeconfig = plane.admin_kubeconfig();
    let settled: Vec<_> = contenders.iter().map(|contender| contender.start(&kubeconfig, fleet)).collect();
    for _ in 0..SETTLE_SECONDS / 30 {
        pause_seconds(30);
        settled.iter().for_each(|running| drop(running.scrape()));
    }
    let saves: Vec<String> =
        settled[0].process.log().lines().filter(|line| line.contains("saved the checkpoint")).map(Into::into).collect();
    let mut columns: Vec<Vec<f64>> = Vec::new();
    for running in settled {
        let resident = running.process.mebibytes("VmRSS");
        let scrape = median_millis(SCRAPES, || running.scrape());
        let series = inflate(&running.scrape()).series().count() as f64;
        columns.push(vec![running.process.mebibytes("VmHWM"), resident, scrape, 0.0, series]);
    }
    let server_cpu =
        || [&plane.api_server, &plane.etcd].iter().map(|server| server.as_ref().unwrap().cpu_time()).sum::<Duration>();
    let mut starts = vec![Vec::new(); contenders.len()];
    // Taking turns, so that neither gets the quieter minute.
    for (index, contender) in contenders.iter().enumerate().cycle().take(STARTS * contenders.len()) {
        pause_seconds(3);
        let before = server_cpu();
        let running = contender.start(&kubeconfig, fleet);
        starts[index].push((
            millis(running.startup),
            millis(server_cpu() - before),
            running.process.mebibytes("VmHWM"),
        ));
    }
    for ((column, starts), contender) in columns.iter_mut().zip(&starts).zip(contenders) {
        column[0] = column[0].max(median(starts.iter().map(|start| start.2)));
        column[3] = median(starts.iter().map(|start| start.0));
        column.extend([bytes_to_start(plane, fleet, *contender) / MIB, median(starts.iter().map(|start| start.1))]);
    }
    let names: Vec<&str> = [""].into_iter().chain(contenders.iter().map(|contender| contender.name())).collect();
    heading(&format!("{} CronJobs and {} Jobs", fleet.cronjobs, fleet.cronjobs * fleet.jobs_each), &names);
    for (index, figure) in FIGURES.iter().enumerate() {
        row(figure, columns.iter().map(|column| format!("{:.1}", column[index])));
    }
    println!(
        "\nFirst checkpoint: {}",
        saves.first().and_then(|line| line.split("checkpoint ").nth(1)).unwrap_or("unchanged")
    );
}

/// Counted by a relay that passes TLS through.
fn bytes_to_start(plane: &ControlPlane, fleet: &Fleet, contender: Contender) -> f64 {
    let (received, port) = (Arc::new(AtomicU64::new(0)), plane.api_port);
    let counter = received.clone();
    let relay = Server::tcp(move |client| {
        let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| io::copy(&mut &client, &mut &server).and(server.shutdown(Shutdown::Both)));
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = (&server).read(&mut buffer) {
                counter.fetch_add(length as u64, Ordering::Relaxed);
                (&client).write_all(&buffer[..length]).ok();
            }
            client.shutdown(Shutdown::Both).ok();
        });
    });
    // Without the checkpoint, which is neither CronJobs nor Jobs.
    let _running =
        contender.start_with(&[], &plane.admin_kubeconfig_for(&format!("https://127.0.0.1:{}", relay.port)), fleet);
    received.load(Ordering::Relaxed) as f64
}

pub fn idle(ours: Contender) {
    const SECONDS: u64 = 60;
    let (plane, fleet) = (ControlPlane::without_controllers(None), Fleet::of(100));
    fleet.load(&plane.api);
    let running = ours.start(&plane.admin_kubeconfig(), &fleet);
    pause_seconds(20);
    let before = running.process.cpu_time();
    for _ in 0..2 {
        pause_seconds(SECONDS / 2);
        running.scrape();
    }
    let share = (running.process.cpu_time() - before).as_secs_f64() / SECONDS as f64;
    heading("100 CronJobs, scraped every 30 s", &["", ours.name()]);
    row("Memory, MiB", [format!("{:.1}", running.process.mebibytes("VmRSS"))]);
    row("CPU, % of a core", [format!("{:.3}", 100.0 * share)]);
}

pub fn with_unrelated_pods(plane: &ControlPlane, fleet: &Fleet, ours: Contender) {
    let peak = || median((0..3).map(|_| ours.start(&plane.admin_kubeconfig(), fleet).process.mebibytes("VmHWM")));
    let before = peak();
    in_parallel(UNRELATED_PODS, |index| {
        // Half belong to Jobs that no CronJob owns, which the server cannot filter out.
        let job = format!("batch-{index}");
        let owners = json!([{ "apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": job }]);
        let mut metadata = json!({ "generateName": "unrelated-", "namespace": Fleet::namespace(index % fleet.namespaces.min(fleet.cronjobs)) });
        if index % 2 == 0 {
            (metadata["labels"], metadata["ownerReferences"]) = (json!({ "job-name": job }), owners);
        }
        plane.api.create(
            "pods",
            &json!({ "metadata": metadata, "spec": { "containers": [{ "name": "main", "image": "example" }] } }),
        );
    });
    // A new Pod is kept for a moment, in case its Job is on the way.
    pause_seconds(35);
    heading("Peak memory at start, MiB", &["", ours.name()]);
    row("No Pods", [format!("{before:.1}")]);
    row(&format!("{UNRELATED_PODS} unrelated Pods"), [format!("{:.1}", peak())]);
}
