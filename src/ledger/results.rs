//! What a CronJob's runs have come to: its last success, the failures that still stand, and how long it takes.
//!
//! Noting a fact twice changes nothing, and the order of facts does not matter. That is what lets a relist, a replay
//! and another replica all tell of the same run. Only [`Results::count_success`] must be called once for a run.

use super::durations::Durations;
use super::snapshot::{Failures, SavedResults};
use super::streak::Streak;
use super::{CLOCK_SLACK, is_after, raise};
use crate::model::{Ending, FailureReason, Run, Wait};
use crate::time::{Seconds, Time};

/// A success that is known only by its end may fall between any of the newest failures.
const FAILURES_KEPT_APART: usize = 8;

#[derive(Default)]
pub(super) struct Results {
    reported_success: Option<Time>,
    success_created: Option<Time>,
    success_ended: Option<Time>,
    manual_success: Option<Time>,
    too_short: Option<Time>,
    last_failure: Option<Time>,
    last_run: Option<(Time, Seconds)>,
    last_start: Option<(Time, Seconds)>,
    lost_slot: Option<Time>,
    carried_wait: Option<Wait>,
    acknowledged: Option<Time>,
    refused_acknowledgement: Option<Time>,
    streak: Streak,
    durations: Durations,
    successes: u8,
    first_success: Option<Time>,
}

impl Results {
    pub fn restore(saved: &SavedResults) -> Self {
        let mut results = Self { lost_slot: saved.lost_slot, carried_wait: saved.carried_wait, ..Self::default() };
        results.merge(saved);
        results
    }

    pub fn save(&self) -> SavedResults {
        SavedResults {
            reported_success: self.reported_success.filter(|&time| is_after(time, self.success_ended)),
            success_created: self.success_created,
            success_ended: self.success_ended,
            manual_success: self.manual_success,
            too_short: self.too_short,
            last_failure: self.last_failure,
            last_run: self.last_run,
            last_start: self.last_start,
            lost_slot: self.lost_slot,
            carried_wait: self.carried_wait,
            acknowledged: self.acknowledged,
            refused_acknowledgement: self.refused_acknowledgement,
            streak: self.streak.iter().copied().collect(),
            longest: self.durations.iter().copied().collect(),
            successes: self.successes,
            first_success: self.first_success,
        }
    }

    pub fn merge(&mut self, other: &SavedResults) {
        raise(&mut self.reported_success, other.reported_success);
        raise(&mut self.success_created, other.success_created);
        raise(&mut self.success_ended, other.success_ended);
        raise(&mut self.manual_success, other.manual_success);
        raise(&mut self.too_short, other.too_short);
        raise(&mut self.last_failure, other.last_failure);
        raise(&mut self.last_run, other.last_run);
        raise(&mut self.last_start, other.last_start);
        raise(&mut self.acknowledged, other.acknowledged);
        raise(&mut self.refused_acknowledgement, other.refused_acknowledgement);
        raise(&mut self.successes, other.successes);
        self.first_success = self.first_success.into_iter().chain(other.first_success).min();
        other.longest.iter().for_each(|&(ended, duration)| self.durations.add(ended, duration));
        other.streak.iter().for_each(|&failures| self.streak.add(failures));
    }

    pub fn last_success(&self) -> Option<Time> {
        self.success_ended.max(self.reported_success)
    }

    pub fn manual_success(&self) -> Option<Time> {
        self.manual_success
    }

    pub fn last_failure(&self) -> Option<Time> {
        self.last_failure
    }

    /// `(ended, duration)` of the newest finished run.
    pub fn last_run(&self) -> Option<(Time, Seconds)> {
        self.last_run
    }

    pub fn last_start_delay(&self) -> Option<Seconds> {
        self.last_start.map(|(_, delay)| delay)
    }

    pub fn durations(&self) -> &Durations {
        &self.durations
    }

    /// How many scheduled successes were settled, up to 255, and the time from the first one's end to the last success.
    pub fn track_record(&self) -> (u8, Seconds) {
        (self.successes, self.first_success.zip(self.last_success()).map_or(0, |(first, last)| last - first))
    }

    pub fn count_success(&mut self, ended: Time) {
        self.successes = self.successes.saturating_add(1);
        self.first_success = Some(self.first_success.map_or(ended, |first| first.min(ended)));
    }

