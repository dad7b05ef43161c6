//! The usual duration: the longest success of the last 35 days, else the latest.

use crate::time::{DAY, Seconds, Time};

pub(super) const WINDOW_DAYS: u16 = 35;
const WINDOW: Seconds = WINDOW_DAYS as Seconds * DAY;
const MOST_KEPT: usize = 40;

/// `(ended, duration)` of each success that no later one outlasted, so durations descend.
#[derive(Default)]
pub(super) struct Durations(Vec<(Time, Seconds)>);

impl Durations {
    pub fn add(&mut self, ended: Time, duration: Seconds) {
        if self.0.iter().any(|&(other_ended, other)| other_ended >= ended && other >= duration) {
            return;
        }
        self.0.retain(|&(other_ended, other)| other_ended > ended || other > duration);
        self.0.reserve_exact(1);
        self.0.insert(self.0.partition_point(|&(other_ended, _)| other_ended < ended), (ended, duration));
        let latest = self.0[self.0.len() - 1].0;
        self.0.retain(|&(ended, _)| ended > latest - WINDOW);
        if self.0.len() > MOST_KEPT {
            self.join_closest();
        }
        debug_assert!(self.0.is_sorted_by(|older, newer| older.0 <= newer.0 && older.1 >= newer.1));
    }

    /// The longer of the two then stays in the window for less than a day too long.
    fn join_closest(&mut self) {
        if let Some(index) = (1..self.0.len() - 1).min_by_key(|&index| self.0[index].0 - self.0[index - 1].0) {
            self.0[index - 1].0 = self.0.remove(index).0;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Time, Seconds)> {
        self.0.iter()
    }

    pub fn usual(&self, now: Time) -> Option<Seconds> {
        self.longest(now).or(self.0.last()).map(|&(_, duration)| duration)
    }

    /// When the longest one leaves the window.
    pub fn changes_at(&self, now: Time) -> Option<Time> {
        self.longest(now).map(|&(ended, _)| ended + WINDOW)
    }

    fn longest(&self, now: Time) -> Option<&(Time, Seconds)> {
        self.0.iter().find(|&&(ended, _)| ended + WINDOW > now)
    }
}
