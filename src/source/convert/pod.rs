//! A Pod of a Job, with the states of its containers as closed sets.

use super::job::small;
use super::{duration, own_uid, uid};
use crate::model::{Container, ContainerKind, ContainerState, Disruption, Exit, Name, Phase, Pod, Uid, WaitReason};
use crate::source::wire::{self, seconds};
use crate::time::Time;

impl wire::Pod {
    /// The labels survive where the owner reference is removed.
    pub fn job(&self) -> Option<(Uid, &str)> {
        let metadata = &self.metadata;
        if let Some(owner) = metadata.owner_references.iter().find(|owner| owner.kind == "Job") {
            return Some((owner.id(metadata), &owner.name));
        }
        let label =
            |key: &str| metadata.labels.get(&format!("batch.kubernetes.io/{key}")).or_else(|| metadata.labels.get(key));
        let name = label("job-name")?;
        Some((uid(label("controller-uid").map_or("", String::as_str), &metadata.namespace, name), name))
    }
}

/// Nothing, for a Pod that no Job made.
pub fn pod(pod: &wire::Pod, created: Time) -> Option<Pod> {
    let wire::Pod { metadata, spec, status } = pod;
    let (job, job_name) = pod.job()?;
    // The deletion's timestamp is the end of its grace period.
    let grace_period = duration(metadata.deletion_grace_period_seconds).unwrap_or(0);
    let is_unschedulable =
        |condition: &wire::Condition| condition.kind == "PodScheduled" && condition.reason == "Unschedulable";
    let regular = status.container_statuses.iter().map(|status| (status, ContainerKind::Regular));
    let init = status.init_container_statuses.iter().enumerate().map(|(index, status)| (status, init_kind(pod, index)));
    Some(Pod {
        uid: own_uid(metadata),
        name: Name::new(&metadata.namespace, &metadata.name),
        job,
        job_name: job_name.into(),
        created,
        node: (!spec.node_name.is_empty()).then(|| spec.node_name.as_str().into()),
        ownerless: metadata.owner_references.is_empty(),
        phase: match status.phase.as_str() {
            "Pending" | "" => Phase::Pending,
            "Succeeded" => Phase::Succeeded,
            "Failed" => Phase::Failed,
            _ => Phase::Running,
        },
        unschedulable: status.conditions.iter().any(is_unschedulable),
        terminating_since: seconds(metadata.deletion_timestamp).map(|end| end - grace_period),
        past_deadline: status.reason == "DeadlineExceeded",
        disruption: disruption(status),
        containers: init.chain(regular).map(|(status, kind)| container(status, kind, created)).collect(),
    })
}

/// Kubelets before 1.26 set no condition, and only say why in the status.
fn disruption(status: &wire::PodStatus) -> Option<Disruption> {
    let ends = status.containers().filter_map(|container| seconds(container.state.terminated.as_ref()?.finished_at));
    let ended = ends.max().filter(|_| matches!(status.phase.as_str(), "Failed" | "Succeeded"));
    // A drain also takes away Pods that had finished. The kubelet's own condition always follows the containers' end.
    let came_after_end = |condition: &wire::Condition| {
        matches!(Disruption::named(&condition.reason), Some(Disruption::Eviction | Disruption::Taint))
            && ended.zip(seconds(condition.last_transition_time)).is_some_and(|(ended, at)| ended < at)
    };
    match status.conditions.iter().find(|condition| condition.is("DisruptionTarget") && !came_after_end(condition)) {
        Some(condition) => Some(Disruption::named(&condition.reason).unwrap_or(Disruption::Other)),
        None => match status.reason.as_str() {
            "Evicted" | "Terminated" | "Shutdown" | "NodeShutdown" => Some(Disruption::Kubelet),
            "Preempting" => Some(Disruption::Preemption),
            "NodeLost" => Some(Disruption::PodGc),
            _ => None,
        },
    }
}

/// The spec says which init containers are sidecars. So does the status: no other runs once a later one has started.
fn init_kind(wire::Pod { spec, status, .. }: &wire::Pod, index: usize) -> ContainerKind {
    let own = &status.init_container_statuses[index];
    let is_declared = spec.init_containers.iter().any(|init| init.name == own.name && init.restart_policy == "Always");
    let has_got_further = status.containers().skip(index + 1).any(|later| match &later.state.waiting {
        Some(waiting) => wait_reason(waiting) != WaitReason::Pending,
        None => later.state.running.is_some() || later.state.terminated.is_some(),
    });
    let is_native = is_declared || spec.init_containers.is_empty() && own.state.running.is_some() && has_got_further;
    if is_native { ContainerKind::NativeSidecar } else { ContainerKind::Init }
}

fn container(status: &wire::ContainerStatus, kind: ContainerKind, created: Time) -> Container {
    let exit = |ended: &wire::Terminated| {
        let at = seconds(ended.finished_at).unwrap_or(created);
        let exit = Exit { code: ended.exit_code, oom_killed: ended.reason == "OOMKilled", at };
        (ended.reason != "ContainerStatusUnknown").then_some(exit)
    };
    let state = match &status.state {
        wire::ContainerState { terminated: Some(ended), .. } => {
            exit(ended).map_or(ContainerState::Lost, ContainerState::Ended)
        }
        wire::ContainerState { running: Some(_), .. } => ContainerState::Running,
        state => ContainerState::Waiting(state.waiting.as_ref().map_or(WaitReason::Pending, wait_reason)),
    };
    let last_exit = status.last_state.terminated.as_ref().and_then(exit);
    Container { name: status.name.as_str().into(), kind, state, last_exit, restarts: small(status.restart_count) }
}

fn wait_reason(waiting: &wire::Waiting) -> WaitReason {
    match waiting.reason.as_str() {
        "ErrImagePull"
        | "ImagePullBackOff"
        | "InvalidImageName"
        | "ErrImageNeverPull"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => WaitReason::ImagePull,
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => WaitReason::ContainerConfig,
        _ => WaitReason::Pending,
    }
}
