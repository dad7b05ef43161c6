//! The CronJobs of one scope: routes each observation to its record, and publishes the reports.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use compact_str::CompactString;

use super::Shared;
use super::events::{Doubt, Event};
use super::pods::{Pods, cronjob_name};
use super::record::{Context, Record};
use super::retention::Retention;
use super::runs::{Presence, Runs, Standing, Tracked};
use super::snapshot::Snapshot;
use super::watermark::{Step, Watermark};
use crate::model::{CronJob, CronJobRef, Name, Observation, Pod, Resource, Run, Uid};
use crate::report::Report;
use crate::schedule::Fields;
use crate::time::{MINUTE, Seconds, Time};

/// A Job can be deleted before its CronJob has arrived. After this long, that CronJob is not coming.
const WAIT_FOR_CRONJOB: Seconds = MINUTE;

#[derive(Default)]
pub(super) struct Index {
    listings: Listings,
    /// The CronJob of each tracked run, for its Pods.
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

impl Listings {
    fn named(&self, name: &Name) -> Option<&Listing> {
        self.uids.get(name).map(|uid| &*self.by_uid[uid])
    }

    fn remove(&mut self, uid: Uid) -> Option<Box<Listing>> {
        self.by_uid.remove(&uid).inspect(|listing| _ = self.uids.remove(&listing.record.cronjob.name))
    }
}

impl Listing {
    fn publish(&mut self, now: Time, is_first_sync: bool, context: Context, events: &mut Vec<Event>) {
        if self.deleted.is_some() || self.record.cronjob.settings.ignore {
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
        Some(&listing.record.cronjob)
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

    pub fn observe(&mut self, observation: Observation, at: Time, shared: &Shared, events: &mut Vec<Event>) {
        let touched = match observation {
            Observation::CronJob(cronjob) => Some(self.observe_cronjob(cronjob.into(), at, shared, events)),
            Observation::CronJobDeleted(uid) => self.mark_deleted(uid, at, events),
            Observation::Run(owner, run) => self.observe_run(owner, run, Presence::Present, at, shared),
            Observation::RunDeleted(owner, run) => self.observe_run(owner, run, Presence::Deleted(at), at, shared),
            Observation::OtherJob(uid) => self.disown(uid, at, shared),
            Observation::Pod(pod) => self.observe_pod(pod.into(), false, at, shared),
            Observation::PodDeleted(pod) => self.observe_pod(pod.into(), true, at, shared),
            Observation::CreateFailed { cronjob, at, refused } => {
                self.listings.by_uid.get_mut(&cronjob).map(|listing| {
                    listing.record.note_create_failure(at, refused);
                    cronjob
                })
            }
            Observation::Unreadable(uid) => return self.keep_listed(uid),
            Observation::Namespace(_) | Observation::NamespaceDeleted(_) => None,
        };
        if let Some(uid) = touched {
            self.refresh(uid, shared, events);
        }
    }

    /// Shows at once what an observation has changed, and has the next advance look at it.
    fn refresh(&mut self, uid: Uid, shared: &Shared, events: &mut Vec<Event>) {
        let Some(listing) = self.listings.by_uid.get_mut(&uid) else { return };
        (listing.wake, listing.changed) = (Time::EPOCH, true);
        if let Some(now) = self.watermark.now().filter(|_| !self.relisting && listing.record.tally.is_counting()) {
            listing.publish(now, false, context!(self, shared), events);
        }
    }

    fn observe_cronjob(&mut self, cronjob: Arc<CronJob>, at: Time, shared: &Shared, events: &mut Vec<Event>) -> Uid {
        let (uid, name) = (cronjob.uid, cronjob.name.clone());
        if let Some(listing) = self.listings.by_uid.get_mut(&uid).filter(|known| known.record.cronjob.name == name) {
            listing.record.update(cronjob, at, context!(self, shared));
            (listing.listed, listing.deleted) = (true, None);
            return uid;
        }
        // Files can give one UID two names.
        for predecessor in [Some(uid), self.listings.uids.get(&name).copied()].into_iter().flatten() {
            self.close(predecessor, cronjob.created.min(at), shared, events);
        }
        let record = Record::new(cronjob, self.retention.take(&name), at, context!(self, shared));
        self.owners.extend(record.runs.iter().map(|tracked| (tracked.run.uid, uid)));
        let listing = Listing { record, report: None, wake: Time::EPOCH, deleted: None, listed: true, changed: true };
        self.listings.by_uid.insert(uid, Box::new(listing));
        self.listings.uids.insert(name.clone(), uid);
        for owner in [CronJobRef::Uid(uid), CronJobRef::Name(name)] {
            for stray in self.strays.remove(&owner).unwrap_or_default().remove_if(|_| true) {
                self.observe_run(owner.clone(), stray.run, stray.presence, at, shared);
            }
        }
        uid
    }

    fn mark_deleted(&mut self, uid: Uid, at: Time, events: &mut Vec<Event>) -> Option<Uid> {
        let listing = self.listings.by_uid.get_mut(&uid)?;
        listing.deleted.get_or_insert(at);
        listing.withdraw(events);
        Some(uid)
    }

    /// Its Jobs are kept, because a CronJob that a label selector lets go of can come back.
    fn close(&mut self, uid: Uid, at: Time, shared: &Shared, events: &mut Vec<Event>) {
        let Some(mut listing) = self.listings.remove(uid) else { return };
        listing.withdraw(events);
        let (record, at) = (&mut listing.record, listing.deleted.unwrap_or(at));
        for tracked in record.runs.iter() {
            self.owners.remove(&tracked.run.uid);
        }
        let step = Step { from: at, now: at, unseen: self.relisting };
        self.strays.insert(CronJobRef::Uid(uid), record.close(step, context!(self, shared), events));
        if !record.cronjob.settings.ignore {
            self.retention.keep_deleted(record, at, context!(self, shared));
        }
        self.note_changed([record.cronjob.name.clone()]);
    }

    fn observe_run(
        &mut self,
        owner: CronJobRef,
        run: Run,
        presence: Presence,
        at: Time,
        shared: &Shared,
    ) -> Option<Uid> {
        let uid = match &owner {
            CronJobRef::Uid(uid) => Some(*uid),
            CronJobRef::Name(name) => self.listings.uids.get(name).copied(),
        };
        let Some((uid, listing)) = uid.and_then(|uid| Some((uid, self.listings.by_uid.get_mut(&uid)?))) else {
            self.strays.entry(owner).or_default().put(Tracked::new(run, None, presence, Standing::Uncounted));
            return None;
        };
        // A name is all that ties it to the CronJob, and it was made for an earlier one of that name.
        if matches!(owner, CronJobRef::Name(_)) && run.created < listing.record.cronjob.created {
            return None;
        }
        let job = run.uid;
        listing.record.observe_run(run, presence, context!(self, shared));
        if listing.record.runs.get(job).is_none() {
            self.owners.remove(&job);
        } else if self.owners.insert(job, uid).is_none() {
            for (pod, gone) in self.pods.early(job) {
                self.observe_pod(pod, gone, at, shared);
            }
        }
        Some(uid)
    }

    /// An active run that has lost its owner reference is as good as deleted: its end will not be reported.
    fn disown(&mut self, job: Uid, at: Time, shared: &Shared) -> Option<Uid> {
        let owner = *self.owners.get(&job)?;
        let tracked = self.listings.by_uid.get(&owner)?.record.runs.get(job).filter(|tracked| tracked.is_active())?;
        self.observe_run(CronJobRef::Uid(owner), tracked.run.clone(), Presence::Deleted(at), at, shared)
    }

    fn observe_pod(&mut self, mut pod: Arc<Pod>, gone: bool, at: Time, shared: &Shared) -> Option<Uid> {
        // The kubelet's last request to delete a Pod moves its deletion's time to after the signal.
        let known = self.pods.of_job(pod.job).find(|known| known.uid == pod.uid);
        if let Some(since) = known.and_then(|known| known.terminating_since) {
            Arc::make_mut(&mut pod).terminating_since = Some(since);
        }
        let owner = self.owners.get(&pod.job).copied();
        self.pods.observe(pod.clone(), gone, owner, self.watermark.now().unwrap_or(at));
        self.listings.by_uid.get_mut(&owner?)?.record.observe_pod(&pod, gone, at, context!(self, shared));
        owner
    }

    /// The UID is that of a CronJob, a Job or a Pod.
    fn keep_listed(&mut self, uid: Uid) {
        self.pods.keep_listed(uid);
        let Some(listing) = self.listings.by_uid.get_mut(self.owners.get(&uid).unwrap_or(&uid)) else { return };
        listing.listed |= listing.record.cronjob.uid == uid;
        let runs = listing.record.runs.iter_mut();
        for tracked in runs.filter(|tracked| tracked.run.uid == uid && tracked.presence == Presence::Unlisted) {
            tracked.presence = Presence::Present;
        }
    }

    pub fn begin_list(&mut self, resource: Resource) {
        self.set_listed(resource, false);
        self.relisting |= matches!(resource, Resource::CronJobs | Resource::Jobs);
        if resource == Resource::Jobs {
            self.mark_gap();
        }
    }

    pub fn abandon_list(&mut self, resource: Resource) {
        self.set_listed(resource, true);
    }

    fn set_listed(&mut self, resource: Resource, listed: bool) {
        let listings = self.listings.by_uid.values_mut();
        match resource {
            Resource::CronJobs => listings.for_each(|listing| listing.listed = listed),
            Resource::Jobs => {
                let (from, to) = if listed {
                    (Presence::Unlisted, Presence::Present)
                } else {
                    (Presence::Present, Presence::Unlisted)
                };
                let runs = listings.map(|listing| &mut listing.record.runs).chain(self.strays.values_mut());
                runs.for_each(|runs| runs.change_presence(from, to));
            }
            Resource::Pods => self.pods.set_listed(listed),
            Resource::Events | Resource::Namespaces => {}
        }
    }

    /// Unlisted runs wait for the next advance, since a replay may yet say how they ended.
    pub fn end_list(&mut self, resource: Resource, shared: &Shared, events: &mut Vec<Event>) {
        let last_seen = self.now().unwrap_or_default();
        match resource {
            Resource::CronJobs => {
                let unlisted = self.listings.by_uid.iter().filter(|(_, listing)| !listing.listed);
                for uid in unlisted.map(|(&uid, _)| uid).collect::<Vec<_>>() {
                    self.mark_deleted(uid, last_seen, events);
                }
            }
            Resource::Pods => {
                for pod in self.pods.end_list() {
                    if let Some(owner) = self.observe_pod(pod, true, last_seen, shared) {
                        self.refresh(owner, shared, events);
                    }
                }
            }
            Resource::Jobs | Resource::Events | Resource::Namespaces => {}
        }
    }

    pub fn reconfigure(
        &mut self,
        namespace: Option<&str>,
        change: &mut impl FnMut(&CronJob) -> Option<CronJob>,
        shared: &Shared,
        events: &mut Vec<Event>,
    ) {
        let from_first = self.listings.uids.range(Name::new(namespace.unwrap_or_default(), "")..);
        let wanted = from_first.take_while(|(name, _)| namespace.is_none_or(|namespace| name.namespace == namespace));
        for uid in wanted.map(|(_, &uid)| uid).collect::<Vec<_>>() {
            let Some(listing) = self.listings.by_uid.get_mut(&uid) else { continue };
            if let Some(cronjob) = change(&listing.record.cronjob) {
                debug_assert_eq!(cronjob.timing_fingerprint(), listing.record.cronjob.timing_fingerprint());
                listing.record.cronjob = Arc::new(cronjob);
                self.refresh(uid, shared, events);
            }
        }
    }

    pub fn doubts(&self, now: Time, shared: &Shared) -> Vec<Doubt> {
        let mut watermark = self.watermark.clone();
        let step = watermark.advance(now);
        let context = Context { watermark: &watermark, pods: &self.pods, shared };
        let due = self.listings.by_uid.values().filter(|listing| listing.wake <= step.now || step.unseen);
        let shown = due.filter(|listing| listing.deleted.is_none() && !listing.record.cronjob.settings.ignore);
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
            let mut strays = self.strays.remove(&CronJobRef::Uid(record.cronjob.uid)).unwrap_or_default();
            for stray in strays.remove_if(|_| true) {
                record.observe_run(stray.run, stray.presence, context);
            }
            record.close(Step { from: last_seen, now: last_seen, unseen: true }, context, events);
            events.push(Event::Deleted(record.cronjob.name.clone()));
        }
        self.retention.keep_deleted(&record, known_deletion.unwrap_or(now), context);
        self.note_changed([record.cronjob.name.clone()]);
    }

    fn attribute_orphans(&mut self) {
        let Listings { by_uid, uids } = &mut self.listings;
        let mut orphans: HashMap<Uid, Vec<CompactString>> = HashMap::new();
        for known in self.pods.orphans() {
            let namespace = &known.pod.name.namespace;
            if known.cronjob.is_none() && !known.searched {
                let neighbours =
                    uids.range(Name::new(namespace, "")..).take_while(|(name, _)| name.namespace == namespace);
                let ran_it = |uid: &Uid| by_uid[uid].record.tally.history().recent.of_run(known.pod.job).is_some();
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
            if *listing.record.orphaned_pods != names {
                (listing.record.orphaned_pods, listing.wake) = (names.into(), Time::EPOCH);
            }
        }
    }

    pub fn restore(&mut self, name: Name, snapshot: Snapshot) {
        if self.retention.snapshot(&name).is_none() {
            self.retention.restore(name, snapshot);
        }
    }

    pub fn forget(&mut self, name: &Name) {
        self.retention.take(name);
    }

    pub fn merge(&mut self, name: Name, snapshot: Snapshot, shared: &Shared) {
        self.changed.get_or_insert_default();
        let is_deleted = snapshot.identity.as_ref().is_some_and(|identity| identity.deleted.is_some());
        if let Some(listing) = self.listings.uids.get(&name).and_then(|uid| self.listings.by_uid.get_mut(uid)) {
            listing.record.merge(&snapshot, context!(self, shared));
            listing.wake = Time::EPOCH;
        } else if self.now().is_none() {
            self.retention.restore(name, snapshot);
        } else if is_deleted {
            self.restore(name, snapshot);
        }
    }

    pub fn saved_names(&self) -> impl Iterator<Item = &Name> {
        self.listings.uids.keys().chain(self.retention.names())
    }

    pub fn snapshot(&self, name: &Name) -> Option<Snapshot> {
        let listed = self.listings.named(name).map(|listing| listing.record.snapshot(None));
        listed.or_else(|| self.retention.snapshot(name).cloned())
    }

    fn note_changed(&mut self, names: impl IntoIterator<Item = Name>) {
        if let Some(changed) = &mut self.changed {
            changed.extend(names);
        }
    }

    pub fn take_changed(&mut self) -> BTreeSet<Name> {
        let mut names =
            self.changed.replace(BTreeSet::new()).unwrap_or_else(|| self.retention.names().cloned().collect());
        for listing in self.listings.by_uid.values_mut().filter(|listing| listing.changed) {
            listing.changed = false;
            names.insert(listing.record.cronjob.name.clone());
        }
        names
    }
}
