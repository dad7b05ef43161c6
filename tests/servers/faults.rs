//! Faults of the control plane and of the way to it, with runs going on and the kubelet's count as the truth.

use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};
use testbed::api::path;
use testbed::exporter::Exporter;
use testbed::objects::{Behaviour, CronJob};
use testbed::process::{Process, free_port};
use testbed::proxy::{Fault, Proxy};
use testbed::wait::pause_seconds;

use crate::support::{Cluster, FalseProblems, assert_has, binary, caught_up, view_time};

/// The limit is 45 s from the first change that is missed. The rest is for that change to come, and for a busy test
/// machine to get round to looking.
const STALE_WITHIN: u64 = 55;

pub fn start_runs(cluster: &Cluster, exporters: &[&Exporter]) -> Vec<FalseProblems> {
    CronJob::rapid("steady", Behaviour::Succeed).create(&cluster.api);
    CronJob::rapid("broken", Behaviour::Fail).create(&cluster.api);
    for exporter in exporters {
        exporter.wait_until("the first runs", 60, |scrape| {
            scrape.runs("steady", "succeeded").min(scrape.runs("broken", "failed")) >= 1.0
        });
    }
    exporters.iter().map(|exporter| FalseProblems::watch(exporter, "steady")).collect()
}

#[track_caller]
fn goes_out_of_date(exporter: &Exporter) {
    let scrape = exporter.wait_until("staleness to show", STALE_WITHIN, |scrape| !scrape.is_synced());
    assert_eq!(scrape.of("steady", "missed_runs"), Some(0.0));
    assert_has(&testbed::http::get_text(&exporter.url("/")).unwrap(), &["has been out of date for"]);
}

/// No run is counted twice, and each that is missing is counted as unknown.
#[track_caller]
pub fn check_counts(cluster: &Cluster, exporter: &Exporter, lossless: bool) {
    let scrape = caught_up(exporter);
    for (name, outcome, succeeded) in [("steady", "succeeded", true), ("broken", "failed", false)] {
        let (counted, truth) = (scrape.runs(name, outcome), cluster.kubelet.count(name, succeeded));
        let unseen = if lossless { 0.0 } else { scrape.runs(name, "unknown") };
        assert!(
            counted <= truth && truth <= counted + unseen,
            "{name}: {counted} counted and {unseen} unknown, of {truth}"
        );
    }
    assert_eq!(scrape.of("broken", "consecutive_failures"), Some(scrape.runs("broken", "failed")));
}

fn survives(fault: impl FnOnce(&mut Cluster, &Exporter)) {
    let mut cluster = Cluster::start();
    let exporter = cluster.exporter(&[]);
    let false_problems = start_runs(&cluster, &[&exporter]);
    fault(&mut cluster, &exporter);
    let before = caught_up(&exporter).runs("steady", "succeeded");
    exporter.wait_until("runs to go on", 90, |scrape| scrape.runs("steady", "succeeded") > before + 1.0);
    cluster.stop(&["steady", "broken"]);
    check_counts(&cluster, &exporter, false);
    false_problems.into_iter().for_each(FalseProblems::assert_none);
}

#[test]
fn the_api_server_is_stopped_and_restarted() {
    survives(|cluster, exporter| {
        (cluster.plane.api_server, cluster.plane.controllers) = (None, None);
        goes_out_of_date(exporter);
        // Past the grace of the first slots that were not started.
        pause_seconds(25);
        assert_eq!(exporter.scrape().of("steady", "missed_runs"), Some(0.0));
        cluster.plane.start_api_server();
        cluster.plane.start_controllers();
    });
}

#[test]
fn etcd_is_stopped_while_watches_stay_open() {
    survives(|cluster, exporter| {
        cluster.plane.etcd = None;
        goes_out_of_date(exporter);
        cluster.plane.start_etcd();
        cluster.plane.wait_until_ready();
    });
}

#[test]
fn etcd_is_restored_to_an_earlier_revision() {
    survives(|cluster, exporter| {
        cluster.plane.back_up_etcd();
        let before = exporter.scrape().runs("broken", "failed");
        exporter.wait_until("runs that the backup lacks", 60, |scrape| scrape.runs("broken", "failed") > before + 2.0);
        cluster.stop(&["steady", "broken"]);
        cluster.plane.restore_etcd();
    });
}

