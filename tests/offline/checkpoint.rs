use cronjob_exporter::checkpoint::format::{Encoder, Unreadable, decode};
use cronjob_exporter::checkpoint::{BUCKETS, bucket_uids};
use cronjob_exporter::ledger::{Ledger, Saved};
use cronjob_exporter::model::{Observation, Uid};
use cronjob_exporter::time::{HOUR, MINUTE, Time};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::ledger::{SCOPE, Story, active, cronjob, failed, succeeded};
use crate::support::{read, run, seeded};

const T: Time = 1_799_712_000;
const SAMPLE: &str = "tests/data/checkpoint-v1";

fn all_saved(ledger: &Ledger) -> Vec<Saved> {
    ledger.saved(Uid(0)..=Uid(u64::MAX))
}

fn with_failures(minutes: std::ops::Range<Time>) -> Story {
    let mut story = Story::of("* * * * *", |_| {});
    for slot in minutes.map(|minute| T + minute * MINUTE) {
        story.at(slot).see(Observation::RunDeleted(failed(slot)));
    }
    story
}

/// The sample was written by the first release, and must never be made again.
#[test]
fn the_sample_of_format_1_opens_whole() {
    let contents = decode(&std::fs::read(testbed::project_path(SAMPLE)).unwrap()).unwrap();
    assert_eq!(contents.positions, [("*".into(), 4242)].into());

    let output = run(&["status", "-o", "json", "--state-file", SAMPLE], read("tests/data/checkpoint-v1.cronjob.yaml"));
    let report = &serde_json::from_str::<Value>(&output.out).unwrap()["cronjobs"][0];
    assert_eq!(report["problems"], json!([{ "problem": "failing", "reason": "BackoffLimitExceeded" }]));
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
    assert_eq!(decode(b"cronjob-exporter checkpoint 2\nanything"), Err(Unreadable::Newer(2)));
    assert_eq!(decode(b""), Err(Unreadable::Damaged));
}

/// Each has an active run and a long streak, which is the most that one can need.
#[test]
fn a_bucket_holds_its_share_of_100_000_cronjobs() {
    let (mut ledger, mut random) = (Ledger::new(1, None), fastrand::Rng::with_seed(1));
    for index in 0..100_000 / BUCKETS * 11 / 10 {
        let (uid, start) = (Uid(random.u64(..=bucket_uids(0).end().0)), T + random.i64(0..10_000) * MINUTE);
        let name = cronjob_exporter::model::Name::new("default", &index.to_string());
        ledger.observe(
            SCOPE,
            Observation::CronJob(Box::new(cronjob_exporter::model::CronJob {
                uid,
                name,
                ..cronjob("* * * * *", start)
            })),
            T,
        );
        for step in 0..12 {
            let slot = start + step * HOUR;
            let run = match step {
                0 => succeeded(slot, random.i64(1..999)),
                11 => active(slot),
                _ => failed(slot),
            };
            ledger.observe(
                SCOPE,
                Observation::Run(cronjob_exporter::model::Run { uid: Uid(random.u64(..)), owner: uid, ..run }),
                T,
            );
        }
    }
    ledger.advance(SCOPE, T);
    let bytes = Encoder::new(&Default::default())
        .with(ledger.saved(bucket_uids(0)).into_iter().map(|saved| saved.with_history(0)))
        .finish();
    assert!(bytes.len() < 1000 << 10, "{} bytes", bytes.len());
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn damage_is_noticed_or_changes_nothing(at in any::<proptest::sample::Index>(), flip in 1..=255_u8, cut: bool) {
        let whole = Encoder::new(&[("*".into(), 7)].into()).with(all_saved(&with_failures(0..12).ledger)).finish();
        let (mut damaged, at) = (whole.clone(), at.index(whole.len()));
        if cut { damaged.truncate(at) } else { damaged[at] ^= flip }
        prop_assert_eq!(decode(&whole).unwrap().cronjobs.len(), 1);
        prop_assert!(decode(&damaged).is_err() || decode(&damaged) == decode(&whole));
    }
}
