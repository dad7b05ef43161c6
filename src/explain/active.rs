//! Runs that are active: what holds them up, and what has gone wrong in them so far.

use super::context::{Context, RunId};
use super::facts::describe_limit;
use super::waiting::{self, is_notable};
use super::words::{count, is_running, list, sentences};
use super::{Command, Diagnosis, events, faults, missed};
use crate::model::{Cause, Container, ContainerKind, ContainerState, Phase, Pod, Stage};
use crate::report::{ActiveRun, Problem};
use crate::time::{ago, brief};

const MOST_RUNS: usize = 3;
/// Two are an ordinary overlap, or a run by hand beside a scheduled one.
const MANY_RUNS: usize = 3;

pub(super) fn diagnose(context: &Context) -> Vec<Diagnosis> {
    let mut runs: Vec<&ActiveRun> = context.report.active.iter().collect();
    runs.sort_by_key(|run| (run.problem.is_none(), !run.blocks));
    let of_runs = runs.into_iter().map(|run| of_run(context, run)).filter(|diagnoses| !diagnoses.is_empty());
    of_runs.take(MOST_RUNS).flatten().chain(pile_up(context)).collect()
}

fn of_run(context: &Context, run: &ActiveRun) -> Vec<Diagnosis> {
    let mut diagnoses: Vec<Diagnosis> = waiting::diagnose(context, run).into_iter().collect();
    // The failure's own diagnosis has the rest.
    if run.failed {
        return diagnoses;
    }
    if !matches!(run.problem, Some(Problem::Stuck(_))) {
        diagnoses.extend(overrunning(context, run));
    }
    let others = [initializing, partly_ended, restarting, retrying, suspended];
    diagnoses.extend(others.into_iter().filter_map(|diagnose| diagnose(context, run)));
    if let Some(first) = diagnoses.first_mut() {
        first.evidence.extend(context.quotes_of_run(&RunId::from(run)));
        first.logs_url = context.active_logs_link(run);
    }
    diagnoses
}

/// Adds the way out of a run that will not end by itself.
pub(super) fn advise_deletion(context: &Context, run: &ActiveRun, mut diagnosis: Diagnosis) -> Diagnosis {
    let held_slot = context.report.newest_unstarted.filter(|_| run.blocks && context.report.skipped > 0);
    let starts_by_itself = held_slot.is_some_and(|slot| missed::passed_deadline(context, slot).is_none());
    let work_is_over = run.waiting.is_some_and(|wait| !wait.reason.is_before_work());
    let then = if starts_by_itself {
        "Deleting the Job lets the newest slot start, from the CronJob as it is now."
    } else if work_is_over {
        "Deleting the Job ends the run."
    } else {
        "A change to the CronJob does not reach this Job. To start afresh, delete it and run the CronJob by hand."
    };
    diagnosis.fix = format!("{} {then}", diagnosis.fix);
    let rerun = context.rerun().filter(|_| !starts_by_itself && !work_is_over);
    diagnosis.evidence(held_back(context, run)).commands([context.delete_job(&run.name), rerun])
}

pub(super) fn held_back(context: &Context, run: &ActiveRun) -> Option<String> {
    let so_far = Some(context.report.skipped).filter(|&slots| slots > 0);
    let so_far = so_far.map(|slots| format!(", and has held back {} so far", count(slots, "slot"))).unwrap_or_default();
    run.blocks.then(|| format!("Forbid starts no other run while this Job is active{so_far}."))
}

/// `Pod a: main exited with code 0, proxy is running.`
pub(super) fn container_states(pod: &Pod) -> String {
    let state = |container: &Container| match container.state {
        ContainerState::Running => format!("{} is running", container.name),
        ContainerState::Waiting(_) => format!("{} is waiting", container.name),
        ContainerState::Ended(exit) => format!("{} exited with code {}", container.name, exit.code),
        ContainerState::Lost => format!("{} is lost", container.name),
    };
    let states: Vec<String> = pod.containers.iter().map(state).collect();
    let states = if states.is_empty() { "no container has been reported".into() } else { states.join(", ") };
    format!("Pod {}: {states}.", pod.name.name)
}