#[test]
fn the_way_to_the_api_server_fails_in_every_way() {
    let stalling = [Fault::Silent, Fault::SilentWatches, Fault::Status(429), Fault::Status(503), Fault::CutOff];
    let relisting = [Fault::Expired, Fault::StaleLists, Fault::FrozenCache];
    let cluster = Cluster::start();
    let victims = stalling.iter().chain(&relisting).map(|&fault| {
        let proxy = Proxy::start(&cluster.api.url);
        (fault, Exporter::start(binary(), &cluster.plane.admin_kubeconfig_for(&proxy.url()), &["--grace=25s"]), proxy)
    });
    let victims: Vec<_> = victims.collect();
    let false_problems = start_runs(&cluster, &victims.iter().map(|(_, exporter, _)| exporter).collect::<Vec<_>>());
    std::thread::scope(|scope| {
        for (fault, exporter, proxy) in &victims {
            let suffer = move || {
                let (start, requests) = (Instant::now(), proxy.requests().len());
                proxy.set(*fault);
                if stalling.contains(fault) {
                    goes_out_of_date(exporter)
                } else {
                    pause_seconds(60)
                }
                if matches!(fault, Fault::Status(_)) {
                    // Only the probe goes on, and it waits as it is asked to.
                    assert!((proxy.requests().len() - requests) as u64 <= 4 + start.elapsed().as_secs() / 5);
                }
                proxy.set(Fault::None);
                caught_up(exporter);
            };
            std::thread::Builder::new().name(format!("{fault:?}")).spawn_scoped(scope, suffer).unwrap();
        }
    });
    cluster.stop(&["steady", "broken"]);
    std::thread::scope(|scope| {
        for (fault, exporter, _) in &victims {
            scope.spawn(|| check_counts(&cluster, exporter, stalling.contains(fault)));
        }
    });
    assert_has(&victims[7].1.process.log(), &["cache is behind its storage"]);
    // A read by name outside a namespace makes the API server go through every object in etcd.
    let by_name: Vec<_> = victims[7].2.requests().into_iter().filter(|line| line.contains("metadata.name")).collect();
    assert!(!by_name.is_empty() && by_name.iter().all(|line| line.contains("/namespaces/")), "{by_name:?}");
    false_problems.into_iter().for_each(FalseProblems::assert_none);
}

#[test]
fn tokens_rotate_and_rights_come_and_go() {
    let cluster = Cluster::start();
    let (api, plane, resources) = (&cluster.api, &cluster.plane, ["cronjobs", "jobs", "pods", "events"]);
    ["rotated", "revoked", "partial"].into_iter().for_each(|account| api.create_account("default", account));
    api.create_namespace("closed");
    api.grant("rotated", "", &resources);
    api.grant("partial", "default", &resources);
    let binding = api.grant("revoked", "", &resources);
    let token_file = plane.file("token");
    std::fs::write(&token_file, api.token("default", "rotated")).unwrap();
    let rotated = Exporter::start(binary(), &plane.kubeconfig(&api.url, json!({ "tokenFile": token_file })), &[]);
    let revoked = Exporter::start(binary(), &plane.account_kubeconfig("default", "revoked"), &[]);
    let partial =
        Exporter::start(binary(), &plane.account_kubeconfig("default", "partial"), &["-n", "default", "-n", "closed"]);
    let false_problems = start_runs(&cluster, &[&rotated, &revoked, &partial]);

    let scrape = partial.wait_for_problems("broken", &["failing:BackoffLimitExceeded"]);
    let synced = ["default", "closed"]
        .map(|namespace| scrape.find("cronjob_exporter_namespace_synced", &[("namespace", namespace)]));
    assert_eq!((scrape.is_synced(), synced), (false, [Some(1.0), Some(0.0)]));
    api.grant("partial", "closed", &resources);

    // A new account of the same name voids the old one's tokens.
    api.send("DELETE", &path("serviceaccounts", "default", "rotated"), &Value::Null);
    api.create_account("default", "rotated");
    std::fs::write(&token_file, api.token("default", "rotated")).unwrap();

    api.delete(&binding);
    revoked.wait_until("a refusal", 30, |scrape| {
        scrape.lines("cronjob_exporter_watch_errors_total", &[]).any(|line| !line.ends_with(" 0"))
    });
    goes_out_of_date(&revoked);
    assert_has(&revoked.process.log(), &["403", "grant list and watch"]);
    api.grant("revoked", "", &resources);

    caught_up(&revoked);
    cluster.stop(&["steady", "broken"]);
    [rotated, revoked, partial].iter().for_each(|exporter| check_counts(&cluster, exporter, true));
    false_problems.into_iter().for_each(FalseProblems::assert_none);
}

#[test]
fn the_exporters_clock_is_ten_minutes_off() {
    let library = format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(Path::new(&library).exists(), "libfaketime is missing: run scripts/install-tools test");
    let cluster = Cluster::start();
    let exporters = [600, -600].map(|offset| {
        let port = free_port();
        let mut command = Exporter::command(binary(), &cluster.plane.admin_kubeconfig(), &[], port);
        command
            .env("LD_PRELOAD", &library)
            .env("FAKETIME", format!("{offset:+}"))
            .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        let exporter =
            Exporter { process: Process::start(&mut command, &cluster.plane.file(&format!("{offset}.log"))), port }
                .ready();
        let logged = cronjob_exporter::time::parse_time(exporter.process.log().split(' ').next().unwrap()).unwrap();
        assert!((logged.unix() - testbed::unix_now() - offset).abs() < 100, "the clock was not faked");
        exporter
    });
    let false_problems = start_runs(&cluster, &exporters.each_ref());
    cluster.stop(&["steady", "broken"]);
    for exporter in &exporters {
        check_counts(&cluster, exporter, true);
        assert!((0..60).contains(&(testbed::unix_now() - view_time(&exporter.scrape()))));
    }
    false_problems.into_iter().for_each(FalseProblems::assert_none);
}
