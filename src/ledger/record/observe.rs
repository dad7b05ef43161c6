//! What an observation of a Job or a Pod changes in a record.

use super::{Context, Origin, Record};
use crate::history::Entry;
use crate::ledger::attempts::Attempts;
use crate::ledger::runs::{Presence, Standing, Tracked};
use crate::ledger::{CLOCK_SLACK, is_after, raise};
use crate::model::{Concurrency, Ending, FailureReason, Outcome, Pod, Run, SlotHint, Stage};
use crate::time::{DAY, MINUTE, Time};

impl Record {
    pub fn observe_run(&mut self, mut run: Run, presence: Presence, context: Context) {
        let known = self.runs.take(&run);
        let is_new = known.is_none();
        let mut tracked = match known {
            Some(known) => {
                self.carry_over(&known, &mut run, context);
                Tracked { run, presence, ..known }
            }
            None => {
                let slot = self.slot_of(&run, context);
                let standing =
                    if self.was_settled(slot, run.created) { Standing::Settled } else { Standing::Uncounted };
                Tracked::new(run, slot, presence, standing)
            }
        };
        self.reopen_if_news(&mut tracked, context);
        // A replayed deletion says less than what was concluded when it happened.
        if tracked.standing == Standing::Settled && tracked.outcome() == Some(Outcome::Unknown) {
            return;
        }
        if let Some(slot) = tracked.slot {
            self.slots.start(slot);
            self.results.note_start(slot, tracked.run.active_since);
        }
        if let Some(activity) = &tracked.run.activity {
            tracked.was_podless |= activity.podless_since.is_some();
            if tracked.slot.is_some() && presence == Presence::Present && (activity.has_ready_pod || activity.suspended)
            {
                self.results.end_carried_wait();
            }
        }
        self.apply_min_duration(&mut tracked);
        if tracked.outcome() == Some(Outcome::Unknown) {
            self.note_unfinished_deletion(&mut tracked, context);
        } else if tracked.run.ending.is_some() && self.is_newest(&tracked) {
            self.results.end_carried_wait();
        }
        self.note_run(&mut tracked, true);
        // Most of a list is successes that were settled long ago, and following them all again would take much memory.
        let is_old_news =
            is_new && tracked.standing == Standing::Settled && tracked.outcome() == Some(Outcome::Succeeded);
        if !is_old_news {
            self.runs.put(tracked);
        }
    }

    /// Keeps what a new version of a Job cannot show.
    fn carry_over(&self, known: &Tracked, run: &mut Run, context: Context) {
        // A Job can go back to having no Pods, when its podFailurePolicy ignores one that was evicted.
        if let Some(since) = run.activity.as_mut().and_then(|activity| activity.podless_since.as_mut())
            && let Some(before) = &known.run.activity
        {
            raise(since, before.podless_since.or(context.watermark.now()).unwrap_or_default());
        }
        raise(&mut run.replaced_pods, known.run.replaced_pods);
        if run.ending.is_none() && known.run.ending.is_some() {
            (run.ending, run.activity) = (known.run.ending, None);
        }
    }

    fn was_settled(&self, slot: Option<Time>, created: Time) -> bool {
        let is_inherited = |inherited| !is_after(slot.unwrap_or(created), inherited);
        match self.origin {
            Origin::FirstSight { inherited } => is_inherited(inherited),
            // A Job that a restore brought back with its CronJob is in the history of the CronJob that it came from.
            _ if slot.is_some_and(|slot| slot < self.cronjob.created) => true,
            _ => self.slots.has_passed(slot, created),
        }
    }

    /// A slot that was settled with no run, or with no outcome, is settled again when its run turns up after all.
    fn reopen_if_news(&mut self, tracked: &mut Tracked, context: Context) {
        let Some(known) = self.tally.history().recent.find(&tracked.entry()) else { return };
        let is_news = match known.outcome {
            _ if !known.has_run() => true,
            Some(Outcome::Unknown) => {
                tracked.standing == Standing::Settled && tracked.outcome() != Some(Outcome::Unknown)
            }
            _ => false,
        };
        if is_news {
            self.tally.unsettle(&known.clone(), &self.zone(context));
            let is_counted = self.uncounted_slot.is_none_or(|slot| tracked.slot != Some(slot));
            tracked.standing = if is_counted { Standing::Counted } else { Standing::Uncounted };
            tracked.corrects = true;
        }
    }

    fn slot_of(&self, run: &Run, context: Context) -> Option<Time> {
        match run.slot_hint {
            SlotHint::None => None,
            SlotHint::Annotation(slot) => {
                Some(slot).filter(|&slot| slot <= run.created + DAY && !self.is_copy(run, slot))
            }
            SlotHint::NameSuffix(minute) => {
                let schedule = self.timetable(context).ok().map(|timetable| timetable.schedule);
                let every = schedule.filter(|schedule| schedule.interval().is_some());
                let end = run.created.min(minute + (MINUTE - 1));
                let slot = every.and_then(|schedule| schedule.span(minute - 1, end).last).unwrap_or(minute);
                Some(slot).filter(|slot| (self.cronjob.created..=run.created + CLOCK_SLACK).contains(slot))
            }
        }
    }

