//! A record's snapshot, and what it takes from one.

use std::sync::Arc;

use super::{Context, Origin, Record};
use crate::history::Entry;
use crate::ledger::results::Results;
use crate::ledger::runs::Tracked;
use crate::ledger::slots::Slots;
use crate::ledger::snapshot::{Identity, Snapshot};
use crate::ledger::tally::Tally;
use crate::ledger::timing::Timing;
use crate::ledger::{CLOCK_SLACK, Shared};
use crate::model::{CronJob, Uid};
use crate::time::{DAY, END_OF_TIME, Time};

impl Record {
    pub fn restore(cronjob: Arc<CronJob>, snapshot: Snapshot, shared: &Shared) -> Self {
        let origin = if snapshot.identity.is_some() { Origin::Checkpoint } else { Origin::CheckpointWithoutDays };
        let timing = Timing::restore(snapshot.timing, &cronjob, &shared.config.zones);
        let mut record = Self::of_parts(cronjob, timing, Tally::new(snapshot.history, false), origin);
        (record.slots, record.results) = (Slots::restore(snapshot.slots), Results::restore(&snapshot.results));
        snapshot.open_runs.into_iter().for_each(|saved| record.runs.put(Tracked::restore(saved)));
        record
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
}
