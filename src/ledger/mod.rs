//! The pure core: takes observations and a time, settles each slot and run exactly once, and gives the verdicts.
//!
//! It has no clock and does no I/O. For each scope, its owner calls, in this order:
//!
//! 1. [`Ledger::merge`] for each CronJob of a checkpoint, if there is one.
//! 2. [`Ledger::begin_list`], [`Ledger::observe`] for each object, and [`Ledger::end_list`], for each resource. Job
//!    deletions that were missed may follow. Verdicts hold still until the next advance.
//! 3. [`Ledger::observe`] for each change. Each resource comes in its own order, with none between resources.
//!    What an observation shows applies at once: a failure, a success, an edit.
//! 4. [`Ledger::doubts`] for a time, and once storage has confirmed those, [`Ledger::advance`] to it. That promises
//!    that no change up to then that bears on them is still on the way. Only then is anything concluded from an
//!    absence, and only then is anything settled. Go on with 3.
//! 5. [`Ledger::mark_gap`] when changes may have been lost or held up, and then 2 or 3.
//!
//! [`Ledger::take_events`] may follow any of these.

mod attempts;
mod controller_zone;
mod durations;
mod events;
mod index;
mod limits;
mod pods;
mod record;
mod results;
mod retention;
mod runs;
mod slots;
mod snapshot;
mod streak;
mod tally;
mod timetable;
mod timing;
mod watermark;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::tz::TimeZone;

use self::controller_zone::ControllerZone;
pub use self::events::{Awaited, Doubt, Event, JobVersion, Settled};
use self::index::Index;
pub use self::retention::{DELETED_KEPT, DELETED_KEPT_FOR};
pub use self::snapshot::{
    Failures, Identity, SavedAttempts, SavedPeriod, SavedResults, SavedRun, SavedSlots, SavedTiming, Snapshot,
    TroubledPod,
};
use crate::history;
use crate::model::{CronJob, CronJobRef, Name, Observation, Resource, Uid};
use crate::report::Report;
use crate::schedule::Zones;
use crate::time::{Seconds, Time};

/// How far the clocks of the controller manager and the API server may differ.
const CLOCK_SLACK: Seconds = 5;

/// Which pair of watches: the whole cluster's, or that of the namespace at this place in [`Config::namespaces`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope(pub usize);

#[derive(Clone, Debug)]
pub struct Config {
    /// One scope each, or none for the whole cluster.
    pub namespaces: Vec<String>,
    /// With none, it is inferred.
    pub controller_zone: Option<TimeZone>,
    pub zones: Zones,
    pub history_days: u16,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            namespaces: Vec::new(),
            controller_zone: None,
            zones: Zones::default(),
            history_days: history::DEFAULT_DAYS,
        }
    }
}

/// What all scopes share.
struct Shared {
    config: Config,
    controller_zone: ControllerZone,
}

pub struct Ledger {
    indexes: Vec<Index>,
    shared: Shared,
    /// From a checkpoint of format 1, which has no names, for CronJobs not seen yet.
    nameless: BTreeMap<Uid, Snapshot>,
    /// Those that have since got a name, or turned out to be gone.
    nameless_removed: Vec<Uid>,
    events: Vec<Event>,
}

impl Ledger {
    pub fn new(config: Config) -> Self {
        Self {
            indexes: (0..config.namespaces.len().max(1)).map(|_| Index::default()).collect(),
            shared: Shared { controller_zone: ControllerZone::new(config.controller_zone.clone()), config },
            nameless: BTreeMap::new(),
            nameless_removed: Vec::new(),
            events: Vec::new(),
        }
    }

    /// `at` is when it was seen, on the API server's clock.
    pub fn observe(&mut self, scope: Scope, observation: Observation, at: Time) {
        let index = &mut self.indexes[scope.0];
        if let Observation::CronJob(cronjob) = &observation
            && let Some(snapshot) = self.nameless.remove(&cronjob.uid)
        {
            self.nameless_removed.push(cronjob.uid);
            index.restore(cronjob.name.clone(), snapshot);
        }
        index.observe(observation, at, &self.shared, &mut self.events);
    }

    pub fn begin_list(&mut self, scope: Scope, resource: Resource) {
        self.indexes[scope.0].begin_list(resource);
    }

    /// Whatever was not observed since [`Self::begin_list`] is gone.
    pub fn end_list(&mut self, scope: Scope, resource: Resource) {
        self.indexes[scope.0].end_list(resource, &self.shared, &mut self.events);
    }

    /// In place of [`Self::end_list`], for a list that may have left out objects that exist.
    pub fn abandon_list(&mut self, scope: Scope, resource: Resource) {
        self.indexes[scope.0].abandon_list(resource);
    }

    /// Things may happen unseen from the scope's "now" until the next [`Self::advance`].
    pub fn mark_gap(&mut self, scope: Scope) {
        self.indexes[scope.0].mark_gap();
    }

    /// What advancing to `now` would conclude from an absence.
    pub fn doubts(&self, scope: Scope, now: Time) -> Vec<Doubt> {
        self.indexes[scope.0].doubts(now, &self.shared)
    }

    /// Every change to CronJobs and Jobs up to `now` has been observed.
    pub fn advance(&mut self, scope: Scope, now: Time) {
        // Scopes that advance to one time share one inference, unless this one brings its first evidence.
        if self.now(scope).is_none() || self.shared.controller_zone.is_due(now) {
            self.infer_controller_zone(now);
        }
        self.indexes[scope.0].advance(now, &self.shared, &mut self.events);
        if !self.nameless.is_empty() && self.has_synced_everywhere() {
            self.nameless_removed.extend(std::mem::take(&mut self.nameless).into_keys());
        }
    }

