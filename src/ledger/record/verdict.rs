//! Which problems a CronJob has: a pure function of its record and the time.

use std::sync::{Arc, LazyLock};

use super::{Context, Origin, Record};
use crate::history::{Day, Entry};
use crate::ledger::events::{Awaited, Doubt, JobVersion};
use crate::ledger::limits::Limits;
use crate::ledger::runs::{Presence, Tracked};
use crate::ledger::timetable::Timetable;
use crate::ledger::{CLOCK_SLACK, is_after};
use crate::model::{ContainerState, FailureReason, Outcome};
use crate::report::{ActiveRun, FailedPod, MissReason, Notes, OverdueReason, Problem, ProblemKind, Report};
use crate::schedule::Span;
use crate::time::{Date, END_OF_TIME, Time};

const SUCCESS_RATIO_DAYS: i32 = 30;

/// A problem, and when it began.
type Dated = (Problem, Time);

/// The owed slots after the newest started one, once their grace is over.
#[derive(Default)]
struct Unstarted {
    skipped: Span,
    missed: Span,
    /// The missed ones follow this time.
    missed_after: Time,
}

/// When a success is due, for the slot that sets it.
struct Deadlines {
    slot: Time,
    usual: Time,
    complete_by: Option<Time>,
}

impl Record {
    pub fn report(&self, now: Time, context: Context) -> Report {
        let (cronjob, results, history) = (&self.cronjob, &self.results, self.tally.history());
        let timetable = self.timetable(context);
        let owing = timetable.as_ref().ok().filter(|_| !cronjob.suspended);
        let schedule = timetable.as_ref().map(|timetable| &timetable.schedule).map_err(|error| *error);
        let limits = Limits { cronjob, schedule: schedule.ok(), results, days: &history.days, now };

        let active = self.runs.iter().filter(|tracked| tracked.is_active());
        let mut active: Vec<(ActiveRun, Time)> = active.map(|run| self.active_run(run, &limits, context)).collect();
        active.sort_by_key(|(run, _)| run.since);
        let unstarted = owing.map(|timetable| self.unstarted(timetable, now, context)).unwrap_or_default();
        let deadlines = owing.and_then(|timetable| self.deadlines(timetable, &limits, context));
        let failure = self.newest_failure();

        let mut problems: Vec<Dated> = Vec::new();
        if !cronjob.suspended {
            problems.extend(self.failing(failure, now, context));
            problems.extend(owing.and_then(|timetable| self.missed(timetable, &unstarted, context)));
            problems.extend(schedule.err().map(|error| (Problem::Invalid(error), self.timing.owed_since())));
        }
        let is_failing = problems.iter().any(|(problem, _)| problem.kind() == ProblemKind::Failing);
        for (run, since) in &mut active {
            // Its failure is the problem, and one alert is enough.
            run.problem.take_if(|_| run.failed && is_failing);
            problems.extend(run.problem.map(|problem| (problem, *since)));
        }
        if !cronjob.suspended {
            problems.extend(self.overdue(deadlines.as_ref(), problems.is_empty(), now, context));
        }
        problems.sort_by_key(|(problem, _)| problem.kind());
        problems.dedup_by_key(|(problem, _)| problem.kind());

        let last_schedule = self.slots.newest_started();
        let first_day = Date::of(now, &self.zone(context)) - (SUCCESS_RATIO_DAYS - 1);
        Report {
            cronjob: cronjob.clone(),
            schedule: schedule.cloned(),
            problems: problems.iter().map(|&(problem, _)| problem).collect(),
            owed_since: self.timing.owed_since(),
            last_success: results.last_success(),
            last_failure: results.last_failure(),
            last_schedule,
            next_schedule: owing.and_then(|timetable| timetable.schedule.next(now.max(last_schedule.unwrap_or(now)))),
            success_deadline: deadlines.as_ref().map(|due| due.usual.min(due.complete_by.unwrap_or(END_OF_TIME))),
            last_duration: results.last_run().map(|(_, duration)| duration),
            last_start_delay: results.last_start_delay(),
            usual_duration: limits.usual_duration(),
            success_ratio: history.days.since(first_day).map(|(_, day)| day).sum::<Day>().success_ratio(),
            run_limit: deadlines.map(|due| limits.for_run(due.slot, cronjob.template.active_deadline)),
            newest_unstarted: unstarted.missed.last.or(unstarted.skipped.last),
            skipped: unstarted.skipped.count,
            missed: unstarted.missed.count,
            consecutive_failures: results.standing_failures().map(|failures| u64::from(failures.count)).sum(),
            active: active.into_iter().map(|(run, _)| run).collect(),
            notes: self.notes(&problems, failure, context),
            counters: self.tally.counters().clone(),
            history: history.clone(),
        }
    }

