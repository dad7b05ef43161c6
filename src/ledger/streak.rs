//! The failed scheduled runs that no success has superseded.

use super::snapshot::Failures;
use crate::time::Time;

/// Oldest first, and no run is in two of its groups.
#[derive(Default)]
pub(super) struct Streak(Vec<Failures>);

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
        debug_assert!(self.0.is_sorted_by_key(|failures| failures.created));
    }

    pub fn retain(&mut self, keep: impl Fn(&Failures) -> bool) {
        self.0.retain(keep);
    }

    /// Turns all but the newest few into a count, so that a streak of a year takes no more room than one of a day.
    /// It never folds across a divider, such as the creation of an active run, whose success would supersede only the
    /// older side.
    pub fn fold(&mut self, kept_apart: usize, dividers: &[Time]) {
        let recent = self.0.split_off(self.0.len().saturating_sub(kept_apart));
        self.0.dedup_by(|next, kept| {
            let divided = dividers.iter().any(|time| (kept.first_created..=next.created).contains(time));
            if !divided {
                *kept = kept.joined(*next, kept.count.saturating_add(next.count));
            }
            !divided
        });
        self.0.extend(recent);
        self.0.shrink_to_fit();
    }
}
