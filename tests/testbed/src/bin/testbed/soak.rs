//! Random faults for a long time, while CronJobs and Jobs come and go.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use testbed::api::path;
use testbed::control_plane::ControlPlane;
use testbed::exporter::Exporter;
use testbed::http::get_text;
use testbed::kubelet::Kubelet;
use testbed::objects::{Behaviour, CronJob};
use testbed::proxy::{Fault, Proxy};
use testbed::scrape::Scrape;
use testbed::wait::{Repeating, pause_seconds};

const FAULTS: [Fault; 8] = [
    Fault::Silent,
    Fault::SilentWatches,
    Fault::Status(429),
    Fault::Status(500),
    Fault::Status(403),
    Fault::CutOff,
    Fault::Expired,
    Fault::StaleLists,
];
const LIVE_CRONJOBS: usize = 10;
/// Allocator noise, well below a leak of one record for each CronJob and Job that passes.
const ALLOWED_GROWTH_MIB: f64 = 1.0;

pub fn run(binary: &Path, minutes: u64, seed: u64) {
    let mut plane = ControlPlane::start();
    let api = plane.api.clone();
    let kubelet = Kubelet::start(&api);
    let proxy = Proxy::start(&api.url);
    let exporter =
        Exporter::start(binary, &plane.admin_kubeconfig_for(&proxy.url()), &["--state-configmap=default/state"]);
    CronJob::rapid("steady", Behaviour::Succeed).create(&api);
    CronJob::rapid("broken", Behaviour::Fail).create(&api);

    let (churn_api, mut made) = (api.clone(), 0_usize);
    let _churn = Repeating::every(Duration::from_secs(2), move || {
        let behaviour = [Behaviour::Succeed, Behaviour::Fail, Behaviour::Hang][made % 3];
        let name = |index: usize| format!("churn-{}", index % (2 * LIVE_CRONJOBS));
        churn_api
            .try_send(
                "POST",
                &testbed::api::collection("cronjobs", "default"),
                &CronJob::rapid(&name(made), behaviour).0,
            )
            .ok();
        churn_api
            .try_send("DELETE", &path("cronjobs", "default", &name(made + LIVE_CRONJOBS)), &serde_json::Value::Null)
            .ok();
        made += 1;
    });
    let (url, false_problems) = (exporter.url("/metrics"), Arc::new(Mutex::new(Vec::new())));
    let seen = false_problems.clone();
    let _watch = Repeating::every(Duration::from_millis(500), move || {
        seen.lock().unwrap().extend(Scrape(get_text(&url).expect("a scrape")).problems("steady"));
    });

    let (mut random, start, mut memory) = (fastrand::Rng::with_seed(seed), Instant::now(), Vec::new());
    while start.elapsed() < Duration::from_secs(60 * minutes) {
        let seconds = random.u64(5..60);
        let fault = FAULTS.get(random.usize(..FAULTS.len() + 2));
        match fault {
            Some(&fault) => proxy.set(fault),
            None if random.bool() => plane.api_server = None,
            None => plane.etcd = None,
        }
        pause_seconds(seconds);
        let what = fault.map_or_else(
            || if plane.etcd.is_none() { "etcd down" } else { "API server down" }.into(),
            |fault| format!("{fault:?}"),
        );
        proxy.set(Fault::None);
        if plane.etcd.is_none() {
            plane.start_etcd();
        }
        if plane.api_server.is_none() {
            plane.start_api_server();
        }
        plane.wait_until_ready();
        let (healed, now) = (Instant::now(), testbed::unix_now() as f64);
        exporter.wait_until("recovery", 60, |scrape| {
            scrape.find("cronjob_exporter_view_timestamp_seconds", &[]) >= Some(now)
        });
        memory.push(exporter.process.mebibytes("VmRSS"));
        let (minute, recovery) = (start.elapsed().as_secs() / 60, healed.elapsed().as_secs());
        println!(
            "{minute:3} min  {what:16} for {seconds:2} s, recovered in {recovery:2} s, {:.1} MiB",
            memory[memory.len() - 1]
        );
        pause_seconds(random.u64(5..30));
    }

    ["steady", "broken"].into_iter().for_each(|name| api.suspend("default", name, true));
    pause_seconds(45);
    let scrape = exporter.scrape();
    for (name, outcome, succeeded) in [("steady", "succeeded", true), ("broken", "failed", false)] {
        let (counted, unknown, truth) =
            (scrape.runs(name, outcome), scrape.runs(name, "unknown"), kubelet.count(name, succeeded));
        println!(
            "{name}: the kubelet ended {truth} runs; the exporter counted {counted} {outcome} and {unknown} unknown"
        );
        assert!(counted <= truth && truth <= counted + unknown, "runs were counted twice or lost");
    }
    assert_eq!(*false_problems.lock().unwrap(), [""; 0], "a healthy CronJob had problems");
    let (middle, last) = (memory[memory.len() / 2], memory[memory.len() - 1]);
    assert!(last < middle + ALLOWED_GROWTH_MIB, "memory grew from {middle:.1} to {last:.1} MiB in the second half");
    println!("No false problem in {} faults. Memory: {middle:.1} MiB halfway, {last:.1} MiB at the end.", memory.len());
}