    /// Takes the CronJob's `lastSuccessfulTime`, unless that is of a run that was too short.
    pub fn note_reported_success(&mut self, time: Time) {
        if is_after(time, self.too_short) {
            raise(&mut self.reported_success, Some(time));
        }
    }

    pub fn note_start(&mut self, slot: Time, started: Time) {
        raise(&mut self.last_start, Some((slot, (started - slot).max(0))));
    }

    pub fn note_ending(&mut self, run: &Run, scheduled: bool, ending: Ending) {
        let (created, ended) = (run.created, ending.time());
        let duration = (ended - run.active_since).max(0);
        raise(&mut self.last_run, Some((ended, duration)));
        let Some(reason) = ending.reason() else {
            raise(&mut self.success_ended, Some(ended));
            raise(&mut self.success_created, Some(created));
            if scheduled {
                self.durations.add(ended, duration);
            } else {
                raise(&mut self.manual_success, Some(ended));
            }
            return;
        };
        if reason == FailureReason::TooShort {
            raise(&mut self.too_short, Some(ended));
            // The status may have told of it before the minimum was known, as when that comes from the Namespace.
            self.reported_success.take_if(|reported| *reported == ended);
        }
        if scheduled {
            raise(&mut self.last_failure, Some(ended));
            self.streak.add(Failures { count: 1, first_created: created, created, ended, run: run.uid, reason });
        }
    }

    /// The newest slot whose run went away with no outcome.
    pub fn lost_slot(&self) -> Option<Time> {
        self.lost_slot
    }

    pub fn note_lost(&mut self, slot: Time) {
        raise(&mut self.lost_slot, Some(slot));
    }

    pub fn note_found(&mut self, slot: Time) {
        self.lost_slot.take_if(|lost| *lost == slot);
    }

    /// The wait of a run that was replaced before it could start, which goes on in its replacement.
    pub fn carried_wait(&self) -> Option<Wait> {
        self.carried_wait
    }

    pub fn carry_wait(&mut self, wait: Wait) {
        let since = self.carried_wait.map_or(wait.since, |carried| carried.since.min(wait.since));
        self.carried_wait = Some(Wait { since, ..wait });
    }

    pub fn end_carried_wait(&mut self) {
        self.carried_wait = None;
    }

    pub fn acknowledged(&self) -> Option<Time> {
        self.acknowledged
    }

    pub fn has_refused(&self, acknowledgement: Time) -> bool {
        self.refused_acknowledgement == Some(acknowledgement) && is_after(acknowledgement, self.acknowledged)
    }

    /// One that is in the future when it is first seen stays unusable, or it would hide failures yet to come.
    pub fn note_acknowledgement(&mut self, time: Time, seen: Time) {
        if time > seen + CLOCK_SLACK {
            self.refused_acknowledgement = Some(time);
        } else if !self.has_refused(time) {
            raise(&mut self.acknowledged, Some(time));
        }
    }

    /// The last success, if only `lastSuccessfulTime` is left of it.
    pub fn unseen_success(&self) -> Option<Time> {
        self.reported_success.filter(|&time| is_after(time, self.success_ended))
    }

    /// Whether a run created later than this has succeeded.
    pub fn supersedes(&self, created: Time) -> bool {
        self.success_created.is_some_and(|success| created < success)
    }

    /// The failures that no success has superseded, oldest first.
    pub fn standing_failures(&self) -> impl DoubleEndedIterator<Item = &Failures> {
        let stands = self.stands(self.unseen_success());
        self.streak.iter().filter(move |failures| stands(failures))
    }

    /// Of Jobs created in the same second, as a restore makes them, the one that ended later is the newer.
    fn stands(&self, unseen_success: Option<Time>) -> impl Fn(&Failures) -> bool + use<> {
        let success = self.success_created.zip(self.success_ended);
        move |failures| {
            success.is_none_or(|success| (failures.created, failures.ended) >= success)
                && unseen_success.is_none_or(|ended| failures.ended >= ended)
        }
    }

    /// Forgets superseded failures. A success that only the status shows supersedes for good once its Job, which may
    /// say less, cannot still arrive.
    pub fn tidy(&mut self, now: Time, active_created: impl Iterator<Item = Time>) {
        self.streak.retain(self.stands(self.unseen_success().filter(|&time| time + CLOCK_SLACK < now)));
        self.streak.fold(FAILURES_KEPT_APART, &active_created.chain(self.acknowledged).collect::<Vec<_>>());
    }
}
