//! The newest slots and runs, each with its whole record.

use super::Entry;
use crate::model::{Outcome, Uid};
use crate::time::Time;

pub const RECENT_LENGTH: usize = 20;
pub const TROUBLE_LENGTH: usize = 10;

/// The last [`RECENT_LENGTH`] entries, and the last [`TROUBLE_LENGTH`] that did not succeed. The newest
/// failed scheduled run stays too, since any number of missed slots may follow it while it is still the problem.
///
/// Oldest first, and no two tell of the same slot or run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Recent(Vec<Entry>);

impl Recent {
    pub fn all(&self) -> &[Entry] {
        &self.0
    }

    /// The stretch from which nothing has been left out.
    pub fn latest(&self) -> &[Entry] {
        &self.0[self.0.len().saturating_sub(RECENT_LENGTH)..]
    }

    /// Entries before this time may have been dropped.
    pub fn whole_since(&self) -> Option<Time> {
        self.latest().first().map(|entry| entry.time).filter(|_| self.0.len() >= RECENT_LENGTH)
    }

    pub fn of_run(&self, run: Uid) -> Option<&Entry> {
        self.0.iter().rfind(|entry| entry.run == run)
    }

    /// The account that it has of the same slot or run.
    pub fn find(&self, entry: &Entry) -> Option<&Entry> {
        self.0.iter().rfind(|known| known.is_same(entry))
    }

    /// Whether [`Self::record`] would change nothing.
    pub fn has(&self, entry: &Entry) -> bool {
        match self.find(entry) {
            Some(known) => *known == known.joined(entry),
            None => !entry.is_trouble() && self.whole_since().is_some_and(|since| entry.time < since),
        }
    }

    pub fn record(&mut self, mut entry: Entry) {
        if let Some(index) = self.0.iter().rposition(|known| known.is_same(&entry)) {
            entry = self.0.remove(index).joined(&entry);
        }
        // A job tends to fail in one way, so its failures can share what they say.
        if let Some(same) = self.0.iter().find(|known| known.detail.is_some() && known.detail == entry.detail) {
            entry.detail = same.detail.clone();
        }
        self.0.reserve_exact(1);
        let place = self.0.partition_point(|known| (known.time, known.run) < (entry.time, entry.run));
        self.0.insert(place, entry);
        let newest_failure = self.0.iter().rposition(|entry| !entry.manual && entry.outcome == Some(Outcome::Failed));
        let mut trouble = 0;
        for (age, index) in (0..self.0.len()).rev().enumerate() {
            let is_trouble = self.0[index].is_trouble();
            trouble += usize::from(is_trouble);
            let is_kept = age < RECENT_LENGTH || is_trouble && trouble <= TROUBLE_LENGTH;
            if !is_kept && Some(index) != newest_failure {
                self.0.remove(index);
            }
        }
        debug_assert!(
            self.0.is_sorted_by_key(|entry| entry.time) && self.0.len() <= RECENT_LENGTH + TROUBLE_LENGTH + 1
        );
    }

    pub fn remove(&mut self, entry: &Entry) {
        self.0.retain(|known| !known.is_same(entry));
    }

    /// Whether [`Self::acknowledge`] would change anything.
    pub fn has_unacknowledged(&self, time: Time) -> bool {
        self.0.iter().any(|entry| !entry.acknowledged && went_wrong_by(entry, time))
    }

    pub fn acknowledge(&mut self, time: Time) {
        self.0.iter_mut().for_each(|entry| entry.acknowledged |= went_wrong_by(entry, time));
    }
}

fn went_wrong_by(entry: &Entry, time: Time) -> bool {
    entry.is_trouble() && entry.ended().unwrap_or(entry.time) <= time
}

impl FromIterator<Entry> for Recent {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let mut recent = Self(Vec::with_capacity(entries.size_hint().0.min(RECENT_LENGTH + TROUBLE_LENGTH)));
        entries.for_each(|entry| recent.record(entry));
        recent
    }
}
