//! Format 1, which is only read. After its first line come gzipped JSON lines: the watch positions, and then one for
//! each CronJob. The names and meanings of these fields never change.

use std::io::{BufRead, BufReader, Read};
use std::sync::Arc;

use flate2::bufread::GzDecoder;
use serde::Deserialize;

use super::{Contents, Positions, put_in_order};
use crate::history::{Detail, Entry, History};
use crate::ledger::{Failures, SavedResults, SavedRun, SavedSlots, SavedTiming, Snapshot};
use crate::model::{Disruption, FailureReason, Outcome, Uid, Wait, WaitReason};
use crate::time::Time;

const MAX_LINE_BYTES: u64 = 4 << 20;
/// Real checkpoints shrink about tenfold.
const MAX_EXPANSION: u64 = 200;

pub(super) fn decode(bytes: &[u8]) -> Option<Contents> {
    let mut lines = BufReader::new(GzDecoder::new(bytes)).take(MAX_LINE_BYTES + bytes.len() as u64 * MAX_EXPANSION);
    let mut line = Vec::new();
    lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    let positions: Positions = serde_json::from_slice(&line).ok()?;
    let mut snapshots = Vec::new();
    loop {
        line.clear();
        if lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()? == 0 {
            return (lines.limit() > 0).then_some(Contents::Format1(positions, snapshots));
        }
        snapshots.push(put_in_order(serde_json::from_slice::<Line>(&line).ok()?.into()));
    }
}

#[derive(Deserialize)]
struct Line {
    uid: u64,
    memory: Memory,
    active: Vec<ActiveRun>,
}

#[derive(Deserialize)]
struct Memory {
    generation: u32,
    timing_fingerprint: u64,
    owed_since: i64,
    settled_through: i64,
    settled_start: Option<i64>,
    newest_started: Option<i64>,
    lost_slot: Option<i64>,
    busy_until: Option<i64>,
    forbade_until: Option<i64>,
    carried_wait: Option<CarriedWait>,
    last_success: Option<i64>,
    success_created: Option<i64>,
    success_ended: Option<i64>,
    manual_success: Option<i64>,
    last_failure: Option<i64>,
    last_run: Option<(i64, u32)>,
    last_start: Option<(i64, u32)>,
    streak: Vec<StreakGroup>,
    durations: Vec<(i64, u32)>,
    history: Vec<Row>,
}

/// Its time, run, whether it was manual, outcome, duration, reason and disruption.
type Row = (i64, u64, bool, Option<Outcome>, Option<u32>, Option<FailureReason>, Option<Disruption>);

#[derive(Deserialize)]
struct CarriedWait {
    since: i64,
    reason: WaitReason,
}

#[derive(Deserialize)]
struct StreakGroup {
    count: u32,
    first_created: i64,
    created: i64,
    ended: i64,
    run: u64,
    reason: FailureReason,
}

#[derive(Deserialize)]
struct ActiveRun {
    uid: u64,
    created: i64,
    slot: Option<i64>,
}

impl From<Line> for Snapshot {
    fn from(Line { uid, memory, active }: Line) -> Self {
        let time = |unix: Option<i64>| unix.map(Time::from_unix);
        let timed = |(unix, seconds): (i64, u32)| (Time::from_unix(unix), i64::from(seconds));
        let entries: Vec<Entry> = memory.history.iter().map(entry).collect();
        let run = |ActiveRun { uid, created, slot }| {
            let created = Time::from_unix(created);
            SavedRun { uid: Uid(uid), created, started: created, slot: time(slot), ..SavedRun::default() }
        };
        let failures = |StreakGroup { count, first_created, created, ended, run, reason }| {
            let [first_created, created, ended] = [first_created, created, ended].map(Time::from_unix);
            Failures { count, first_created, created, ended, run: Uid(run), reason }
        };
        Self {
            uid: Uid(uid),
            identity: None,
            timing: SavedTiming {
                generation: memory.generation.into(),
                fingerprint: memory.timing_fingerprint,
                owed_since: Time::from_unix(memory.owed_since),
                forbade_until: time(memory.forbade_until),
                ..SavedTiming::default()
            },
            slots: SavedSlots {
                settled_through: Time::from_unix(memory.settled_through),
                started_through: time(memory.settled_start),
                newest_started: time(memory.newest_started),
                manual_through: entries.iter().filter(|entry| entry.manual).map(|entry| entry.time).max(),
                busy_until: time(memory.busy_until),
                ..SavedSlots::default()
            },
            results: SavedResults {
                reported_success: time(memory.last_success),
                success_created: time(memory.success_created),
                success_ended: time(memory.success_ended),
                manual_success: time(memory.manual_success),
                last_failure: time(memory.last_failure),
                last_run: memory.last_run.map(timed),
                last_start: memory.last_start.map(timed),
                lost_slot: time(memory.lost_slot),
                carried_wait: (memory.carried_wait)
                    .map(|CarriedWait { since, reason }| Wait { since: Time::from_unix(since), reason }),
                streak: memory.streak.into_iter().map(failures).collect(),
                longest: memory.durations.into_iter().map(timed).collect(),
                ..SavedResults::default()
            },
            open_runs: active.into_iter().map(run).collect(),
            history: Arc::new(History { recent: entries.into_iter().collect(), ..History::default() }),
        }
    }
}

/// The format has no start times, Job names, attempts or causes, so those stay unknown.
fn entry(&(time, run, manual, outcome, duration, reason, disruption): &Row) -> Entry {
    let detail = Detail { disruption, ..Detail::default() }.shared();
    Entry { time: Time::from_unix(time), run: Uid(run), manual, outcome, duration, reason, detail, ..Entry::default() }
}
