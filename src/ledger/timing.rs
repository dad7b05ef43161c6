//! Which schedule was in force when, and so which slots are owed.

use std::sync::Arc;

use tracing::debug;

use super::snapshot::{SavedPeriod, SavedTiming};
use super::{CLOCK_SLACK, raise};
use crate::model::{Concurrency, CronJob};
use crate::schedule::{Schedule, Zones};
use crate::time::{END_OF_TIME, Time};

/// The current schedule holds from `owed_since`. The past ones are in order, and end no later than that.
pub(super) struct Timing {
    generation: i64,
    fingerprint: u64,
    owed_since: Time,
    forbade_until: Option<Time>,
    suspended_since: Option<Time>,
    past: Vec<Period>,
}

/// A schedule, and whether it was suspended, for the slots in `(from, until]`.
#[derive(Clone)]
pub(super) struct Period {
    pub cronjob: Arc<CronJob>,
    pub from: Time,
    pub until: Time,
}

impl Timing {
    /// Takes the last edit for a resume or a reschedule, until [`Self::doubt_first_edit`] has had its say.
    pub fn at_first_sight(cronjob: &CronJob, at: Time) -> Self {
        let edited = if cronjob.generation > 1 { cronjob.timing_edited } else { Some(cronjob.created) };
        Self {
            generation: cronjob.generation,
            fingerprint: cronjob.timing_fingerprint(),
            owed_since: cronjob.created.max(edited.unwrap_or_default()),
            forbade_until: None,
            suspended_since: cronjob.suspended.then(|| edited.unwrap_or(at)),
            past: Vec::new(),
        }
    }

    pub fn restore(saved: SavedTiming, cronjob: &CronJob, zones: &Zones) -> Self {
        let period = |SavedPeriod { schedule, zone, suspended, from, until }| {
            let past =
                CronJob::new(cronjob.uid, cronjob.name.clone(), cronjob.created, &schedule, zone.as_deref(), zones);
            Period { cronjob: Arc::new(CronJob { suspended, ..past }), from, until }
        };
        let SavedTiming { generation, fingerprint, owed_since, forbade_until, suspended_since, past } = saved;
        let past = past.into_iter().map(period).collect();
        Self { generation, fingerprint, owed_since, forbade_until, suspended_since, past }
    }

    pub fn save(&self) -> SavedTiming {
        let period = |Period { cronjob, from, until }: &Period| SavedPeriod {
            schedule: cronjob.schedule_text.clone(),
            zone: cronjob.zone_text.clone(),
            suspended: cronjob.suspended,
            from: *from,
            until: *until,
        };
        let Self { generation, fingerprint, owed_since, forbade_until, suspended_since, .. } = *self;
        let past = self.past.iter().map(period).collect();
        SavedTiming { generation, fingerprint, owed_since, forbade_until, suspended_since, past }
    }

    pub fn owed_since(&self) -> Time {
        self.owed_since
    }

    pub fn forbade_until(&self) -> Option<Time> {
        self.forbade_until
    }

    pub fn suspended_since(&self) -> Option<Time> {
        self.suspended_since
    }

    pub fn past(&self) -> &[Period] {
        &self.past
    }

    /// Takes in a version of the CronJob. `previous` is known to have held through `unchanged_through`.
    pub fn update(&mut self, previous: Option<Arc<CronJob>>, cronjob: &CronJob, unchanged_through: Time, at: Time) {
        let edited = self.edit_time(cronjob, unchanged_through.max(self.owed_since), at);
        if let Some(edited) = edited {
            debug!(cronjob = %cronjob.name, %edited, suspended = cronjob.suspended, "inferred an edit of the timing");
            let (from, until) = (self.owed_since, edited.max(self.owed_since));
            self.past.extend(previous.map(|cronjob| Period { cronjob, from, until }));
            self.owed_since = until;
        }
        (self.generation, self.fingerprint) = (cronjob.generation, cronjob.timing_fingerprint());
        self.suspended_since = cronjob.suspended.then(|| self.suspended_since.unwrap_or(self.owed_since));
        self.forbade_until = match cronjob.concurrency {
            Concurrency::Forbid => Some(END_OF_TIME),
            _ => self.forbade_until.map(|until| until.min(at)),
        };
        debug_assert!(self.past.is_sorted_by_key(|period| period.until));
    }

    fn edit_time(&self, cronjob: &CronJob, unchanged_through: Time, at: Time) -> Option<Time> {
        let dated = cronjob.timing_edited.filter(|&time| time >= unchanged_through - CLOCK_SLACK);
        if cronjob.timing_fingerprint() != self.fingerprint {
            return Some(dated.unwrap_or(at));
        }
        // Two unseen edits can be a suspension and its resume.
        dated.filter(|_| cronjob.generation > self.generation + 1)
    }

    /// `managedFields` dates a manager's last edit of any field, so a new image looks like a resume. But a resume makes
    /// the controller start the newest slot at once. If it would have, and has not, the edit excuses nothing.
    pub fn doubt_first_edit(&mut self, cronjob: &CronJob, schedule: &Schedule, started: Option<Time>) {
        let edited = self.owed_since;
        let may_be_reschedule = started.is_some_and(|slot| !schedule.has_slot(slot));
        if cronjob.suspended || may_be_reschedule {
            return;
        }
        let in_time = cronjob.starting_deadline.map_or(Time::EPOCH, |deadline| edited - deadline);
        if controller_catches_up(schedule, started.unwrap_or(cronjob.created).max(in_time), edited) {
            debug!(cronjob = %cronjob.name, %edited, "the edit excuses no slot, since none started after it");
            self.owed_since = cronjob.created;
        }
    }

    /// Takes another replica's date for the same edit, if it is later.
    pub fn merge(&mut self, other: &SavedTiming) {
        if other.fingerprint == self.fingerprint {
            raise(&mut self.owed_since, other.owed_since);
            self.suspended_since = self.suspended_since.map(|since| since.min(other.suspended_since.unwrap_or(since)));
        }
    }

    pub fn drop_oldest_period(&mut self) {
        self.past.remove(0);
        self.past.shrink_to_fit();
    }
}

/// Whether the controller, looking at `now`, finds a slot after `earliest` to start. It skips ahead by the first gap,
/// and so can jump over the newest slot of an uneven schedule.
fn controller_catches_up(schedule: &Schedule, earliest: Time, now: Time) -> bool {
    let come = |slot: &Time| *slot <= now;
    let Some(first) = schedule.next(earliest).filter(come) else { return false };
    let Some(second) = schedule.next(first).filter(come) else { return true };
    let gap = second - first;
    schedule.next(first + ((now - first) / gap - 1) * gap).filter(come).is_some()
}
