//! One CronJob's account: takes in what is observed of it and of its runs.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::memory::{Memory, Saved, SavedRun, raise};
use super::pods::Pods;
use super::runs::{Presence, Runs};
use super::sight::Sight;
use crate::model::{Concurrency, CronJob, Disruption, Ending, FailureReason, Run, SlotHint, Uid};
use crate::report::{Counters, Outcome};
use crate::schedule::{Fields, Pattern, Schedule, ScheduleError};
use crate::time::{DAY, END_OF_TIME, MINUTE, Seconds, Time, is_believable};

/// How far the clocks of the controller manager and the API server may differ.
pub(super) const CLOCK_SLACK: Seconds = 5;

/// What a record needs to know of its scope.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub sight: &'a Sight,
    pub controller_zone: &'a TimeZone,
    pub pods: &'a Pods,
}

pub(super) struct Record {
    pub cronjob: Arc<CronJob>,
    /// Boxed, so that a record takes it over from a checkpoint and leaves no hole in the heap.
    pub memory: Box<Memory>,
    pub runs: Runs,
    pub claims: Vec<Claim>,
    pub past_schedules: Vec<PastSchedule>,
    pub counters: Arc<Counters>,
    /// False until the first sync, so that nothing from before it is counted.
    pub counting: bool,
    /// Nothing was known of it before this process saw it, and it has not been settled yet.
    pub first_sight: bool,
    pub listed: bool,
    pub refused_at: Option<Time>,
    pub orphaned_pods: Box<[CompactString]>,
    /// Until then, time alone changes nothing.
    pub wake: Time,
}

/// A slot that the CronJob's status says has started, whose Job has not been seen.
pub(super) struct Claim {
    pub slot: Time,
    /// The Job stream has had a whole round to deliver it.
    pub waited: bool,
}

/// A schedule that was edited or suspended, and still has slots to settle.
pub(super) struct PastSchedule {
    pub cronjob: Arc<CronJob>,
    pub owed_since: Time,
    pub until: Time,
}

impl Record {
    pub fn new(cronjob: Arc<CronJob>, saved: Option<Saved>, strays: Runs, at: Time, context: Context) -> Self {
        let first_sight = saved.is_none();
        let (memory, active) = saved.map(|saved| (saved.memory, saved.active)).unwrap_or_else(|| {
            let edited = cronjob.timing_edited.filter(|_| cronjob.generation > 1);
            let memory = Memory {
                generation: cronjob.generation,
                timing_fingerprint: cronjob.timing_fingerprint(),
                owed_since: cronjob.created.max(edited.unwrap_or_default()),
                ..Memory::default()
            };
            (Box::new(memory), Vec::new())
        });
        let mut record = Self {
            counting: context.sight.is_new(cronjob.created),
            cronjob: cronjob.clone(),
            memory,
            runs: Runs::default(),
            claims: Vec::new(),
            past_schedules: Vec::new(),
            counters: Arc::default(),
            first_sight,
            listed: true,
            refused_at: None,
            orphaned_pods: Box::default(),
            wake: Time::MIN,
        };
        for SavedRun { uid, created, slot } in active {
            let run = Run { uid, owner: cronjob.uid, created, active_since: created, ..Run::default() };
            let (index, _) = record.runs.upsert(run, Presence::Unlisted);
            record.runs.0[index].slot = slot;
        }
        record.update(cronjob, at, context);
        record.past_schedules.clear();
        for stray in strays.0 {
            record.track(stray.run, stray.presence, context);
        }
        record
    }

    pub fn update(&mut self, cronjob: Arc<CronJob>, at: Time, context: Context) {
        let previous = std::mem::replace(&mut self.cronjob, cronjob);
        self.note_edit(previous, at, context.sight);
        self.memory.forbade_until = match self.cronjob.concurrency {
            Concurrency::Forbid => Some(END_OF_TIME),
            _ => self.memory.forbade_until.min(Some(at)),
        };
        let believable = |time: &Time| is_believable(*time, at);
        raise(&mut self.memory.last_success, self.cronjob.last_success.filter(believable));
        if let Some(slot) =
            self.cronjob.last_schedule.filter(believable).filter(|&slot| Some(slot) > self.newest_started())
        {
            self.claims.push(Claim { slot, waited: false });
        }
        self.listed = true;
    }

