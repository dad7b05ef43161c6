//! What the checkpoint reads from the monitor, and gives back to it.

use std::collections::BTreeMap;
use std::fmt;

use super::Monitor;
use crate::ledger::{Scope, Snapshot};
use crate::model::{CronJobRef, Uid};

/// The key of the whole cluster's watch position.
const ALL_NAMESPACES: &str = "*";

/// The checkpoint leaves out deleted CronJobs, and perhaps old days. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overflow {
    /// Of the CronJobs that keep the fewest. None if all days are kept.
    pub days_kept: Option<u16>,
}

impl fmt::Display for Overflow {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("The checkpoint is full, so a restart forgets deleted CronJobs")?;
        match self.days_kept {
            None => f.write_str("."),
            Some(0) => f.write_str(", and the history of some others."),
            Some(1) => f.write_str(", and all but the last day of some others."),
            Some(days) => write!(f, ", and all but the last {days} days of some others."),
        }
    }
}

impl Monitor {
    pub fn saved_refs(&self) -> Vec<CronJobRef> {
        self.state.lock().ledger.saved_refs()
    }

    pub fn snapshot(&self, key: &CronJobRef) -> Option<Snapshot> {
        self.state.lock().ledger.snapshot(key)
    }

    pub fn take_changed(&self) -> Vec<CronJobRef> {
        self.state.lock().ledger.take_changed()
    }

    pub fn merge(&self, snapshot: Snapshot) {
        self.update(|state| state.ledger.merge(snapshot));
    }

    /// Drops what another cluster's checkpoint brought, which would otherwise show as CronJobs that were deleted.
    pub fn forget_deleted(&self) {
        self.update(|state| {
            for report in state.ledger.deleted_reports() {
                state.ledger.forget(&CronJobRef::Name(report.cronjob.name.clone()));
                state.alerting.forget(&report.cronjob.name);
            }
        });
    }

    pub fn knows(&self, cronjob: Uid) -> bool {
        self.state.lock().ledger.knows(cronjob)
    }

    pub fn note_checkpoint(&self, failing: bool) {
        let mut state = self.state.lock();
        state.errors.checkpoints += u64::from(failing);
        state.checkpoint_failing = Some(failing);
    }

    pub fn note_checkpoint_overflow(&self, overflow: Option<Overflow>) {
        self.state.lock().checkpoint_overflow = overflow;
    }

    pub fn count_checkpoint_error(&self) {
        self.state.lock().errors.checkpoints += 1;
    }

    /// The Job watch positions by namespace, and where each watch last delivered a Job.
    pub fn positions(&self) -> (BTreeMap<String, u64>, BTreeMap<String, u64>) {
        let state = self.state.lock();
        let scopes = || self.scopes().map(|scope| (self.position_key(scope).to_string(), &state.scopes[scope.0]));
        let positions = scopes().map(|(key, scope)| (key, scope.position));
        (positions.collect(), scopes().map(|(key, scope)| (key, scope.last_change)).collect())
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
