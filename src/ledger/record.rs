//! All that is known of one CronJob, and how an observation changes it.
//!
//! [`super::settle`] has what an advance changes, and [`super::verdict`] reads it. Nothing else touches a record.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::attempts::Attempts;
use super::pods::Pods;
use super::results::Results;
use super::runs::{Presence, Runs, Standing, Tracked};
use super::slots::Slots;
use super::snapshot::{Identity, Snapshot};
use super::tally::Tally;
use super::timetable::Timetable;
use super::timing::Timing;
use super::watermark::Watermark;
use super::{CLOCK_SLACK, Shared, is_after, raise};
use crate::history::{Entry, History};
use crate::model::{
    Concurrency, ContainerNames, CronJob, Ending, FailureReason, Outcome, Pod, Run, SlotHint, Stage, Uid,
};
use crate::schedule::{Fields, Pattern, ScheduleError};
use crate::time::{DAY, END_OF_TIME, MINUTE, Time, is_believable};

/// What a record needs to know of its scope.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub watermark: &'a Watermark,
    pub pods: &'a Pods,
    pub shared: &'a Shared,
}

pub(super) struct Record {
    pub cronjob: Arc<CronJob>,
    pub timing: Timing,
    pub slots: Slots,
    pub runs: Runs,
    pub results: Results,
    pub tally: Tally,
    pub origin: Origin,
    /// When the controller last failed to create a Job, and whether that was a refusal.
    pub create_failure: Option<(Time, bool)>,
    /// A slot that was given up as unknown before counting began. Its run, should it turn up, has yet to be counted.
    pub uncounted_slot: Option<Time>,
    pub orphaned_pods: Box<[CompactString]>,
}

/// What was known of the CronJob before this process saw it. It matters only until its first advance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It was created in view, so all that happens to it is seen.
    Created,
    /// Nothing but what the cluster still shows. An earlier CronJob of its name has a history up to `inherited`.
    FirstSight {
        inherited: Option<Time>,
    },
    Checkpoint,
    /// A checkpoint of format 1, which has runs and no days.
    CheckpointWithoutDays,
    /// Its first advance is over.
    Followed,
}

impl Record {
    /// `earlier` is what is remembered under its name, which may be of a CronJob with another UID.
    pub fn new(cronjob: Arc<CronJob>, earlier: Option<Snapshot>, at: Time, context: Context) -> Self {
        let (mut record, previous) = match earlier {
            Some(snapshot) if snapshot.uid == cronjob.uid => {
                let previous = snapshot.cronjob(&context.shared.config.zones).map(Arc::new);
                (Self::restore(cronjob.clone(), snapshot, context.shared), previous)
            }
            _ => {
                let history = earlier.map(|snapshot| snapshot.history).unwrap_or_default();
                (Self::fresh(cronjob.clone(), history, at, context), None)
            }
        };
        record.timing.update(previous, &cronjob, record.slots.settled_through(), at);
        record.take_status(at);
        record
    }

    fn fresh(cronjob: Arc<CronJob>, history: Arc<History>, at: Time, context: Context) -> Self {
        let is_new = context.watermark.is_new(cronjob.created);
        let inherited = history.recent.all().last().map(|entry| entry.time);
        let origin = if is_new { Origin::Created } else { Origin::FirstSight { inherited } };
        let timing = Timing::at_first_sight(&cronjob, at);
        Self::of_parts(cronjob, timing, Tally::new(history, is_new), origin)
    }

    pub fn restore(cronjob: Arc<CronJob>, snapshot: Snapshot, shared: &Shared) -> Self {
        let origin = if snapshot.identity.is_some() { Origin::Checkpoint } else { Origin::CheckpointWithoutDays };
        let timing = Timing::restore(snapshot.timing, &cronjob, &shared.config.zones);
        let mut record = Self::of_parts(cronjob, timing, Tally::new(snapshot.history, false), origin);
        (record.slots, record.results) = (Slots::restore(snapshot.slots), Results::restore(&snapshot.results));
        snapshot.open_runs.into_iter().for_each(|saved| record.runs.put(Tracked::restore(saved)));
        record
    }

