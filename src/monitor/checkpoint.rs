//! What the checkpoint reads from the monitor, and gives back to it.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::Monitor;
use crate::ledger::{Scope, Snapshot};
use crate::model::Uid;

/// The key of the whole cluster's watch position.
const ALL_NAMESPACES: &str = "*";

impl Monitor {
    pub fn snapshots(&self, uids: RangeInclusive<Uid>) -> Vec<Snapshot> {
        let ledger = &self.state.lock().ledger;
        let all = ledger.saved_refs().into_iter().filter_map(|key| ledger.snapshot(&key));
        all.filter(|snapshot| uids.contains(&snapshot.uid)).collect()
    }

    pub fn merge(&self, snapshots: Vec<Snapshot>) {
        self.update(|state| snapshots.into_iter().for_each(|snapshot| state.ledger.merge(snapshot)));
    }

    pub fn knows(&self, cronjob: Uid) -> bool {
        self.state.lock().ledger.knows(cronjob)
    }

    pub fn note_checkpoint(&self, failing: bool) {
        let mut state = self.state.lock();
        state.errors.checkpoints += u64::from(failing);
        state.checkpoint_failing = Some(failing);
    }

    pub fn count_checkpoint_error(&self) {
        self.state.lock().errors.checkpoints += 1;
    }

    /// The Job watch positions by namespace, and a value that differs once a Job has changed.
    pub fn positions(&self) -> (BTreeMap<String, u64>, Vec<u64>) {
        let state = self.state.lock();
        let positions = self.scopes().map(|scope| (self.position_key(scope).into(), state.scopes[scope.0].position));
        (positions.collect(), state.scopes.iter().map(|scope| scope.last_change).collect())
    }

    pub fn restore_positions(&self, positions: &BTreeMap<String, u64>) {
        for scope in self.scopes() {
            if let Some(&position) = positions.get(self.position_key(scope)) {
                self.note_position(scope, position, true);
            }
        }
    }

    fn position_key(&self, scope: Scope) -> &str {
        self.namespaces.get(scope.0).map_or(ALL_NAMESPACES, String::as_str)
    }
}
