//! What an advance does to a record: gives each slot and run that can no longer change its outcome, once.
//!
//! Slots are settled in order. A started slot is passed over, and settled as its run when that has ended.

use std::sync::Arc;

use super::{Context, Origin, Record};
use crate::history::Entry;
use crate::ledger::durations::WINDOW_DAYS;
use crate::ledger::events::Event;
use crate::ledger::runs::{Presence, Runs, Standing, Tracked};
use crate::ledger::tally::Settling;
use crate::ledger::timetable::Timetable;
use crate::ledger::timing::Period;
use crate::ledger::watermark::Step;
use crate::ledger::{CLOCK_SLACK, is_after};
use crate::model::{CronJob, Ending, Outcome, Uid};
use crate::time::{Date, END_OF_TIME, Seconds, Time, is_believable};

/// A run that is over stays tracked this long, for news of its Pods that is still on the way.
const LINGER: Seconds = 20;

impl Record {
    /// Returns the runs that are no longer tracked.
    pub fn settle(&mut self, step: Step, context: Context, events: &mut Vec<Event>) -> Vec<Uid> {
        self.settle_through(step, false, context, events);
        self.drop_finished_runs(step.now)
    }

    /// Settles all that is left of a CronJob that is gone. Returns the runs, whose Jobs may still exist.
    pub fn close(&mut self, step: Step, context: Context, events: &mut Vec<Event>) -> Runs {
        let mut existing = Runs::default();
        for tracked in self.runs.iter_mut().filter(|tracked| tracked.presence == Presence::Present) {
            existing.put(Tracked::new(tracked.run.clone(), None, Presence::Present, Standing::Uncounted));
            tracked.presence = Presence::Unlisted;
        }
        self.settle_through(step, true, context, events);
        self.runs = Runs::default();
        existing
    }

    /// `is_last` means that nothing more will be seen of the CronJob.
    fn settle_through(&mut self, mut step: Step, is_last: bool, context: Context, events: &mut Vec<Event>) {
        let (cronjob, zone) = (self.cronjob.clone(), self.zone(context));
        let today = Date::of(step.now, &zone);
        // The run limit and the success ratio look this far back, whatever is asked for.
        let first_day_kept = today - i32::from(context.shared.config.history_days.max(WINDOW_DAYS));
        let settling = &mut Settling { cronjob: &cronjob, zone: &zone, first_day_kept, events: None };
        let is_first_sync = !self.tally.is_counting();
        step.unseen |= is_first_sync;
        match self.origin {
            Origin::FirstSight { .. } => self.skip_the_past(step.now, context),
            Origin::CheckpointWithoutDays => self.fill_days(settling),
            _ => {}
        }
        if !matches!(self.origin, Origin::FirstSight { .. }) {
            settling.events = Some(events).filter(|_| !cronjob.settings.ignore);
        }
        // The lists of a first sync, and of files, may be a little ahead of "now" and are taken whole.
        let seen_through = if is_first_sync || is_last { END_OF_TIME } else { step.now };

        self.conclude_vanished_runs(step, is_last);
        self.believe_status(step.now, seen_through);
        self.pass_started_slots(step, if is_last { END_OF_TIME } else { step.now }, context, settling);
        self.settle_final_slots(step, is_last, context, settling);
        self.give_up_claims(seen_through, settling);
        self.settle_runs(seen_through, settling);

        self.tidy_results(step.now);
        if let Some(time) = self.results.acknowledged() {
            self.tally.acknowledge(time);
        }
        let observed = if self.origin == Origin::Created { Date::of(cronjob.created, &zone) } else { today + 1 };
        self.tally.keep_days(first_day_kept, observed);
        self.tally.start_counting();
        self.origin = Origin::Followed;
    }

