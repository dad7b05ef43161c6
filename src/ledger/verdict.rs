//! Decides which problems a CronJob has.

use super::limits::Limits;
use super::pods::Progress;
use super::record::{Context, Record};
use super::runs::Tracked;
use crate::model::{Wait, WaitReason};
use crate::report::{ActiveRun, MissReason, OverdueReason, Problem, Report};
use crate::schedule::{Schedule, Span};
use crate::time::{MINUTE, Time};

/// The owed slots after the newest started one, once their grace is over.
#[derive(Default)]
struct Unstarted {
    skipped: Span,
    missed: Span,
}

impl Record {
    /// Also sets when the record next needs a look.
    pub fn report(&mut self, now: Time, context: Context) -> Report {
        let cronjob = self.cronjob.clone();
        let schedule = self.schedule(context);
        let owing = schedule.as_ref().ok().filter(|_| !cronjob.suspended);
        let tolerated = u64::from(cronjob.settings.tolerate);
        let usual_duration = self.memory.durations.usual(now);
        let limits = Limits { settings: &cronjob.settings, schedule: schedule.as_ref().ok(), usual_duration };

        let active = self.active_runs(&limits, now, context);
        let horizon = context.sight.horizon(now, cronjob.settings.grace);
        let unstarted = owing.map(|schedule| self.unstarted(schedule, horizon)).unwrap_or_default();
        let consecutive_failures = self.memory.live_failures().map(|failures| u64::from(failures.count)).sum();
        let deadline_slot = owing.and_then(|schedule| self.deadline_slot(schedule));
        let run_limit = deadline_slot.map(|slot| limits.of_slot(slot, cronjob.template.active_deadline));
        let success_deadline = deadline_slot
            .zip(run_limit)
            .map(|(slot, limit)| context.sight.grace_end(slot, cronjob.settings.grace) + limit.seconds);

        let mut problems: Vec<Problem> = active.iter().filter_map(|run| run.problem).collect();
        if !cronjob.suspended {
            let newest_failure = self.memory.live_failures().next_back().filter(|_| consecutive_failures > tolerated);
            problems.extend(newest_failure.map(|failures| Problem::Failing(failures.reason)));
            let missed = unstarted.missed.count > tolerated && unstarted.missed.last > self.memory.last_success;
            problems.extend(owing.filter(|_| missed).map(|schedule| Problem::Missed(self.miss_reason(schedule))));
            problems.extend(schedule.as_ref().err().map(|&error| Problem::Invalid(error)));
            if problems.is_empty() {
                problems.extend(self.overdue(success_deadline, now, context).map(Problem::Overdue));
            }
        }
        problems.sort_by_key(|problem| problem.kind());
        problems.dedup_by_key(|problem| problem.kind());

        let next_schedule = owing.and_then(|schedule| schedule.next(now.max(self.newest_started().unwrap_or(now))));
        self.wake = if self.is_at_rest(owing, now, context) {
            let changes = [next_schedule, success_deadline, self.memory.durations.changes_at(now)];
            changes.into_iter().flatten().filter(|&time| time > now).min().unwrap_or(Time::MAX)
        } else {
            now
        };
        Report {
            problems: problems.into(),
            owed_since: self.memory.owed_since,
            last_success: self.memory.last_success,
            last_failure: self.memory.last_failure,
            last_schedule: self.newest_started(),
            next_schedule,
            success_deadline,
            last_duration: self.memory.last_run.map(|(_, duration)| duration),
            last_start_delay: self.memory.last_start.map(|(_, delay)| delay),
            usual_duration,
            run_limit,
            newest_unstarted: unstarted.missed.last.or(unstarted.skipped.last),
            skipped: unstarted.skipped.count,
            missed: unstarted.missed.count,
            consecutive_failures,
            active,
            orphaned_pods: self.orphaned_pods.clone(),
            counters: self.counters.clone(),
            history: self.memory.history.clone(),
            schedule,
            cronjob,
        }
    }

    /// Nothing is under way, within its grace or waiting to be settled.
    fn is_at_rest(&self, owing: Option<&Schedule>, now: Time, context: Context) -> bool {
        let memory = &self.memory;
        let unsettled_after = memory.settled_through.max(memory.owed_since);
        self.counting
            && self.claims.is_empty()
            && self.past_schedules.is_empty()
            && memory.settled_start >= memory.newest_started
            && memory.lost_slot.is_none_or(|slot| context.sight.grace_end(slot, self.cronjob.settings.grace) <= now)
            && self.runs.iter().all(|tracked| tracked.run.ending.is_some() && tracked.deleted().is_none())
            && owing.and_then(|schedule| schedule.next(unsettled_after)).is_none_or(|slot| slot > now)
    }

