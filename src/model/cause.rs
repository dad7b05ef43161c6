//! What went wrong with a run, as a person would say it.

use super::{SharedName, named};
use crate::time::Time;

named! {
    Cause {
        OomKilled = "OOMKilled",
        Error = "Error",
        Evicted = "Evicted",
        Preempted = "Preempted",
        NodeLost = "NodeLost",
        NoPods = "NoPods",
        Unschedulable = "Unschedulable",
        ImagePull = "ImagePull",
        ContainerConfig = "ContainerConfig",
        Pending = "Pending",
        InitContainer = "InitContainer",
        Sidecar = "Sidecar",
        Terminating = "Terminating",
    }
}

/// A cause, and where it struck.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    pub cause: Cause,
    pub exit_code: Option<i32>,
    pub container: Option<SharedName>,
    pub node: Option<SharedName>,
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Self {
        Self { cause, exit_code: None, container: None, node: None }
    }
}

/// A run does no work, and has not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wait {
    pub since: Time,
    pub reason: WaitReason,
}

named! {
    WaitReason {
        NoPods = "NoPods",
        Unschedulable = "Unschedulable",
        ImagePull = "ImagePull",
        ContainerConfig = "ContainerConfig",
        Pending = "Pending",
        Sidecar = "Sidecar",
        Terminating = "Terminating",
    }
}

impl WaitReason {
    pub fn cause(self) -> Cause {
        match self {
            Self::NoPods => Cause::NoPods,
            Self::Unschedulable => Cause::Unschedulable,
            Self::ImagePull => Cause::ImagePull,
            Self::ContainerConfig => Cause::ContainerConfig,
            Self::Pending => Cause::Pending,
            Self::Sidecar => Cause::Sidecar,
            Self::Terminating => Cause::Terminating,
        }
    }

    /// The work has yet to start, as opposed to being over.
    pub fn is_before_work(self) -> bool {
        !matches!(self, Self::Sidecar | Self::Terminating)
    }
}

named! {
    /// The reason of a `DisruptionTarget` condition.
    Disruption {
        Eviction = "EvictionByEvictionAPI",
        PodGc = "DeletionByPodGC",
        Preemption = "PreemptionByScheduler",
        Kubelet = "TerminationByKubelet",
        Taint = "DeletionByTaintManager",
        Other = "Other",
    }
}

impl Disruption {
    pub fn cause(self) -> Option<Cause> {
        match self {
            Self::Eviction | Self::Kubelet => Some(Cause::Evicted),
            Self::Preemption => Some(Cause::Preempted),
            Self::PodGc | Self::Taint => Some(Cause::NodeLost),
            Self::Other => None,
        }
    }
}