    fn notes(&self, problems: &[Dated], failure: Option<&Entry>, context: Context) -> Arc<Notes> {
        static NONE: LazyLock<Arc<Notes>> = LazyLock::new(Arc::default);
        let (results, acknowledged) = (&self.results, self.results.acknowledged());
        let last_end = results.last_run().map(|(ended, _)| ended).max(results.last_success());
        let notes = Notes {
            problems_since: problems.iter().map(|&(_, since)| since).collect(),
            failure: failure.cloned(),
            failed_pod: failure.and_then(|entry| self.failed_pod(entry, context)),
            orphaned_pods: self.orphaned_pods.clone(),
            acknowledged,
            awaits_run_after_acknowledgement: acknowledged.is_some_and(|time| last_end.is_none_or(|end| end <= time)),
            unusable_acknowledgement: self.cronjob.settings.acknowledged.is_some_and(|time| results.has_refused(time)),
            suspended_since: self.timing.suspended_since(),
            lost_to_suspension_since: self.slots.lost_to_suspension_since(),
            deleted: None,
        };
        if notes == **NONE { NONE.clone() } else { Arc::new(notes) }
    }

    fn failed_pod(&self, failure: &Entry, context: Context) -> Option<FailedPod> {
        let template = self.containers_of(self.runs.get(failure.run)?);
        let mut pods = context.pods.of_job(failure.run).filter(|pod| pod.terminating_since.is_none());
        pods.find_map(|pod| {
            let (container, exit) = pod.failed_container(template)?;
            let previous = container.state != ContainerState::Ended(exit);
            Some(FailedPod { name: pod.name.name.clone(), container: container.name.clone(), previous })
        })
    }

    /// Of the standing scheduled failure and a manual one since the last success, the one that ended later.
    fn newest_failure(&self) -> Option<&Entry> {
        let recent = &self.tally.history().recent;
        let scheduled = self.results.standing_failures().next_back().and_then(|failures| recent.of_run(failures.run));
        let manual = recent.all().iter().rfind(|entry| {
            entry.manual
                && entry.outcome == Some(Outcome::Failed)
                && entry.time >= self.cronjob.created
                && entry.ended().is_some_and(|ended| is_after(ended, self.results.last_success()))
        });
        scheduled.into_iter().chain(manual).max_by_key(|entry| entry.ended())
    }

    fn is_unacknowledged(&self, time: Time) -> bool {
        is_after(time, self.results.acknowledged())
    }

    fn failing(&self, newest: Option<&Entry>, now: Time, context: Context) -> Option<Dated> {
        let failures = || self.results.standing_failures().filter(|failures| self.is_unacknowledged(failures.ended));
        let mut count = 0;
        let too_many = failures().find(|failures| {
            count += u64::from(failures.count);
            count > u64::from(self.cronjob.settings.tolerate)
        });
        let newest_reason = newest.and_then(|entry| entry.reason);
        if let Some(first) = too_many {
            let reason = newest_reason.or(failures().next_back().map(|failures| failures.reason));
            let since = if first.count > 1 { first.first_created } else { first.ended };
            return Some((Problem::Failing(reason.unwrap_or(FailureReason::Other)), since));
        }
        // A failed rerun prunes the scheduled Job, whose slot then shows no success either.
        let lost = self.lost_slot(now, context)?;
        let rerun = newest.filter(|entry| entry.manual && entry.time >= lost)?;
        Some((Problem::Failing(newest_reason?), rerun.ended()?))
    }

