use compact_str::CompactString;

use super::{ContainerNames, Uid, named};
use crate::time::{Seconds, Time};

/// A Job of a CronJob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub uid: Uid,
    /// The Job's name, unless it is the one that the controller gives the slot in `slot_hint`.
    pub odd_name: Option<Box<CompactString>>,
    pub created: Time,
    pub slot_hint: SlotHint,
    /// Its `startTime`, or else its creation: time runs for a Job that no controller has touched too.
    pub active_since: Time,
    /// A failure counts from `FailureTarget`, since that cannot be undone.
    pub ending: Option<Ending>,
    /// How long after `ending` the Job got its terminal condition, which waits for its Pods to go.
    pub wind_down: u32,
    /// How many failed Pods were followed by a new one, as far as the Job's counters prove it.
    pub replaced_pods: u16,
    /// The Job's counters show that it has had a Pod.
    pub had_pods: bool,
    /// None once the Job has its terminal condition. Kept apart, because most Jobs have and need no room for it.
    pub activity: Option<Box<Activity>>,
}

/// What matters only until a Job is over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Activity {
    /// Its `resourceVersion`.
    pub revision: u64,
    pub suspended: bool,
    /// Since when it should have had a Pod, with all its Pod counters at 0.
    pub podless_since: Option<Time>,
    pub has_ready_pod: bool,
    pub failed_pods: u16,
    /// Its `activeDeadlineSeconds`.
    pub deadline: Option<Seconds>,
    /// Those of its Pod template.
    pub containers: ContainerNames,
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

impl SlotHint {
    pub fn time(self) -> Option<Time> {
        match self {
            Self::None => None,
            Self::Annotation(time) | Self::NameSuffix(time) => Some(time),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Succeeded(_) => Outcome::Succeeded,
            Self::Failed(..) => Outcome::Failed,
        }
    }

    pub fn reason(self) -> Option<FailureReason> {
        match self {
            Self::Succeeded(_) => None,
            Self::Failed(_, reason) => Some(reason),
        }
    }
}

named! {
    /// What became of a slot or a run.
    Outcome {
        Succeeded = "succeeded",
        Failed = "failed",
        Missed = "missed",
        Skipped = "skipped",
        Unknown = "unknown",
    }
}

named! {
    /// What Kubernetes says of the Job. `Replaced` and `TooShort` are the exporter's own.
    FailureReason {
        BackoffLimitExceeded = "BackoffLimitExceeded",
        DeadlineExceeded = "DeadlineExceeded",
        PodFailurePolicy = "PodFailurePolicy",
        MaxFailedIndexesExceeded = "MaxFailedIndexesExceeded",
        FailedIndexes = "FailedIndexes",
        Replaced = "Replaced",
        TooShort = "TooShort",
        Other = "Other",
    }
}
