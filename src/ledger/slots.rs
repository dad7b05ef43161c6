//! How far settling has come, which is what makes it happen once.
//!
//! The controller starts slots in order. So a scheduled run is new if its slot is after the last started one that
//! settling has passed, and a manual run if it was created after the last of those. No list of old runs is needed.

use super::snapshot::SavedSlots;
use super::{is_after, raise};
use crate::time::Time;

/// `started_through` is never after `newest_started` or a claim, and no cursor goes back.
#[derive(Default)]
pub(super) struct Slots {
    settled_through: Time,
    started_through: Option<Time>,
    /// Of the runs that were seen, and the claims that were given up.
    newest_started: Option<Time>,
    manual_through: Option<Time>,
    /// In order.
    claims: Vec<Claim>,
    busy_until: Option<Time>,
    lost_to_suspension_since: Option<Time>,
}

/// A slot that the CronJob's status says has started, whose Job has not been seen.
#[derive(Clone, Copy)]
struct Claim {
    slot: Time,
    /// The Job was made before this time, so the Job watch owes it by then.
    seen: Time,
    /// The first version of the CronJob to show it. 0 if it came from a checkpoint.
    revision: u64,
}

impl Slots {
    pub fn restore(saved: SavedSlots) -> Self {
        Self {
            settled_through: saved.settled_through,
            started_through: saved.started_through,
            newest_started: saved.newest_started,
            manual_through: saved.manual_through,
            claims: saved.claims.into_iter().map(|slot| Claim { slot, seen: slot, revision: 0 }).collect(),
            busy_until: saved.busy_until,
            lost_to_suspension_since: saved.lost_to_suspension_since,
        }
    }

    pub fn save(&self) -> SavedSlots {
        SavedSlots {
            settled_through: self.settled_through,
            started_through: self.started_through,
            newest_started: self.newest_started,
            manual_through: self.manual_through,
            claims: self.claims().collect(),
            busy_until: self.busy_until,
            lost_to_suspension_since: self.lost_to_suspension_since,
        }
    }

    /// Every slot up to here is settled, or has a run or a claim that will be.
    pub fn settled_through(&self) -> Time {
        self.settled_through
    }

    /// The newest started slot that settling has passed.
    pub fn started_through(&self) -> Option<Time> {
        self.started_through
    }

    pub fn newest_started(&self) -> Option<Time> {
        self.claims().chain(self.newest_started).max()
    }

    /// When the last of the settled scheduled runs was over.
    pub fn busy_until(&self) -> Option<Time> {
        self.busy_until
    }

    pub fn lost_to_suspension_since(&self) -> Option<Time> {
        self.lost_to_suspension_since
    }

    pub fn claims(&self) -> impl Iterator<Item = Time> {
        self.claims.iter().map(|claim| claim.slot)
    }

    /// Whether settling has gone past a run. One that it has, and that is not being followed, is settled already.
    pub fn has_passed(&self, slot: Option<Time>, created: Time) -> bool {
        match slot {
            Some(slot) => !is_after(slot, self.started_through) && self.claims().all(|claim| claim != slot),
            None => !is_after(created, self.manual_through),
        }
    }

    /// The CronJob's status names this slot.
    pub fn claim(&mut self, slot: Time, seen: Time, revision: u64) {
        if is_after(slot, self.newest_started()) {
            self.claims.push(Claim { slot, seen, revision });
        }
    }

    /// A Job of this slot has been seen.
    pub fn start(&mut self, slot: Time) {
        raise(&mut self.newest_started, Some(slot));
        self.claims.retain(|claim| claim.slot != slot);
        self.claims.shrink_to_fit();
    }

    /// The claims whose Jobs would have been delivered by `now`, each with its revision.
    pub fn overdue_claims(&self, now: Time) -> impl Iterator<Item = (Time, u64)> {
        self.claims
            .iter()
            .filter(move |claim| claim.seen.max(claim.slot) < now)
            .map(|claim| (claim.slot, claim.revision))
    }

    /// Every slot before this started one is settled.
    pub fn pass_started(&mut self, slot: Time) {
        debug_assert!(!is_after(slot, self.newest_started()));
        raise(&mut self.started_through, Some(slot));
        raise(&mut self.settled_through, slot);
        self.lost_to_suspension_since = None;
    }

    /// The slots from `first` through `last` are settled, with no run.
    pub fn pass_unstarted(&mut self, first: Time, last: Time, suspended: bool) {
        debug_assert!(self.settled_through < first && first <= last);
        self.settled_through = last;
        self.lost_to_suspension_since = suspended.then(|| self.lost_to_suspension_since.unwrap_or(first));
    }

    pub fn pass_manual(&mut self, created: Time) {
        raise(&mut self.manual_through, Some(created));
    }

    pub fn note_busy(&mut self, until: Option<Time>) {
        raise(&mut self.busy_until, until);
    }
}
