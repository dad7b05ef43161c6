//! Routes each observation to its record.

use std::sync::Arc;

use super::{Index, Listing};
use crate::ledger::Shared;
use crate::ledger::events::Event;
use crate::ledger::pods::cronjob_name;
use crate::ledger::record::{Context, Record};
use crate::ledger::runs::{Presence, Standing, Tracked};
use crate::model::{CronJob, CronJobRef, Name, Observation, Outcome, Pod, Run, Uid};
use crate::time::Time;

impl Index {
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

    fn observe_cronjob(&mut self, cronjob: Arc<CronJob>, at: Time, shared: &Shared, events: &mut Vec<Event>) -> Uid {
        let (uid, name) = (cronjob.uid, cronjob.name.clone());
        if let Some(listing) = self.listings.by_uid.get_mut(&uid).filter(|known| known.record.cronjob().name == name) {
            listing.record.update(cronjob, at, context!(self, shared));
            (listing.listed, listing.deleted) = (true, None);
            return uid;
        }
        // Files can give one UID two names.
        for predecessor in [Some(uid), self.listings.uids.get(&name).copied()].into_iter().flatten() {
            self.close(predecessor, cronjob.created.min(at), shared, events);
        }
        let record = Record::new(cronjob, self.retention.take(&name), at, context!(self, shared));
        self.owners.extend(record.runs().iter().map(|tracked| (tracked.run.uid, uid)));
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

    pub(super) fn mark_deleted(&mut self, uid: Uid, at: Time, events: &mut Vec<Event>) -> Option<Uid> {
        let listing = self.listings.by_uid.get_mut(&uid)?;
        listing.deleted.get_or_insert(at);
        listing.withdraw(events);
        Some(uid)
    }

    pub(super) fn observe_run(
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
        if matches!(owner, CronJobRef::Name(_)) && run.created < listing.record.cronjob().created {
            return None;
        }
        let job = run.uid;
        listing.record.observe_run(run, presence, context!(self, shared));
        let Some(tracked) = listing.record.runs().get(job) else {
            self.owners.remove(&job);
            return Some(uid);
        };
        if tracked.run.odd_name.is_some() || tracked.outcome() != Some(Outcome::Succeeded) {
            self.owners.insert(job, uid);
        }
        for (pod, gone) in self.pods.early(job) {
            self.observe_pod(pod, gone, at, shared);
        }
        Some(uid)
    }

    /// An active run that has lost its owner reference is as good as deleted: its end will not be reported.
    fn disown(&mut self, job: Uid, at: Time, shared: &Shared) -> Option<Uid> {
        let owner = *self.owners.get(&job)?;
        let tracked = self.listings.by_uid.get(&owner)?.record.runs().get(job).filter(|tracked| tracked.is_active())?;
        self.observe_run(CronJobRef::Uid(owner), tracked.run.clone(), Presence::Deleted(at), at, shared)
    }

    pub(super) fn observe_pod(&mut self, mut pod: Arc<Pod>, gone: bool, at: Time, shared: &Shared) -> Option<Uid> {
        // The kubelet's last request to delete a Pod moves its deletion's time to after the signal.
        let known = self.pods.of_job(pod.job).find(|known| known.uid == pod.uid);
        if let Some(since) = known.and_then(|known| known.terminating_since) {
            Arc::make_mut(&mut pod).terminating_since = Some(since);
        }
        let owner = self.owners.get(&pod.job).copied().or_else(|| self.owner_by_name(&pod));
        self.pods.observe(pod.clone(), gone, owner, self.watermark.now().unwrap_or(at));
        self.listings.by_uid.get_mut(&owner?)?.record.observe_pod(&pod, gone, at, context!(self, shared));
        owner
    }

    fn owner_by_name(&self, pod: &Pod) -> Option<Uid> {
        let record = &self.listings.named(&Name::new(&pod.name.namespace, cronjob_name(&pod.job_name)?))?.record;
        record.runs().get(pod.job).map(|_| record.cronjob().uid)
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
            if let Some(cronjob) = change(listing.record.cronjob()) {
                listing.record.reconfigure(cronjob);
                self.refresh(uid, shared, events);
            }
        }
    }
}
