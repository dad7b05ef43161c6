//! The ledger as the rest of the process shares it, with how fresh each part of it is.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus::{IntCounter, IntCounterVec};
use tracing::{info, warn};

use crate::ledger::{Config, Event, Ledger, Scope};
use crate::metrics;
use crate::model::{Name, Resource};
use crate::report::Report;
use crate::time::Time;

pub const BLIND_AFTER: Duration = Duration::from_secs(45);
/// The key of the whole cluster's watch position.
const ALL_NAMESPACES: &str = "*";

pub struct Monitor {
    state: Mutex<State>,
    /// One scope each, or none for the whole cluster.
    namespaces: Vec<String>,
    pub watch_errors: IntCounterVec,
    pub checkpoint_errors: IntCounter,
}

struct State {
    ledger: Ledger,
    scopes: Vec<ScopeState>,
    checkpoint_failing: Option<bool>,
}

#[derive(Clone, Default)]
struct ScopeState {
    confirmed: Option<Instant>,
    /// Read from files, so it cannot go stale.
    timeless: bool,
    forbidden: bool,
    /// How far the Job watch has come, and where it last delivered a Job.
    position: u64,
    last_change: u64,
}

impl ScopeState {
    fn is_synced(&self) -> bool {
        self.timeless || self.confirmed.is_some_and(|confirmed| confirmed.elapsed() <= BLIND_AFTER)
    }
}

/// How far the reports can be trusted.
#[derive(Clone, Debug, Default)]
pub struct Health {
    pub ready: bool,
    pub synced: bool,
    /// The oldest "now" of any scope.
    pub now: Option<Time>,
    /// Each listed namespace, and whether it is in sight.
    pub namespaces: Vec<(String, bool)>,
    /// Each listed namespace's own "now", in the same order.
    pub namespace_times: Vec<Option<Time>>,
    /// None without a checkpoint.
    pub checkpoint_failing: Option<bool>,
}

impl Health {
    /// The time that a namespace's verdicts are for.
    pub fn now_of(&self, namespace: &str) -> Option<Time> {
        match self.namespaces.binary_search_by(|(listed, _)| listed.as_str().cmp(namespace)) {
            Ok(index) => self.namespace_times[index],
            Err(_) => self.now,
        }
    }
}

/// Everything as of one instant.
pub struct View {
    pub health: Health,
    /// By namespace and name; empty until ready.
    pub reports: Vec<Arc<Report>>,
}

impl Monitor {
    pub fn new(mut config: Config) -> Self {
        config.namespaces.sort();
        config.namespaces.dedup();
        let namespaces = config.namespaces.clone();
        let scopes = namespaces.len().max(1);
        let state = State {
            ledger: Ledger::new(config),
            scopes: vec![ScopeState::default(); scopes],
            checkpoint_failing: None,
        };
        Self {
            state: Mutex::new(state),
            namespaces,
            watch_errors: metrics::watch_errors(),
            checkpoint_errors: metrics::checkpoint_errors(),
        }
    }

    pub fn scopes(&self) -> impl Iterator<Item = Scope> + use<> {
        (0..self.namespaces.len().max(1)).map(Scope)
    }

    pub fn namespace(&self, scope: Scope) -> Option<String> {
        self.namespaces.get(scope.0).cloned()
    }