    fn of_parts(cronjob: Arc<CronJob>, timing: Timing, tally: Tally, origin: Origin) -> Self {
        Self {
            cronjob,
            timing,
            slots: Slots::default(),
            runs: Runs::default(),
            results: Results::default(),
            tally,
            origin,
            create_failure: None,
            uncounted_slot: None,
            orphaned_pods: Box::default(),
        }
    }

    /// Before its first advance, a record of unknown origin has no cursors worth keeping.
    pub fn snapshot(&self, deleted: Option<Time>) -> Snapshot {
        let cronjob = &self.cronjob;
        let identity = Identity {
            name: cronjob.name.clone(),
            created: cronjob.created,
            deleted,
            schedule: cronjob.schedule_text.clone(),
            zone: cronjob.zone_text.clone(),
            severity: cronjob.settings.severity.clone(),
            labels: cronjob.labels.clone(),
        };
        Snapshot {
            // Under no UID, it hands on its history and the CronJob is met afresh.
            uid: if matches!(self.origin, Origin::FirstSight { .. }) { Uid::default() } else { cronjob.uid },
            identity: Some(identity),
            timing: self.timing.save(),
            slots: self.slots.save(),
            results: self.results.save(),
            open_runs: self.open_runs().map(Tracked::save).collect(),
            history: self.tally.history().clone(),
        }
    }

    /// Time only adds slots lost to its suspension. An older snapshot gives the same, so they are not worth a save.
    pub fn is_dormant(&self) -> bool {
        let is_settled = self.open_runs().next().is_none() && self.slots.claims().next().is_none();
        self.cronjob.suspended && self.origin == Origin::Followed && self.timing.past().is_empty() && is_settled
    }

    pub fn open_runs(&self) -> impl Iterator<Item = &Tracked> {
        self.runs.iter().filter(|tracked| tracked.standing != Standing::Settled)
    }

    /// Takes another replica's facts, but not its cursors, which are each process's own.
    pub fn merge(&mut self, other: &Snapshot, context: Context) {
        let now = context.watermark.now().unwrap_or_default();
        let mut open = self.cronjob.created;
        if other.uid == self.cronjob.uid {
            self.timing.merge(&other.timing);
            self.results.merge(&other.results);
            self.tidy_results(Time::EPOCH);
            open = self.first_settled_only_in(other, now);
            let is_definite = |entry: &&Entry| entry.duration.is_some() && !entry.manual;
            other.history.recent.all().iter().filter(is_definite).for_each(|entry| self.results.note_found(entry.time));
        }
        self.tally.merge(&other.history, open, &self.zone(context));
    }

    /// From when on the other may have settled something that this record has yet to.
    fn first_settled_only_in(&self, other: &Snapshot, now: Time) -> Time {
        if self.origin != Origin::Followed {
            return Time::EPOCH;
        }
        let is_ahead = other.slots.settled_through > self.slots.settled_through();
        let unsettled_slots = is_ahead.then(|| self.slots.settled_through() + 1);
        let unseen_manual =
            other.slots.manual_through.filter(|&created| created + CLOCK_SLACK >= now).map(|_| now - DAY);
        let is_open_there = |tracked: &&Tracked| other.open_runs.iter().any(|run| run.uid == tracked.run.uid);
        let runs = self.open_runs().filter(|tracked| !is_open_there(tracked)).map(Tracked::time);
        runs.chain(self.slots.claims()).chain(unsettled_slots).chain(unseen_manual).min().unwrap_or(END_OF_TIME)
    }

    pub fn update(&mut self, cronjob: Arc<CronJob>, at: Time, context: Context) {
        let previous = std::mem::replace(&mut self.cronjob, cronjob);
        // "Now" may pass an edit that a slow watch still holds, as long as no conclusion rested on it.
        let is_newly_dated = self.cronjob.timing_edited != previous.timing_edited;
        let now = context.watermark.now().filter(|_| !is_newly_dated);
        let unchanged_through = now.unwrap_or(self.slots.settled_through());
        self.timing.update(Some(previous), &self.cronjob, unchanged_through, at);
        self.take_status(at);
    }

