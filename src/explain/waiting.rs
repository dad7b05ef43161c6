//! An active run that does no work: it cannot start, or it is over and does not end.

use super::context::{Context, RunId};
use super::words::{is_running, list, sentences};
use super::{Command, Diagnosis, faults};
use crate::model::{Pod, Wait, WaitReason};
use crate::report::{ActiveRun, Problem};
use crate::time::{MINUTE, Seconds, ago, brief, relative};

/// Every Pod spends a moment being created, scheduled, started and stopped.
const ORDINARY_WAIT: Seconds = MINUTE;
/// An error that is named is worth showing sooner, though a first attempt often fails and the second works.
const ORDINARY_ERROR: Seconds = 10;

pub(super) fn is_notable(context: &Context, lasted: Seconds) -> bool {
    lasted >= ORDINARY_WAIT.min(context.cronjob().settings.start_timeout)
}

pub(super) fn diagnose(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    if run.failed {
        return failed_and_not_gone(context, run);
    }
    let wait = run.waiting?;
    let stuck_at = wait.since + context.cronjob().settings.start_timeout;
    let is_stuck = matches!(run.problem, Some(Problem::Stuck(_)));
    let has_lasted = is_stuck || stuck_at <= context.now;
    let ordinary = match wait.reason {
        WaitReason::Unschedulable | WaitReason::ImagePull | WaitReason::ContainerConfig => ORDINARY_ERROR,
        _ => ORDINARY_WAIT,
    };
    if !has_lasted && context.now - wait.since < ordinary {
        return None;
    }
    let mut diagnosis = match wait.reason {
        WaitReason::Sidecar => held_by_sidecar(context, run, wait),
        WaitReason::Terminating => not_ending(context, run, wait),
        _ => unable_to_start(context, run, wait),
    };
    if has_lasted {
        return Some(super::active::advise_deletion(context, run, diagnosis).problem_if(is_stuck));
    }
    let normal =
        (wait.reason == WaitReason::Unschedulable).then(|| "That is normal while a node pool scales from zero.".into());
    let counts = run.slot.map(|_| format!("It counts as stuck {}.", relative(stuck_at, context.now)));
    diagnosis.summary = sentences([Some(diagnosis.summary), normal, counts]);
    if matches!(wait.reason, WaitReason::Unschedulable | WaitReason::Pending) {
        diagnosis.fix = format!("Nothing yet. If it lasts: {}", diagnosis.fix);
    }
    Some(diagnosis)
}

fn held_container(run: &ActiveRun) -> Option<&str> {
    run.hold.as_ref()?.container.as_deref()
}

fn unable_to_start(context: &Context, run: &ActiveRun, wait: Wait) -> Diagnosis {
    let container = held_container(run).map_or("a container".into(), |name| format!("its container {name}"));
    let why = match wait.reason {
        WaitReason::NoPods => "no Pod could be created".into(),
        WaitReason::Unschedulable => "no node fits its Pod".into(),
        WaitReason::ImagePull => format!("the image of {container} cannot be pulled"),
        WaitReason::ContainerConfig => format!("{container} cannot be created"),
        _ => "its Pod is pending".into(),
    };
    let summary = format!("Job {} has been unable to start for {}: {why}.", run.name, brief(context.now - wait.since));
    let (cause, events) = (wait.reason.cause(), context.events_of_run(&RunId::from(run)));
    let inspect = if wait.reason == WaitReason::NoPods {
        context.describe_job(&run.name)
    } else {
        context.describe_pods(&run.name)
    };
    let edited = context.cronjob().timing_edited.filter(|&edited| edited > run.since);
    let edited = edited.map(|edited| {
        format!(
            "The CronJob was edited {}, but a Job keeps the template that it was made from.",
            ago(edited, context.now)
        )
    });
    Diagnosis::new(summary, faults::fix(context, cause, None, &events))
        .evidence(edited)
        .commands([inspect, faults::command(context, cause, &events)])
}

fn held_by_sidecar(context: &Context, run: &ActiveRun, wait: Wait) -> Diagnosis {
    let (pod, template) = (context.pods(run.uid).into_iter().find(|pod| pod.is_live()), context.template(run.uid));
    let alive = pod.into_iter().flat_map(|pod| &pod.containers).filter(|container| is_running(container));
    let mut sidecars = list(alive.map(|container| container.name.as_str()));
    if sidecars.is_empty() {
        sidecars = held_container(run).unwrap_or("a sidecar").into();
    }
    let summary = format!(
        "The work of Job {} ended {}, and only its sidecar keeps the Pod alive: {sidecars}.",
        run.name,
        ago(wait.since, context.now)
    );
    let logs = pod.and_then(|pod| pod.work(template).filter_map(|container| context.logs(pod, container)).last());
    Diagnosis::new(summary, faults::fix(context, wait.reason.cause(), None, &[]))
        .evidence(pod.map(super::active::container_states))
        .commands([context.failed_pod(run.uid).and_then(|failed| context.logs_of_failure(&failed)).or(logs)])
}

fn not_ending(context: &Context, run: &ActiveRun, wait: Wait) -> Diagnosis {
    let pods = context.pods(run.uid);
    let lasted = brief(context.now - wait.since);
    if let Some(pod) = pods.iter().find(|pod| is_terminating(pod)) {
        let summary = format!("Job {} has waited {lasted} for Pod {}, which is terminating.", run.name, pod.name.name);
        return stuck_terminating(context, pod, summary);
    }
    let pod = pods.first().map(|pod| format!(" in Pod {}", pod.name.name)).unwrap_or_default();
    let summary = format!(
        "The work of Job {}{pod} ended {lasted} ago, but the Job has neither ended nor made a new Pod.",
        run.name
    );
    Diagnosis::new(
        summary,
        "Check kube-controller-manager and the Pod's node, and look for a webhook that refuses updates to Pods.",
    )
    .evidence(pods.first().copied().map(super::active::container_states))
    .commands([context.describe_job(&run.name)])
}

/// The Job has `FailureTarget`, and gets its last condition only once its Pods have ended.
fn failed_and_not_gone(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    let pod = context.pods(run.uid).into_iter().find(|pod| is_terminating(pod));
    let since = pod.and_then(|pod| pod.terminating_since).or(run.waiting.map(|wait| wait.since))?;
    if run.problem.is_none() && !is_notable(context, context.now - since) {
        return None;
    }
    let lasted = brief(context.now - since);
    let diagnosis = match pod {
        Some(pod) => {
            let summary =
                format!("Job {} cannot finish: Pod {} has been terminating for {lasted}.", run.name, pod.name.name);
            stuck_terminating(context, pod, summary)
        }
        None => Diagnosis::new(
            format!("Job {} failed {lasted} ago, and still waits for its Pods to finish terminating.", run.name),
            faults::fix(context, WaitReason::Terminating.cause(), None, &[]),
        )
        .commands([context.describe_pods(&run.name)]),
    };
    Some(diagnosis.evidence(super::active::held_back(context, run)).problem_if(run.problem.is_some()))
}

fn is_terminating(pod: &Pod) -> bool {
    pod.terminating_since.is_some() && !pod.is_finished()
}

fn stuck_terminating(context: &Context, pod: &Pod, summary: String) -> Diagnosis {
    let node = pod.node.as_ref().map_or("its node".into(), |node| format!("node {node}"));
    let fix = format!("Check {node}. Force the Pod out only once its processes are known to have stopped.");
    let commands: [Option<Command>; 2] = [context.describe_pods(&pod.job_name), context.force_delete(pod)];
    Diagnosis::new(summary, fix).commands(commands)
}
