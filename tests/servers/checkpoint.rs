//! Restarts, with both history limits 0, so that the exporter's memory is the only record.

use std::fs;
use std::path::Path;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use testbed::api::{ADMIN_TOKEN, collection, path};
use testbed::exporter::Exporter;
use testbed::http::get;
use testbed::objects::{Behaviour, CronJob};
use testbed::wait::{pause, pause_seconds, wait_until};

use crate::support::{Cluster, FalseProblems, assert_has, caught_up};

const CONFIG_MAPS: &str = "--state-configmap=default/state";

fn with_failures(exporter: &Exporter, count: f64) {
    exporter.wait_until("failures", 90, |scrape| scrape.of("broken", "consecutive_failures") >= Some(count));
}

#[track_caller]
fn has_every_failure(cluster: &Cluster, exporter: &Exporter) {
    assert_eq!(caught_up(exporter).of("broken", "consecutive_failures"), Some(cluster.kubelet.count("broken", false)));
}

fn state_file(path: &Path) -> String {
    format!("--state-file={}", path.display())
}

fn failing(exporter: &Exporter, value: f64) {
    exporter.wait_until("the state of the checkpoint", 45, |scrape| {
        scrape.find("cronjob_exporter_checkpoint_failing", &[]) == Some(value)
    });
}

#[test]
fn runs_that_fail_during_a_restart_are_all_remembered() {
    let cluster = Cluster::start();
    let files = ["terminated", "killed"].map(|name| cluster.plane.file(name));
    let stores = [
        state_file(&files[0]),
        "--state-configmap=default/terminated".into(),
        state_file(&files[1]),
        "--state-configmap=default/killed".into(),
    ];
    let start_all = || stores.each_ref().map(|store| cluster.exporter(&[store]));
    let mut exporters = start_all();
    CronJob::rapid("broken", Behaviour::Fail).create(&cluster.api);
    exporters.iter().for_each(|exporter| with_failures(exporter, 5.0));

    exporters[..2].iter_mut().for_each(|exporter| assert!(exporter.process.terminate().success()));
    drop(exporters);
    let before = cluster.kubelet.count("broken", false);
    pause_seconds(20);
    let missed = cluster.kubelet.count("broken", false);
    let exporters = start_all();
    cluster.stop(&["broken"]);
    assert!(missed >= before + 2.0);
    for exporter in &exporters {
        has_every_failure(&cluster, exporter);
        // One run may have been under way. The rest were replayed, and are not this process's to count.
        assert!(exporter.scrape().runs("broken", "failed") <= cluster.kubelet.count("broken", false) - missed + 1.0);
    }

    // The last deletions are settled and saved, and then nothing more is written.
    pause_seconds(60);
    let written = || {
        (
            files.each_ref().map(|file| fs::metadata(file).unwrap().modified().unwrap()),
            cluster.api.items(&collection("configmaps", "default")),
        )
    };
    let quiet = written();
    pause_seconds(27);
    assert_eq!(written(), quiet);
    assert_has(
        &cluster.command(&["metrics", &stores[1]]),
        &[&format!("cronjob=\"broken\"}} {}\n", cluster.kubelet.count("broken", false))],
    );
}

#[test]
fn a_position_that_has_expired_is_replayed_from_the_oldest_that_has_not() {
    let mut cluster = Cluster::start();
    let store = state_file(&cluster.plane.file("state"));
    CronJob::rapid("broken", Behaviour::Fail).set("/spec/suspend", true).create(&cluster.api);
    assert!(cluster.exporter(&[&store]).process.terminate().success());
    // The restarted server's cache begins after this write.
    cluster.api.create_namespace("later");
    (cluster.plane.api_server, cluster.plane.controllers) = (None, None);
    cluster.plane.start_api_server();
    cluster.plane.start_controllers();
    cluster.api.suspend("default", "broken", false);
    wait_until("failures", 90, || cluster.kubelet.count("broken", false) >= 2.0);
    cluster.stop(&["broken"]);
    has_every_failure(&cluster, &cluster.exporter(&[&store]));
}

#[test]
fn kills_at_random_moments_lose_nothing() {
    let cluster = Cluster::start();
    let stores = [state_file(&cluster.plane.file("state")), CONFIG_MAPS.into()];
    let mut exporters = stores.each_ref().map(|store| cluster.exporter(&[store]));
    CronJob::rapid("broken", Behaviour::Fail).create(&cluster.api);
    CronJob::rapid("steady", Behaviour::Succeed).create(&cluster.api);
    exporters.iter().for_each(|exporter| with_failures(exporter, 5.0));
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..12 {
        let mut stores = stores.iter();
        exporters = exporters.map(|exporter| {
            assert_eq!(exporter.scrape().problems("steady"), [""; 0]);
            // SIGTERM starts a save, and the kill follows while it may be under way.
            if round % 3 != 0 {
                exporter.process.ask_to_stop();
                pause(Duration::from_micros(random.u64(..30_000) >> random.u8(..6)));
            }
            assert!(!exporter.process.log().contains("damaged"));
            drop(exporter);
            cluster.exporter(&[stores.next().unwrap()])
        });
        pause(Duration::from_millis(random.u64(..4000)));
    }
    cluster.stop(&["broken"]);
    exporters.iter().for_each(|exporter| has_every_failure(&cluster, exporter));
}