    /// Jobs from before first sight may have been pruned, so nothing can be said of the slots between those left.
    fn skip_the_past(&mut self, now: Time, context: Context) {
        let started = self.slots.newest_started();
        let is_held_back = self.blocked_until(started).is_some_and(|until| until > now);
        let may_yet_start = now < self.timing.owed_since() + self.cronjob.settings.grace && !is_held_back;
        if let Some(timetable) = self.timetable(context).ok().filter(|_| !may_yet_start) {
            self.timing.doubt_first_edit(&self.cronjob, &timetable.schedule, started);
        }
        if let Some(slot) = started {
            self.slots.pass_started(slot);
        }
    }

    fn fill_days(&mut self, settling: &mut Settling) {
        for entry in self.tally.history().clone().recent.all().iter().filter(|entry| entry.outcome.is_some()) {
            if !entry.has_run() || self.slots.has_passed(entry.slot(), entry.time) {
                self.settle_entry(entry.clone(), false, settling);
            }
        }
    }

    fn conclude_vanished_runs(&mut self, step: Step, is_last: bool) {
        let vanished = self.runs.remove_if(|tracked| match tracked.presence {
            Presence::Unlisted => true,
            Presence::PerhapsReplaced(at) => at <= step.now || step.unseen || is_last,
            Presence::Present | Presence::Deleted(_) => false,
        });
        for mut tracked in vanished.into_iter().rev() {
            let deleted = tracked.presence.deleted().unwrap_or(step.from.max(tracked.run.created));
            let took_its_place = |other: &Tracked| {
                other.slot.is_some() && other.time() > tracked.time() && other.run.created <= deleted + CLOCK_SLACK
            };
            if tracked.presence != Presence::Unlisted && self.runs.iter().any(took_its_place) {
                self.end_as_replaced(&mut tracked, deleted);
            }
            tracked.presence = Presence::Deleted(deleted);
            self.note_run(&mut tracked, true);
            self.runs.put(tracked);
        }
    }

    /// Takes `lastSuccessfulTime` at its word, once the Job that it tells of has had time to arrive.
    fn believe_status(&mut self, now: Time, seen_through: Time) {
        let has_had_time = |time: &Time| is_believable(*time, now) && *time + CLOCK_SLACK < seen_through;
        let Some(time) = self.cronjob.last_success.filter(has_had_time) else { return };
        let least = self.cronjob.settings.min_duration.unwrap_or(0);
        let may_be_too_short = |tracked: &Tracked| {
            tracked.outcome().is_none() && (tracked.run.active_since..tracked.run.active_since + least).contains(&time)
        };
        if !self.runs.iter().any(may_be_too_short) {
            self.results.note_reported_success(time);
        }
        self.slots.note_busy(self.scheduled_success());
    }

    /// `lastSuccessfulTime`, unless a manual run accounts for it.
    fn scheduled_success(&self) -> Option<Time> {
        let believed = self.results.last_success()?;
        let success = self.cronjob.last_success.filter(|&time| time <= believed)?;
        let is_manual = self.results.manual_success() == Some(success)
            || self.runs.iter().any(|tracked| tracked.slot.is_none() && tracked.over() == Some(success));
        (!is_manual).then_some(success)
    }

    /// A slot that a later one has started after can no longer start itself.
    fn pass_started_slots(&mut self, step: Step, through: Time, context: Context, settling: &mut Settling) {
        let runs = self.runs.iter().filter_map(|tracked| tracked.slot);
        let started = runs.chain(self.slots.claims()).chain(self.slots.newest_started());
        let mut started: Vec<Time> =
            started.filter(|&slot| is_after(slot, self.slots.started_through()) && slot <= through).collect();
        started.sort_unstable();
        for slot in started {
            for period in self.periods() {
                self.settle_period(&period, slot - 1, step.unseen, context, settling);
            }
            self.slots.pass_started(slot);
        }
    }

