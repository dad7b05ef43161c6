use compact_str::CompactString;

use super::{Uid, named};
use crate::time::{Seconds, Time};

/// A Job that a CronJob owns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub uid: Uid,
    pub owner: Uid,
    pub created: Time,
    pub slot_hint: SlotHint,
    /// Its `startTime`, or else its creation: time runs for a Job that no controller has touched too.
    pub active_since: Time,
    pub ending: Option<Ending>,
    /// Kept apart, because most Jobs have ended and need no room for it.
    pub activity: Option<Box<Activity>>,
}

/// What matters only until a run ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    pub name: CompactString,
    pub suspended: bool,
    /// Since when it has been started, with all its Pod counters at 0.
    pub podless_since: Option<Time>,
    pub has_ready_pod: bool,
    pub failed_pods: u16,
    /// Its `activeDeadlineSeconds`.
    pub deadline: Option<Seconds>,
}

/// What a Job says about the slot that it was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SlotHint {
    #[default]
    None,
    Annotation(Time),
    /// In whole minutes, and perhaps a number that only looks like a slot.
    NameSuffix(Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded(Time),
    Failed(Time, FailureReason),
}

impl Ending {
    pub fn time(self) -> Time {
        match self {
            Self::Succeeded(time) | Self::Failed(time, _) => time,
        }
    }
}

named! {
    FailureReason {
        BackoffLimitExceeded = "BackoffLimitExceeded",
        DeadlineExceeded = "DeadlineExceeded",
        PodFailurePolicy = "PodFailurePolicy",
        MaxFailedIndexesExceeded = "MaxFailedIndexesExceeded",
        FailedIndexes = "FailedIndexes",
        Replaced = "Replaced",
        Other = "Other",
    }
}

impl Run {
    pub fn is_suspended(&self) -> bool {
        self.activity.as_ref().is_some_and(|activity| activity.suspended)
    }
}