    /// Each search starts from a slot, as the controller's does. On some days, another start finds other slots.
    fn unstarted(&self, schedule: &Schedule, horizon: Time) -> Unstarted {
        let blocked_until = self.blocked_until(self.newest_started()).unwrap_or_default();
        let skipped = schedule.span(self.unstarted_after(), horizon.min(blocked_until));
        Unstarted { skipped, missed: schedule.span(skipped.last.unwrap_or(self.unstarted_after()), horizon) }
    }

    /// The (tolerated + 1)th slot after the later of the last success and owed since.
    fn deadline_slot(&self, schedule: &Schedule) -> Option<Time> {
        let after = self.memory.owed_since.max(self.memory.last_success.unwrap_or_default());
        let start = self.unstarted_after().min(after);
        schedule.nth(schedule.span(start, after).last.unwrap_or(start), u64::from(self.cronjob.settings.tolerate) + 1)
    }

    pub fn would_miss(&self, now: Time, context: Context) -> bool {
        let schedule = self.schedule(context).ok().filter(|_| !self.cronjob.suspended);
        schedule.is_some_and(|schedule| self.unstarted(&schedule, now - self.cronjob.settings.grace).missed.count > 0)
    }

    fn miss_reason(&self, schedule: &Schedule) -> MissReason {
        if self.refused_at.is_some() && self.refused_at >= schedule.next(self.unstarted_after()) {
            MissReason::CreateRefused
        } else if self.cronjob.starting_deadline_too_short() {
            MissReason::StartingDeadlineTooShort
        } else {
            MissReason::NotStarted
        }
    }

    /// Whether a run can have a problem, or hold one off.
    fn counts(&self, tracked: &Tracked) -> bool {
        tracked.is_active()
            && tracked.slot.is_some()
            && !tracked.run.is_suspended()
            && !self.memory.supersedes_run(tracked.run.created)
    }

    fn overdue(&self, success_deadline: Option<Time>, now: Time, context: Context) -> Option<OverdueReason> {
        let settings = &self.cronjob.settings;
        let lost = self
            .memory
            .lost_slot
            .filter(|&slot| Some(slot) == self.newest_started() && Some(slot) > self.memory.last_success);
        if settings.tolerate == 0 && lost.is_some_and(|slot| context.sight.grace_end(slot, settings.grace) <= now) {
            return Some(OverdueReason::OutcomeUnknown);
        }
        let deadline = success_deadline.filter(|&deadline| deadline <= now)?;
        let may_yet_succeed =
            |tracked: &Tracked| self.counts(tracked) && (tracked.run.created < deadline || settings.replaced_ok);
        (!self.runs.iter().any(may_yet_succeed)).then_some(OverdueReason::NoSuccess)
    }

    fn active_runs(&mut self, limits: &Limits, now: Time, context: Context) -> Box<[ActiveRun]> {
        let mut active = Vec::new();
        for index in 0..self.runs.0.len() {
            if !self.runs.0[index].is_active() {
                continue;
            }
            let waiting = self.follow_wait(index, now, context);
            let tracked @ Tracked { run, slot, .. } = &self.runs.0[index];
            let (settings, activity) = (limits.settings, run.activity.as_deref().cloned().unwrap_or_default());
            let limit = slot.filter(|_| !settings.replaced_ok).map(|slot| limits.of_slot(slot, activity.deadline));
            let stuck = waiting.filter(|wait| {
                let seen_through =
                    if wait.reason == WaitReason::NoPods { now } else { now.min(context.pods.current_at) };
                wait.since + settings.start_timeout <= seen_through
            });
            let shown = ActiveRun {
                uid: run.uid,
                name: activity.name,
                slot: *slot,
                since: run.active_since,
                limit,
                waiting,
                problem: None,
                suspended: activity.suspended,
                failed_pods: activity.failed_pods,
                disruption: tracked.disruption,
            };
            let overrunning = shown.exceeded_limit(now).map(|_| Problem::Overrunning);
            let problem = stuck.map(|wait| Problem::Stuck(wait.reason)).or(overrunning);
            active.push(ActiveRun { problem: problem.filter(|_| self.counts(tracked)), ..shown });
        }
        active.sort_by_key(|run| run.since);
        active.into()
    }

    /// Since when a run has been unable to start, counting the runs that it replaced.
    fn follow_wait(&mut self, index: usize, now: Time, context: Context) -> Option<Wait> {
        let tracked = &mut self.runs.0[index];
        let carried = self.memory.carried_wait.filter(|_| tracked.slot.is_some());
        match context.pods.progress(&tracked.run) {
            Progress::Unable(wait) => {
                let since = carried.map_or(wait.since, |carried| carried.since.min(wait.since));
                Some(**tracked.waiting.insert(Box::new(Wait { since, ..wait })))
            }
            Progress::Underway => {
                tracked.waiting = None;
                self.memory.carried_wait.take_if(|_| tracked.slot.is_some());
                None
            }
            // The verdict must not flicker in the moment between a replacement and its Pod.
            Progress::Unclear => carried.filter(|_| now < tracked.run.created + MINUTE),
        }
    }
}
