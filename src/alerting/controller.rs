//! Tells a stopped or slow CronJob controller from a CronJob with a fault of its own.

use std::collections::BTreeMap;

use super::WAIT;
use super::alert::{Alert, AlertKind, CRITICAL};
use super::conditions::{Condition, is_critical};
use crate::history::Entry;
use crate::model::{Concurrency, Name};
use crate::report::{MissReason, Problem, Report};
use crate::time::{HOUR, MINUTE, Seconds, Time};

/// How many CronJobs must miss, in more than one namespace, for the controller to be blamed.
const STALLED_CRONJOBS: usize = 5;
/// A controller that has started no late slot for this long has no backlog.
const BACKLOG_PAUSE: Seconds = MINUTE;
/// Waiting for a controller that never catches up would be a silent failure.
const LONGEST_BACKLOG: Seconds = HOUR;
const NOT_STARTED: Problem = Problem::Missed(MissReason::NotStarted);

#[derive(Default)]
pub(super) struct Controller {
    /// The CronJobs that are `missed (NotStarted)`.
    misses: BTreeMap<Name, Miss>,
    /// When the newest scheduled Job of any CronJob started.
    newest_start: Time,
    /// For each slot that got a Job after its grace, when the last such Job started.
    late_starts: BTreeMap<Time, Time>,
    is_stalled: bool,
    /// When its own alert was last firing.
    last_alerting: Option<Time>,
}

struct Miss {
    newest_slot: Time,
    since: Time,
}

impl Controller {
    pub fn observe(&mut self, report: &Report) {
        let cronjob = &report.cronjob;
        let had_missed = self.misses.remove(&cronjob.name).is_some();
        if let Some(newest_slot) = report.newest_unstarted.filter(|_| report.problems.contains(&NOT_STARTED)) {
            let since = report.since(NOT_STARTED).unwrap_or(newest_slot);
            self.misses.insert(cronjob.name.clone(), Miss { newest_slot, since });
        }
        let Some(slot) = report.last_schedule else { return };
        // The status can name a slot before its Job is seen, so `last_start_delay` may be that of an older one.
        let run = report.history.recent.latest().iter().rfind(|entry| entry.slot() == Some(slot));
        let started = run.and_then(Entry::started).unwrap_or(slot);
        self.newest_start = self.newest_start.max(started);
        // Under Forbid a run is late whenever the one before it was long, which says nothing of the controller.
        let may_have_been_blocked = cronjob.concurrency == Concurrency::Forbid && !had_missed;
        if started - slot > cronjob.settings.grace && !may_have_been_blocked {
            let newest = self.late_starts.entry(slot).or_default();
            *newest = (*newest).max(started);
        }
    }

    pub fn forget(&mut self, name: &Name) {
        self.misses.remove(name);
    }

    /// Returns the condition of its own alert, if that holds.
    pub fn advance(&mut self, is_alerting: bool, now: Time) -> Option<Condition> {
        self.late_starts.retain(|_, started| now - *started < BACKLOG_PAUSE);
        if is_alerting {
            self.last_alerting = Some(now);
        }
        let since = self.stalled_since();
        self.is_stalled = since.is_some();
        Some(Condition::new(Alert::new(AlertKind::ControllerStalled, CRITICAL), since?.min(now)))
    }

    fn stalled_since(&self) -> Option<Time> {
        let unserved = self.misses.iter().filter(|(_, miss)| miss.newest_slot > self.newest_start);
        let (first, last) = (unserved.clone().next()?.0, unserved.clone().next_back()?.0);
        let mut began: Vec<Time> = unserved.map(|(_, miss)| miss.since).collect();
        if first.namespace == last.namespace || began.len() < STALLED_CRONJOBS {
            return None;
        }
        let (_, enough_missed, _) = began.select_nth_unstable(STALLED_CRONJOBS - 1);
        Some(self.newest_start.max(*enough_missed))
    }

    /// Whether a CronJob's alert for missed runs should wait for the controller.
    pub fn holds_back(&self, report: &Report, now: Time) -> bool {
        let Some(miss) = self.misses.get(&report.cronjob.name) else { return false };
        // The first Job ends a stall, and all the others need time to follow.
        let is_recovering = self.last_alerting.is_some_and(|alerting| now - alerting < WAIT);
        let is_part_of_stall = self.is_stalled && miss.newest_slot > self.newest_start || is_recovering;
        let queued_since = self.last_alerting.map_or(miss.since, |alerting| alerting.max(miss.since));
        let is_in_backlog =
            self.late_starts.range(..=miss.newest_slot).next().is_some() && now - queued_since < LONGEST_BACKLOG;
        is_in_backlog || is_part_of_stall && !is_critical(&report.cronjob)
    }
}
