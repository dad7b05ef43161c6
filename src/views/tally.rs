//! The sum of some days of some CronJobs. Rates are worked out last, so that tallies add up exactly.

use std::ops::AddAssign;

use crate::history::{Coverage, Day};

/// Fewer days than this show noise, not a trend.
const DAYS_FOR_A_TREND: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub cronjobs: u64,
    pub counts: Day,
    /// Each day counts once for each CronJob.
    pub whole_days: u64,
    pub partial_days: u64,
    pub unobserved_days: u64,
    /// The mean duration in the earlier and the later half of the days, summed over the CronJobs that have both.
    /// Unlike the mean of all runs, it does not move when a quick CronJob joins a slow one.
    pub earlier_seconds: u64,
    pub later_seconds: u64,
}

impl Tally {
    pub(super) fn count_day(&mut self, coverage: Coverage) {
        match coverage {
            Coverage::Whole => self.whole_days += 1,
            Coverage::Partial => self.partial_days += 1,
            Coverage::Unobserved => self.unobserved_days += 1,
        }
    }

    /// `timed` has the successes and their total seconds for each of one CronJob's days that has any, newest first.
    pub(super) fn set_trend(&mut self, timed: &[(u64, u64)]) {
        let mean = |days: &[(u64, u64)]| {
            let (runs, seconds) = days.iter().fold((0_u64, 0_u64), |(runs, seconds), day| {
                (runs.saturating_add(day.0), seconds.saturating_add(day.1))
            });
            seconds / runs
        };
        if timed.len() >= DAYS_FOR_A_TREND {
            let (later, earlier) = timed.split_at(timed.len() / 2);
            (self.earlier_seconds, self.later_seconds) = (mean(earlier), mean(later));
        }
    }

    pub fn coverage(&self) -> Coverage {
        match (self.whole_days, self.partial_days, self.unobserved_days) {
            (0, 0, _) => Coverage::Unobserved,
            (_, 0, 0) => Coverage::Whole,
            _ => Coverage::Partial,
        }
    }

    /// By how much the durations grew: 0.25 is a quarter longer, and -0.5 is half as long.
    pub fn trend(&self) -> Option<f64> {
        let (earlier, later) = (self.earlier_seconds as f64, self.later_seconds as f64);
        (self.earlier_seconds > 0).then(|| (later - earlier) / earlier)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.counts += other.counts;
        for (sum, value) in [
            (&mut self.cronjobs, other.cronjobs),
            (&mut self.whole_days, other.whole_days),
            (&mut self.partial_days, other.partial_days),
            (&mut self.unobserved_days, other.unobserved_days),
            (&mut self.earlier_seconds, other.earlier_seconds),
            (&mut self.later_seconds, other.later_seconds),
        ] {
            *sum = sum.saturating_add(value);
        }
    }
}
