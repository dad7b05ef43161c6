//! The records of one scope: routes each observation to its CronJob, and publishes the reports.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::memory::raise;
use super::pods::{Pods, cronjob_name};
use super::record::{Context, Record};
use super::runs::{Presence, Runs};
use super::settle::Step;
use super::sight::Sight;
use super::{Change, Saved};
use crate::model::{CronJob, Name, Observation, Pod, Resource, Run, Uid};
use crate::report::Report;
use crate::time::{MINUTE, Time, timestamp};

pub(super) struct Book {
    pub records: BTreeMap<Uid, Box<Record>>,
    names: BTreeMap<Name, Listing>,
    /// Runs whose CronJob has not arrived, has left, or is not selected, by owner.
    strays: HashMap<Uid, Runs>,
    pub pods: Pods,
    pub sight: Sight,
    controller_zone: TimeZone,
    /// Half a list would give wrong verdicts.
    relisting: bool,
}

struct Listing {
    uid: Uid,
    /// None before the first sync, and for an ignored CronJob.
    report: Option<Arc<Report>>,
}

/// Borrows only what a record reads, so that the records themselves stay free to change.
macro_rules! context {
    ($book:ident) => {
        Context { sight: &$book.sight, controller_zone: &$book.controller_zone, pods: &$book.pods }
    };
}

impl Book {
    pub fn new(controller_zone: TimeZone) -> Self {
        Self {
            records: BTreeMap::new(),
            names: BTreeMap::new(),
            strays: HashMap::new(),
            pods: Pods::default(),
            sight: Sight::default(),
            controller_zone,
            relisting: false,
        }
    }

    pub fn records(&self) -> impl Iterator<Item = &Record> + Clone {
        self.records.values().map(Box::as_ref)
    }

    pub fn reports(&self) -> impl Iterator<Item = &Arc<Report>> {
        self.names.values().filter_map(|listing| listing.report.as_ref())
    }

    pub fn report(&self, name: &Name) -> Option<&Arc<Report>> {
        self.names.get(name)?.report.as_ref()
    }

    pub fn observe(&mut self, observation: Observation, saved: Option<Saved>, at: Time, changes: &mut Vec<Change>) {
        let touched = match observation {
            Observation::CronJob(cronjob) => self.observe_cronjob(cronjob.into(), saved, at),
            Observation::CronJobDeleted(uid) => return self.remove(uid),
            Observation::Run(run) => self.observe_run(run, Presence::Present),
            Observation::RunDeleted(run) => self.observe_run(run, Presence::Deleted(at)),
            Observation::OtherJob(uid) => self.disown(uid, at),
            Observation::Pod(pod) => self.observe_pod(pod, false, at),
            Observation::PodDeleted(pod) => self.observe_pod(pod, true, at),
            Observation::CreateRefused { cronjob, at } => self.records.get_mut(&cronjob).map(|record| {
                raise(&mut record.refused_at, Some(at));
                cronjob
            }),
        };
        let Some(record) = touched.and_then(|uid| self.records.get_mut(&uid)) else { return };
        if let Some(now) = self.sight.now().filter(|_| !self.relisting && record.counting) {
            publish(record, now, context!(self), &mut self.names, Some(changes));
        }
        record.wake = Time::MIN;
    }

    fn observe_cronjob(&mut self, cronjob: Arc<CronJob>, saved: Option<Saved>, at: Time) -> Option<Uid> {
        let uid = cronjob.uid;
        if let Some(record) = self.records.get_mut(&uid).filter(|record| record.cronjob.name == cronjob.name) {
            record.update(cronjob, at, context!(self));
            return Some(uid);
        }
        self.remove(uid);
        if let Some(predecessor) = self.names.get(&cronjob.name).map(|listing| listing.uid) {
            self.remove(predecessor);
        }
        self.names.insert(cronjob.name.clone(), Listing { uid, report: None });
        let record = Record::new(cronjob, saved, self.strays.remove(&uid).unwrap_or_default(), at, context!(self));
        self.pods
            .owners
            .extend(record.runs.iter().filter(|tracked| tracked.is_active()).map(|tracked| (tracked.run.uid, uid)));
        self.records.insert(uid, Box::new(record));
        Some(uid)
    }

    /// Its Jobs are kept, because a CronJob that a label selector lets go of can come back.
    fn remove(&mut self, uid: Uid) {
        let Some(record) = self.records.remove(&uid) else { return };
        self.names.remove(&record.cronjob.name);
        for tracked in record.runs.iter() {
            self.pods.owners.remove(&tracked.run.uid);
        }
        self.strays.insert(uid, record.runs);
    }

    fn observe_run(&mut self, run: Run, presence: Presence) -> Option<Uid> {
        let owner = run.owner;
        match self.records.get_mut(&owner) {
            Some(record) => {
                if run.ending.is_none() {
                    self.pods.owners.insert(run.uid, owner);
                }
                record.observe_run(run, presence, context!(self));
            }
            None => drop(self.strays.entry(owner).or_default().upsert(run, presence)),
        }
        Some(owner)
    }

    /// An active run that has lost its owner reference is as good as deleted: its end will not be reported.
    fn disown(&mut self, job: Uid, at: Time) -> Option<Uid> {
        let tracked =
            self.records.get(self.pods.owners.get(&job)?)?.runs.get(job).filter(|tracked| tracked.is_active())?;
        self.observe_run(tracked.run.clone(), Presence::Deleted(at))
    }

