//! What is worth knowing, and is no problem.

use super::context::Context;
use super::words::count;
use super::{Diagnosis, faults};
use crate::model::{Cause, Outcome};
use crate::time::ago;

const MOST_PODS: usize = 10;

pub(super) fn diagnose(context: &Context) -> impl Iterator<Item = Diagnosis> {
    let notes = [troubled_success, orphans, skipped, forgiven, acknowledged, suspended];
    notes.into_iter().filter_map(|note| note(context))
}

/// No command could work on it, and its last problems are over.
pub(super) fn deleted(context: &Context) -> Option<Diagnosis> {
    let summary = format!("The CronJob was deleted at {}.", context.when_past(context.report.notes.deleted?));
    Some(Diagnosis::new(summary, "If that was not meant, deploy it again. Its history will carry on."))
}

/// The newest run succeeded, but only after retries, or though a process in it was killed.
fn troubled_success(context: &Context) -> Option<Diagnosis> {
    let has_ended =
        |entry: &&crate::history::Entry| matches!(entry.outcome, Some(Outcome::Succeeded | Outcome::Failed));
    let entry = context.entries().iter().rfind(has_ended).filter(|entry| entry.outcome == Some(Outcome::Succeeded))?;
    let run = context.run_id(entry)?;
    let in_pods = || context.pods(run.uid).into_iter().find_map(|pod| pod.fault(context.template(run.uid)));
    let fault = entry.fault().cloned().or_else(in_pods)?;
    let what = faults::describe(&fault, entry.disruption());
    let (summary, fix) = if fault.cause == Cause::OomKilled && fault.exit_code == Some(0) {
        let fix = "Check that its work is whole, and raise the container's memory limit.";
        (format!("Job {} succeeded, but {what}.", run.job), fix.into())
    } else {
        let attempts = if entry.attempts > 1 { format!(" at attempt {}", entry.attempts) } else { String::new() };
        let fix = if faults::is_disruption(fault.cause) {
            faults::prevent_disruption(context, fault.cause, entry.disruption()).into()
        } else {
            faults::fix(context, fault.cause, None, &[])
        };
        (format!("Job {} succeeded{attempts}. Before that, {what}.", run.job), format!("If it recurs: {fix}"))
    };
    let logs = context.failed_pod(run.uid).and_then(|failed| context.logs_of_failure(&failed));
    let diagnosis = Diagnosis::new(summary, fix).evidence(context.quotes_of_run(&run));
    Some(diagnosis.commands([logs]).logs_url(context.logs_link(entry)))
}

fn orphans(context: &Context) -> Option<Diagnosis> {
    let pods = Some(&context.report.notes.orphaned_pods).filter(|pods| !pods.is_empty())?;
    let shown: Vec<&str> = pods.iter().take(MOST_PODS).map(|name| name.as_str()).collect();
    let summary = format!(
        "A Job was deleted and left {} running. The autoscaler cannot remove a node with such a Pod.",
        count(pods.len() as u64, "Pod")
    );
    Some(
        Diagnosis::new(summary, "Delete the Pods. Delete Jobs with propagationPolicy Background, as kubectl does.")
            .evidence(shown.iter().map(|name| format!("Pod {name} has no owner.")))
            .commands([context.delete_pods(&shown)]),
    )
}

/// A blocker that has a problem, or has failed, says this in its own diagnosis.
fn skipped(context: &Context) -> Option<Diagnosis> {
    let slots = Some(context.report.skipped).filter(|&slots| slots > 0)?;
    let blocker = context.report.active.iter().find(|run| run.blocks)?;
    if blocker.problem.is_some() || blocker.failed {
        return None;
    }
    let summary = format!(
        "Forbid has held back {}, because Job {} is still active. It started {}.",
        count(slots, "slot"),
        blocker.name,
        ago(blocker.since, context.now)
    );
    let fix = "Nothing, if runs are meant to outlast the interval. If not, delete that Job.";
    Some(Diagnosis::new(summary, fix).commands([context.delete_job(&blocker.name)]))
}

/// managedFields dates a manager's last edit of any field, so a new image looks the same as a resume.
fn forgiven(context: &Context) -> Option<Diagnosis> {
    let (report, cronjob) = (context.report, context.cronjob());
    let after = report.last_schedule.map_or(cronjob.created, |slot| slot.max(cronjob.created));
    let slots = report.schedule.as_ref().ok()?.span(after, report.owed_since).count;
    let summary = format!(
        "{} before the edit at {} got no Job. Such slots are not owed, since the edit may have resumed or rescheduled \
         the CronJob.",
        count(slots, "slot"),
        context.local(report.owed_since)
    );
    let diagnosis = Diagnosis::new(summary, "If it did neither, find out why they did not start.");
    (slots > 0 && !cronjob.suspended).then(|| diagnosis.commands([context.describe_cronjob()]))
}

fn acknowledged(context: &Context) -> Option<Diagnosis> {
    let notes = &context.report.notes;
    let time = notes.acknowledged.filter(|_| notes.awaits_run_after_acknowledgement)?;
    let summary =
        format!("What went wrong up to {} is acknowledged, and no run has ended since.", context.when_past(time));
    Some(Diagnosis::new(summary, "Nothing. The next run is judged as usual."))
}

fn suspended(context: &Context) -> Option<Diagnosis> {
    let since = context.report.notes.suspended_since.map(|time| format!(" since {}", context.when_past(time)));
    let summary = format!("The CronJob is suspended{}, so no slot is owed.", since.unwrap_or_default());
    let diagnosis = Diagnosis::new(summary, "Resume it when it should run again.");
    context.cronjob().suspended.then(|| diagnosis.commands([context.patch_spec("Resume", "suspend", "false")]))
}