fn live_pods<'a>(context: &Context<'a>, run: &ActiveRun) -> impl Iterator<Item = &'a Pod> + use<'a> {
    context.pods(run.uid).into_iter().filter(|pod| pod.is_live())
}

fn running_logs(context: &Context, run: &ActiveRun) -> Option<Command> {
    live_pods(context, run).find_map(|pod| {
        let container = pod.work(context.template(run.uid)).find(|container| is_running(container))?;
        context.logs(pod, container)
    })
}

fn overrunning(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    let limit = run.exceeded_limit(context.now)?;
    let summary = format!(
        "Job {} has run for {}. The limit: {}.",
        run.name,
        brief(context.now - run.since),
        describe_limit(limit, context.report)
    );
    let look = running_logs(context, run).or_else(|| context.describe_job(&run.name));
    let fix = "If it needs the time, set cronjob-exporter/max-duration. If not, find where it hangs.";
    let diagnosis = Diagnosis::new(summary, fix).commands([look]).problem_if(run.problem == Some(Problem::Overrunning));
    Some(advise_deletion(context, run, diagnosis))
}

fn initializing(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    let (pod, container) = live_pods(context, run).find_map(|pod| match pod.stage(context.template(run.uid)) {
        Stage::Initializing(container) => Some((pod, container)),
        _ => None,
    })?;
    let age = context.now - pod.created;
    let summary = format!(
        "Job {} is still in its init container {}, {} after Pod {} was made.",
        run.name,
        container.name,
        brief(age),
        pod.name.name
    );
    let fix = format!("If that is longer than usual: {}", faults::fix(context, Cause::InitContainer, None, &[]));
    is_notable(context, age).then(|| Diagnosis::new(summary, fix).commands([context.logs(pod, container)]))
}

/// A container of the template may be a sidecar or more work, and only its owner can tell.
fn partly_ended(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    live_pods(context, run).find_map(|pod| {
        let work = pod.work(context.template(run.uid)).filter(|container| container.kind == ContainerKind::Regular);
        let ended = work.clone().filter_map(Container::exit).map(|exit| exit.at).max()?;
        let running = work.clone().find(|container| is_running(container))?;
        let ended_names = list(work.filter(|container| container.exit().is_some()).map(|it| it.name.as_str()));
        let summary = format!(
            "In Job {}, {ended_names} ended {}, and {} still runs.",
            run.name,
            ago(ended, context.now),
            running.name
        );
        let fix = format!(
            "If {} is work, wait. If it is a sidecar: {}",
            running.name,
            faults::fix(context, Cause::Sidecar, None, &[])
        );
        let diagnosis =
            Diagnosis::new(summary, fix).evidence([container_states(pod)]).commands([context.logs(pod, running)]);
        is_notable(context, context.now - ended).then_some(diagnosis)
    })
}

/// Under `restartPolicy: OnFailure` a container fails in place, and the Job counts no failed Pod.
fn restarting(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    let template = context.template(run.uid);
    let (pod, container, exit) = live_pods(context, run).find_map(|pod| {
        let (container, exit) =
            pod.failed_container(template).filter(|(container, _)| container.last_exit.is_some())?;
        Some((pod, container, exit))
    })?;
    let fault = pod.fault(template)?;
    let restarts = match container.restarts {
        0 => "waits to be restarted".into(),
        restarts => format!("has been restarted {}", count(restarts, "time")),
    };
    let summary = format!(
        "Job {} is retrying in Pod {}: {}. That was {}, and {} {restarts}.",
        run.name,
        pod.name.name,
        faults::describe(&fault, None),
        ago(exit.at, context.now),
        container.name
    );
    let fix = format!(
        "{} The Pod and its logs go once backoffLimit is reached.",
        faults::fix(context, fault.cause, None, &[])
    );
    let logs = context.failed_pod(run.uid).and_then(|failed| context.logs_of_failure(&failed));
    Some(Diagnosis::new(summary, fix).commands([logs]))
}

