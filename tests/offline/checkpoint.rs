use cronjob_exporter::checkpoint::format::{Unreadable, decode};
use cronjob_exporter::ledger::{Ledger, Snapshot};
use cronjob_exporter::time::MINUTE;
use serde_json::{Value, json};

use crate::story::{Story, T, deleted, failed};
use crate::support::{read, run};

const SAMPLE: &str = "tests/data/checkpoint-v1";

fn all_saved(ledger: &Ledger) -> Vec<Snapshot> {
    ledger.saved_refs().iter().filter_map(|key| ledger.snapshot(key)).collect()
}

fn with_failures(minutes: std::ops::Range<i64>) -> Story {
    let mut story = Story::of("* * * * *", |_| {});
    for slot in minutes.map(|minute| T + minute * MINUTE) {
        story.at(slot).see(deleted(failed(slot)));
    }
    story
}

/// The sample was written by the first release, and must never be made again.
#[test]
fn the_sample_of_format_1_opens_whole() {
    let output = run(&["status", "-o", "json", "--state-file", SAMPLE], read("tests/data/checkpoint-v1.cronjob.yaml"));
    let report = &serde_json::from_str::<Value>(&output.out).unwrap()["cronjobs"][0];
    let problems = report["problems"].as_array().unwrap().iter().map(|it| [&it["problem"], &it["reason"]]);
    assert_eq!(json!(problems.collect::<Vec<_>>()), json!([["failing", "BackoffLimitExceeded"]]));
    assert_eq!(report["consecutive_failures"], 12);
    assert_eq!(report["last_success"], "2027-01-11T21:25:00Z");
    assert_eq!(report["last_failure"], "2027-01-12T09:00:10Z");
    assert_eq!(report["usual_duration_seconds"], 25 * MINUTE);
    let outcomes: Vec<&str> =
        report["history"].as_array().unwrap().iter().map(|entry| entry["outcome"].as_str().unwrap()).collect();
    assert_eq!(outcomes, [&["succeeded"][..], &["failed"; 12], &["unknown"]].concat());
}

#[test]
fn replicas_converge_and_merging_twice_adds_nothing() {
    let (mut early, mut late) = (with_failures(0..30), with_failures(25..32));
    for _ in 0..2 {
        all_saved(&early.ledger).into_iter().for_each(|saved| late.ledger.merge(saved));
        all_saved(&late.ledger).into_iter().for_each(|saved| early.ledger.merge(saved));
    }
    assert_eq!([early, late].map(|mut story| story.at(T + 32 * MINUTE).report().consecutive_failures), [32, 32]);
}

#[test]
fn a_newer_format_is_told_from_damage() {
    assert_eq!(decode(b"cronjob-exporter checkpoint 3\nanything").err(), Some(Unreadable::Newer(3)));
    assert_eq!(decode(b"").err(), Some(Unreadable::Damaged));
}

#[test]
fn commands_read_the_file_of_a_ledger() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut story) = (folder.path().join("state"), with_failures(0..30));
    let cronjob = story.at(T + 30 * MINUTE).report().cronjob.clone();
    cronjob_exporter::checkpoint::write_file(&path, &story.ledger).unwrap();
    let written = std::fs::read(&path).unwrap();

    // Under a new UID, the history stays.
    let metadata = json!({ "namespace": cronjob.name.namespace, "name": cronjob.name.name, "uid": "another" });
    let spec = json!({ "schedule": "* * * * *" });
    let manifest = json!({ "apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": spec });
    let output = run(&["status", "-o", "json", "--state-file", path.to_str().unwrap()], manifest.to_string());
    let report = &serde_json::from_str::<Value>(&output.out).unwrap()["cronjobs"][0];
    assert_eq!(report["history"].as_array().unwrap().iter().filter(|entry| entry["outcome"] == "failed").count(), 20);
    assert_eq!(std::fs::read(&path).unwrap(), written);
}