    fn observe_pod(&mut self, pod: Pod, deleted: bool, at: Time) -> Option<Uid> {
        let job = pod.job;
        let disruption = self.pods.observe(pod, deleted, at);
        let owner = *self.pods.owners.get(&job)?;
        if let Some(disruption) = disruption {
            self.records.get_mut(&owner)?.note_disruption(job, disruption, self.pods.listed_once);
        }
        Some(owner)
    }

    pub fn begin_list(&mut self, resource: Resource) {
        match resource {
            Resource::CronJobs => self.records.values_mut().for_each(|record| record.listed = false),
            Resource::Jobs => {
                self.records
                    .values_mut()
                    .map(|record| &mut record.runs)
                    .chain(self.strays.values_mut())
                    .for_each(Runs::unlist);
                self.sight.lose();
            }
            Resource::Pods => return self.pods.unlist(),
            Resource::Events => return,
        }
        self.relisting = true;
    }

    /// Unlisted runs wait for the next advance, since a replay may yet say how they ended.
    pub fn end_list(&mut self, resource: Resource) {
        match resource {
            Resource::CronJobs => {
                let gone: Vec<Uid> =
                    self.records().filter(|record| !record.listed).map(|record| record.cronjob.uid).collect();
                gone.into_iter().for_each(|uid| self.remove(uid));
            }
            Resource::Pods => self.pods.drop_unlisted(),
            Resource::Jobs | Resource::Events => {}
        }
    }

    pub fn advance(&mut self, now: Time, changes: &mut Vec<Change>) {
        let before = self.sight.now();
        let unseen = self.sight.advance(now);
        let step = Step { from: before.unwrap_or_default(), now: now.max(before.unwrap_or(now)), unseen };
        let everything = std::mem::take(&mut self.relisting) || unseen;
        self.pods.drop_unrelated(step.now);
        self.attribute_orphans();
        for record in self.records.values_mut().filter(|record| everything || record.wake <= step.now) {
            for run in record.settle(step, context!(self)) {
                self.pods.owners.remove(&run);
            }
            publish(record, step.now, context!(self), &mut self.names, before.and(Some(&mut *changes)));
        }
        self.strays.retain(|_, runs| {
            runs.0.retain(|stray| {
                stray.presence == Presence::Present || stray.deleted().is_some_and(|at| step.now < at + MINUTE)
            });
            !runs.0.is_empty()
        });
    }

    fn attribute_orphans(&mut self) {
        let mut orphans: HashMap<Uid, Vec<CompactString>> = HashMap::new();
        for known in self.pods.orphans() {
            let namespace = &known.pod.name.namespace;
            if known.cronjob.is_none() && !std::mem::replace(&mut known.searched, true) {
                let neighbours =
                    self.names.range(Name::new(namespace, "")..).take_while(|(name, _)| name.namespace == namespace);
                let ran_it = |uid: &Uid| self.records[uid].memory.history.of_run(known.pod.job).is_some();
                known.cronjob = neighbours.map(|(_, listing)| listing.uid).find(ran_it);
            }
            let by_name = || Some(self.names.get(&Name::new(namespace, cronjob_name(&known.pod.job_name)?))?.uid);
            if let Some(cronjob) = known.cronjob.filter(|uid| self.records.contains_key(uid)).or_else(by_name) {
                orphans.entry(cronjob).or_default().push(known.pod.name.name.clone());
            }
        }
        for (uid, record) in &mut self.records {
            let mut names = orphans.remove(uid).unwrap_or_default();
            names.sort();
            if *record.orphaned_pods != names {
                (record.orphaned_pods, record.wake) = (names.into(), Time::MIN);
            }
        }
    }

    pub fn about_to_miss(&self, now: Time) -> Vec<Arc<CronJob>> {
        let due = self.records().filter(|record| record.wake <= now && !record.cronjob.settings.ignore);
        let missing = due.filter(|record| record.would_miss(now, context!(self)));
        let newly = missing.filter(|record| self.report(&record.cronjob.name).is_none_or(|report| report.missed == 0));
        newly.map(|record| record.cronjob.clone()).collect()
    }

    pub fn set_controller_zone(&mut self, zone: TimeZone) {
        for record in self.records.values_mut() {
            // A run under the old offset must not make today's slot under the new one look missed.
            let offset = |slot| i64::from(zone.to_offset(timestamp(slot)).seconds());
            let outdated =
                record.zone_evidence().is_some_and(|(fields, slot)| !fields.matches_wall(slot + offset(slot)));
            if let Some(now) = self.sight.now().filter(|_| outdated) {
                raise(&mut record.memory.owed_since, now);
            }
            record.wake = Time::MIN;
        }
        self.controller_zone = zone;
    }
}

fn publish(
    record: &mut Record,
    now: Time,
    context: Context,
    names: &mut BTreeMap<Name, Listing>,
    changes: Option<&mut Vec<Change>>,
) {
    let report = Arc::new(record.report(now, context));
    let Some(listing) = names.get_mut(&report.cronjob.name) else { return };
    let previous =
        std::mem::replace(&mut listing.report, Some(report).filter(|report| !report.cronjob.settings.ignore));
    if let (Some(changes), Some(report)) = (changes, &listing.report)
        && previous.map_or(!report.is_healthy(), |previous| previous.problems != report.problems)
    {
        changes.push(Change::Verdict(report.clone()));
    }
}
