//! What the ledger tells its owner.

use std::sync::Arc;

use compact_str::CompactString;

use crate::history::Entry;
use crate::model::{CronJob, Name, Uid};
use crate::report::Report;
use crate::time::Time;

#[derive(Debug)]
pub enum Event {
    /// A CronJob has a new report. `verdict_changed` is false for all those of a scope's first sync.
    Report { report: Arc<Report>, verdict_changed: bool },
    /// A CronJob has no report any more: it was deleted, is ignored, or is no longer selected.
    Deleted(Name),
    /// Not sent for what was over before the exporter first knew the CronJob.
    Settled(Settled),
    /// The controller's zone was inferred to be this many seconds east of UTC.
    ControllerOffset(i32),
}

/// A slot or a run has its final outcome, or a stretch of slots with no run have theirs.
#[derive(Clone, Debug)]
pub struct Settled {
    pub cronjob: Arc<CronJob>,
    /// For a stretch, its last slot.
    pub entry: Entry,
    /// For a stretch, its first slot. Otherwise the entry's time.
    pub first: Time,
    pub count: u64,
    /// The slot had been settled with no run, or no outcome, and this replaces that.
    pub corrects: bool,
}

impl Settled {
    /// The same in every replica and after every restart.
    pub fn id(&self) -> String {
        match self.count {
            1 => self.entry.id(&self.cronjob.name),
            _ => format!("{}/{}-{}", self.cronjob.name, self.first.unix(), self.entry.time.unix()),
        }
    }
}

/// A conclusion that would be drawn from an absence, with what to read from storage first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    pub name: Name,
    pub uid: Uid,
    /// The CronJob's `resourceVersion`, as last seen.
    pub revision: u64,
    /// A slot would be missed. Storage has a newer CronJob if it did start.
    pub misses: bool,
    /// The CronJob has no missed slot so far.
    pub first_miss: bool,
    /// It would become overdue. Storage has a newer CronJob if a run did succeed.
    pub overdue: bool,
    /// Slots that the status says have started and that would become `unknown`.
    pub awaited: Vec<Awaited>,
    /// Runs that would be held to be still active: stuck, overrunning, or there while the CronJob is overdue.
    pub unfinished: Vec<JobVersion>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Awaited {
    pub slot: Time,
    pub job: CompactString,
    /// The `resourceVersion` of the CronJob whose status first showed the slot. 0 if that is not known.
    pub revision: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobVersion {
    pub name: CompactString,
    pub uid: Uid,
    /// Its `resourceVersion`, as last seen.
    pub revision: u64,
}
