//! The Jobs of one CronJob: those that exist, and deleted ones for as long as they still matter.

use super::HistoryEntry;
use crate::model::{Disruption, Ending, Run, Uid, Wait};
use crate::report::Outcome;
use crate::time::Time;

#[derive(Clone, Debug, Default)]
pub(super) struct Tracked {
    pub run: Run,
    /// None for a manual run.
    pub slot: Option<Time>,
    pub presence: Presence,
    pub counted: bool,
    /// The last that was known of its being unable to start.
    pub waiting: Option<Box<Wait>>,
    pub disruption: Option<Disruption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Presence {
    #[default]
    Present,
    /// A list has begun and has not shown it. If that lasts until sight returns, it was deleted unseen.
    Unlisted,
    Deleted(Time),
    /// Deleted unfinished under `Replace`, for no reason seen yet. An edit or a successor may still be on the way.
    PerhapsReplaced(Time),
}

impl Tracked {
    pub fn deleted(&self) -> Option<Time> {
        match self.presence {
            Presence::Deleted(at) | Presence::PerhapsReplaced(at) => Some(at),
            _ => None,
        }
    }

    pub fn ended(&self) -> Option<Time> {
        self.run.ending.map(Ending::time).or(self.deleted())
    }

    pub fn is_active(&self) -> bool {
        self.ended().is_none()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        match self.run.ending {
            Some(Ending::Succeeded(_)) => Some(Outcome::Succeeded),
            Some(Ending::Failed(..)) => Some(Outcome::Failed),
            None => matches!(self.presence, Presence::Deleted(_)).then_some(Outcome::Unknown),
        }
    }

    pub fn history_entry(&self) -> HistoryEntry {
        HistoryEntry {
            time: self.slot.unwrap_or(self.run.created),
            run: self.run.uid,
            manual: self.slot.is_none(),
            outcome: self.outcome(),
            duration: self.run.ending.map(|ending| (ending.time() - self.run.active_since).try_into().unwrap_or(0)),
            failure: match self.run.ending {
                Some(Ending::Failed(_, reason)) => Some(reason),
                _ => None,
            },
            disruption: self.disruption,
        }
    }
}

/// Ordered by creation, which is nearly the order of a list, so most inserts are appends.
#[derive(Debug, Default)]
pub(super) struct Runs(pub Vec<Tracked>);

impl Runs {
    /// Returns the run's index, and whether it is new.
    pub fn upsert(&mut self, run: Run, presence: Presence) -> (usize, bool) {
        match self.0.binary_search_by_key(&(run.created, run.uid), |tracked| (tracked.run.created, tracked.run.uid)) {
            Ok(index) => {
                (self.0[index].run, self.0[index].presence) = (run, presence);
                (index, false)
            }
            Err(index) => {
                // Most CronJobs keep about four Jobs, and doubling would waste much of the memory in use.
                if self.0.len() == self.0.capacity() {
                    self.0.reserve_exact(1 + self.0.len() / 8);
                }
                self.0.insert(index, Tracked { run, presence, ..Tracked::default() });
                (index, true)
            }
        }
    }

    pub fn get(&self, uid: Uid) -> Option<&Tracked> {
        self.iter().find(|tracked| tracked.run.uid == uid)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Tracked> + Clone {
        self.0.iter()
    }

    pub fn unlist(&mut self) {
        for tracked in self.0.iter_mut().filter(|tracked| tracked.presence == Presence::Present) {
            tracked.presence = Presence::Unlisted;
        }
    }
}
