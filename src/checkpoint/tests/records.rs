//! Each field of a record, and each value of a closed set, comes back as it was.

use std::sync::Arc;

use proptest::prelude::*;

use super::{Plain, T, load, plain, save};
use crate::alerting::{self, Alert, AlertKind, Critical, Series};
use crate::checkpoint::format::{Record, v2};
use crate::checkpoint::store::Store;
use crate::history::{Day, Days, Detail, Entry, History};
use crate::ledger::{
    Failures, Identity, SavedAttempts, SavedPeriod, SavedResults, SavedRun, SavedSlots, SavedTiming, Snapshot,
    TroubledPod,
};
use crate::model::{Cause, Disruption, Ending, FailureReason, Fault, Name, Outcome, Uid, Wait, WaitReason};
use crate::time::{Date, END_OF_TIME};

/// The values of the closed sets when the sample was written. A later value belongs in a later sample.
const OUTCOMES: &str = "succeeded failed missed skipped unknown";
const FAILURES: &str = "BackoffLimitExceeded DeadlineExceeded PodFailurePolicy MaxFailedIndexesExceeded FailedIndexes Replaced TooShort Other";
const CAUSES: &str = "OOMKilled Error Evicted Preempted NodeLost NoPods Unschedulable ImagePull ContainerConfig Pending \
                      InitContainer Sidecar Terminating";
const WAITS: &str = "NoPods Unschedulable ImagePull ContainerConfig Pending Sidecar Terminating";
const DISRUPTIONS: &str =
    "EvictionByEvictionAPI DeletionByPodGC PreemptionByScheduler TerminationByKubelet DeletionByTaintManager Other";
const ALERTS: &str = "failing missed stuck invalid overdue overrunning flaky unusually-fast suspended \
                      critical-suspended critical-vanished invalid-annotation pod-disrupted orphaned-pods \
                      controller-stalled";
/// As many as the largest set has values.
const VARIANTS: usize = 15;

fn nth<T>(names: &str, index: usize, named: fn(&str) -> Option<T>) -> T {
    names.split(' ').cycle().nth(index).and_then(named).unwrap()
}

/// No two fields have the same value, so that swapping two is noticed.
fn cronjob(index: usize) -> Snapshot {
    let (reason, disruption) = (nth(FAILURES, index, FailureReason::named), nth(DISRUPTIONS, index, Disruption::named));
    let cause = nth(CAUSES, index, Cause::named);
    let fault = Fault { cause, exit_code: Some(137), container: Some("main".into()), node: Some("node-1".into()) };
    let at = |seconds| Some(T + seconds);
    let entry = Entry {
        time: T - 1,
        run: Uid(2),
        manual: index.is_multiple_of(2),
        outcome: Some(nth(OUTCOMES, index, Outcome::named)),
        reason: Some(reason),
        acknowledged: index.is_multiple_of(3),
        start_delay: Some(3),
        duration: Some(4),
        attempts: 5,
        detail: Detail { job: Some("by-hand".into()), fault: Some(fault.clone()), disruption: Some(disruption) }
            .shared(),
    };
    let day = Day {
        succeeded: 20,
        failed: 2,
        missed: 3,
        skipped: 4,
        unknown: 5,
        suspended: 6,
        retries: 7,
        manual_succeeded: 8,
        manual_failed: 9,
        untimed: 10,
        total_seconds: 1100,
        longest_seconds: 120,
    };
    let days = [20_830, 20_829, 20_820, 20_750].map(|date| (Date(date), Day { failed: date as u64, ..day }));
    let attempts = SavedAttempts {
        troubled: vec![TroubledPod { uid: Uid(6), restarts: 7, failed: at(8), disrupted: index.is_multiple_of(2) }],
        newest_pod: T + 9,
        fault: Some((T + 10, fault)),
        recovered: index.is_multiple_of(3),
        hold: Some(Cause::Sidecar.into()),
        disruption: Some(disruption),
    };
    let run = SavedRun {
        uid: Uid(11),
        odd_name: Some("odd".into()),
        created: T + 12,
        started: T + 13,
        slot: at(14),
        ending: Some(if index == 0 { Ending::Succeeded(T + 15) } else { Ending::Failed(T + 15, reason) }),
        attempts: Some(attempts.into()),
    };
    let identity = Identity {
        name: Name::new("ops", &format!("backup-{index}")),
        created: T - 16,
        deleted: at(17),
        schedule: "0 3 * * *".into(),
        zone: Some("Europe/Berlin".into()),
        severity: "critical".into(),
        labels: [("label_team".into(), "storage".into())].into(),
    };
    let period = SavedPeriod {
        schedule: "@daily".into(),
        zone: Some("UTC".into()),
        suspended: true,
        from: T - 19,
        until: T - 18,
    };
    Snapshot {
        uid: Uid(u64::MAX / 3 * (index as u64 % 3) + index as u64),
        identity: (index > 0).then_some(identity),
        timing: SavedTiming {
            generation: 20,
            fingerprint: u64::MAX - 21,
            owed_since: T + 22,
            forbade_until: Some(END_OF_TIME),
            suspended_since: at(23),
            past: vec![period],
        },
        slots: SavedSlots {
            settled_through: T + 24,
            started_through: at(25),
            newest_started: at(26),
            manual_through: at(27),
            claims: vec![T + 28, T + 29],
            busy_until: at(30),
            lost_to_suspension_since: at(31),
        },
        results: SavedResults {
            reported_success: at(32),
            success_created: at(33),
            success_ended: at(34),
            manual_success: at(35),
            too_short: at(36),
            last_failure: at(37),
            last_run: Some((T + 38, 39)),
            last_start: Some((T + 40, 41)),
            lost_slot: at(42),
            carried_wait: Some(Wait { since: T + 43, reason: nth(WAITS, index, WaitReason::named) }),
            acknowledged: at(44),
            refused_acknowledgement: at(45),
            streak: vec![Failures {
                count: 46,
                first_created: T + 47,
                created: T + 48,
                ended: T + 49,
                run: Uid(50),
                reason,
            }],
            longest: vec![(T + 51, 54), (T + 52, 53)],
            successes: 6,
            first_success: at(55),
        },
        open_runs: vec![run, SavedRun::default()],
        history: Arc::new(History {
            recent: [entry, Entry::of_slot(T, Outcome::Missed)].into_iter().collect(),
            days: Days::new(Some(Date(20_740)), days),
        }),
    }
}

