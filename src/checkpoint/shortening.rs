//! What is left out of a bucket that would overflow: deleted CronJobs first, then the oldest days, then entries.

use std::sync::Arc;

use super::format::Record;
use crate::history::History;
use crate::ledger::Snapshot;
use crate::monitor::Overflow;

/// `(days, entries)` that are kept at each step after the first, which leaves out only the deleted CronJobs.
const STEPS: [(u16, usize); 14] = [
    (300, ALL),
    (200, ALL),
    (150, ALL),
    (100, ALL),
    (75, ALL),
    (50, ALL),
    (35, ALL),
    (21, ALL),
    (14, ALL),
    (7, ALL),
    (1, ALL),
    (1, 10),
    (1, 3),
    (0, 0),
];
const ALL: usize = usize::MAX;

/// By how many steps. No verdict rests on what any of them leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Shortening(u8);

impl Shortening {
    const MOST: u8 = STEPS.len() as u8 + 1;

    pub fn new(steps: u8) -> Self {
        Self(steps.min(Self::MOST))
    }

    pub fn steps(self) -> u8 {
        self.0
    }

    /// What a rewrite tries, in order. It starts one step back, in case there is room again.
    pub fn candidates(self) -> impl Iterator<Item = Self> {
        (self.0.saturating_sub(1)..=Self::MOST).map(Self)
    }

    pub fn overflow(self) -> Option<Overflow> {
        (self.0 > 0).then(|| Overflow { days_kept: self.kept().map(|(days, _)| days) })
    }

    pub fn apply(self, record: Record) -> Option<Record> {
        let Record::CronJob(mut snapshot) = record else { return Some(record) };
        if self.0 > 0 && snapshot.identity.as_ref().is_some_and(|identity| identity.deleted.is_some()) {
            return None;
        }
        if let Some((days, entries)) = self.kept() {
            shorten(&mut snapshot, days, entries);
        }
        Some(Record::CronJob(snapshot))
    }

    fn kept(self) -> Option<(u16, usize)> {
        Some(STEPS[usize::from(self.0).checked_sub(2)?])
    }
}

fn shorten(snapshot: &mut Snapshot, days: u16, entries: usize) {
    let History { recent, days: all_days } = Arc::make_mut(&mut snapshot.history);
    // Counted from the CronJob's own newest day, so that time alone changes nothing.
    let newest = all_days.iter().next().map(|(date, _)| date);
    if let Some(newest) = newest {
        all_days.drop_before(newest + 1 - i32::from(days));
    }
    if let Some(excess @ 1..) = recent.all().len().checked_sub(entries) {
        *recent = recent.all()[excess..].iter().cloned().collect();
    }
}