    /// Logs what the update changed, outside the lock.
    pub fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        self.update_state(|state| change(&mut state.ledger))
    }

    fn update_state<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let changes = state.ledger.take_events();
        drop(state);
        changes.iter().for_each(log);
        result
    }

    /// `confirmed` is when the API server's clock showed `now`.
    pub fn advance(&self, scope: Scope, now: Time, confirmed: Instant) {
        let first = self.update_state(|state| {
            let previous = state.scopes[scope.0].confirmed.replace(confirmed);
            if previous.is_some_and(|previous| confirmed - previous > BLIND_AFTER) {
                state.ledger.mark_gap(scope);
            }
            state.ledger.advance(scope, now);
            previous.is_none()
        });
        if first {
            info!(namespace = self.namespace(scope), "synced");
        }
    }

    /// Ends the reading of files.
    pub fn settle_at(&self, scope: Scope, now: Time) {
        self.update_state(|state| {
            state.scopes[scope.0].timeless = true;
            state.ledger.advance_pods(scope, now);
            state.ledger.advance(scope, now);
        });
    }

    pub fn note_failure(&self, scope: Scope, resource: Resource, forbidden: bool) {
        self.watch_errors.with_label_values(&[resource.name()]).inc();
        let mut state = self.state.lock();
        state.ledger.mark_gap(scope);
        state.scopes[scope.0].forbidden |= forbidden;
    }

    pub fn note_checkpoint(&self, failing: bool) {
        self.checkpoint_errors.inc_by(failing.into());
        self.state.lock().checkpoint_failing = Some(failing);
    }

    /// How long ago the scope was last confirmed.
    pub fn trail(&self, scope: Scope) -> Option<Duration> {
        self.state.lock().scopes[scope.0].confirmed.map(|confirmed| confirmed.elapsed())
    }

    pub fn position(&self, scope: Scope) -> u64 {
        self.state.lock().scopes[scope.0].position
    }

    /// A position that only a bookmark moved is not worth a save of its own.
    pub fn note_position(&self, scope: Scope, position: u64, changed: bool) {
        let scope = &mut self.state.lock().scopes[scope.0];
        scope.position = position;
        if changed {
            scope.last_change = position;
        }
    }

    /// The Job watch positions by namespace, and a value that differs once a Job has changed.
    pub fn positions(&self) -> (BTreeMap<String, u64>, Vec<u64>) {
        let state = self.state.lock();
        let positions = self.scopes().map(|scope| (self.position_key(scope).into(), state.scopes[scope.0].position));
        (positions.collect(), state.scopes.iter().map(|scope| scope.last_change).collect())
    }

    pub fn restore_positions(&self, positions: &BTreeMap<String, u64>) {
        for scope in self.scopes() {
            positions
                .get(self.position_key(scope))
                .into_iter()
                .for_each(|&position| self.note_position(scope, position, true));
        }
    }

    fn position_key(&self, scope: Scope) -> &str {
        self.namespaces.get(scope.0).map_or(ALL_NAMESPACES, String::as_str)
    }

    pub fn health(&self) -> Health {
        self.health_of(&self.state.lock())
    }

    pub fn view(&self) -> View {
        let state = self.state.lock();
        let health = self.health_of(&state);
        View { reports: if health.ready { state.ledger.reports() } else { Vec::new() }, health }
    }

    /// The deleted CronJobs that are still on view.
    pub fn deleted_reports(&self) -> Vec<Arc<Report>> {
        self.state.lock().ledger.deleted_reports()
    }

    /// A view of one CronJob, or of none.
    pub fn view_of(&self, name: &Name) -> View {
        let state = self.state.lock();
        let health = self.health_of(&state);
        View { reports: state.ledger.report(name).filter(|_| health.ready).into_iter().collect(), health }
    }

    /// One forbidden namespace must not keep the others from being served.
    fn health_of(&self, state: &State) -> Health {
        let now = self.scopes().filter_map(|scope| state.ledger.now(scope)).min();
        let answered = self.scopes().all(|scope| state.ledger.now(scope).is_some() || state.scopes[scope.0].forbidden);
        let ready = answered && now.is_some();
        let in_sight = state.scopes.iter().map(|scope| ready && scope.is_synced());
        Health {
            ready,
            synced: in_sight.clone().all(|synced| synced),
            now: now.filter(|_| ready),
            namespaces: self.namespaces.iter().cloned().zip(in_sight).collect(),
            namespace_times: self.scopes().map(|scope| state.ledger.now(scope)).collect(),
            checkpoint_failing: state.checkpoint_failing,
        }
    }
}

fn log(change: &Event) {
    match change {
        Event::Report { report, verdict_changed: true } => {
            let Name { namespace, name } = &report.cronjob.name;
            info!(
                namespace = namespace.as_str(),
                cronjob = name.as_str(),
                verdict = report.verdict(),
                "verdict changed"
            );
        }
        Event::Report { .. } | Event::Deleted(_) | Event::Settled(_) => {}
        Event::ControllerOffset(seconds) => warn!(
            "CronJobs with no timeZone run at UTC{}{:02}:{:02}; --controller-time-zone would add that zone's daylight-saving rules",
            if *seconds < 0 { '-' } else { '+' },
            seconds.abs() / 3600,
            seconds.abs() / 60 % 60,
        ),
    }
}
