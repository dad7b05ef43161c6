//! Each cause in words, and its fix.

use super::Command;
use super::context::Context;
use super::events::Event;
use crate::model::{Cause, Disruption, Fault};

const SURVIVE_DISRUPTION: &str =
    "To get another attempt, raise backoffLimit, or ignore DisruptionTarget in a podFailurePolicy.";

/// A clause about a Job, in the past tense, such as `its container main exited with code 1`.
pub(super) fn describe(fault: &Fault, disruption: Option<Disruption>) -> String {
    let container = fault.container.as_ref().map_or("a container".into(), |name| format!("its container {name}"));
    let named = fault.container.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
    let clause = match (fault.cause, fault.exit_code) {
        (Cause::OomKilled, Some(0)) => format!("a process in {container} was killed for memory (OOMKilled)"),
        (Cause::OomKilled, Some(code)) => format!("{container} was killed for memory (OOMKilled, exit code {code})"),
        (Cause::OomKilled, None) => format!("{container} was killed for memory (OOMKilled)"),
        (Cause::Error, Some(code)) => format!("{container} exited with code {code}{}", meaning(code)),
        (Cause::Error, None) => format!("{container} failed"),
        (Cause::Evicted | Cause::Preempted | Cause::NodeLost, _) => {
            match disruption.filter(|it| it.cause() == Some(fault.cause)) {
                Some(disruption) => format!("its Pod was {} ({disruption})", describe_disruption(disruption)),
                None if fault.cause == Cause::NodeLost => "its Pod was lost with its node".into(),
                None => format!("its Pod was {}", fault.cause.name().to_lowercase()),
            }
        }
        (Cause::NoPods, _) => "no Pod could be created".into(),
        (Cause::Unschedulable, _) => "no node fitted its Pod".into(),
        (Cause::ImagePull, _) => format!("the image of {container} could not be pulled"),
        (Cause::ContainerConfig, _) => format!("{container} could not be created"),
        (Cause::Pending, _) => "its Pod stayed pending".into(),
        (Cause::InitContainer, _) => format!("it never got past its init container{named}"),
        (Cause::Sidecar, _) => format!("its work had ended, and the sidecar{named} kept its Pod alive"),
        (Cause::Terminating, _) => "its Pod did not finish terminating".into(),
    };
    clause + &fault.node.as_ref().map(|node| format!(", on node {node}")).unwrap_or_default()
}

/// What shells and container runtimes mean by it.
fn meaning(exit_code: i32) -> &'static str {
    match exit_code {
        126 => ", which usually means that its command is not executable",
        127 => ", which usually means that a command was not found",
        137 => ", as after a SIGKILL",
        139 => ", as after a segmentation fault",
        143 => ", as after a SIGTERM",
        _ => "",
    }
}

pub(super) fn describe_disruption(disruption: Disruption) -> &'static str {
    match disruption {
        Disruption::Eviction => "evicted, as by the cluster autoscaler, Karpenter or a drain",
        Disruption::PodGc => "lost with its node",
        Disruption::Preemption => "preempted by a Pod of higher priority",
        Disruption::Kubelet => "evicted by its node, which was short of resources or shutting down",
        Disruption::Taint => "removed from a node that was tainted or unreachable",
        Disruption::Other => "disrupted",
    }
}

/// The work never started, so it wrote no logs.
pub(super) fn is_before_work(cause: Cause) -> bool {
    matches!(cause, Cause::NoPods | Cause::Unschedulable | Cause::ImagePull | Cause::ContainerConfig | Cause::Pending)
}

/// The Pod was taken away, which its logs do not explain.
pub(super) fn is_disruption(cause: Cause) -> bool {
    matches!(cause, Cause::Evicted | Cause::Preempted | Cause::NodeLost)
}

/// What to do about a Job or a Pod that the API server would not create.
pub(super) fn fix_refusal(context: &Context, events: &[&Event]) -> (&'static str, Option<Command>) {
    match events.iter().filter(|event| event.reason == "FailedCreate").max_by_key(|event| event.time) {
        Some(event) if event.mentions(&["must specify"]) => {
            ("Set the requests and limits that the quota asks for.", context.describe_quotas())
        }
        Some(event) if event.mentions(&["quota"]) => ("Free or raise the quota.", context.describe_quotas()),
        Some(event) if event.mentions(&["serviceaccount"]) => {
            ("Create the service account, or correct its name.", None)
        }
        Some(event) if event.mentions(&["failed calling webhook"]) => ("Mend the admission webhook.", None),
        Some(_) => ("Remove the obstacle that the Event names.", None),
        None => (
            "A FailedCreate Event, if there is one, says why: often a quota, a policy or a missing service account.",
            None,
        ),
    }
}

pub(super) fn fix(context: &Context, cause: Cause, disruption: Option<Disruption>, events: &[&Event]) -> String {
    match cause {
        Cause::OomKilled => "Raise the container's memory limit, or make it use less.".into(),
        Cause::Error => "Fix what made it fail.".into(),
        Cause::Evicted | Cause::Preempted | Cause::NodeLost => {
            format!("{} {SURVIVE_DISRUPTION}", prevent_disruption(context, cause, disruption))
        }
        Cause::NoPods => fix_refusal(context, events).0.into(),
        Cause::Unschedulable => {
            "Check its requests, selectors and tolerations, and that its node pool can scale up.".into()
        }
        Cause::ImagePull => "Check the image's name and tag, and the pull secret.".into(),
        Cause::ContainerConfig => "Look for a missing Secret, ConfigMap or key.".into(),
        Cause::Pending => "Look for a volume that will not mount, or a node that is not ready.".into(),
        Cause::InitContainer => "Find what the init container waits for, and give it a timeout.".into(),
        Cause::Sidecar => "Make it a native sidecar (an init container with restartPolicy: Always), which Kubernetes \
                           stops with the work, or turn off its injection for this Pod."
            .into(),
        Cause::Terminating => "Look for a node that is unreachable, or a finalizer on the Pod.".into(),
    }
}

pub(super) fn prevent_disruption(context: &Context, cause: Cause, disruption: Option<Disruption>) -> &'static str {
    if cause == Cause::Preempted {
        "Give the Pod a higher priorityClassName."
    } else if cause == Cause::NodeLost {
        "Keep it off spot nodes, or make the job resume its work."
    } else if disruption == Some(Disruption::Kubelet) {
        "Request as much memory and ephemeral storage as it uses, so that its node does not run short."
    } else if context.cronjob().template.protected_from_eviction {
        "Its template has an annotation against autoscalers, but a drain ignores that."
    } else {
        "Annotate the Pod template with cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\" \
         (karpenter.sh/do-not-disrupt: \"true\" for Karpenter)."
    }
}

/// The command that helps with the fix, if there is one besides the logs.
pub(super) fn command(context: &Context, cause: Cause, events: &[&Event]) -> Option<Command> {
    match cause {
        Cause::NoPods => fix_refusal(context, events).1,
        Cause::ImagePull => context.show_images(),
        _ => None,
    }
}