    /// The past schedules that have slots left, and then the current one.
    fn periods(&self) -> Vec<Period> {
        let current = Period { cronjob: self.cronjob.clone(), from: self.timing.owed_since(), until: END_OF_TIME };
        self.timing.past().iter().cloned().chain([current]).collect()
    }

    /// Settles the slots after the newest started one, but for one that the controller may yet start.
    fn settle_final_slots(&mut self, step: Step, is_last: bool, context: Context, settling: &mut Settling) {
        let horizon = context.watermark.horizon(step.now, self.cronjob.settings.grace);
        for period in self.periods() {
            let is_past = period.until < END_OF_TIME;
            if is_past && period.until > step.now {
                return;
            }
            let through = if is_past { period.until } else { horizon };
            let newest = self.unsettled(&period, context).and_then(|(table, after)| table.span(after, through).last);
            let held = newest.filter(|&slot| !is_last && self.can_still_start(slot, is_past, step.now, context));
            // After a gap the status still proves that no later slot started, but not when an edit was made.
            let unseen = step.unseen && is_past;
            self.settle_period(&period, held.map_or(through, |slot| slot - 1), unseen, context, settling);
            if held.is_some() {
                return;
            }
            if is_past {
                self.timing.drop_oldest_period();
            }
        }
    }

    /// The controller starts only the newest slot of the current schedule, at once or on a resume, within its deadline.
    fn can_still_start(&self, slot: Time, is_of_past_schedule: bool, now: Time, context: Context) -> bool {
        let Some(timetable) = self.settling_timetable(&self.cronjob, context) else { return false };
        let is_too_late = self.cronjob.starting_deadline.is_some_and(|deadline| slot + deadline < now);
        !is_too_late
            && timetable.schedule.next(slot).is_none_or(|next| next > now)
            && (!is_of_past_schedule || timetable.schedule.has_slot(slot))
    }

    fn settling_timetable(&self, cronjob: &Arc<CronJob>, context: Context) -> Option<Timetable> {
        let anchor = self.slots.started_through().unwrap_or(cronjob.created);
        Timetable::new(cronjob, &context.shared.controller_zone, anchor).ok()
    }

    /// A period's timetable, and the time after which its slots are not settled.
    fn unsettled(&self, period: &Period, context: Context) -> Option<(Timetable, Time)> {
        let timetable = self.settling_timetable(&period.cronjob, context)?;
        let after = timetable.after(Some(self.slots.settled_through()), period.from);
        Some((timetable, after))
    }

    /// Settles a period's slots up to `through`, none of which has a run that was seen.
    fn settle_period(
        &mut self,
        period: &Period,
        through: Time,
        unseen: bool,
        context: Context,
        settling: &mut Settling,
    ) {
        let through = through.min(period.until);
        let mut settle = |record: &mut Self, through: Time, outcome: Option<Outcome>| {
            let Some((timetable, after)) = record.unsettled(period, context) else { return };
            let span = timetable.span(after, through);
            let Some(last) = span.last else { return };
            record.slots.pass_unstarted(timetable.schedule.next(after).unwrap_or(last), last, outcome.is_none());
            record.tally.settle_unstarted(&timetable.schedule, (after, span), outcome, settling);
        };
        if period.cronjob.suspended {
            settle(self, through, None);
        } else if unseen {
            settle(self, through, Some(Outcome::Unknown));
        } else {
            if let Some(blocked_until) = self.blocked_until(self.slots.started_through()) {
                settle(self, through.min(blocked_until), Some(Outcome::Skipped));
            }
            settle(self, through, Some(Outcome::Missed));
        }
    }