    fn infer_controller_zone(&mut self, now: Time) {
        let Shared { controller_zone, config } = &mut self.shared;
        let offset = controller_zone.offset();
        let evidence = self.indexes.iter().flat_map(Index::zone_evidence);
        if controller_zone.infer(evidence, &config.zones, now) {
            self.indexes.iter_mut().for_each(Index::wake_all);
        }
        if controller_zone.offset() != offset {
            self.events.push(Event::ControllerOffset(controller_zone.offset()));
        }
    }

    fn has_synced_everywhere(&self) -> bool {
        self.indexes.iter().all(|index| index.now().is_some())
    }

    /// Every change to Pods up to `now` has been observed.
    pub fn advance_pods(&mut self, scope: Scope, now: Time) {
        self.indexes[scope.0].advance_pods(now);
    }

    /// The scope's "now", once it has synced.
    pub fn now(&self, scope: Scope) -> Option<Time> {
        self.indexes[scope.0].now()
    }

    /// Gives the CronJobs of one namespace, or of all, other settings or labels. `change` returns nothing for one that stays as it is.
    pub fn reconfigure(&mut self, namespace: Option<&str>, mut change: impl FnMut(&CronJob) -> Option<CronJob>) {
        for index in &mut self.indexes {
            index.reconfigure(namespace, &mut change, &self.shared, &mut self.events);
        }
    }

    /// By scope, and then by name.
    pub fn reports(&self) -> Vec<Arc<Report>> {
        self.indexes.iter().flat_map(Index::reports).cloned().collect()
    }

    pub fn reports_in(&self, scope: Scope) -> impl Iterator<Item = &Arc<Report>> {
        self.indexes[scope.0].reports()
    }

    /// The deleted CronJobs that are still on view, by scope and then by name.
    pub fn deleted_reports(&self) -> Vec<Arc<Report>> {
        self.indexes.iter().flat_map(Index::deleted_reports).cloned().collect()
    }

    /// Of a deleted CronJob too.
    pub fn report(&self, name: &Name) -> Option<Arc<Report>> {
        self.indexes[self.scope_of(name)?.0].report(name).cloned()
    }

    fn scope_of(&self, name: &Name) -> Option<Scope> {
        match &self.shared.config.namespaces[..] {
            [] => Some(Scope(0)),
            namespaces => namespaces.iter().position(|namespace| *namespace == name.namespace).map(Scope),
        }
    }

    /// The newest `resourceVersion` seen of a CronJob, unless it is gone.
    pub fn revision(&self, scope: Scope, cronjob: Uid) -> Option<u64> {
        self.indexes[scope.0].cronjob(cronjob).map(|cronjob| cronjob.revision)
    }

    pub fn knows(&self, cronjob: Uid) -> bool {
        self.indexes.iter().any(|index| index.cronjob(cronjob).is_some())
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    /// All that has a snapshot.
    pub fn saved_refs(&self) -> Vec<CronJobRef> {
        let names = self.indexes.iter().flat_map(Index::saved_names).cloned().map(CronJobRef::Name);
        names.chain(self.nameless.keys().copied().map(CronJobRef::Uid)).collect()
    }

    /// Nothing means that a checkpoint should drop what it has under this key.
    pub fn snapshot(&self, key: &CronJobRef) -> Option<Snapshot> {
        match key {
            CronJobRef::Uid(uid) => self.nameless.get(uid).cloned(),
            CronJobRef::Name(name) => self.indexes[self.scope_of(name)?.0].snapshot(name),
        }
    }

    /// The keys whose snapshots may have changed or gone since the last call.
    pub fn take_changed(&mut self) -> Vec<CronJobRef> {
        let names = self.indexes.iter_mut().flat_map(Index::take_changed).map(CronJobRef::Name);
        names.chain(self.nameless_removed.drain(..).map(CronJobRef::Uid)).collect()
    }

    /// Drops what is remembered of a CronJob that is not in view.
    pub fn forget(&mut self, key: &CronJobRef) {
        match key {
            CronJobRef::Uid(uid) => drop(self.nameless.remove(uid)),
            CronJobRef::Name(name) => self.indexes.iter_mut().for_each(|index| index.forget(name)),
        }
    }

    /// Takes in what a checkpoint or another replica knows. Doing so twice changes nothing.
    pub fn merge(&mut self, snapshot: Snapshot) {
        let known_name = || self.indexes.iter().find_map(|index| Some(index.cronjob(snapshot.uid)?.name.clone()));
        match snapshot.identity.as_ref().map(|identity| identity.name.clone()).or_else(known_name) {
            Some(name) => {
                if let Some(scope) = self.scope_of(&name) {
                    self.indexes[scope.0].merge(name, snapshot, &self.shared);
                }
            }
            None if self.has_synced_everywhere() => {}
            None => drop(self.nameless.insert(snapshot.uid, snapshot)),
        }
    }
}

/// Moves a value forward, and never back. Nothing comes before any time.
fn raise<T: Ord + Copy>(value: &mut T, to: T) {
    *value = to.max(*value);
}

/// Whether `time` is later than a mark, as any time is when there is none.
fn is_after(time: Time, mark: Option<Time>) -> bool {
    mark.is_none_or(|mark| time > mark)
}