    fn note_edit(&mut self, previous: Arc<CronJob>, at: Time, sight: &Sight) {
        let (memory, cronjob) = (&mut self.memory, &self.cronjob);
        let generations = cronjob.generation - std::mem::replace(&mut memory.generation, cronjob.generation);
        let fingerprint = cronjob.timing_fingerprint();
        let unchanged_through = sight.now().unwrap_or(memory.settled_through.max(memory.owed_since)) - CLOCK_SLACK;
        let dated = cronjob.timing_edited.filter(|&time| time >= unchanged_through);
        let edited = match dated {
            _ if std::mem::replace(&mut memory.timing_fingerprint, fingerprint) != fingerprint => dated.unwrap_or(at),
            // Two unseen edits can be a suspension and its resume.
            Some(time) if generations > 1 => time,
            _ => return,
        };
        if !previous.suspended {
            self.past_schedules.push(PastSchedule { cronjob: previous, owed_since: memory.owed_since, until: edited });
        }
        raise(&mut memory.owed_since, edited);
    }

    pub fn observe_run(&mut self, mut run: Run, presence: Presence, context: Context) {
        // A Job can go back to having no Pods, when its podFailurePolicy ignores one that was evicted.
        if let Some(since) = run.activity.as_mut().and_then(|activity| activity.podless_since.as_mut())
            && let Some(before) = self.runs.get(run.uid).and_then(|tracked| tracked.run.activity.as_ref())
        {
            raise(since, before.podless_since.or(context.sight.now()).unwrap_or_default());
        }
        // A run that is new to us, yet older than our sight, has come back from a backup and was counted before.
        let revived = context.sight.now().is_some_and(|now| run.created + MINUTE < now);
        let (index, new) = self.runs.upsert(run, presence);
        self.runs.0[index].counted |= new && revived;
        self.take_in(index, new, context);
    }

    fn track(&mut self, run: Run, presence: Presence, context: Context) {
        let (index, new) = self.runs.upsert(run, presence);
        self.take_in(index, new, context);
    }

    fn take_in(&mut self, index: usize, new: bool, context: Context) {
        let run = &self.runs.0[index].run;
        let known = self.memory.history.of_run(run.uid).and_then(|entry| entry.outcome);
        if new {
            self.runs.0[index].slot = self.slot_of(run, context);
            self.runs.0[index].counted |= known.is_some();
        }
        if let Some(slot) = self.runs.0[index].slot {
            raise(&mut self.memory.newest_started, Some(slot));
            self.claims.retain(|claim| claim.slot != slot);
            let delay = (self.runs.0[index].run.active_since - slot).max(0);
            raise(&mut self.memory.last_start, Some((slot, delay)));
        }
        if self.runs.0[index].outcome() == Some(Outcome::Unknown) {
            // A replayed deletion says less than what was concluded when it happened.
            if known.is_some() && self.runs.0[index].counted {
                return;
            }
            self.note_unfinished_deletion(index, context);
        } else if !self.runs.0[index].is_active() && self.runs.0[index].slot == self.memory.newest_started {
            self.memory.carried_wait = None;
        }
        self.conclude(index);
    }

    fn slot_of(&self, run: &Run, context: Context) -> Option<Time> {
        match run.slot_hint {
            SlotHint::None => None,
            SlotHint::Annotation(slot) => Some(slot).filter(|&slot| slot <= run.created + DAY),
            SlotHint::NameSuffix(minute) => {
                let every = self.schedule(context).ok().filter(|schedule| schedule.interval().is_some());
                let within_minute =
                    every.and_then(|schedule| schedule.span(minute - 1, run.created.min(minute + 59)).last);
                Some(within_minute.unwrap_or(minute))
                    .filter(|slot| (self.cronjob.created..=run.created + CLOCK_SLACK).contains(slot))
            }
        }
    }

