//! What a scope remembers of CronJobs that it does not see: deleted ones, and those of a checkpoint before it syncs.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::record::{Context, Record};
use super::snapshot::Snapshot;
use crate::model::Name;
use crate::report::{Notes, Report};
use crate::time::{Seconds, Time, WEEK};

pub const DELETED_KEPT_FOR: Seconds = WEEK;
/// For the cluster, or for each listed namespace. Those that were deleted first go first.
pub const DELETED_KEPT: usize = 1000;

/// A name is in at most one of the two, and in neither while the scope has a CronJob of that name.
#[derive(Default)]
pub(super) struct Retention {
    /// Boxed, so that a start that takes them one by one frees their room as it goes.
    restored: BTreeMap<Name, Box<Snapshot>>,
    deleted: BTreeMap<Name, Deleted>,
}

struct Deleted {
    at: Time,
    snapshot: Box<Snapshot>,
    report: Arc<Report>,
}

impl Retention {
    pub fn restore(&mut self, name: Name, snapshot: Snapshot) {
        self.deleted.remove(&name);
        self.restored.insert(name, Box::new(snapshot));
    }

    /// Hands what is remembered under a name to the CronJob that now has it.
    pub fn take(&mut self, name: &Name) -> Option<Snapshot> {
        let deleted = self.deleted.remove(name).map(|deleted| deleted.snapshot);
        self.restored.remove(name).or(deleted).map(|snapshot| *snapshot)
    }

    /// Those of the checkpoint that a sync has not shown.
    pub fn take_restored(&mut self) -> impl Iterator<Item = Box<Snapshot>> + use<> {
        std::mem::take(&mut self.restored).into_values()
    }

    /// Takes a record that has been closed.
    pub fn keep_deleted(&mut self, record: &Record, at: Time, context: Context) {
        let report = Report {
            problems: Box::default(),
            next_schedule: None,
            success_deadline: None,
            newest_unstarted: None,
            skipped: 0,
            missed: 0,
            notes: Arc::new(Notes { deleted: Some(at), ..Notes::default() }),
            ..record.report(at, context)
        };
        let deleted = Deleted { at, snapshot: Box::new(record.snapshot(Some(at))), report: Arc::new(report) };
        self.deleted.insert(record.cronjob().name.clone(), deleted);
    }

    /// Returns the names that it has let go.
    pub fn expire(&mut self, now: Time) -> Vec<Name> {
        let mut expired: Vec<Name> = self
            .deleted
            .extract_if(.., |_, deleted| deleted.at + DELETED_KEPT_FOR < now)
            .map(|(name, _)| name)
            .collect();
        if let Some(excess @ 1..) = self.deleted.len().checked_sub(DELETED_KEPT) {
            let mut by_age: Vec<(Time, Name)> =
                self.deleted.iter().map(|(name, gone)| (gone.at, name.clone())).collect();
            by_age.sort();
            for (_, name) in by_age.into_iter().take(excess) {
                self.deleted.remove(&name);
                expired.push(name);
            }
        }
        expired
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.restored.keys().chain(self.deleted.keys())
    }

    pub fn snapshot(&self, name: &Name) -> Option<&Snapshot> {
        self.restored.get(name).or(self.deleted.get(name).map(|deleted| &deleted.snapshot)).map(Box::as_ref)
    }

    pub fn report(&self, name: &Name) -> Option<&Arc<Report>> {
        self.deleted.get(name).map(|deleted| &deleted.report)
    }

    pub fn reports(&self) -> impl Iterator<Item = &Arc<Report>> {
        self.deleted.values().map(|deleted| &deleted.report)
    }
}
