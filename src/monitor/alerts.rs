//! Keeps the alerts in step with the ledger, and shares them with the metrics and the checkpoint.

use super::health::ScopeState;
use super::{Monitor, State};
use crate::alerting::{Series, Snapshot};
use crate::ledger::Event;
use crate::model::Name;

impl Monitor {
    /// Follows every change to the ledger, under the same lock.
    pub(super) fn update_alerts(&self, state: &mut State, events: &[Event]) {
        events.iter().for_each(|event| state.alerting.observe(event));
        if self.is_ready(state) {
            state.alerting.advance(&state.ledger);
        }
    }

    /// The series of `cronjob_alert`. There are none for a scope that is out of date.
    pub fn alerts(&self) -> Vec<(Name, Series)> {
        let state = self.state.lock();
        let is_ready = self.is_ready(&state);
        state.alerting.series(|scope| is_ready && state.scopes.get(scope.0).is_some_and(ScopeState::is_synced))
    }

    pub fn alert_names(&self) -> Vec<Name> {
        self.state.lock().alerting.names()
    }

    pub fn alert_snapshot(&self, name: &Name) -> Option<Snapshot> {
        self.state.lock().alerting.snapshot(name)
    }

    pub fn take_changed_alerts(&self) -> Vec<Name> {
        self.state.lock().alerting.take_changed()
    }

    pub fn merge_alerts(&self, snapshot: Snapshot) {
        self.update(|state| state.alerting.merge(snapshot));
    }
}
