//! The Jobs of one CronJob that are being followed: until they are settled, and failed ones for as long as they exist.

use compact_str::CompactString;

use super::attempts::Attempts;
use super::snapshot::SavedRun;
use crate::history::{Detail, Entry};
use crate::model::{Cause, CronJob, Ending, Fault, Outcome, Run, SlotHint, Uid, Wait, WaitReason};
use crate::time::{Seconds, Time};

#[derive(Debug)]
pub(super) struct Tracked {
    pub run: Run,
    /// None for a manual run.
    pub slot: Option<Time>,
    pub presence: Presence,
    pub standing: Standing,
    /// Its slot had been settled before it was seen.
    pub corrects: bool,
    /// It was seen to have no Pod when it should have had one.
    pub was_podless: bool,
    /// How many of its attempts the counter has been told of.
    pub attempts_counted: u16,
    pub attempts: Option<Box<Attempts>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    Present,
    /// A list has begun and has not shown it. If that lasts until the next advance, it was deleted unseen.
    Unlisted,
    Deleted(Time),
    /// Deleted unfinished under `Replace`, for no reason seen yet. An edit or a successor may still be on the way.
    PerhapsReplaced(Time),
}

/// A run goes through these in order. The counters move as soon as it ends. The history and the log wait for the next
/// advance, by when its Pods have had their say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Uncounted,
    Counted,
    Settled,
}

impl Presence {
    pub fn deleted(self) -> Option<Time> {
        match self {
            Self::Deleted(at) | Self::PerhapsReplaced(at) => Some(at),
            Self::Present | Self::Unlisted => None,
        }
    }
}

impl Tracked {
    pub fn new(run: Run, slot: Option<Time>, presence: Presence, standing: Standing) -> Self {
        Self { run, slot, presence, standing, corrects: false, was_podless: false, attempts_counted: 1, attempts: None }
    }

    pub fn restore(saved: SavedRun) -> Self {
        let run = Run {
            uid: saved.uid,
            odd_name: saved.odd_name.map(Box::new),
            created: saved.created,
            slot_hint: saved.slot.map_or(SlotHint::None, SlotHint::Annotation),
            active_since: saved.started,
            ending: saved.ending,
            ..Run::default()
        };
        let attempts = saved.attempts.map(|attempts| Box::new(Attempts::restore(*attempts)));
        Self { attempts, ..Self::new(run, saved.slot, Presence::Unlisted, Standing::Uncounted) }
    }

    pub fn save(&self) -> SavedRun {
        SavedRun {
            uid: self.run.uid,
            odd_name: self.odd_name(),
            created: self.run.created,
            started: self.run.active_since,
            slot: self.slot,
            ending: self.run.ending,
            attempts: self.attempts.as_ref().and_then(|attempts| attempts.save()),
        }
    }

    /// Its slot, or a manual run's creation.
    pub fn time(&self) -> Time {
        self.slot.unwrap_or(self.run.created)
    }

    pub fn name(&self, cronjob: &CronJob) -> CompactString {
        self.odd_name().unwrap_or_else(|| cronjob.job_name(self.run.slot_hint.time().unwrap_or(self.time())))
    }

    fn odd_name(&self) -> Option<CompactString> {
        self.run.odd_name.as_deref().cloned()
    }

    /// When its Job stopped holding back slots. For a failure, that is once its Pods have gone.
    pub fn over(&self) -> Option<Time> {
        let ending = self.run.ending.filter(|_| self.run.activity.is_none());
        ending.map(|ending| ending.time() + Seconds::from(self.run.wind_down)).or(self.presence.deleted())
    }

    pub fn is_active(&self) -> bool {
        self.over().is_none()
    }

    pub fn is_suspended(&self) -> bool {
        self.run.activity.as_ref().is_some_and(|activity| activity.suspended)
    }

    pub fn outcome(&self) -> Option<Outcome> {
        let is_lost = matches!(self.presence, Presence::Deleted(_));
        self.run.ending.map(Ending::outcome).or(is_lost.then_some(Outcome::Unknown))
    }

