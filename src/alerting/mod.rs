//! Decides when each problem and notice alerts, so that the rules need no state. It has no clock and does no I/O.
//!
//! ```text
//! a condition holds ─► waiting ─► firing (1) ─► ended (0) ─► gone, once the rules no longer look back to it
//! ```
//!
//! Pass each of the ledger's events to [`Alerting::observe`], and then call [`Alerting::advance`]. Time is each scope's
//! "now", so nothing begins or ends while a scope is out of date.

mod alert;
mod conditions;
mod controller;
mod runs;
mod state;

use std::collections::{BTreeMap, BTreeSet};

pub use self::alert::{Alert, AlertKind, Critical, Series, Snapshot};
use self::conditions::{Condition, is_critical};
use self::controller::Controller;
use self::state::State;
use crate::ledger::{Event, Ledger, Scope};
use crate::model::Name;
use crate::report::Report;
use crate::time::{HOUR, MINUTE, Seconds, Time};

/// A blip of 2 minutes, and the 45 s that a replica may take to notice that it is out of date.
pub const WAIT: Seconds = 170;
/// The range in the rules' `last_over_time`.
pub const LOOK_BACK: Seconds = HOUR;
/// After its first sync a scope may need this long to show all its problems, since Pods are read later.
const START_UP: Seconds = MINUTE;

pub struct Alerting {
    /// Those of the ledger's scopes, in order, or none for the whole cluster.
    namespaces: Vec<String>,
    /// For each scope that has synced.
    clocks: Vec<Option<Clock>>,
    /// Most CronJobs have none. The default name stands for the cluster.
    states: BTreeMap<Name, State>,
    controller: Controller,
    /// Names with news that their states have yet to take in.
    outdated: BTreeSet<Name>,
    changed: BTreeSet<Name>,
}

#[derive(Clone, Copy)]
struct Clock {
    now: Time,
    /// Until then, what it finds may be old: the evidence dates it, and a checkpoint's alerts get time to be confirmed.
    started_up: Time,
}

impl Clock {
    fn is_starting(self) -> bool {
        self.now < self.started_up
    }
}

impl Alerting {
    pub fn new(namespaces: Vec<String>) -> Self {
        debug_assert!(namespaces.is_sorted());
        Self {
            clocks: vec![None; namespaces.len().max(1)],
            namespaces,
            states: BTreeMap::new(),
            controller: Controller::default(),
            outdated: BTreeSet::new(),
            changed: BTreeSet::new(),
        }
    }

    pub fn observe(&mut self, event: &Event) {
        match event {
            Event::Report { report, .. } => {
                self.controller.observe(report);
                if self.states.contains_key(&report.cronjob.name) || needs_state(report) {
                    self.outdated.insert(report.cronjob.name.clone());
                }
            }
            Event::Deleted(name) => {
                self.controller.forget(name);
                self.outdated.insert(name.clone());
            }
            Event::Settled(_) | Event::ControllerOffset(_) => {}
        }
    }

    /// Call it only once every scope that can sync has, since a stalled controller shows across namespaces.
    pub fn advance(&mut self, ledger: &Ledger) {
        let time_has_passed = self.read_clocks(ledger);
        if !time_has_passed && self.outdated.is_empty() {
            return;
        }
        let mut names = std::mem::take(&mut self.outdated);
        // It looks at every miss, which is too much for each Job of a controller that catches up.
        if time_has_passed || names.contains(&Name::default()) {
            self.advance_controller();
        }
        if time_has_passed {
            let is_due = |name, state: &State| self.clock_of(name).is_some_and(|clock| state.is_due(clock.now));
            names.extend(self.states.iter().filter(|(name, state)| is_due(name, state)).map(|(name, _)| name.clone()));
        }
        names.remove(&Name::default());
        for name in names {
            let Some(clock) = self.clock_of(&name) else {
                self.outdated.insert(name);
                continue;
            };
            let report = ledger.report(&name).filter(|report| report.notes.deleted.is_none());
            let held_back = report.as_ref().is_some_and(|report| self.controller.holds_back(report, clock.now));
            let mut conditions = self.states.entry(name.clone()).or_default().conditions(report.as_deref(), clock.now);
            for condition in conditions.iter_mut().filter(|condition| condition.alert.kind == AlertKind::Missed) {
                condition.held_back = held_back;
            }
            self.update(name, conditions, clock);
        }
    }

