//! The last slots and runs of a CronJob, for display.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Disruption, FailureReason, Uid};
use crate::report::Outcome;
use crate::time::Time;

pub const HISTORY_LENGTH: usize = 20;

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct History(Vec<HistoryEntry>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Row", into = "Row")]
pub struct HistoryEntry {
    /// The slot, or a manual run's creation.
    pub time: Time,
    /// The default if no Job was seen.
    pub run: Uid,
    pub manual: bool,
    /// None while it is active.
    pub outcome: Option<Outcome>,
    pub duration: Option<u32>,
    pub failure: Option<FailureReason>,
    pub disruption: Option<Disruption>,
}

/// Field names would make up most of a checkpoint.
type Row = (Time, Uid, bool, Option<Outcome>, Option<u32>, Option<FailureReason>, Option<Disruption>);

impl From<Row> for HistoryEntry {
    fn from((time, run, manual, outcome, duration, failure, disruption): Row) -> Self {
        Self { time, run, manual, outcome, duration, failure, disruption }
    }
}

impl From<HistoryEntry> for Row {
    fn from(entry: HistoryEntry) -> Self {
        (entry.time, entry.run, entry.manual, entry.outcome, entry.duration, entry.failure, entry.disruption)
    }
}

impl HistoryEntry {
    /// A slot for which no Job was seen.
    pub fn slot(time: Time, outcome: Outcome) -> Self {
        Self { time, outcome: Some(outcome), ..Self::default() }
    }

    pub fn has_run(&self) -> bool {
        self.run != Uid::default()
    }

    fn is_same(&self, other: &Self) -> bool {
        if self.has_run() && other.has_run() {
            self.run == other.run
        } else {
            self.time == other.time && !self.manual && !other.manual
        }
    }

    fn certainty(&self) -> (bool, bool, bool) {
        (self.has_run(), self.outcome.is_some_and(|outcome| outcome != Outcome::Unknown), self.outcome.is_some())
    }
}

impl History {
    pub fn entries(&self) -> &[HistoryEntry] {
        &self.0
    }

    pub(super) fn of_run(&self, run: Uid) -> Option<&HistoryEntry> {
        self.0.iter().find(|entry| entry.run == run)
    }

    /// Of two accounts of one slot or run, the more certain stays.
    pub(super) fn record(self: &mut Arc<Self>, new: HistoryEntry) {
        let known = self.0.iter().position(|old| old.is_same(&new));
        let entry = known.map_or(new, |index| {
            let old = self.0[index];
            let best = std::cmp::max_by_key(old, new, HistoryEntry::certainty);
            HistoryEntry { disruption: new.disruption.or(old.disruption), ..best }
        });
        match known {
            Some(index) if self.0[index] == entry => {}
            Some(index) => Arc::make_mut(self).0[index] = entry,
            None => {
                let entries = &mut Arc::make_mut(self).0;
                entries.reserve_exact(1);
                entries.insert(entries.partition_point(|old| (old.time, old.run) < (new.time, new.run)), new);
                self.keep_newest(HISTORY_LENGTH);
            }
        }
    }

    pub(super) fn keep_newest(self: &mut Arc<Self>, count: usize) {
        if let Some(excess @ 1..) = self.0.len().checked_sub(count) {
            Arc::make_mut(self).0.drain(..excess);
        }
    }
}
