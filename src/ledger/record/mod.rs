//! All that is known of one CronJob.
//!
//! [`observe`] and [`settle`] change it, and [`verdict`] reads it. Nothing outside this module touches its parts.

mod observe;
mod progress;
mod saving;
mod settle;
mod verdict;

use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use crate::history::History;
use crate::ledger::pods::Pods;
use crate::ledger::results::Results;
use crate::ledger::runs::{Runs, Standing, Tracked};
use crate::ledger::slots::Slots;
use crate::ledger::snapshot::Snapshot;
use crate::ledger::tally::Tally;
use crate::ledger::timetable::Timetable;
use crate::ledger::timing::Timing;
use crate::ledger::watermark::Watermark;
use crate::ledger::{Shared, raise};
use crate::model::{ContainerNames, CronJob, Uid};
use crate::schedule::{Fields, Pattern, ScheduleError};
use crate::time::{Time, is_believable};

/// What a record needs to know of its scope.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub watermark: &'a Watermark,
    pub pods: &'a Pods,
    pub shared: &'a Shared,
}

pub(super) struct Record {
    cronjob: Arc<CronJob>,
    timing: Timing,
    slots: Slots,
    runs: Runs,
    results: Results,
    tally: Tally,
    origin: Origin,
    /// When the controller last failed to create a Job, and whether that was a refusal.
    create_failure: Option<(Time, bool)>,
    /// A slot that was given up as unknown before counting began. Its run, should it turn up, has yet to be counted.
    uncounted_slot: Option<Time>,
    orphaned_pods: Box<[CompactString]>,
}

/// What was known of the CronJob before this process saw it. It matters only until its first advance.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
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

    pub fn cronjob(&self) -> &Arc<CronJob> {
        &self.cronjob
    }

    /// Takes a CronJob that differs only in its settings and labels.
    pub fn reconfigure(&mut self, cronjob: CronJob) {
        debug_assert_eq!(cronjob.timing_fingerprint(), self.cronjob.timing_fingerprint());
        self.cronjob = Arc::new(cronjob);
    }

    /// It has had its first advance, or was created in view.
    pub fn has_synced(&self) -> bool {
        self.tally.is_counting()
    }

    pub fn runs(&self) -> &Runs {
        &self.runs
    }

    pub fn remembers_run(&self, run: Uid) -> bool {
        self.tally.history().recent.of_run(run).is_some()
    }

    pub fn set_listed(&mut self, listed: bool, only: Option<Uid>) {
        self.runs.set_listed(listed, only);
    }

    /// Returns whether they have changed.
    pub fn set_orphaned_pods(&mut self, names: Vec<CompactString>) -> bool {
        let has_changed = *self.orphaned_pods != names;
        self.orphaned_pods = names.into();
        has_changed
    }

    fn open_runs(&self) -> impl Iterator<Item = &Tracked> {
        self.runs.iter().filter(|tracked| tracked.standing != Standing::Settled)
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

    fn containers_of(&self, tracked: &Tracked) -> ContainerNames {
        let own = tracked.run.activity.as_ref().map(|activity| activity.containers);
        own.unwrap_or_default().or(self.cronjob.template.containers)
    }

    fn tidy_results(&mut self, now: Time) {
        let active = self.runs.iter().filter(|tracked| tracked.outcome().is_none());
        self.results.tidy(now, active.map(|tracked| tracked.run.created));
    }

    fn timetable(&self, context: Context) -> Result<Timetable, ScheduleError> {
        let anchor = self.slots.newest_started().unwrap_or(self.cronjob.created);
        Timetable::new(&self.cronjob, &context.shared.controller_zone, anchor)
    }

    /// The zone of its days.
    fn zone(&self, context: Context) -> TimeZone {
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
