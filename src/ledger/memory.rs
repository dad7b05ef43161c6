//! What is known about a CronJob that cannot be read back from the cluster. A checkpoint stores these types as they
//! are, so a field's name and meaning are part of the checkpoint format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::History;
use super::durations::Durations;
use super::streak::{Failures, Streak};
use crate::model::{Ending, Run, Uid, Wait};
use crate::time::{Seconds, Time, clamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Memory {
    pub generation: i64,
    pub timing_fingerprint: u64,
    pub owed_since: Time,
    /// Every owed slot up to here is counted, or has a run that counts for it.
    pub settled_through: Time,
    /// The newest started slot that settling has passed.
    pub settled_start: Option<Time>,
    pub newest_started: Option<Time>,
    /// The newest slot whose run went away with no outcome.
    pub lost_slot: Option<Time>,
    /// When the last of the scheduled runs that are no longer tracked ended.
    pub busy_until: Option<Time>,
    /// When the policy stopped being `Forbid`.
    pub forbade_until: Option<Time>,
    /// The wait of a run that was replaced before it could start.
    pub carried_wait: Option<Wait>,
    pub last_success: Option<Time>,
    /// The newest creation and the newest end among the successful runs that were seen.
    pub success_created: Option<Time>,
    pub success_ended: Option<Time>,
    pub manual_success: Option<Time>,
    pub last_failure: Option<Time>,
    /// `(ended, duration)` of the newest finished run.
    pub last_run: Option<(Time, Seconds)>,
    /// `(slot, start delay)` of the newest scheduled run.
    pub last_start: Option<(Time, Seconds)>,
    pub streak: Streak,
    pub durations: Durations,
    pub history: Arc<History>,
}

impl Memory {
    /// Noting a run again changes nothing.
    pub fn note_ending(&mut self, run: &Run, scheduled: bool, ending: Ending) {
        let ended = ending.time();
        let duration = (ended - run.active_since).max(0);
        raise(&mut self.last_run, Some((ended, duration)));
        match ending {
            Ending::Succeeded(_) => {
                raise(&mut self.last_success, Some(ended));
                raise(&mut self.success_ended, Some(ended));
                raise(&mut self.success_created, Some(run.created));
                if scheduled {
                    self.durations.add(ended, duration);
                } else {
                    raise(&mut self.manual_success, Some(ended));
                }
            }
            Ending::Failed(_, reason) if scheduled => {
                raise(&mut self.last_failure, Some(ended));
                let created = run.created;
                self.streak.add(Failures { count: 1, first_created: created, created, ended, run: run.uid, reason });
            }
            Ending::Failed(..) => {}
        }
    }

    /// The last success, if only `lastSuccessfulTime` is left of it.
    pub fn unseen_success(&self) -> Option<Time> {
        self.last_success.filter(|_| self.last_success > self.success_ended)
    }

    pub fn supersedes_run(&self, created: Time) -> bool {
        Some(created) < self.success_created
    }

    /// Whether failures still stand, given the end of a success whose Job was not seen.
    /// Of Jobs created in the same second, as a restore makes them, the one that ended later is the newer.
    pub fn failures_stand(&self, unseen: Option<Time>) -> impl Fn(&Failures) -> bool + use<> {
        let success = (self.success_created, self.success_ended);
        move |failures| (Some(failures.created), Some(failures.ended)) >= success && Some(failures.ended) >= unseen
    }

    pub fn live_failures(&self) -> impl DoubleEndedIterator<Item = &Failures> {
        let stand = self.failures_stand(self.unseen_success());
        self.streak.iter().filter(move |failures| stand(failures))
    }

    /// Takes another's facts, but not its progress in counting, which is each process's own.
    pub fn merge(&mut self, other: &Self) {
        if other.timing_fingerprint == self.timing_fingerprint {
            self.owed_since = self.owed_since.max(other.owed_since);
        }
        raise(&mut self.last_success, other.last_success);
        raise(&mut self.success_created, other.success_created);
        raise(&mut self.success_ended, other.success_ended);
        raise(&mut self.manual_success, other.manual_success);
        raise(&mut self.last_failure, other.last_failure);
        raise(&mut self.last_run, other.last_run);
        raise(&mut self.last_start, other.last_start);
        other.durations.iter().for_each(|&(ended, duration)| self.durations.add(ended, duration));
        other.streak.iter().for_each(|&failures| self.streak.add(failures));
        for entry in other.history.entries().iter().filter(|entry| entry.outcome.is_some()) {
            if Some(entry.time) == self.lost_slot && entry.duration.is_some() {
                self.lost_slot = None;
            }
            // An outcome in the history marks a run as counted, so one that this process has yet to see stays out.
            if entry.time <= self.settled_through {
                self.history.record(*entry);
            }
        }
    }
}

pub(super) fn raise<T: Ord + Copy>(value: &mut T, to: T) {
    *value = to.max(*value);
}

/// One CronJob in a checkpoint.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Saved {
    pub uid: Uid,
    pub(super) memory: Box<Memory>,
    pub(super) active: Vec<SavedRun>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct SavedRun {
    pub uid: Uid,
    pub created: Time,
    pub slot: Option<Time>,
}

impl Saved {
    /// Whether a ledger could have written it. Arithmetic on times relies on their range.
    pub fn is_plausible(&self) -> bool {
        let memory = &self.memory;
        let single = [
            Some(memory.owed_since),
            Some(memory.settled_through),
            memory.settled_start,
            memory.newest_started,
            memory.lost_slot,
            memory.busy_until,
            memory.forbade_until,
            memory.carried_wait.map(|wait| wait.since),
            memory.last_success,
            memory.success_created,
            memory.success_ended,
            memory.manual_success,
            memory.last_failure,
        ];
        let pairs =
            memory.last_run.iter().chain(&memory.last_start).chain(memory.durations.iter()).flat_map(|&(a, b)| [a, b]);
        let failures =
            memory.streak.iter().flat_map(|failures| [failures.first_created, failures.created, failures.ended]);
        let history = memory.history.entries().iter().map(|entry| entry.time);
        let active = self.active.iter().flat_map(|run| run.slot.into_iter().chain([run.created]));
        let mut times = single.into_iter().flatten().chain(pairs).chain(failures).chain(history).chain(active);
        memory.generation >= 0 && times.all(|time| time == clamp(time))
    }

    /// With no more than this many history entries, and as many failures told apart.
    pub fn with_history(mut self, entries: usize) -> Self {
        self.memory.history.keep_newest(entries);
        if self.memory.streak.iter().nth(entries).is_some() {
            self.memory.streak.fold(entries, &self.active.iter().map(|run| run.created).collect::<Vec<_>>());
        }
        self
    }
}
