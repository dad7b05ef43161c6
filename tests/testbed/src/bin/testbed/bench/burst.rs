//! Many runs at once, with the writes that the controllers and a kubelet would make.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Instant;

use serde_json::{Value, json};
use testbed::api::{Api, collection, path_of, text};
use testbed::control_plane::ControlPlane;
use testbed::fleet::{
    Fleet, RUN_SECONDS, active_status, cronjob_status, ended_status, in_parallel, job, owned_by, set_status,
};
use testbed::scrape::Scrape;
use testbed::unix_now;
use testbed::wait::pause_seconds;

use super::contender::{Contender, Running, inflate};
use super::{Table, median, median_millis, millis};

const KEPT_JOBS: usize = 4;
/// Every so many runs of a second burst are timed until they show.
const TIMED_EVERY: usize = 25;

pub fn run(plane: &ControlPlane, fleet: &Fleet, contenders: &[Contender]) -> Table {
    let (api, runs) = (&plane.api, fleet.cronjobs / 2);
    let all: Vec<Running> =
        contenders.iter().map(|contender| contender.start(&plane.admin_kubeconfig(), fleet)).collect();
    // For the work of the start to be over, the first save and the garbage collection among it.
    pause_seconds(10);
    let identities = |running: &Running| -> HashSet<String> {
        let scrape = inflate(&running.scrape());
        scrape
            .series()
            // With no controllers, slots are missed meanwhile.
            .filter(|line| !line.starts_with("cronjob_problem") && !line.starts_with("cronjob_alert"))
            .map(|line| line.rsplit_once(' ').unwrap().0.into())
            .collect()
    };
    let before: Vec<_> = all.iter().map(|running| (identities(running), running.process.cpu_time())).collect();
    let start = Instant::now();
    in_parallel(runs, |index| play_run(api, &fleet.cronjob(index), unix_now() - RUN_SECONDS, |_| ()));
    pause_seconds(2);
    let cpu: Vec<f64> =
        all.iter().zip(&before).map(|(running, (_, cpu))| millis(running.process.cpu_time() - *cpu)).collect();
    let mut table = Table::comparing(&format!("A burst of {runs} runs in {} s", start.elapsed().as_secs()), contenders);
    table.compare("CPU, ms", cpu, "5×");
    // Little of it is as it was at the last scrape, so this is the exporter's worst case.
    let scrapes = all.iter().map(|running| median_millis(1, || running.scrape()));
    table.compare("The first gzip scrape after them, ms", scrapes, "");
    let new_series = all.iter().zip(&before).map(|(running, (old, _))| identities(running).difference(old).count());
    table.compare("New series for each 100 runs", new_series.map(|count| 100.0 * count as f64 / runs as f64), "none");
    table.compare("Peak memory, MiB", all.iter().map(|running| running.process.mebibytes("VmHWM")), "40 MiB");

    let delays = Mutex::new(Vec::new());
    in_parallel(runs / 10, |index| {
        let cronjob = fleet.cronjob(runs + index);
        play_run(api, &cronjob, unix_now() - RUN_SECONDS, |ended| {
            let start = Instant::now();
            let shows = |scrape: Scrape| {
                scrape.of(text(&cronjob, "/metadata/name"), "last_success_timestamp_seconds") >= Some(ended as f64)
            };
            if index % TIMED_EVERY == 0 {
                while !shows(inflate(&all[0].scrape())) {
                    assert!(start.elapsed().as_secs() < 60, "a completion never showed");
                }
                delays.lock().unwrap().push(millis(start.elapsed()));
            }
        });
    });
    let delays = delays.into_inner().unwrap();
    let slowest = delays.iter().copied().fold(0.0, f64::max);
    table.note(&format!(
        "A completion shows in a scrape after {:.0} ms (median), {slowest:.0} ms (slowest of {}).",
        median(delays.clone()),
        delays.len()
    ));
    table
}

/// `completed` is called with the run's end, right after its Job says so.
pub fn play_run(api: &Api, manifest: &Value, slot: i64, completed: impl Fn(i64)) {
    let cronjob = api.send("GET", &path_of("cronjobs", manifest), &Value::Null);
    let namespace = text(&cronjob, "/metadata/namespace");
    let job = api.create("jobs", &job(&cronjob, slot));
    let reference = json!({ "name": job["metadata"]["name"], "uid": job["metadata"]["uid"] });
    set_status(
        api,
        "cronjobs",
        &cronjob,
        json!({ "active": [reference], "lastScheduleTime": cronjob_status(slot)["lastScheduleTime"] }),
    );
    let template = &job["spec"]["template"];
    let metadata = json!({ "name": job["metadata"]["name"], "labels": template["metadata"]["labels"], "ownerReferences": owned_by(&job) });
    let pod =
        api.send("POST", &collection("pods", namespace), &json!({ "metadata": metadata, "spec": template["spec"] }));
    set_status(api, "jobs", &job, active_status(slot));
    set_status(api, "pods", &pod, json!({ "phase": "Running" }));
    set_status(api, "pods", &pod, json!({ "phase": "Succeeded" }));
    set_status(api, "jobs", &job, ended_status(slot, true));
    completed(slot + RUN_SECONDS);
    set_status(
        api,
        "cronjobs",
        &cronjob,
        json!({ "active": null, "lastSuccessfulTime": cronjob_status(slot)["lastSuccessfulTime"] }),
    );
    // The history limit removes the oldest success.
    let selector =
        format!("?resourceVersion=0&labelSelector=app.kubernetes.io/instance={}", text(&cronjob, "/metadata/name"));
    let jobs = api.items(&(collection("jobs", namespace) + &selector));
    if jobs.len() >= KEPT_JOBS {
        api.delete(&path_of("jobs", &jobs[1]));
    }
    api.delete(&path_of("pods", &pod));
}
