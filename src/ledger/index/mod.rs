//! The CronJobs of one scope: their records, and the reports that they have published.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::ledger::Shared;
use crate::ledger::events::Event;
use crate::ledger::pods::Pods;
use crate::ledger::record::{Context, Record};
use crate::ledger::retention::Retention;
use crate::ledger::runs::Runs;
use crate::ledger::watermark::Watermark;
use crate::model::{CronJob, CronJobRef, Name, Uid};
use crate::report::Report;
use crate::schedule::Fields;
use crate::time::Time;

#[derive(Default)]
pub(super) struct Index {
    listings: Listings,
    /// The CronJob of each tracked run, for its Pods. Successes, which are most of a list, are found by their names.
    owners: HashMap<Uid, Uid>,
    /// Runs whose CronJob has not arrived, has left, or is not selected.
    strays: HashMap<CronJobRef, Runs>,
    retention: Retention,
    pods: Pods,
    watermark: Watermark,
    /// Half a list would give wrong verdicts.
    relisting: bool,
    /// Names whose snapshots have changed and that have no listing to say so. None while nobody asks.
    changed: Option<BTreeSet<Name>>,
}

/// Both maps have the same CronJobs.
#[derive(Default)]
struct Listings {
    by_uid: HashMap<Uid, Box<Listing>>,
    uids: BTreeMap<Name, Uid>,
}

struct Listing {
    record: Record,
    /// None before its first advance, and for a CronJob that is ignored or deleted.
    report: Option<Arc<Report>>,
    /// Until then, time alone changes nothing.
    wake: Time,
    /// It is closed once "now" has got here, by when the last news of its Jobs has come.
    deleted: Option<Time>,
    listed: bool,
    changed: bool,
}

/// Borrows only what a record reads, so that the listings stay free to change.
macro_rules! context {
    ($index:ident, $shared:ident) => {
        Context { watermark: &$index.watermark, pods: &$index.pods, shared: $shared }
    };
}

// After the macro, which they use.
mod advance;
mod lists;
mod observe;
mod saving;

impl Listings {
    fn named(&self, name: &Name) -> Option<&Listing> {
        self.uids.get(name).map(|uid| &*self.by_uid[uid])
    }

    fn remove(&mut self, uid: Uid) -> Option<Box<Listing>> {
        self.by_uid.remove(&uid).inspect(|listing| _ = self.uids.remove(&listing.record.cronjob().name))
    }
}

impl Listing {
    fn publish(&mut self, now: Time, is_first_sync: bool, context: Context, events: &mut Vec<Event>) {
        if self.deleted.is_some() || self.record.cronjob().settings.ignore {
            return self.withdraw(events);
        }
        let report = Arc::new(self.record.report(now, context));
        let problems_before = self.report.as_ref().map_or(&[][..], |before| &before.problems);
        let verdict_changed = !is_first_sync && *problems_before != *report.problems;
        events.push(Event::Report { report: report.clone(), verdict_changed });
        self.report = Some(report);
    }

    fn withdraw(&mut self, events: &mut Vec<Event>) {
        events.extend(self.report.take().map(|report| Event::Deleted(report.cronjob.name.clone())));
    }
}

impl Index {
    pub fn now(&self) -> Option<Time> {
        self.watermark.now()
    }

    pub fn cronjob(&self, uid: Uid) -> Option<&CronJob> {
        let listing = self.listings.by_uid.get(&uid).filter(|listing| listing.deleted.is_none())?;
        Some(listing.record.cronjob())
    }

    pub fn reports(&self) -> impl Iterator<Item = &Arc<Report>> {
        self.listings.uids.values().filter_map(|uid| self.listings.by_uid[uid].report.as_ref())
    }

    pub fn deleted_reports(&self) -> impl Iterator<Item = &Arc<Report>> {
        self.retention.reports()
    }

    pub fn report(&self, name: &Name) -> Option<&Arc<Report>> {
        self.listings.named(name).and_then(|listing| listing.report.as_ref()).or(self.retention.report(name))
    }

    pub fn zone_evidence(&self) -> impl Iterator<Item = (&Fields, Time)> + Clone {
        self.listings.by_uid.values().filter_map(|listing| listing.record.zone_evidence())
    }

    pub fn wake_all(&mut self) {
        self.listings.by_uid.values_mut().for_each(|listing| listing.wake = Time::EPOCH);
    }

    pub fn mark_gap(&mut self) {
        self.watermark.open_gap();
    }

    pub fn advance_pods(&mut self, now: Time) {
        self.pods.advance(now);
    }

    /// Shows at once what an observation has changed, and has the next advance look at it.
    fn refresh(&mut self, uid: Uid, shared: &Shared, events: &mut Vec<Event>) {
        let Some(listing) = self.listings.by_uid.get_mut(&uid) else { return };
        (listing.wake, listing.changed) = (Time::EPOCH, true);
        if let Some(now) = self.watermark.now().filter(|_| !self.relisting && listing.record.has_synced()) {
            listing.publish(now, false, context!(self, shared), events);
        }
    }
}
