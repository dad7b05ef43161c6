//! The failed scheduled runs that no success has superseded.

use serde::{Deserialize, Serialize};

use crate::model::{FailureReason, Uid};
use crate::time::Time;

/// Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Streak(Vec<Failures>);

/// One failed run, or all that were created in `first_created..=created`, described by the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Failures {
    pub count: u32,
    pub first_created: Time,
    pub created: Time,
    pub ended: Time,
    pub run: Uid,
    pub reason: FailureReason,
}

impl Failures {
    fn overlaps(&self, other: &Self) -> bool {
        let folded = self.count > 1 || other.count > 1;
        self.run == other.run || folded && self.first_created <= other.created && other.first_created <= self.created
    }

    fn joined(self, other: Self, count: u32) -> Self {
        let newest = std::cmp::max_by_key(other, self, |failures| failures.created);
        Self {
            count,
            first_created: self.first_created.min(other.first_created),
            ended: self.ended.max(other.ended),
            ..newest
        }
    }
}

impl Streak {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Failures> {
        self.0.iter()
    }

    /// Failures that are already in the streak add nothing.
    pub fn add(&mut self, new: Failures) {
        let from = self.0.partition_point(|old| old.created < new.first_created);
        let through = self.0.partition_point(|old| old.first_created <= new.created).max(from);
        let known = self.0.extract_if(from..through, |old| old.overlaps(&new));
        let known = known.reduce(|all, next| all.joined(next, all.count.saturating_add(next.count)));
        let new = known.map_or(new, |known| known.joined(new, known.count.max(new.count)));
        let place = self.0.partition_point(|old| (old.created, old.run) < (new.created, new.run));
        self.0.insert(place, new);
    }

    pub fn retain(&mut self, keep: impl Fn(&Failures) -> bool) {
        self.0.retain(keep);
    }

    /// Turns all but the newest few into a count, so that a streak of a year takes no more room than one of a day.
    /// It never folds across the creation of an active run, whose success would supersede only the older side.
    pub fn fold(&mut self, kept_apart: usize, active_created: &[Time]) {
        let recent = self.0.split_off(self.0.len().saturating_sub(kept_apart));
        self.0.dedup_by(|next, kept| {
            let divided = active_created.iter().any(|created| (kept.first_created..=next.created).contains(created));
            if !divided {
                *kept = kept.joined(*next, kept.count.saturating_add(next.count));
            }
            !divided
        });
        self.0.extend(recent);
        self.0.shrink_to_fit();
    }
}
