//! What it asks of the API server as time goes by. These are counts, so other work on the machine does not disturb
//! them. Each has a control plane of its own.

use std::io::Read;
use std::time::Duration;

use serde_json::json;
use testbed::api::{ADMIN_TOKEN, collection, text};
use testbed::control_plane::ControlPlane;
use testbed::fleet::{Fleet, RUN_SECONDS, in_parallel};
use testbed::http::agent;
use testbed::scrape::Scrape;
use testbed::unix_now;
use testbed::wait::{pause_seconds, wait_until};

use super::burst::play_run;
use super::contender::{Contender, STATE, inflate};
use super::{Table, history};

const SCRAPE_INTERVAL: u64 = 30;
/// Each CronJob of the checkpoint's part runs this often, so 1,000 make 200 runs a minute.
const MINUTES_BETWEEN_RUNS: usize = 5;

/// No slot comes due, since no controller would start it.
pub fn idle(ours: Contender, minutes: u64) -> Table {
    let (plane, fleet) = (ControlPlane::without_controllers(None), Fleet { jobs_each: 0, ..Fleet::of(100) });
    load(&plane, &fleet, |_| "0 0 29 2 *".into());
    // The API server counts the requests of service accounts apart from its own and the benchmark's.
    plane.api.create_account("default", "exporter");
    let binding = json!({
        "metadata": { "name": "exporter" }, "roleRef": { "kind": "ClusterRole", "name": "cluster-admin" },
        "subjects": [{ "kind": "ServiceAccount", "name": "exporter", "namespace": "default" }],
    });
    plane.api.create("clusterrolebindings", &binding);
    let running = ours.start(&plane.account_kubeconfig("default", "exporter"), &fleet);
    running.wait_for_a_save();

    let requests = || {
        let metrics = Scrape(plane.api.try_get("/metrics").unwrap().as_str().unwrap().into());
        let of = |schema| metrics.find("apiserver_flowcontrol_dispatched_requests_total", &[("flow_schema", schema)]);
        of("service-accounts").expect("a count of the exporter's requests") + of("probes").unwrap_or(0.0)
    };
    let (requests_before, cpu_before) = (requests(), running.process.cpu_time());
    for _ in 0..minutes * 60 / SCRAPE_INTERVAL {
        pause_seconds(SCRAPE_INTERVAL);
        running.scrape();
    }
    let share = (running.process.cpu_time() - cpu_before).as_secs_f64() / (60 * minutes) as f64;
    let title = format!("100 idle CronJobs for {minutes} min, scraped every {SCRAPE_INTERVAL} s");
    let mut table = Table::new(&title, &["", ours.name()]);
    table.row("Requests a minute", [format!("{:.1}", (requests() - requests_before) / minutes as f64)]);
    table.row("Memory, MiB", [format!("{:.1}", running.process.mebibytes("VmRSS"))]);
    table.row("CPU, % of a core", [format!("{:.3}", 100.0 * share)]);
    table
}

pub fn checkpoint(ours: Contender, cronjobs: usize, minutes: u64) -> Table {
    let (plane, fleet) = (ControlPlane::without_controllers(None), Fleet { jobs_each: 0, ..Fleet::of(cronjobs) });
    load(&plane, &fleet, |index| format!("{}-59/{MINUTES_BETWEEN_RUNS} * * * *", index % MINUTES_BETWEEN_RUNS));
    history::save(&plane, STATE);
    let running = ours.start(&plane.admin_kubeconfig(), &fleet);
    // The first save takes in what the made-up history lacks, and is no part of the steady state.
    running.wait_for_a_save();
    history::assert_loaded(&running);

    let (start, window) = (unix_now(), 60 * minutes as i64);
    let writes = std::thread::scope(|scope| {
        let writes = scope.spawn(|| config_map_writes(&plane, window));
        let first_slot = (start - RUN_SECONDS) / 60 * 60;
        for slot in (first_slot..).step_by(60).take_while(|slot| slot + RUN_SECONDS < start + window) {
            let due: Vec<usize> =
                ((slot / 60) as usize % MINUTES_BETWEEN_RUNS..cronjobs).step_by(MINUTES_BETWEEN_RUNS).collect();
            // They end over half a minute, so that no save finds nothing to do.
            in_parallel(due.len(), |place| {
                let end = slot + RUN_SECONDS + (30 * place / due.len()) as i64;
                pause_seconds((end - unix_now()).max(0) as u64);
                play_run(&plane.api, &fleet.cronjob(due[place]), slot, |_| ());
            });
        }
        writes.join().unwrap()
    });
    let errors = inflate(&running.scrape()).find("cronjob_exporter_checkpoint_errors_total", &[]);
    assert_eq!(errors, Some(0.0), "the checkpoint failed:\n{}", running.process.log());

    let (runs, an_hour) = (cronjobs / MINUTES_BETWEEN_RUNS, 60.0 / minutes as f64);
    let title = format!("The checkpoint of {cronjobs} CronJobs with full history, at {runs} runs a minute");
    let mut table = Table::new(&title, &["", &format!("In {minutes} min"), "At that rate, in an hour", "Target"]);
    let (count, megabytes) = (writes.len() as f64, writes.iter().sum::<usize>() as f64 / 1e6);
    table.row("Writes", [format!("{count}"), format!("{:.0}", count * an_hour), "500".into()]);
    table.row(
        "Whole objects written, MB",
        [format!("{megabytes:.3}"), format!("{:.1}", megabytes * an_hour), "6".into()],
    );
    table
}

fn load(plane: &ControlPlane, fleet: &Fleet, schedule: impl Fn(usize) -> String + Sync) {
    (0..fleet.namespaces.min(fleet.cronjobs)).for_each(|index| plane.api.create_namespace(&Fleet::namespace(index)));
    in_parallel(fleet.cronjobs, |index| {
        let mut cronjob = fleet.cronjob(index);
        cronjob["spec"]["schedule"] = schedule(index).into();
        plane.api.create("cronjobs", &cronjob);
    });
    let cached = || plane.api.items(&(collection("cronjobs", "") + "?resourceVersion=0")).len();
    wait_until("the API server's cache", 60, || cached() == fleet.cronjobs);
}

/// The size of each write in the coming seconds. A watch in protobuf has the objects as etcd stores them.
fn config_map_writes(plane: &ControlPlane, seconds: i64) -> Vec<usize> {
    let path = collection("configmaps", "default");
    let list = plane.api.try_get(&format!("{path}?limit=1")).unwrap();
    let revision = text(&list, "/metadata/resourceVersion");
    let url = format!("{}{path}?watch=true&resourceVersion={revision}&timeoutSeconds={seconds}", plane.api.url);
    let request = agent(Duration::from_secs(seconds as u64 + 60)).get(url);
    let request = request.header("authorization", format!("Bearer {ADMIN_TOKEN}"));
    let response = request.header("accept", "application/vnd.kubernetes.protobuf").call().unwrap();
    assert_eq!(response.status(), 200);
    let (mut frames, mut length) = (response.into_body().into_reader(), [0; 4]);
    let next_size = || {
        frames.read_exact(&mut length).ok()?;
        let size = u32::from_be_bytes(length) as usize;
        frames.read_exact(&mut vec![0; size]).unwrap();
        Some(size)
    };
    std::iter::from_fn(next_size).collect()
}
