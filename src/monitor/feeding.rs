//! What a source tells the monitor. The ledger's own documentation has the order of these calls.

use tokio::time::Instant;
use tracing::info;

use super::{Degradation, Monitor, STALE_AFTER};
use crate::ledger::{Doubt, Scope};
use crate::model::{Name, Observation, Resource, Uid};
use crate::time::Time;

/// Objects that should change soon, each drawn at random. They show whether a quiet watch is still alive.
pub struct ExpectedChanges {
    /// Its slot has come, and no Job for it.
    pub cronjob: Option<Name>,
    pub run: Option<ActiveJob>,
}

pub struct ActiveJob {
    cronjob: Name,
    pub job: Name,
    pub uid: Uid,
}

impl Monitor {
    /// `at` is when it was seen, on the API server's clock.
    pub fn observe(&self, scope: Scope, observation: Observation, at: Time) {
        self.update(|state| state.observe(scope, observation, at));
    }

    pub fn begin_list(&self, scope: Scope, resource: Resource) {
        self.update(|state| state.ledger.begin_list(scope, resource));
    }

    pub fn end_list(&self, scope: Scope, resource: Resource) {
        self.update(|state| state.ledger.end_list(scope, resource));
    }

    pub fn abandon_list(&self, scope: Scope, resource: Resource) {
        self.update(|state| state.ledger.abandon_list(scope, resource));
    }

    pub fn mark_gap(&self, scope: Scope) {
        self.update(|state| state.ledger.mark_gap(scope));
    }

    pub fn doubts(&self, scope: Scope, now: Time) -> Vec<Doubt> {
        self.state.lock().ledger.doubts(scope, now)
    }

    pub fn expected_changes(&self, scope: Scope, now: Time) -> ExpectedChanges {
        let state = self.state.lock();
        let reports = || state.ledger.reports_in(scope);
        let due = reports().filter(|report| report.next_schedule.is_some_and(|slot| slot <= now));
        let active = reports().flat_map(|report| report.active.iter().map(move |run| (report, run)));
        ExpectedChanges {
            cronjob: fastrand::choose_multiple(due, 1).pop().map(|report| report.cronjob.name.clone()),
            run: fastrand::choose_multiple(active, 1).pop().map(|(report, run)| {
                let cronjob = report.cronjob.name.clone();
                ActiveJob { job: Name::new(&cronjob.namespace, &run.name), cronjob, uid: run.uid }
            }),
        }
    }

    pub fn is_active(&self, job: &ActiveJob) -> bool {
        let report = self.state.lock().ledger.report(&job.cronjob);
        report.is_some_and(|report| report.active.iter().any(|run| run.uid == job.uid))
    }

    pub fn advance_pods(&self, scope: Scope, now: Time) {
        self.update(|state| state.ledger.advance_pods(scope, now));
    }

    /// `confirmed` is when the API server's clock showed `now`.
    pub fn advance(&self, scope: Scope, now: Time, confirmed: Instant) {
        let became_synced = self.update(|state| {
            let was_synced = state.scopes[scope.0].is_synced();
            let previous = state.scopes[scope.0].confirmed.replace(confirmed);
            if previous.is_some_and(|previous| confirmed - previous > STALE_AFTER) {
                state.ledger.mark_gap(scope);
            }
            state.ledger.advance(scope, now);
            !was_synced && state.scopes[scope.0].is_synced()
        });
        if became_synced {
            info!(namespace = self.namespace(scope), "synced");
        }
    }

    /// Ends the reading of files.
    pub fn settle_at(&self, scope: Scope, now: Time) {
        self.update(|state| {
            state.scopes[scope.0].timeless = true;
            state.ledger.advance_pods(scope, now);
            state.ledger.advance(scope, now);
        });
    }

    /// Readiness no longer waits for this scope.
    pub fn note_forbidden(&self, scope: Scope) {
        self.update(|state| state.scopes[scope.0].forbidden = true);
    }

    pub fn note_degradation(&self, scope: Scope, degradation: Degradation) {
        self.state.lock().scopes[scope.0].degradation = degradation;
    }

    pub fn count_watch_error(&self, resource: Resource) {
        *self.state.lock().errors.watches.entry(resource).or_default() += 1;
    }

    pub fn count_replay_failure(&self) {
        self.state.lock().errors.replays += 1;
    }

    /// How far the Job watch has come, or 0.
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
}