    /// A rerun that was made from the YAML of a Job that had ended still names that Job's slot.
    fn is_copy(&self, run: &Run, slot: Time) -> bool {
        let is_original = |known: &Entry| {
            known.slot() == Some(slot) && known.run != run.uid && known.ended().is_some_and(|end| end < run.created)
        };
        slot >= self.cronjob.created && self.tally.history().recent.all().iter().any(is_original)
    }

    /// A run is held to the minimum that applied when its end was first seen.
    fn apply_min_duration(&self, tracked: &mut Tracked) {
        let Some(Ending::Succeeded(ended)) = tracked.run.ending else { return };
        let judged = self.tally.history().recent.of_run(tracked.run.uid).filter(|entry| entry.duration.is_some());
        let is_too_short = match judged {
            Some(entry) => entry.reason == Some(FailureReason::TooShort),
            None if tracked.standing == Standing::Settled && self.origin == Origin::Followed => false,
            None => self.cronjob.settings.min_duration.is_some_and(|least| ended - tracked.run.active_since < least),
        };
        if is_too_short {
            tracked.run.ending = Some(Ending::Failed(ended, FailureReason::TooShort));
        }
    }

    fn note_unfinished_deletion(&mut self, tracked: &mut Tracked, context: Context) {
        let (Some(slot), Some(at)) = (tracked.slot, tracked.presence.deleted()) else { return };
        if self.cronjob.concurrency != Concurrency::Replace {
            return;
        }
        let next = self.timetable(context).ok().and_then(|timetable| timetable.schedule.next(slot));
        if !self.cronjob.suspended && next.is_some_and(|next| next <= at) {
            self.end_as_replaced(tracked, at);
        } else {
            tracked.presence = Presence::PerhapsReplaced(at);
        }
    }

    pub(super) fn end_as_replaced(&mut self, tracked: &mut Tracked, at: Time) {
        let wait = tracked.last_wait();
        if let Some(wait) = wait {
            self.results.carry_wait(wait);
        }
        let is_meant = self.cronjob.settings.replaced_ok && wait.is_none();
        let ending = if is_meant { Ending::Succeeded(at) } else { Ending::Failed(at, FailureReason::Replaced) };
        (tracked.run.ending, tracked.run.activity) = (Some(ending), None);
    }

    /// Notes where a run stands, and counts it if it has just ended. `is_news` is false for what a first list shows.
    pub(super) fn note_run(&mut self, tracked: &mut Tracked, is_news: bool) {
        let outcome = tracked.outcome();
        match (tracked.slot, outcome) {
            (Some(slot), Some(Outcome::Unknown)) => {
                self.results.note_lost(slot);
                if self.is_newest(tracked) {
                    self.results.end_carried_wait();
                }
            }
            (Some(slot), _) => self.results.note_found(slot),
            (None, _) => {}
        }
        if let Some(ending) = tracked.run.ending {
            self.results.note_ending(&tracked.run, tracked.slot.is_some(), ending);
        }
        let retries = tracked.attempt_count().saturating_sub(tracked.attempts_counted);
        tracked.attempts_counted += retries;
        if retries > 0 && is_news && tracked.standing != Standing::Settled {
            self.tally.count_retries(retries);
        }
        if let Some(outcome) = outcome.filter(|_| tracked.standing == Standing::Uncounted) {
            self.tally.count_outcome(outcome, tracked.slot.is_none());
            tracked.standing = Standing::Counted;
        }
        self.tally.show(tracked.entry());
    }

    pub fn observe_pod(&mut self, pod: &Pod, gone: bool, at: Time, context: Context) {
        let Some(mut tracked) = self.runs.take_by_uid(pod.job) else { return };
        let template = self.containers_of(&tracked);
        let recorded = self.tally.history().recent.of_run(pod.job).filter(|_| tracked.standing == Standing::Settled);
        let recorded = recorded.and_then(|entry| Some(Attempts::ended_with(entry.fault()?.clone(), entry.ended()?)));
        let attempts = tracked.attempts.get_or_insert_with(|| Box::new(recorded.unwrap_or_default()));
        let disruption = attempts.observe(pod, gone, template, at);
        let is_news = context.pods.has_been_listed();
        if let Some(disruption) = disruption.filter(|_| is_news) {
            self.tally.count_disruption(disruption);
        }
        let works = pod.is_live() && !gone && !matches!(pod.stage(template), Stage::Held(..));
        if works && tracked.slot.is_some() && tracked.is_active() {
            self.results.end_carried_wait();
        }
        self.note_run(&mut tracked, is_news);
        self.runs.put(tracked);
    }

    fn is_newest(&self, tracked: &Tracked) -> bool {
        tracked.slot.is_some() && tracked.slot == self.slots.newest_started()
    }
}