    /// Returns whether any has moved.
    fn read_clocks(&mut self, ledger: &Ledger) -> bool {
        let mut moved = false;
        for (index, clock) in self.clocks.iter_mut().enumerate() {
            let Some(now) = ledger.now(Scope(index)) else { continue };
            moved |= clock.is_none_or(|clock| clock.now != now);
            clock.get_or_insert(Clock { now, started_up: now + START_UP }).now = now;
        }
        moved
    }

    fn advance_controller(&mut self) {
        let cluster = Name::default();
        let Some(clock) = self.clock_of(&cluster) else { return };
        let is_alerting = self.states.get(&cluster).is_some_and(|state| state.is_firing(AlertKind::ControllerStalled));
        let stall = self.controller.advance(is_alerting, clock.now);
        self.update(cluster, stall.into_iter().collect(), clock);
    }

    fn update(&mut self, name: Name, conditions: Vec<Condition>, clock: Clock) {
        let state = self.states.entry(name.clone()).or_default();
        state.update(conditions, clock);
        let changed = state.take_changed();
        if state.is_empty() {
            self.states.remove(&name);
        }
        if changed {
            self.changed.insert(name);
        }
    }

    /// None for the cluster's own name, and for a namespace that a checkpoint has and the flags no longer list.
    fn scope_of(&self, name: &Name) -> Option<Scope> {
        if self.namespaces.is_empty() {
            return Some(Scope(0));
        }
        self.namespaces.binary_search_by(|namespace| namespace.as_str().cmp(&name.namespace)).ok().map(Scope)
    }

    fn clock_of(&self, name: &Name) -> Option<Clock> {
        match self.scope_of(name) {
            Some(scope) => self.clocks[scope.0],
            None => self.clocks.iter().flatten().copied().max_by_key(|clock| clock.now),
        }
    }

    /// The series of `cronjob_alert`, by name. Those that belong to no one scope need any scope to be up to date.
    pub fn series(&self, is_up_to_date: impl Fn(Scope) -> bool) -> Vec<(Name, Series)> {
        let any_is_up_to_date = (0..self.clocks.len()).map(Scope).any(&is_up_to_date);
        let current =
            self.states.iter().filter(|(name, _)| self.scope_of(name).map_or(any_is_up_to_date, &is_up_to_date));
        current.flat_map(|(name, state)| state.served().map(|series| (name.clone(), series.clone()))).collect()
    }

    /// Those that have a snapshot.
    pub fn names(&self) -> Vec<Name> {
        self.states.iter().filter(|(_, state)| state.has_snapshot()).map(|(name, _)| name.clone()).collect()
    }

    pub fn snapshot(&self, name: &Name) -> Option<Snapshot> {
        self.states.get(name).filter(|state| state.has_snapshot()).map(|state| state.snapshot(name))
    }

    /// The names whose snapshots should be saved again, or removed.
    pub fn take_changed(&mut self) -> Vec<Name> {
        std::mem::take(&mut self.changed).into_iter().collect()
    }

    /// For a name that only another cluster's checkpoint had.
    pub fn forget(&mut self, name: &Name) {
        self.states.remove(name);
    }

    /// Takes in what a checkpoint or another replica knows. Doing so twice changes nothing.
    pub fn merge(&mut self, snapshot: Snapshot) {
        self.outdated.insert(snapshot.name.clone());
        self.states.entry(snapshot.name.clone()).or_default().merge(snapshot);
    }
}

fn needs_state(report: &Report) -> bool {
    // Whether there are conditions does not depend on the time.
    let has_conditions = !conditions::of_report(report, false, Time::EPOCH).is_empty();
    has_conditions || is_critical(&report.cronjob) || !report.counters.disruptions.is_empty()
}
