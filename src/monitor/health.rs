//! How far the reports can be trusted.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

use super::{Monitor, Overflow, State};
use crate::ledger::Scope;
use crate::model::Resource;
use crate::time::Time;

/// A view that was last confirmed longer ago is out of date.
pub const STALE_AFTER: Duration = Duration::from_secs(45);

#[derive(Clone, Default)]
pub(super) struct ScopeState {
    /// When the API server's clock showed the scope's "now".
    pub confirmed: Option<Instant>,
    /// Read from files, so it cannot go out of date.
    pub timeless: bool,
    pub forbidden: bool,
    pub degradation: Degradation,
    /// How far the Job watch has come, and where it last delivered a Job.
    pub position: u64,
    pub last_change: u64,
}

impl ScopeState {
    pub fn is_synced(&self) -> bool {
        self.timeless || self.confirmed.is_some_and(|confirmed| confirmed.elapsed() <= STALE_AFTER)
    }
}

/// What is wrong while the view is still current.
#[derive(Clone, Copy, Debug, Default)]
pub struct Degradation {
    /// Pods cannot be watched, although the right is there.
    pub pods: bool,
    /// Objects are being skipped.
    pub objects: bool,
}

/// What has gone wrong since the process started.
#[derive(Clone, Debug, Default)]
pub struct Errors {
    pub watches: BTreeMap<Resource, u64>,
    pub replays: u64,
    pub checkpoints: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Health {
    pub ready: bool,
    pub synced: bool,
    /// The oldest "now" of any scope.
    pub now: Option<Time>,
    /// Each listed namespace, and whether its view is current.
    pub namespaces: Vec<(String, bool)>,
    /// Each listed namespace's own "now", in the same order.
    pub namespace_times: Vec<Option<Time>>,
    /// How long ago each scope was last confirmed, in the same order. None for files, and before its first sync.
    pub stalenesses: Vec<Option<Duration>>,
    pub degradation: Degradation,
    /// `--config` has become unusable, and the last good one is in force.
    pub config_unusable: bool,
    pub errors: Errors,
    /// None without a checkpoint.
    pub checkpoint_failing: Option<bool>,
    pub checkpoint_overflow: Option<Overflow>,
}

impl Health {
    /// The time that a namespace's verdicts are for.
    pub fn now_of(&self, namespace: &str) -> Option<Time> {
        self.index_of(namespace).map_or(self.now, |index| self.namespace_times[index])
    }

    /// How long ago the view that is most out of date was confirmed.
    pub fn staleness(&self) -> Option<Duration> {
        self.stalenesses.iter().flatten().copied().max()
    }

    pub fn staleness_of(&self, namespace: &str) -> Option<Duration> {
        self.index_of(namespace).map_or(self.staleness(), |index| self.stalenesses.get(index).copied().flatten())
    }

    fn index_of(&self, namespace: &str) -> Option<usize> {
        self.namespaces.binary_search_by(|(listed, _)| listed.as_str().cmp(namespace)).ok()
    }
}

impl Monitor {
    /// One forbidden namespace must not keep the others from being served.
    pub(super) fn is_ready(&self, state: &State) -> bool {
        let has_synced = |scope: Scope| state.ledger.now(scope).is_some();
        let answered = self.scopes().all(|scope| has_synced(scope) || state.scopes[scope.0].forbidden);
        answered && (state.scopes.is_empty() || self.scopes().any(has_synced))
    }

    pub(super) fn health_of(&self, state: &State) -> Health {
        let times: Vec<Option<Time>> = self.scopes().map(|scope| state.ledger.now(scope)).collect();
        let now = times.iter().flatten().copied().min();
        let ready = self.is_ready(state);
        let synced = state.scopes.iter().map(|scope| ready && scope.is_synced());
        Health {
            ready,
            synced: synced.clone().all(|synced| synced),
            now: now.filter(|_| ready),
            namespaces: self.namespaces.iter().cloned().zip(synced).collect(),
            namespace_times: times,
            stalenesses: state.scopes.iter().map(|scope| scope.confirmed.map(|at| at.elapsed())).collect(),
            degradation: Degradation {
                pods: state.scopes.iter().any(|scope| scope.degradation.pods),
                objects: state.scopes.iter().any(|scope| scope.degradation.objects),
            },
            config_unusable: state.config_unusable,
            errors: state.errors.clone(),
            checkpoint_failing: state.checkpoint_failing,
            checkpoint_overflow: state.checkpoint_overflow,
        }
    }
}
