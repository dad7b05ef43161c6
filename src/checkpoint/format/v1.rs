//! One CronJob in format 1: a line of JSON. The names and meanings of these fields never change.

use std::sync::Arc;

use serde::Deserialize;

use crate::history::{Detail, Entry, History};
use crate::ledger::{Failures, SavedResults, SavedRun, SavedSlots, SavedTiming, Snapshot};
use crate::model::{Disruption, FailureReason, Outcome, Uid, Wait, WaitReason};
use crate::time::Time;

#[derive(Deserialize)]
pub struct Line {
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

/// All of a snapshot that the format has room for.
pub fn line(Snapshot { uid, timing, slots, results, open_runs, history, .. }: &Snapshot) -> serde_json::Value {
    use serde_json::json;
    let unix = |time: Option<Time>| time.map(Time::unix);
    let timed = |(time, seconds): (Time, i64)| (time.unix(), seconds);
    let streak = results.streak.iter().map(|group| {
        json!({ "count": group.count, "first_created": group.first_created.unix(), "created": group.created.unix(),
            "ended": group.ended.unix(), "run": group.run.0, "reason": group.reason })
    });
    let rows = history.recent.all().iter().map(|entry| -> Row {
        (entry.time.unix(), entry.run.0, entry.manual, entry.outcome, entry.duration, entry.reason, entry.disruption())
    });
    let active =
        open_runs.iter().map(|run| json!({ "uid": run.uid.0, "created": run.created.unix(), "slot": unix(run.slot) }));
    json!({ "uid": uid.0, "active": active.collect::<Vec<_>>(), "memory": {
        "generation": timing.generation, "timing_fingerprint": timing.fingerprint, "owed_since": timing.owed_since.unix(),
        "settled_through": slots.settled_through.unix(), "settled_start": unix(slots.started_through),
        "newest_started": unix(slots.newest_started), "lost_slot": unix(results.lost_slot),
        "busy_until": unix(slots.busy_until), "forbade_until": unix(timing.forbade_until),
        "last_success": unix(results.reported_success), "success_created": unix(results.success_created),
        "success_ended": unix(results.success_ended), "manual_success": unix(results.manual_success),
        "last_failure": unix(results.last_failure), "last_run": results.last_run.map(timed),
        "last_start": results.last_start.map(timed), "streak": streak.collect::<Vec<_>>(),
        "durations": results.longest.iter().copied().map(timed).collect::<Vec<_>>(), "history": rows.collect::<Vec<_>>(),
    } })
}