    fn take_status(&mut self, at: Time) {
        let cronjob = &self.cronjob;
        let believable = |time: &Time| is_believable(*time, at);
        if let Some(slot) = cronjob.last_schedule.filter(believable) {
            self.slots.claim(slot, at, cronjob.revision);
        }
        // With a minimum duration, the status is no proof until the Job has had time to say how long it took.
        if let Some(time) = cronjob.last_success.filter(believable).filter(|_| cronjob.settings.min_duration.is_none())
        {
            self.results.note_reported_success(time);
        }
        if let Some(time) = cronjob.settings.acknowledged {
            self.results.note_acknowledgement(time, at);
        }
    }

    pub fn note_create_failure(&mut self, at: Time, refused: bool) {
        raise(&mut self.create_failure, Some((at, refused)));
    }

    pub fn observe_run(&mut self, mut run: Run, presence: Presence, context: Context) {
        let mut tracked = match self.runs.take(&run) {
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
        self.runs.put(tracked);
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
            SlotHint::Annotation(slot) => Some(slot).filter(|&slot| slot <= run.created + DAY),
            SlotHint::NameSuffix(minute) => {
                let schedule = self.timetable(context).ok().map(|timetable| timetable.schedule);
                let every = schedule.filter(|schedule| schedule.interval().is_some());
                let end = run.created.min(minute + (MINUTE - 1));
                let slot = every.and_then(|schedule| schedule.span(minute - 1, end).last).unwrap_or(minute);
                Some(slot).filter(|slot| (self.cronjob.created..=run.created + CLOCK_SLACK).contains(slot))
            }
        }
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

    pub fn end_as_replaced(&mut self, tracked: &mut Tracked, at: Time) {
        let wait = tracked.last_wait();
        if let Some(wait) = wait {
            self.results.carry_wait(wait);
        }
        let is_meant = self.cronjob.settings.replaced_ok && wait.is_none();
        let ending = if is_meant { Ending::Succeeded(at) } else { Ending::Failed(at, FailureReason::Replaced) };
        (tracked.run.ending, tracked.run.activity) = (Some(ending), None);
    }

    /// Notes where a run stands, and counts it if it has just ended. `is_news` is false for what a first list shows.
    pub fn note_run(&mut self, tracked: &mut Tracked, is_news: bool) {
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

    pub fn containers_of(&self, tracked: &Tracked) -> ContainerNames {
        let own = tracked.run.activity.as_ref().map(|activity| activity.containers);
        own.unwrap_or_default().or(self.cronjob.template.containers)
    }

    fn is_newest(&self, tracked: &Tracked) -> bool {
        tracked.slot.is_some() && tracked.slot == self.slots.newest_started()
    }

    pub fn tidy_results(&mut self, now: Time) {
        let active = self.runs.iter().filter(|tracked| tracked.outcome().is_none());
        self.results.tidy(now, active.map(|tracked| tracked.run.created));
    }

    pub fn timetable(&self, context: Context) -> Result<Timetable, ScheduleError> {
        let anchor = self.slots.newest_started().unwrap_or(self.cronjob.created);
        Timetable::new(&self.cronjob, &context.shared.controller_zone, anchor)
    }

    /// The zone of its days.
    pub fn zone(&self, context: Context) -> TimeZone {
        match &self.cronjob.pattern {
            Ok((_, zone)) => zone.as_ref().unwrap_or(context.shared.controller_zone.zone()).clone(),
            Err(_) => TimeZone::UTC,
        }
    }

    /// Its fields and newest started slot, if they say something about the controller's zone.
    pub fn zone_evidence(&self) -> Option<(&Fields, Time)> {
        let Ok((Pattern::Fields(fields), None)) = &self.cronjob.pattern else { return None };
        Some((fields, self.slots.newest_started().filter(|&slot| slot > self.timing.owed_since())?))
    }
}
