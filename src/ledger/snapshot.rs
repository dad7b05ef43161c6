//! What a checkpoint keeps of one CronJob: all that cannot be read back from the cluster.
//!
//! Plain data with no encoding. Each checkpoint format has types of its own, and converts to and from these.
//! A snapshot is consistent in itself: its history has counted exactly the slots and runs that its cursors have passed.

use std::sync::Arc;

use compact_str::CompactString;

use crate::history::History;
use crate::model::{CronJob, CronJobRef, Disruption, Ending, FailureReason, Fault, Name, Uid, Wait};
use crate::schedule::Zones;
use crate::time::{Seconds, Time};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Snapshot {
    pub uid: Uid,
    /// None from format 1, until the CronJob has been seen again.
    pub identity: Option<Identity>,
    pub timing: SavedTiming,
    pub slots: SavedSlots,
    pub results: SavedResults,
    /// Runs that have not been settled.
    pub open_runs: Vec<SavedRun>,
    pub history: Arc<History>,
}

/// Enough to show the CronJob once it is gone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub name: Name,
    pub created: Time,
    pub deleted: Option<Time>,
    pub schedule: CompactString,
    pub zone: Option<CompactString>,
    pub severity: CompactString,
    pub labels: Box<[(CompactString, CompactString)]>,
}

/// Changes only when the CronJob is edited.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedTiming {
    pub generation: i64,
    /// See [`crate::model::CronJob::timing_fingerprint`].
    pub fingerprint: u64,
    pub owed_since: Time,
    /// When the policy stopped being `Forbid`: the end of time while it is, and None if it never was.
    pub forbade_until: Option<Time>,
    pub suspended_since: Option<Time>,
    /// Earlier schedules that still have slots to settle, oldest first.
    pub past: Vec<SavedPeriod>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedPeriod {
    pub schedule: CompactString,
    pub zone: Option<CompactString>,
    pub suspended: bool,
    pub from: Time,
    pub until: Time,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedSlots {
    /// Every slot up to here is settled, or has a run or a claim that will be.
    pub settled_through: Time,
    /// The newest started slot that settling has passed. A Job of a later slot is new.
    pub started_through: Option<Time>,
    pub newest_started: Option<Time>,
    /// The creation of the newest manual run that settling has passed. One created later is new.
    pub manual_through: Option<Time>,
    /// Slots that the CronJob's status says have started, whose Jobs have not been seen.
    pub claims: Vec<Time>,
    /// When the last of the scheduled runs that are no longer tracked was over.
    pub busy_until: Option<Time>,
    pub lost_to_suspension_since: Option<Time>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedResults {
    /// The newest `lastSuccessfulTime` that was believed.
    pub reported_success: Option<Time>,
    /// The newest creation and the newest end among the successful runs that were seen.
    pub success_created: Option<Time>,
    pub success_ended: Option<Time>,
    pub manual_success: Option<Time>,
    /// The end of the newest run that Kubernetes took for a success, and that was too short to be one.
    pub too_short: Option<Time>,
    pub last_failure: Option<Time>,
    /// `(ended, duration)` of the newest finished run.
    pub last_run: Option<(Time, Seconds)>,
    /// `(slot, start delay)` of the newest scheduled run.
    pub last_start: Option<(Time, Seconds)>,
    /// The newest slot whose run went away with no outcome.
    pub lost_slot: Option<Time>,
    /// The wait of a run that was replaced before it could start.
    pub carried_wait: Option<Wait>,
    pub acknowledged: Option<Time>,
    /// An annotated acknowledgement that was in the future when it was first seen.
    pub refused_acknowledgement: Option<Time>,
    /// Oldest first.
    pub streak: Vec<Failures>,
    /// `(ended, duration)` of each success that no later one outlasted.
    pub longest: Vec<(Time, Seconds)>,
    /// How many scheduled successes there have been, up to 255, and the first's end.
    pub successes: u8,
    pub first_success: Option<Time>,
}

/// One failed scheduled run, or all that were created in `first_created..=created`, described by the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Failures {
    pub count: u32,
    pub first_created: Time,
    pub created: Time,
    pub ended: Time,
    pub run: Uid,
    pub reason: FailureReason,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedRun {
    pub uid: Uid,
    pub odd_name: Option<CompactString>,
    pub created: Time,
    pub started: Time,
    /// None for a manual run.
    pub slot: Option<Time>,
    pub ending: Option<Ending>,
    /// None where its Pods have shown nothing worth keeping.
    pub attempts: Option<Box<SavedAttempts>>,
}

/// What a run's Pods have shown.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SavedAttempts {
    /// The Pods that have failed or restarted.
    pub troubled: Vec<TroubledPod>,
    pub newest_pod: Time,
    /// The newest attempt that went wrong, and when.
    pub fault: Option<(Time, Fault)>,
    /// A later attempt has got under way.
    pub recovered: bool,
    pub hold: Option<Fault>,
    pub disruption: Option<Disruption>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct TroubledPod {
    pub uid: Uid,
    pub restarts: u16,
    /// A Pod created at or after this time replaces it.
    pub failed: Option<Time>,
    pub disrupted: bool,
}

impl Snapshot {
    /// The CronJob as it last was, as far as that is kept.
    pub(super) fn cronjob(&self, zones: &Zones) -> Option<CronJob> {
        let Identity { name, created, schedule, zone, severity, labels, .. } = self.identity.as_ref()?;
        let mut cronjob = CronJob::new(self.uid, name.clone(), *created, schedule, zone.as_deref(), zones);
        if cronjob.settings.severity != *severity {
            Arc::make_mut(&mut cronjob.settings).severity = severity.clone();
        }
        Some(CronJob { suspended: self.timing.suspended_since.is_some(), labels: labels.clone(), ..cronjob })
    }

    /// What it is kept under. No two of a ledger's snapshots share it.
    pub fn key(&self) -> CronJobRef {
        self.identity.as_ref().map_or(CronJobRef::Uid(self.uid), |identity| CronJobRef::Name(identity.name.clone()))
    }
}