    /// The last that was known of its work being unable to start.
    pub fn last_wait(&self) -> Option<Wait> {
        let podless = self.run.activity.as_ref().and_then(|activity| activity.podless_since);
        match &self.attempts {
            Some(attempts) => attempts.wait(),
            None => podless.map(|since| Wait { since, reason: WaitReason::NoPods }),
        }
    }

    pub fn attempt_count(&self) -> u16 {
        self.attempts.as_ref().map_or(self.run.replaced_pods.saturating_add(1), |attempts| attempts.count(&self.run))
    }

    fn fault(&self) -> Option<Fault> {
        let never_had_a_pod = self.was_podless && !self.run.had_pods && self.outcome() == Some(Outcome::Failed);
        match &self.attempts {
            Some(attempts) => attempts.fault(&self.run).cloned(),
            None => never_had_a_pod.then(|| Cause::NoPods.into()),
        }
    }

    pub fn entry(&self) -> Entry {
        let seconds = |seconds: Seconds| seconds.clamp(0, u32::MAX.into()) as u32;
        let disruption = self.attempts.as_ref().and_then(|attempts| attempts.disruption());
        Entry {
            time: self.time(),
            run: self.run.uid,
            manual: self.slot.is_none(),
            outcome: self.outcome(),
            reason: self.run.ending.and_then(Ending::reason),
            acknowledged: false,
            start_delay: Some(seconds(self.run.active_since - self.time())),
            duration: self.run.ending.map(|ending| seconds(ending.time() - self.run.active_since)),
            attempts: self.attempt_count(),
            detail: Detail { job: self.odd_name(), fault: self.fault(), disruption }.shared(),
        }
    }
}

/// Ordered by creation and UID, which is nearly the order of a list, so most inserts are appends.
#[derive(Debug, Default)]
pub(super) struct Runs(Vec<Tracked>);

impl Runs {
    fn search(&self, run: &Run) -> Result<usize, usize> {
        self.0.binary_search_by_key(&(run.created, run.uid), |tracked| (tracked.run.created, tracked.run.uid))
    }

    /// Takes a run out to be changed. [`Self::put`] puts it back.
    pub fn take(&mut self, run: &Run) -> Option<Tracked> {
        self.search(run).ok().map(|index| self.0.remove(index))
    }

    pub fn take_by_uid(&mut self, uid: Uid) -> Option<Tracked> {
        self.0.iter().rposition(|tracked| tracked.run.uid == uid).map(|index| self.0.remove(index))
    }

    pub fn put(&mut self, tracked: Tracked) {
        // Most CronJobs keep about four Jobs, and doubling would waste much of the memory in use.
        if self.0.len() == self.0.capacity() {
            self.0.reserve_exact(1 + self.0.len() / 8);
        }
        match self.search(&tracked.run) {
            Ok(index) => self.0[index] = tracked,
            Err(index) => self.0.insert(index, tracked),
        }
    }

    pub fn get(&self, uid: Uid) -> Option<&Tracked> {
        self.iter().rfind(|tracked| tracked.run.uid == uid)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, Tracked> {
        self.0.iter()
    }

    /// The caller changes no run's creation or UID.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Tracked> {
        self.0.iter_mut()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn remove_if(&mut self, unwanted: impl Fn(&Tracked) -> bool) -> Vec<Tracked> {
        let removed: Vec<Tracked> = self.0.extract_if(.., |tracked| unwanted(tracked)).collect();
        if !removed.is_empty() {
            self.0.shrink_to_fit();
        }
        removed
    }

    /// Marks the Jobs that exist as shown by the list under way, or as not yet shown: all of them, or only one.
    pub fn set_listed(&mut self, listed: bool, only: Option<Uid>) {
        let exists = |tracked: &&mut Tracked| tracked.presence.deleted().is_none();
        for tracked in self.0.iter_mut().filter(exists).filter(|tracked| only.is_none_or(|uid| uid == tracked.run.uid))
        {
            tracked.presence = if listed { Presence::Present } else { Presence::Unlisted };
        }
    }
}