    /// Each search starts from a slot, as the controller's does. On some days, another start finds other slots.
    fn unstarted(&self, timetable: &Timetable, now: Time, context: Context) -> Unstarted {
        let horizon = context.watermark.horizon(now, self.cronjob.settings.grace);
        let newest_started = self.slots.newest_started();
        let after = timetable.after(newest_started, self.timing.owed_since());
        let blocked_until = self.blocked_until(newest_started).unwrap_or_default();
        let skipped = timetable.span(after, horizon.min(blocked_until));
        let missed_after = skipped.last.unwrap_or(after);
        Unstarted { skipped, missed: timetable.span(missed_after, horizon), missed_after }
    }

    fn missed(&self, timetable: &Timetable, unstarted: &Unstarted, context: Context) -> Option<Dated> {
        let (schedule, settings) = (&timetable.schedule, &self.cronjob.settings);
        let newest = unstarted.missed.last.filter(|&slot| is_after(slot, self.results.last_success()))?;
        let after = unstarted.missed_after.max(self.results.acknowledged().unwrap_or_default());
        let one_too_many = schedule.nth(after, u64::from(settings.tolerate) + 1).filter(|&slot| slot <= newest)?;
        let first_since_success = self.results.last_success().and_then(|time| schedule.next(time));
        let since =
            context.watermark.grace_end(one_too_many.max(first_since_success.unwrap_or_default()), settings.grace);

        let first_unstarted = schedule.next(timetable.after(self.slots.newest_started(), self.timing.owed_since()))?;
        let reason = match self.create_failure.filter(|&(at, _)| at >= first_unstarted) {
            Some((_, true)) => MissReason::CreateRefused,
            Some((_, false)) => MissReason::CreateFailed,
            None if self.cronjob.starting_deadline_too_short() => MissReason::StartingDeadlineTooShort,
            None => MissReason::NotStarted,
        };
        Some((Problem::Missed(reason), since))
    }

    /// Those of the (tolerated + 1)th slot after the last success, the last edit or the acknowledgement.
    fn deadlines(&self, timetable: &Timetable, limits: &Limits, context: Context) -> Option<Deadlines> {
        let (settings, owed_since) = (&self.cronjob.settings, self.timing.owed_since());
        let marks = [self.results.last_success(), self.results.acknowledged()];
        let after = marks.into_iter().flatten().fold(owed_since, Time::max);
        let started = self.slots.newest_started().filter(|&slot| slot <= after);
        let start = started.map_or(after, |slot| timetable.after(Some(slot), owed_since));
        let start = timetable.span(start, after).last.unwrap_or(start);
        let slot = timetable.nth(start, u64::from(settings.tolerate) + 1)?;
        let limit = limits.for_success(slot, self.cronjob.template.active_deadline);
        Some(Deadlines {
            slot,
            usual: context.watermark.grace_end(slot, settings.grace) + limit.seconds,
            complete_by: settings.complete_by.map(|by| by.deadline(slot, &timetable.schedule.zone)),
        })
    }

    /// The newest slot, if its run is gone with no outcome and that is a problem by now.
    fn lost_slot(&self, now: Time, context: Context) -> Option<Time> {
        let settings = &self.cronjob.settings;
        self.results.lost_slot().filter(|&slot| {
            settings.tolerate == 0
                && Some(slot) == self.slots.newest_started()
                && is_after(slot, self.results.last_success())
                && self.is_unacknowledged(slot)
                && context.watermark.grace_end(slot, settings.grace) <= now
        })
    }