    /// Until when `Forbid` kept back the slots that follow the started slot `start`.
    pub(super) fn blocked_until(&self, start: Option<Time>) -> Option<Time> {
        let forbade_until = self.timing.forbade_until()?;
        let blockers = self.runs.iter().filter(|tracked| tracked.slot.is_some_and(|slot| !is_after(slot, start)));
        let mut ends: Vec<Time> = blockers.map(|tracked| tracked.over().unwrap_or(END_OF_TIME)).collect();
        ends.extend(self.slots.busy_until());
        if start == self.slots.newest_started() {
            // The status can be ahead of the Job watch.
            let is_unseen =
                |&uid: &Uid| self.runs.get(uid).is_none() && self.tally.history().recent.of_run(uid).is_none();
            ends.extend(self.cronjob.active.iter().any(is_unseen).then_some(END_OF_TIME));
            ends.extend(self.scheduled_success());
        }
        Some(ends.into_iter().max()?.min(forbade_until))
    }

    /// The slots that started, and whose Jobs came and went unseen.
    fn give_up_claims(&mut self, seen_through: Time, settling: &mut Settling) {
        let is_passed = |slot: &Time| !is_after(*slot, self.slots.started_through());
        for slot in self.slots.overdue_claims(seen_through).map(|(slot, _)| slot).filter(is_passed).collect::<Vec<_>>()
        {
            self.slots.start(slot);
            // A status that was restored with the CronJob tells of a run of its predecessor.
            if slot < self.cronjob.created {
                continue;
            }
            self.results.note_lost(slot);
            let is_counting = self.tally.is_counting();
            let status_proves_it = !is_counting
                && Some(slot) == self.slots.newest_started()
                && self.results.unseen_success().is_some_and(|ended| ended >= slot);
            let entry = Entry::of_slot(slot, if status_proves_it { Outcome::Succeeded } else { Outcome::Unknown });
            if self.tally.history().recent.find(&entry).is_none() {
                self.uncounted_slot = (!is_counting).then_some(slot);
                self.tally.count_outcome(Outcome::Unknown, false);
                self.settle_entry(entry, false, settling);
            }
        }
    }

    fn settle_runs(&mut self, seen_through: Time, settling: &mut Settling) {
        let manual = self.runs.iter().filter(|tracked| tracked.slot.is_none()).map(|tracked| tracked.run.created);
        if let Some(created) = manual.filter(|&created| created + CLOCK_SLACK < seen_through).max() {
            self.slots.pass_manual(created);
        }
        let mut runs = std::mem::take(&mut self.runs);
        for tracked in runs.iter_mut().filter(|tracked| tracked.standing == Standing::Counted) {
            let has_ended = tracked.outcome().is_some()
                && tracked.run.ending.map(Ending::time).or(tracked.over()).is_some_and(|ended| ended <= seen_through);
            if has_ended && self.slots.has_passed(tracked.slot, tracked.run.created) {
                tracked.standing = Standing::Settled;
                self.slots.note_busy(tracked.slot.and(tracked.over()));
                self.settle_entry(tracked.entry(), tracked.corrects, settling);
            }
        }
        self.runs = runs;
    }

    fn settle_entry(&mut self, entry: Entry, corrects: bool, settling: &mut Settling) {
        let is_scheduled_success = entry.outcome == Some(Outcome::Succeeded) && !entry.manual;
        if let Some(ended) = entry.ended().filter(|_| is_scheduled_success) {
            self.results.count_success(ended);
        }
        self.tally.settle(entry, corrects, settling);
    }

    /// A failed Job stays for its Pods, which have its cause and its logs. Any other has nothing more to tell.
    fn drop_finished_runs(&mut self, now: Time) -> Vec<Uid> {
        let dropped = self.runs.remove_if(|tracked| {
            let is_done_since = match tracked.outcome() {
                Some(Outcome::Failed) => tracked.presence.deleted(),
                _ => tracked.over(),
            };
            tracked.standing == Standing::Settled
                && is_done_since.is_some_and(|since| since + LINGER < now)
                && !self.cronjob.active.contains(&tracked.run.uid)
        });
        for tracked in &dropped {
            self.slots.note_busy(tracked.slot.and(tracked.over()));
        }
        dropped.iter().map(|tracked| tracked.run.uid).collect()
    }
}