/// Pods that failed or were taken away, and are followed by new ones.
fn retrying(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    let (pods, template) = (context.pods(run.uid), context.template(run.uid));
    let in_events =
        || events::any_disruption(&context.events_of_run(&RunId::from(run))).filter(|_| run.failed_pods > 0);
    let named = run.disruption.or(pods.iter().find_map(|pod| pod.disruption));
    let disruption = named.or_else(in_events);
    if run.failed_pods == 0 && disruption.is_none() {
        return None;
    }
    let failed_pod = pods.iter().find(|pod| pod.phase == Phase::Failed);
    let fault = run.last_fault.clone().or_else(|| failed_pod?.fault(template));
    if let Some(fault) = fault.filter(|fault| !faults::is_disruption(fault.cause)) {
        let failed = count(run.failed_pods.max(1), "Pod");
        let summary =
            format!("Job {} is retrying, after {failed} failed: {}.", run.name, faults::describe(&fault, None));
        let logs = context.failed_pod(run.uid).and_then(|failed| context.logs_of_failure(&failed));
        return Some(Diagnosis::new(summary, faults::fix(context, fault.cause, None, &[])).commands([logs]));
    }
    let replacement = pods.iter().find(|pod| pod.is_live() && pod.disruption.is_none() && pod.created > run.since);
    // A Pod that fails by itself is kept. One that is counted as failed and is gone was taken away.
    let was_removed = context.evidence.has_every_pod && replacement.is_some() && failed_pod.is_none();
    let how = match disruption {
        Some(disruption) if named.is_some() => format!("{} ({disruption})", faults::describe_disruption(disruption)),
        Some(disruption) => faults::describe_disruption(disruption).into(),
        None if was_removed => "removed: evicted, preempted, lost with its node or deleted".into(),
        None => {
            let summary = format!("Job {} is retrying: {} failed.", run.name, count(run.failed_pods, "Pod"));
            return Some(Diagnosis::new(summary, "See how they ended.").commands([context.describe_pods(&run.name)]));
        }
    };
    let what = match replacement {
        Some(pod) => format!("started again from zero on a new Pod {}. The old Pod was", ago(pod.created, context.now)),
        None => "lost a Pod, which was".into(),
    };
    let cause = disruption.and_then(|disruption| disruption.cause()).unwrap_or(Cause::Evicted);
    let fix = faults::prevent_disruption(context, cause, disruption);
    Some(Diagnosis::new(format!("Job {} {what} {how}.", run.name), fix).commands([context.describe_pods(&run.name)]))
}

fn suspended(context: &Context, run: &ActiveRun) -> Option<Diagnosis> {
    let diagnosis = Diagnosis::new(format!("Job {} is suspended, as a queue does.", run.name), "Resume or admit it.");
    run.suspended.then(|| diagnosis.commands([context.describe_job(&run.name)]))
}

fn pile_up(context: &Context) -> Option<Diagnosis> {
    let runs = &context.report.active;
    let oldest = runs.first().filter(|_| runs.len() >= MANY_RUNS)?;
    let troubled = runs.iter().filter(|run| run.problem.is_some()).count();
    let summary = sentences([
        Some(format!("{} runs are active at once, the oldest for {}.", runs.len(), brief(context.now - oldest.since))),
        (troubled > MOST_RUNS).then(|| format!("{troubled} of them are stuck or past their limit.")),
    ]);
    let fix = "If they are not meant to overlap, set concurrencyPolicy: Forbid, and an activeDeadlineSeconds that ends a \
               run that hangs.";
    let jobs = format!("Oldest first: {}.", list(runs.iter().map(|run| run.name.as_str())));
    Some(Diagnosis::new(summary, fix).evidence([jobs]).commands([context.describe_job(&oldest.name)]))
}
