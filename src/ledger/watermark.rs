//! A scope's "now", and the stretches of time that passed unseen.

use std::collections::VecDeque;

use super::{CLOCK_SLACK, raise};
use crate::time::{Seconds, Time};

const GAPS_KEPT: usize = 64;

/// Every change to CronJobs and Jobs up to `now` has been observed, or was lost in a gap. It never goes back.
#[derive(Clone, Default)]
pub(super) struct Watermark {
    now: Option<Time>,
    gap_is_open: bool,
    /// Each is `(from, until]`. Newest first, and they do not overlap.
    gaps: VecDeque<(Time, Time)>,
}

/// One move of the watermark.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub from: Time,
    pub now: Time,
    /// What happened in between may have left no trace.
    pub unseen: bool,
}

impl Watermark {
    pub fn now(&self) -> Option<Time> {
        self.now
    }

    /// Whether something created at this time is new. Anything older would have been seen by now, had it been in view.
    pub fn is_new(&self, created: Time) -> bool {
        self.now.is_some_and(|now| now <= created + CLOCK_SLACK)
    }

    pub fn open_gap(&mut self) {
        self.gap_is_open = true;
    }

    pub fn advance(&mut self, to: Time) -> Step {
        let before = self.now;
        let unseen = self.gap_is_open || before.is_none();
        if let Some(from) = before.filter(|&from| unseen && from < to) {
            self.gaps.truncate(GAPS_KEPT - 1);
            self.gaps.push_front((from, to));
        }
        self.gap_is_open = false;
        raise(&mut self.now, Some(to));
        Step { from: before.unwrap_or_default(), now: self.now.unwrap_or(to), unseen }
    }

    /// When a slot's grace ends. For a slot that came unseen, grace counts from the end of the gap.
    pub fn grace_end(&self, slot: Time, grace: Seconds) -> Time {
        self.gaps.iter().find(|&&(from, until)| from < slot && slot <= until).map_or(slot, |&(_, until)| until) + grace
    }

    /// Grace is over for every slot up to this time.
    pub fn horizon(&self, now: Time, grace: Seconds) -> Time {
        let horizon = now - grace;
        self.gaps.iter().find(|&&(from, until)| from < horizon && horizon < until).map_or(horizon, |&(from, _)| from)
    }
}