fn alerts(index: usize) -> alerting::Snapshot {
    let alert = Alert {
        kind: nth(ALERTS, index, AlertKind::named),
        severity: "warning".into(),
        labels: [("label_team".into(), "storage".into())].into(),
        reason: "DeadlineExceeded".into(),
        cause: Some(nth(CAUSES, index, Cause::named)),
        exit_code: Some(-1),
        last_success: Some(T + 1),
        runbook_url: Some("https://example.com/a".into()),
    };
    let critical = Critical {
        created: T + 3,
        labels: [("label_tier".into(), "1".into())].into(),
        runbook_url: Some("https://example.com/b".into()),
        gone_since: Some(T + 4),
    };
    alerting::Snapshot {
        name: Name::new("ops", &format!("backup-{index}")),
        series: vec![Series { alert, ended: Some(T + 2) }],
        critical: Some(critical),
        disrupted_at: Some(T + 5),
    }
}

fn every_kind() -> Plain {
    plain(
        (0..VARIANTS).flat_map(|index| [Record::CronJob(cronjob(index).into()), Record::Alerts(alerts(index).into())]),
    )
}

#[tokio::test]
async fn every_field_comes_back() {
    let store = Store::memory(&Default::default());
    save(&store, &every_kind()).await.unwrap();
    assert_eq!(load(&store).await.0, every_kind());
}

proptest! {
    /// What gzip's checksum would catch, but a fault of another release might write.
    #[test]
    fn a_record_with_any_bytes_reads_as_one_that_can_be_saved(piece: prop::sample::Index, at: prop::sample::Index, bytes: [u8; 3]) {
        let mut pieces = v2::to_pieces(&Record::CronJob(cronjob(1).into()));
        let piece = piece.get_mut(&mut pieces);
        let at = at.index(piece.len());
        piece.splice(at..=at, bytes);
        if let Some(record) = v2::from_pieces(&pieces) {
            prop_assert_eq!(v2::from_pieces(&v2::to_pieces(&record)), Some(record));
        }
    }
}

/// The sample was written by release 0.2.0, and must never be made again. Its head and its buckets have changes.
#[tokio::test]
async fn the_sample_of_format_2_opens_whole() {
    let (records, layout) = load(&Store::file(testbed::project_path("tests/data/checkpoint-v2"))).await;
    assert_eq!(records, every_kind());
    assert_eq!((layout.head.positions["*"], layout.head.saved_at), (4242, T.unix()));
    assert!(layout.damaged.is_empty() && !layout.head.changes.is_empty());
}
