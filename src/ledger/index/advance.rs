//! Moves a scope's "now": settles the records that are due, and closes those of deleted CronJobs.

use std::collections::HashMap;
use std::sync::Arc;

use compact_str::CompactString;

use super::{Index, Listing, Listings};
use crate::ledger::Shared;
use crate::ledger::events::{Doubt, Event};
use crate::ledger::pods::cronjob_name;
use crate::ledger::record::{Context, Record};
use crate::ledger::runs::Presence;
use crate::ledger::snapshot::Snapshot;
use crate::ledger::watermark::Step;
use crate::model::{CronJobRef, Name, Uid};
use crate::report::Report;
use crate::time::{MINUTE, Seconds, Time};

/// A Job can be deleted before its CronJob has arrived. After this long, that CronJob is not coming.
const WAIT_FOR_CRONJOB: Seconds = MINUTE;

impl Index {
    /// Its Jobs are kept, because a CronJob that a label selector lets go of can come back.
    pub(super) fn close(&mut self, uid: Uid, at: Time, shared: &Shared, events: &mut Vec<Event>) {
        let Some(mut listing) = self.listings.remove(uid) else { return };
        listing.withdraw(events);
        let (record, at) = (&mut listing.record, listing.deleted.unwrap_or(at));
        for tracked in record.runs().iter() {
            self.owners.remove(&tracked.run.uid);
        }
        let step = Step { from: at, now: at, unseen: self.relisting };
        self.strays.insert(CronJobRef::Uid(uid), record.close(step, context!(self, shared), events));
        if !record.cronjob().settings.ignore {
            self.retention.keep_deleted(record, at, context!(self, shared));
        }
        self.note_changed([record.cronjob().name.clone()]);
    }

    pub fn doubts(&self, now: Time, shared: &Shared) -> Vec<Doubt> {
        let mut watermark = self.watermark.clone();
        let step = watermark.advance(now);
        let context = Context { watermark: &watermark, pods: &self.pods, shared };
        let due = self.listings.by_uid.values().filter(|listing| listing.wake <= step.now || step.unseen);
        let shown = due.filter(|listing| listing.deleted.is_none() && !listing.record.cronjob().settings.ignore);
        let mut doubts: Vec<Doubt> =
            shown.filter_map(|listing| listing.record.doubt(listing.report.as_deref(), step.now, context)).collect();
        doubts.sort_by(|a, b| a.name.cmp(&b.name));
        doubts
    }

    pub fn advance(&mut self, now: Time, shared: &Shared, events: &mut Vec<Event>) {
        let is_first_sync = self.now().is_none();
        let step = self.watermark.advance(now);
        self.close_deleted(step, shared, events);
        self.pods.drop_unrelated(step.now);
        self.attribute_orphans();
        let everything = std::mem::take(&mut self.relisting) || step.unseen;
        let context = context!(self, shared);
        // By name, so that reports lie in memory in the order in which scrapes and pages read them.
        for uid in self.listings.uids.values() {
            let listing = self.listings.by_uid.get_mut(uid).expect("both maps have the same CronJobs");
            if listing.deleted.is_some() || listing.wake > step.now && !everything {
                continue;
            }
            listing.changed |= !listing.record.is_dormant();
            for run in listing.record.settle(step, context, events) {
                self.owners.remove(&run);
            }
            listing.publish(step.now, is_first_sync, context, events);
            let next_change = |report: &Arc<Report>| listing.record.next_change(report, step.now, context);
            listing.wake = listing.report.as_ref().map_or(step.now, next_change);
        }
        self.owners.shrink_to(2 * self.owners.len());
        self.strays.retain(|_, runs| {
            runs.remove_if(|stray| match stray.presence {
                Presence::Present => false,
                presence => presence.deleted().is_none_or(|at| at + WAIT_FOR_CRONJOB <= step.now),
            });
            !runs.is_empty()
        });
        self.strays.shrink_to(2 * self.strays.len());
    }

    fn close_deleted(&mut self, step: Step, shared: &Shared, events: &mut Vec<Event>) {
        let is_due = |listing: &Listing| listing.deleted.is_some_and(|at| at <= step.now);
        let due = self.listings.by_uid.iter().filter(|(_, listing)| is_due(listing));
        for uid in due.map(|(&uid, _)| uid).collect::<Vec<_>>() {
            self.close(uid, step.now, shared, events);
        }
        for snapshot in self.retention.take_restored() {
            self.close_restored(*snapshot, step.now, shared, events);
        }
        let expired = self.retention.expire(step.now);
        self.note_changed(expired);
    }

    /// Takes a CronJob that was deleted while the exporter was away, or before.
    fn close_restored(&mut self, snapshot: Snapshot, now: Time, shared: &Shared, events: &mut Vec<Event>) {
        let Some(cronjob) = snapshot.cronjob(&shared.config.zones) else { return };
        let known_deletion = snapshot.identity.as_ref().and_then(|identity| identity.deleted);
        // It may have gone right after its last known slot, so no later one is held against it.
        let last_seen = snapshot.slots.settled_through;
        let context = context!(self, shared);
        let mut record = Record::restore(Arc::new(cronjob), snapshot, shared);
        if known_deletion.is_none() {
            let mut strays = self.strays.remove(&CronJobRef::Uid(record.cronjob().uid)).unwrap_or_default();
            for stray in strays.remove_if(|_| true) {
                record.observe_run(stray.run, stray.presence, context);
            }
            record.close(Step { from: last_seen, now: last_seen, unseen: true }, context, events);
            events.push(Event::Deleted(record.cronjob().name.clone()));
        }
        self.retention.keep_deleted(&record, known_deletion.unwrap_or(now), context);
        self.note_changed([record.cronjob().name.clone()]);
    }

    fn attribute_orphans(&mut self) {
        let Listings { by_uid, uids } = &mut self.listings;
        let mut orphans: HashMap<Uid, Vec<CompactString>> = HashMap::new();
        for known in self.pods.orphans() {
            let namespace = &known.pod.name.namespace;
            if known.cronjob.is_none() && !known.searched {
                let neighbours =
                    uids.range(Name::new(namespace, "")..).take_while(|(name, _)| name.namespace == namespace);
                let ran_it = |uid: &Uid| by_uid[uid].record.remembers_run(known.pod.job);
                (known.cronjob, known.searched) = (neighbours.map(|(_, &uid)| uid).find(ran_it), true);
            }
            let by_name = || uids.get(&Name::new(namespace, cronjob_name(&known.pod.job_name)?)).copied();
            if let Some(cronjob) = known.cronjob.filter(|uid| by_uid.contains_key(uid)).or_else(by_name) {
                orphans.entry(cronjob).or_default().push(known.pod.name.name.clone());
            }
        }
        for (uid, listing) in by_uid {
            let mut names = orphans.remove(uid).unwrap_or_default();
            names.sort();
            if listing.record.set_orphaned_pods(names) {
                listing.wake = Time::EPOCH;
            }
        }
    }
}