    fn overdue(&self, deadlines: Option<&Deadlines>, is_alone: bool, now: Time, context: Context) -> Option<Dated> {
        if let Some(deadline) = deadlines.and_then(|due| due.complete_by).filter(|&deadline| deadline <= now) {
            return Some((Problem::Overdue(OverdueReason::CompleteBy), deadline));
        }
        if !is_alone {
            return None;
        }
        if let Some(slot) = self.lost_slot(now, context) {
            let since = context.watermark.grace_end(slot, self.cronjob.settings.grace);
            return Some((Problem::Overdue(OverdueReason::OutcomeUnknown), since));
        }
        let deadline = deadlines.map(|due| due.usual).filter(|&deadline| deadline <= now)?;
        let is_in_time = |tracked: &Tracked| tracked.run.created < deadline || self.runs_until_replaced();
        let is_held_off = self.runs.iter().any(|tracked| self.may_succeed(tracked) && is_in_time(tracked));
        (!is_held_off).then_some((Problem::Overdue(OverdueReason::NoSuccess), deadline))
    }

    /// Until when time alone changes neither the report nor what is settled.
    pub fn next_change(&self, report: &Report, now: Time, context: Context) -> Time {
        let grace = self.cronjob.settings.grace;
        let unsettled_after = self.slots.settled_through().max(self.timing.owed_since());
        let first_unsettled = report.schedule.as_ref().ok().and_then(|schedule| schedule.next(unsettled_after));
        let is_kept_failure = |tracked: &Tracked| {
            tracked.outcome() == Some(Outcome::Failed) && !tracked.is_active() && tracked.presence == Presence::Present
        };
        let is_at_rest = self.origin == Origin::Followed
            && self.open_runs().next().is_none()
            && self.runs.iter().all(is_kept_failure)
            && self.slots.claims().next().is_none()
            && self.slots.started_through() == self.slots.newest_started()
            && self.timing.past().is_empty()
            && self.results.lost_slot().is_none_or(|slot| context.watermark.grace_end(slot, grace) <= now)
            && self.cronjob.last_success.is_none_or(|time| time + CLOCK_SLACK < now)
            && first_unsettled.is_none_or(|slot| slot + grace < now && self.cronjob.suspended || slot > now);
        if !is_at_rest {
            return now;
        }
        let next_slot = report.schedule.as_ref().ok().and_then(|schedule| schedule.next(now));
        let midnight = (Date::of(now, report.zone()) + 1).start(report.zone());
        let changes = [next_slot, report.success_deadline, self.results.durations().changes_at(now)];
        changes.into_iter().flatten().filter(|&time| time > now).fold(midnight, Time::min)
    }

    /// What a report for `now` would say that `shown` does not, and that rests on something not having been seen.
    pub fn doubt(&self, shown: Option<&Report>, now: Time, context: Context) -> Option<Doubt> {
        let report = self.report(now, context);
        let missed_before = shown.map_or(0, |shown| shown.missed);
        let misses = report.missed > missed_before;
        let overdue = report.has(ProblemKind::Overdue) && !shown.is_some_and(|shown| shown.has(ProblemKind::Overdue));
        let had_problem = |run: &ActiveRun| {
            shown.is_some_and(|shown| shown.active.iter().any(|other| other.uid == run.uid && other.problem.is_some()))
        };
        let suspects = report.active.iter().filter(|run| overdue || run.problem.is_some() && !had_problem(run));
        let unfinished = suspects.filter_map(|run| {
            let tracked = self.runs.get(run.uid).filter(|tracked| tracked.presence == Presence::Present)?;
            Some(JobVersion { name: run.name.clone(), uid: run.uid, revision: tracked.run.activity.as_ref()?.revision })
        });
        // At a first sync, a Job that the list lacks has been pruned.
        let awaited = self
            .slots
            .overdue_claims(now)
            .filter(|&(slot, _)| self.tally.is_counting() && slot >= self.cronjob.created);
        let doubt = Doubt {
            name: self.cronjob.name.clone(),
            uid: self.cronjob.uid,
            revision: self.cronjob.revision,
            misses,
            first_miss: misses && missed_before == 0,
            overdue,
            awaited: awaited
                .map(|(slot, revision)| Awaited { slot, job: self.cronjob.job_name(slot), revision })
                .collect(),
            unfinished: unfinished.collect(),
        };
        (misses || overdue || !doubt.awaited.is_empty() || !doubt.unfinished.is_empty()).then_some(doubt)
    }
}