#[test]
fn two_replicas_share_a_checkpoint_through_a_rolling_update() {
    let cluster = Cluster::start();
    let mut replicas = [(); 2].map(|()| cluster.exporter(&[CONFIG_MAPS]));
    CronJob::rapid("broken", Behaviour::Fail).create(&cluster.api);
    CronJob::rapid("steady", Behaviour::Succeed).create(&cluster.api);
    with_failures(&replicas[0], 5.0);
    let false_problems = replicas.each_mut().map(|replica| {
        let mut old = std::mem::replace(replica, cluster.exporter(&[CONFIG_MAPS]));
        assert!(old.process.terminate().success());
        assert!(!old.process.log().contains("cannot save"));
        FalseProblems::watch(replica, "steady")
    });
    pause_seconds(27);
    cluster.stop(&["broken"]);
    for replica in &replicas {
        has_every_failure(&cluster, replica);
        failing(replica, 0.0);
    }
    false_problems.into_iter().for_each(FalseProblems::assert_none);

    // etcd stores protobuf, as this is, under a key that is shorter than this path.
    let head = path("configmaps", "default", "state");
    drop(replicas);
    let data = cluster.api.send("GET", &head, &Value::Null)["binaryData"]["checkpoint"].take();
    let token = format!("Bearer {ADMIN_TOKEN}");
    let headers = [("authorization", &*token), ("accept", "application/vnd.kubernetes.protobuf")];
    let (_, object) = get(&format!("{}{head}", cluster.api.url), &headers).unwrap();
    let metadata = head.len() + object.len() - BASE64_STANDARD.decode(data.as_str().unwrap()).unwrap().len();
    assert!(metadata <= 700, "the count of written bytes allows for less than {metadata} bytes of metadata");
}

#[test]
fn unusable_checkpoints_never_stop_the_serving() {
    let cluster = Cluster::start();
    CronJob::new("broken", "", Behaviour::Fail).run_once(&cluster.api);
    let newer = b"cronjob-exporter checkpoint 3\nof the future".as_slice();
    let foreign = fs::read(testbed::project_path("tests/data/checkpoint-v1")).unwrap();
    let cases = [
        ("damaged", &foreign[..foreign.len() - 9], "damaged checkpoint"),
        ("foreign", &foreign, "another cluster"),
        ("newer", newer, "newer release"),
    ];
    let exporters = cases.map(|(name, bytes, _)| {
        fs::write(cluster.plane.file(name), bytes).unwrap();
        let metadata = json!({ "name": name, "namespace": "default" });
        cluster.api.create(
            "configmaps",
            &json!({ "metadata": metadata, "binaryData": { "checkpoint": BASE64_STANDARD.encode(bytes) } }),
        );
        [state_file(&cluster.plane.file(name)), format!("--state-configmap=default/{name}")]
            .map(|store| cluster.exporter(&[&store]))
    });
    for ((name, bytes, message), exporters) in cases.into_iter().zip(exporters) {
        for mut exporter in exporters {
            exporter.wait_for_problems("broken", &["failing:BackoffLimitExceeded"]);
            exporter.wait_until("the report", 45, |scrape| {
                scrape.find("cronjob_exporter_checkpoint_errors_total", &[]) > Some(0.0)
            });
            failing(&exporter, f64::from(name == "newer"));
            assert!(exporter.process.terminate().success());
            assert_has(&exporter.process.log(), &[message]);
        }
        let (file, key) =
            if name == "newer" { (name.into(), "checkpoint") } else { (format!("{name}.set-aside"), "set-aside") };
        assert_eq!(fs::read(cluster.plane.file(&file)).unwrap(), bytes);
        assert_eq!(
            cluster.api.send("GET", &path("configmaps", "default", name), &Value::Null)["binaryData"][key],
            BASE64_STANDARD.encode(bytes)
        );
        let is_rewritten = fs::read(cluster.plane.file(name)).unwrap().starts_with(b"cronjob-exporter checkpoint 2\n");
        assert_eq!(is_rewritten, name != "newer");
    }
}

#[test]
fn a_full_disk_keeps_the_old_checkpoint_and_shows_in_a_metric() {
    let cluster = Cluster::start();
    let file = cluster.plane.file("state");
    let exporter = cluster.exporter(&[&state_file(&file)]);
    CronJob::rapid("broken", Behaviour::Fail).create(&cluster.api);
    wait_until("a save", 30, || file.exists());
    let saved = fs::read(&file).unwrap();

    // Every write to /dev/full fails for lack of space. The failed draft is removed, so the next save succeeds.
    std::os::unix::fs::symlink("/dev/full", cluster.plane.file("state.tmp")).unwrap();
    failing(&exporter, 1.0);
    assert_eq!(fs::read(&file).unwrap(), saved);
    assert_eq!(exporter.scrape().problems("broken"), ["failing:BackoffLimitExceeded"]);
    assert_has(&exporter.process.log(), &["No space left on device"]);
    failing(&exporter, 0.0);
    assert_ne!(fs::read(&file).unwrap(), saved);
}
