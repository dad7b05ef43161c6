//! The pieces that hold a CronJob's history.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::codes::Code;
use super::values::{Fault, Hash, Instant, Length};
use crate::history;
use crate::model::{Disruption, FailureReason, Outcome};
use crate::time::{DAY, Date, END_OF_TIME};

/// Past days seldom change, so they share a piece. Its bounds are fixed dates, so that a new day moves none of them.
const DAYS_IN_A_PIECE: i32 = 16;

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    time: Instant,
    run: Option<Hash>,
    start_delay: Option<u32>,
    duration: Option<u32>,
    outcome: Option<Code<Outcome>>,
    attempts: u16,
    unusual: Option<UnusualEntry>,
}

/// What a scheduled run that simply succeeded does not have.
#[derive(Serialize, Deserialize)]
struct UnusualEntry {
    manual: bool,
    acknowledged: bool,
    reason: Option<Code<FailureReason>>,
    job: Option<CompactString>,
    fault: Option<Fault>,
    disruption: Option<Code<Disruption>>,
}

impl Entry {
    pub fn new(entry: &history::Entry) -> Self {
        let history::Entry {
            time, run, manual, outcome, reason, acknowledged, start_delay, duration, attempts, ..
        } = *entry;
        let history::Detail { job, fault, disruption } = entry.detail.as_deref().cloned().unwrap_or_default();
        let is_unusual = manual || acknowledged || reason.is_some() || entry.detail.is_some();
        Self {
            time: Instant::new(time),
            run: entry.has_run().then_some(Hash::new(run.0)),
            start_delay,
            duration,
            outcome: outcome.map(Code),
            attempts,
            unusual: is_unusual.then(|| UnusualEntry {
                manual,
                acknowledged,
                reason: reason.map(Code),
                job,
                fault: fault.as_ref().map(Fault::new),
                disruption: disruption.map(Code),
            }),
        }
    }

    pub fn get(self) -> history::Entry {
        let usual = history::Entry {
            time: self.time.get(),
            run: self.run.map(Hash::uid).unwrap_or_default(),
            outcome: self.outcome.map(|code| code.0),
            start_delay: self.start_delay,
            duration: self.duration,
            attempts: self.attempts,
            ..history::Entry::default()
        };
        let Some(UnusualEntry { manual, acknowledged, reason, job, fault, disruption }) = self.unusual else {
            return usual;
        };
        let detail = history::Detail { job, fault: fault.map(Fault::get), disruption: disruption.map(|code| code.0) };
        history::Entry { manual, acknowledged, reason: reason.map(|code| code.0), detail: detail.shared(), ..usual }
    }
}

/// Days since 1970-01-01.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct DayNumber(i32);

impl DayNumber {
    pub fn new(date: Date) -> Self {
        Self(date.0)
    }

    pub fn get(self) -> Date {
        Date(self.0.clamp(-1, (END_OF_TIME.unix() / DAY) as i32))
    }
}

/// Newest first.
#[derive(Serialize, Deserialize)]
pub(super) struct Days {
    newest: DayNumber,
    days: Vec<Day>,
}

#[derive(Serialize, Deserialize)]
struct Day {
    /// How many days before the one that it follows.
    step: u8,
    succeeded: u32,
    failed: u32,
    retries: u32,
    unusual: Option<UnusualDay>,
    total_seconds: Length,
    longest_seconds: Length,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct UnusualDay {
    missed: u32,
    skipped: u32,
    unknown: u32,
    suspended: u32,
    manual_succeeded: u32,
    manual_failed: u32,
    untimed: u32,
}

impl Days {
    /// The newest day is a piece of its own, since each run changes it.
    pub fn pieces(days: &history::Days) -> Vec<Self> {
        let days: Vec<(Date, history::Day)> = days.iter().collect();
        let Some((newest, past)) = days.split_first() else { return Vec::new() };
        let past = past.chunk_by(|(a, _), (b, _)| a.0.div_euclid(DAYS_IN_A_PIECE) == b.0.div_euclid(DAYS_IN_A_PIECE));
        [std::slice::from_ref(newest)].into_iter().chain(past).map(Self::new).collect()
    }

    fn new(days: &[(Date, history::Day)]) -> Self {
        let newest = days[0].0;
        let previous = [newest].into_iter().chain(days.iter().map(|&(date, _)| date));
        let days = days.iter().zip(previous).map(|((date, day), previous)| Day::new((previous.0 - date.0) as u8, day));
        Self { newest: DayNumber::new(newest), days: days.collect() }
    }

    pub fn get(self) -> impl Iterator<Item = (Date, history::Day)> {
        self.days.into_iter().scan(self.newest.get(), |date, day| {
            *date = DayNumber(date.0 - i32::from(day.step)).get();
            Some((*date, day.get()))
        })
    }
}

impl Day {
    fn new(step: u8, day: &history::Day) -> Self {
        let count = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        let unusual = UnusualDay {
            missed: count(day.missed),
            skipped: count(day.skipped),
            unknown: count(day.unknown),
            suspended: count(day.suspended),
            manual_succeeded: count(day.manual_succeeded),
            manual_failed: count(day.manual_failed),
            untimed: count(day.untimed),
        };
        Self {
            step,
            succeeded: count(day.succeeded),
            failed: count(day.failed),
            retries: count(day.retries),
            unusual: Some(unusual).filter(|unusual| *unusual != UnusualDay::default()),
            total_seconds: Length::new(day.total_seconds as i64),
            longest_seconds: Length::new(day.longest_seconds as i64),
        }
    }

    fn get(self) -> history::Day {
        let unusual = self.unusual.unwrap_or_default();
        history::Day {
            succeeded: self.succeeded.into(),
            failed: self.failed.into(),
            missed: unusual.missed.into(),
            skipped: unusual.skipped.into(),
            unknown: unusual.unknown.into(),
            suspended: unusual.suspended.into(),
            retries: self.retries.into(),
            manual_succeeded: unusual.manual_succeeded.into(),
            manual_failed: unusual.manual_failed.into(),
            untimed: unusual.untimed.into(),
            total_seconds: self.total_seconds.get() as u64,
            longest_seconds: self.longest_seconds.get() as u64,
        }
    }
}