    fn note_unfinished_deletion(&mut self, index: usize, context: Context) {
        let tracked = &self.runs.0[index];
        let (Some(slot), Some(at), Concurrency::Replace) = (tracked.slot, tracked.deleted(), self.cronjob.concurrency)
        else {
            return;
        };
        let next = self.schedule(context).ok().and_then(|schedule| schedule.next(slot));
        if !self.cronjob.suspended && next.is_some_and(|next| next <= at) {
            self.end_as_replaced(index, at);
        } else {
            self.runs.0[index].presence = Presence::PerhapsReplaced(at);
        }
    }

    pub fn end_as_replaced(&mut self, index: usize, at: Time) {
        let tracked = &mut self.runs.0[index];
        self.memory.carried_wait = tracked.waiting.as_deref().copied().or(self.memory.carried_wait);
        let replaced_ok = self.cronjob.settings.replaced_ok;
        tracked.run.ending =
            Some(if replaced_ok { Ending::Succeeded(at) } else { Ending::Failed(at, FailureReason::Replaced) });
    }

    /// Notes where a run stands, and counts it if it is over.
    pub fn conclude(&mut self, index: usize) {
        let (tracked, memory) = (&mut self.runs.0[index], &mut self.memory);
        memory.history.record(tracked.history_entry());
        let outcome = tracked.outcome();
        if outcome == Some(Outcome::Unknown) {
            raise(&mut memory.lost_slot, tracked.slot);
            memory.carried_wait.take_if(|_| tracked.slot == memory.newest_started);
        } else if tracked.slot == memory.lost_slot {
            memory.lost_slot = None;
        }
        if let Some(ending) = tracked.run.ending {
            memory.note_ending(&tracked.run, tracked.slot.is_some(), ending);
        }
        if let Some(outcome) = outcome
            && !std::mem::replace(&mut tracked.counted, true)
            && self.counting
        {
            let counters = Arc::make_mut(&mut self.counters);
            match tracked.slot {
                Some(_) => counters.scheduled[outcome as usize] += 1,
                None => *counters.manual.entry(outcome).or_default() += 1,
            }
        }
    }

    pub fn note_disruption(&mut self, run: Uid, disruption: Disruption, count: bool) {
        if let Some(tracked) = self.runs.0.iter_mut().find(|tracked| tracked.run.uid == run) {
            tracked.disruption = Some(disruption);
            self.memory.history.record(tracked.history_entry());
        }
        if count && self.counting {
            *Arc::make_mut(&mut self.counters).disruptions.entry(disruption).or_default() += 1;
        }
    }

    pub fn newest_started(&self) -> Option<Time> {
        self.memory.newest_started.max(self.claims.last().map(|claim| claim.slot))
    }

    /// Owed slots later than this have no run.
    pub fn unstarted_after(&self) -> Time {
        self.memory.owed_since.max(self.newest_started().unwrap_or_default())
    }

    pub fn schedule(&self, context: Context) -> Result<Schedule, ScheduleError> {
        self.cronjob.schedule(context.controller_zone, self.newest_started().unwrap_or(self.cronjob.created))
    }

    /// Its fields and newest started slot, if they say something about the controller's zone.
    pub fn zone_evidence(&self) -> Option<(&Fields, Time)> {
        let Ok((Pattern::Fields(fields), None)) = &self.cronjob.pattern else { return None };
        Some((fields, self.newest_started().filter(|&slot| slot > self.memory.owed_since)?))
    }

    pub fn saved(&self) -> Saved {
        let active = self.runs.iter().filter(|tracked| tracked.outcome().is_none());
        let active =
            active.map(|tracked| SavedRun { uid: tracked.run.uid, created: tracked.run.created, slot: tracked.slot });
        Saved { uid: self.cronjob.uid, memory: self.memory.clone(), active: active.collect() }
    }

    pub fn merge(&mut self, saved: &Saved) {
        self.memory.merge(&saved.memory);
        self.tidy_streak(None);
        self.wake = Time::MIN;
    }
}
