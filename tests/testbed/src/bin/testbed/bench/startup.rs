//! Starting and scraping.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use testbed::control_plane::ControlPlane;
use testbed::fleet::{Fleet, in_parallel};
use testbed::http::Server;
use testbed::scrape::Scrape;
use testbed::wait::pause_seconds;

use super::contender::{Contender, inflate};
use super::{Table, median, median_millis, millis};

const STARTS: usize = 3;
const SCRAPES: usize = 15;
const UNRELATED_PODS_FOR_EACH_CRONJOB: usize = 2;
const MIB: f64 = (1 << 20) as f64;

struct Start {
    millis: f64,
    server_cpu_millis: f64,
    peak: f64,
}

pub fn compare(plane: &ControlPlane, fleet: &Fleet, contenders: &[Contender]) -> Table {
    let kubeconfig = plane.admin_kubeconfig();
    let settled: Vec<_> = contenders.iter().map(|contender| contender.start(&kubeconfig, fleet)).collect();
    settled[0].wait_for_a_save();
    let scrapes: Vec<f64> = settled.iter().map(|running| median_millis(SCRAPES, || running.scrape())).collect();
    let texts: Vec<Scrape> = settled.iter().map(|running| inflate(&running.scrape())).collect();
    let peaks: Vec<f64> = settled.into_iter().map(|running| running.process.mebibytes("VmHWM")).collect();

    let server_cpu =
        || [&plane.api_server, &plane.etcd].iter().map(|server| server.as_ref().unwrap().cpu_time()).sum::<Duration>();
    let mut starts: Vec<Vec<Start>> = contenders.iter().map(|_| Vec::new()).collect();
    // Taking turns, so that neither gets the quieter minute. From now on there is a checkpoint to load.
    for (index, contender) in contenders.iter().enumerate().cycle().take(STARTS * contenders.len()) {
        // For the API server to collect the garbage of the last start.
        pause_seconds(2);
        let before = server_cpu();
        let running = contender.start(&kubeconfig, fleet);
        starts[index].push(Start {
            millis: millis(running.startup),
            server_cpu_millis: millis(server_cpu() - before),
            peak: running.process.mebibytes("VmHWM"),
        });
    }
    let of_starts = |figure: fn(&Start) -> f64| starts.iter().map(move |starts| median(starts.iter().map(figure)));

    let title = format!("{} CronJobs and {} Jobs", fleet.cronjobs, fleet.cronjobs * fleet.jobs_each);
    let mut table = Table::comparing(&title, contenders);
    table.compare("Peak memory, MiB", of_starts(|start| start.peak).zip(peaks).map(|(a, b)| a.max(b)), "40 MiB");
    table.compare(&format!("A gzip scrape, median of {SCRAPES}, ms"), scrapes, "25×");
    table.compare(
        &format!("Start to a complete scrape, median of {STARTS}, ms"),
        of_starts(|start| start.millis),
        "3×",
    );
    table.compare("Series", texts.iter().map(|text| text.series().count() as f64), "");
    let bytes = contenders.iter().map(|contender| bytes_to_start(plane, fleet, *contender) / MIB);
    table.compare("Bytes from the API server to start, MiB", bytes, "");
    table.compare("API server and etcd CPU to start, ms", of_starts(|start| start.server_cpu_millis), "");
    let [most, most_under_forbid] = most_series_when_healthy(&texts[0]);
    table.note(&format!(
        "A healthy CronJob has at most {most} series (target 18), and {most_under_forbid} under Forbid (target 20)."
    ));
    table
}

/// Without `Forbid`, and with it.
fn most_series_when_healthy(scrape: &Scrape) -> [usize; 2] {
    let mut series: HashMap<&str, Vec<&str>> = HashMap::new();
    for line in scrape.series() {
        // The names of the fleet's CronJobs differ, even between namespaces.
        if let Some((_, rest)) = line.split_once(",cronjob=\"") {
            series.entry(rest.split('"').next().unwrap()).or_default().push(line);
        }
    }
    let is_healthy = |line: &&str| line.starts_with("cronjob_healthy{") && line.ends_with(" 1");
    let mut most = [0; 2];
    for lines in series.values().filter(|lines| lines.iter().any(is_healthy)) {
        let forbids = usize::from(lines.iter().any(|line| line.contains("\"Forbid\"")));
        most[forbids] = most[forbids].max(lines.len());
    }
    most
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

pub fn with_unrelated_pods(plane: &ControlPlane, fleet: &Fleet, ours: Contender) -> Table {
    let pods = UNRELATED_PODS_FOR_EACH_CRONJOB * fleet.cronjobs;
    let peak = || median((0..3).map(|_| ours.start(&plane.admin_kubeconfig(), fleet).process.mebibytes("VmHWM")));
    let before = peak();
    in_parallel(pods, |index| {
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
    let mut table = Table::new("Peak memory at start, MiB", &["", ours.name()]);
    table.row("No Pods", [format!("{before:.1}")]);
    table.row(&format!("{pods} unrelated Pods"), [format!("{:.1}", peak())]);
    table
}
