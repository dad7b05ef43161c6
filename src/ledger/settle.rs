//! Gives each owed slot its final outcome, once.

use std::sync::Arc;

use super::memory::raise;
use super::record::{CLOCK_SLACK, Context, Record};
use super::runs::Presence;
use super::{HISTORY_LENGTH, HistoryEntry};
use crate::model::{CronJob, Uid};
use crate::report::Outcome;
use crate::schedule::Schedule;
use crate::time::{END_OF_TIME, Seconds, Time};

/// A deleted run stays tracked this long, for news of its Pods that is still on the way.
const LINGER: Seconds = 20;
/// A success that is known only by its end may fall between any of the newest failures.
const FAILURES_KEPT_APART: usize = 8;

/// One step of "now".
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub from: Time,
    pub now: Time,
    /// What happened in between may have left no trace.
    pub unseen: bool,
}

impl Record {
    /// Returns the runs that are no longer tracked.
    pub fn settle(&mut self, step: Step, context: Context) -> Vec<Uid> {
        self.settle_vanished_runs(step);
        if std::mem::take(&mut self.first_sight) && !self.counting {
            self.skip_the_past();
        }
        let proven_success = self.unexplained_success().filter(|&time| !self.counting || time + CLOCK_SLACK < step.now);
        raise(&mut self.memory.busy_until, proven_success);

        let ended = self.past_schedules.partition_point(|past| past.until <= step.now);
        for past in self.past_schedules.drain(..ended).collect::<Vec<_>>() {
            self.settle_started(&past.cronjob, past.owed_since, past.until, step, context);
            self.settle_slots(&past.cronjob, past.owed_since, past.until, step.unseen, context);
        }
        if self.past_schedules.is_empty() {
            let (cronjob, owed_since) = (self.cronjob.clone(), self.memory.owed_since);
            self.settle_started(&cronjob, owed_since, step.now, step, context);
            if let Some(through) = self.final_through(step.now, context) {
                self.settle_slots(&cronjob, owed_since, through, false, context);
            }
        }
        self.settle_claims(step.now);
        self.tidy_streak(Some(step.now));
        self.counting = true;
        self.drop_deleted_runs(step.now)
    }

    fn settle_vanished_runs(&mut self, step: Step) {
        for index in 0..self.runs.0.len() {
            let tracked = &self.runs.0[index];
            let deleted = match tracked.presence {
                Presence::Unlisted => step.from.max(tracked.run.created),
                Presence::PerhapsReplaced(at) if at <= step.now || step.unseen => {
                    if self.runs.iter().any(|other| other.slot > tracked.slot && other.run.created <= at + CLOCK_SLACK)
                    {
                        self.end_as_replaced(index, at);
                    }
                    at
                }
                _ => continue,
            };
            self.runs.0[index].presence = Presence::Deleted(deleted);
            self.conclude(index);
        }
    }

    /// Jobs from before first sight may have been pruned, so nothing can be said of the slots between those left.
    fn skip_the_past(&mut self) {
        self.memory.settled_through = self.unstarted_after();
        self.memory.settled_start = self.newest_started();
    }

    /// Settles the slots that a later one has started after.
    fn settle_started(&mut self, cronjob: &CronJob, owed_since: Time, through: Time, step: Step, context: Context) {
        let runs = self.runs.iter().filter_map(|tracked| tracked.slot);
        let started = runs.chain(self.claims.iter().map(|claim| claim.slot)).chain(self.memory.newest_started);
        let mut started: Vec<Time> =
            started.filter(|&slot| Some(slot) > self.memory.settled_start && slot <= through).collect();
        started.sort_unstable();
        for slot in started {
            self.settle_slots(cronjob, owed_since, slot - 1, step.unseen, context);
            raise(&mut self.memory.settled_through, slot);
            self.memory.settled_start = Some(slot);
        }
    }

    /// The time up to which slots can no longer start: grace is over, and the next has come or the deadline passed.
    fn final_through(&self, now: Time, context: Context) -> Option<Time> {
        let schedule = self.settling_schedule(&self.cronjob, context)?;
        let after = self.memory.settled_through.max(self.memory.owed_since);
        let newest = schedule.span(after, context.sight.horizon(now, self.cronjob.settings.grace)).last?;
        let too_late = self.cronjob.starting_deadline.is_some_and(|deadline| newest + deadline < now);
        Some(if too_late || schedule.next(newest).is_some_and(|next| next <= now) { newest } else { newest - 1 })
    }

    fn settling_schedule(&self, cronjob: &CronJob, context: Context) -> Option<Schedule> {
        let anchor = self.memory.settled_start.unwrap_or(cronjob.created);
        cronjob.schedule(context.controller_zone, anchor).ok().filter(|_| !cronjob.suspended)
    }

