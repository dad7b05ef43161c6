//! "Now", and the stretches of time that passed unseen.

use std::collections::VecDeque;

use super::record::CLOCK_SLACK;
use crate::time::{Seconds, Time};

const GAPS_KEPT: usize = 64;

#[derive(Default)]
pub(super) struct Sight {
    now: Option<Time>,
    lost: bool,
    /// Each is `(from, until]`.
    gaps: VecDeque<(Time, Time)>,
}

impl Sight {
    pub fn now(&self) -> Option<Time> {
        self.now
    }

    /// Whether something created at this time is new. Anything older would have been seen by now, had it been in view.
    pub fn is_new(&self, created: Time) -> bool {
        self.now.is_some_and(|now| now <= created + CLOCK_SLACK)
    }

    pub fn lose(&mut self) {
        self.lost = true;
    }

    /// Returns whether the time before `now` passed unseen.
    pub fn advance(&mut self, now: Time) -> bool {
        let unseen = std::mem::take(&mut self.lost) || self.now.is_none();
        if unseen && let Some(from) = self.now.filter(|&from| from < now) {
            self.gaps.truncate(GAPS_KEPT - 1);
            self.gaps.push_front((from, now));
        }
        self.now = self.now.max(Some(now));
        unseen
    }

    /// When a slot's grace ends. For a slot that came unseen, grace counts from the return of sight.
    pub fn grace_end(&self, slot: Time, grace: Seconds) -> Time {
        self.gaps.iter().find(|&&(from, until)| from < slot && slot <= until).map_or(slot, |&(_, until)| until) + grace
    }

    /// Grace is over for every slot up to this time.
    pub fn horizon(&self, now: Time, grace: Seconds) -> Time {
        let horizon = now - grace;
        self.gaps.iter().find(|&&(from, until)| from < horizon && horizon < until).map_or(horizon, |&(from, _)| from)
    }
}
