use compact_str::CompactString;

use super::{Uid, named};
use crate::time::{Seconds, Time};

/// A Job that a CronJob owns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    pub uid: Uid,
    pub owner: Uid,
    pub name: CompactString,
    pub created: Time,
    pub slot_hint: SlotHint,
    pub started: Option<Time>,
    pub ending: Option<Ending>,
    pub suspended: bool,
    /// Any of its Pod counters is above 0.
    pub has_pods: bool,
    pub has_ready_pod: bool,
    pub failed_pods: u16,
    pub active_deadline: Option<Seconds>,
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
    /// A Job that no controller has touched has no `startTime`, and its time runs all the same.
    pub fn active_since(&self) -> Time {
        self.started.unwrap_or(self.created)
    }
}
