use compact_str::CompactString;

use super::{Name, Uid, named};
use crate::time::Time;

/// A Pod that a Job made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pod {
    pub uid: Uid,
    pub name: Name,
    pub job: Uid,
    pub job_name: CompactString,
    pub created: Time,
    /// It has lost its owner reference.
    pub ownerless: bool,
    pub state: PodState,
    pub disruption: Option<Disruption>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodState {
    /// None of its containers runs yet.
    Waiting(Wait),
    Running,
    Terminating,
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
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

impl Pod {
    pub fn is_orphan(&self) -> bool {
        self.ownerless && matches!(self.state, PodState::Waiting(_) | PodState::Running)
    }
}