    /// Settles the owed slots up to `through`, none of which has a run that was seen.
    fn settle_slots(&mut self, cronjob: &CronJob, owed_since: Time, through: Time, unseen: bool, context: Context) {
        let Some(schedule) = self.settling_schedule(cronjob, context) else { return };
        if unseen {
            self.count_slots(&schedule, owed_since, through, Outcome::Unknown);
        } else {
            let blocked_until = self.blocked_until(self.memory.settled_start).unwrap_or_default();
            self.count_slots(&schedule, owed_since, through.min(blocked_until), Outcome::Skipped);
            self.count_slots(&schedule, owed_since, through, Outcome::Missed);
        }
    }

    fn count_slots(&mut self, schedule: &Schedule, owed_since: Time, through: Time, outcome: Outcome) {
        let after = self.memory.settled_through.max(owed_since);
        let span = schedule.span(after, through);
        let Some(last) = span.last else { return };
        self.memory.settled_through = last;
        if self.counting {
            Arc::make_mut(&mut self.counters).scheduled[outcome as usize] += span.count;
        }
        for slot in schedule.newest(after, last, HISTORY_LENGTH as u64) {
            self.memory.history.record(HistoryEntry::slot(slot, outcome));
        }
    }

    /// Until when `Forbid` kept back the slots that follow the started slot `start`.
    pub fn blocked_until(&self, start: Option<Time>) -> Option<Time> {
        let forbade_until = self.memory.forbade_until?;
        let blockers = self.runs.iter().filter(|tracked| tracked.slot.is_some() && tracked.slot <= start);
        let mut until =
            blockers.map(|tracked| tracked.ended().unwrap_or(END_OF_TIME)).max().max(self.memory.busy_until);
        if start == self.newest_started() {
            let untracked = |uid: &Uid| self.runs.get(*uid).is_none();
            raise(&mut until, self.cronjob.active.iter().any(untracked).then_some(END_OF_TIME));
            raise(&mut until, self.unexplained_success());
        }
        until.min(Some(forbade_until))
    }

    /// `lastSuccessfulTime`, unless a manual run accounts for it.
    fn unexplained_success(&self) -> Option<Time> {
        let success = self.cronjob.last_success.filter(|_| self.cronjob.last_success <= self.memory.last_success);
        let manual = |time| self.runs.iter().any(|tracked| tracked.slot.is_none() && tracked.ended() == Some(time));
        success.filter(|&time| Some(time) != self.memory.manual_success && !manual(time))
    }

    fn settle_claims(&mut self, now: Time) {
        let (counting, settled_start) = (self.counting, self.memory.settled_start);
        let lost = self.claims.extract_if(.., |claim| {
            let passed = Some(claim.slot) <= settled_start && claim.slot <= now;
            passed && (std::mem::replace(&mut claim.waited, true) || !counting)
        });
        for slot in lost.map(|claim| claim.slot) {
            raise(&mut self.memory.newest_started, Some(slot));
            // A status that was restored with the CronJob tells of a run of its predecessor.
            if slot < self.cronjob.created {
                continue;
            }
            raise(&mut self.memory.lost_slot, Some(slot));
            Arc::make_mut(&mut self.counters).scheduled[Outcome::Unknown as usize] += u64::from(counting);
            let status_proves_it = !counting && self.memory.unseen_success() >= Some(slot);
            let outcome = if status_proves_it { Outcome::Succeeded } else { Outcome::Unknown };
            self.memory.history.record(HistoryEntry::slot(slot, outcome));
        }
    }

    /// A success that only the status shows supersedes for good once its Job, which may say less, cannot still arrive.
    pub fn tidy_streak(&mut self, now: Option<Time>) {
        let unseen = self.memory.unseen_success().filter(|&time| Some(time + CLOCK_SLACK) < now);
        self.memory.streak.retain(self.memory.failures_stand(unseen));
        let active = self.runs.iter().filter(|tracked| tracked.is_active()).map(|tracked| tracked.run.created);
        self.memory.streak.fold(FAILURES_KEPT_APART, &active.collect::<Vec<_>>());
    }

    fn drop_deleted_runs(&mut self, now: Time) -> Vec<Uid> {
        let (memory, in_status) = (&mut self.memory, &self.cronjob.active);
        let settled_start = memory.settled_start;
        let dropped = self.runs.0.extract_if(.., |tracked| {
            tracked.deleted().is_some_and(|at| at + LINGER < now)
                && tracked.slot <= settled_start
                && !in_status.contains(&tracked.run.uid)
        });
        let dropped: Vec<Uid> = dropped
            .map(|tracked| {
                raise(&mut memory.busy_until, tracked.slot.and(tracked.ended()));
                tracked.run.uid
            })
            .collect();
        if !dropped.is_empty() {
            self.runs.0.shrink_to_fit();
        }
        dropped
    }
}
