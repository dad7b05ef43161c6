//! The newest run that failed.

use super::context::{Context, RunId};
use super::words::{count, sentences};
use super::{Command, Diagnosis, Event, events, faults};
use crate::history::Entry;
use crate::model::{Cause, Disruption, FailureReason, Fault, Outcome};
use crate::report::{Problem, ProblemKind};
use crate::time::{ago, brief, exact};

/// Also for a failure that is no problem: one that is tolerated, or of a run by hand.
pub(super) fn diagnose(context: &Context) -> Option<Diagnosis> {
    let is_problem = context.report.has(ProblemKind::Failing);
    let entry = context.report.notes.failure.as_ref().filter(|entry| is_problem || !entry.acknowledged);
    let Some((entry, run)) = entry.and_then(|entry| Some((entry, context.run_id(entry)?))) else {
        return without_record(context);
    };
    let failure = Failure::new(context, entry, run);
    let (about_logs, logs) = failure.logs();
    let cause = failure.fault.as_ref().map(|fault| fault.cause);
    let helps = cause.and_then(|cause| faults::command(context, cause, &failure.events));
    let has_problem = !context.report.is_healthy();
    let clears =
        is_problem.then(|| "A successful run by hand clears the problem, and so does an acknowledgement.".into());
    let summary = sentences([streak(context), Some(failure.what_happened()), failure.why_no_problem()]);
    Some(
        Diagnosis::new(summary, sentences([Some(failure.fix(logs.is_some())), clears]))
            .problem_if(is_problem || super::overdue::is_explained_by_failure(context))
            .evidence(failure.reason())
            .evidence(context.quotes_of_run(&failure.run))
            .evidence(about_logs)
            .commands([logs, helps, failure.look_for_pods(), context.rerun()])
            .commands([context.acknowledge().filter(|_| has_problem)])
            .logs_url(context.logs_link(entry)),
    )
}

/// A checkpoint can hold a streak whose runs have left the history.
fn without_record(context: &Context) -> Option<Diagnosis> {
    let reason = context.report.problems.iter().find(|problem| matches!(problem, Problem::Failing(_)))?.reason();
    let summary =
        sentences([streak(context), Some(format!("The newest ended with {reason}, and no more is known of it."))]);
    let diagnosis = Diagnosis::new(summary, "Run it by hand to see the fault, or acknowledge the failure.");
    Some(diagnosis.problem_if(true).commands([context.rerun(), context.acknowledge()]))
}

/// How many scheduled runs have failed. Where Jobs were pruned unseen, that is only the least.
fn streak(context: &Context) -> Option<String> {
    let report = context.report;
    let failures = Some(report.consecutive_failures).filter(|&failures| failures > 0)?;
    let acknowledged =
        report.notes.acknowledged.filter(|&time| report.last_success.is_none_or(|success| success < time));
    let since = match (acknowledged, report.last_success) {
        (Some(_), _) => " since the acknowledgement",
        (None, Some(_)) => " since the last success",
        (None, None) => ", and no success is known",
    };
    let after = acknowledged.or(report.last_success).map_or(report.owed_since, |time| time.max(report.owed_since));
    let started = report.schedule.as_ref().ok().zip(report.last_schedule);
    let slots = started.map_or(0, |(schedule, newest)| schedule.span(after, newest).count);
    let otherwise_known = context.entries().iter().filter(|entry| {
        let is_accounted_for = matches!(entry.outcome, None | Some(Outcome::Missed | Outcome::Skipped));
        is_accounted_for && entry.slot().is_some_and(|slot| slot > after)
    });
    let runs = count(failures, "run");
    Some(if slots > failures + otherwise_known.count() as u64 {
        format!("At least {runs} failed{since}: {slots} slots have passed with no success.")
    } else {
        format!("{runs} failed{since}.")
    })
}

fn was_cut_short(entry: &Entry) -> bool {
    matches!(entry.reason, Some(FailureReason::DeadlineExceeded | FailureReason::Replaced))
}

struct Failure<'a> {
    context: &'a Context<'a>,
    entry: &'a Entry,
    run: RunId,
    events: Vec<&'a Event>,
    fault: Option<Fault>,
    /// As a Pod's condition named it, or else as Events suggest.
    disruption: Option<Disruption>,
}

impl<'a> Failure<'a> {
    /// What the record lacks may be in a Pod that is left, or else in Events.
    fn new(context: &'a Context<'a>, entry: &'a Entry, run: RunId) -> Self {
        let events = context.events_of_run(&run);
        let newest_pod = context.pods(run.uid).first().copied();
        let mut disruption = entry.disruption().or(newest_pod.and_then(|pod| pod.disruption));
        let mut fault = entry.fault().cloned().or_else(|| newest_pod?.fault(context.template(run.uid)));
        if fault.is_none() && newest_pod.is_none() {
            disruption = events::disruption(&events).or(disruption);
            // Any other reason shows that a Pod got further.
            let obstacle = events::obstacle(&events).filter(|_| was_cut_short(entry));
            fault = events::disruption(&events).and_then(Disruption::cause).or(obstacle).map(Fault::from);
        }
        Self { context, entry, run, events, fault, disruption }
    }

    fn what_happened(&self) -> String {
        let by_hand = if self.entry.manual { ", started by hand," } else { "" };
        let when = self.entry.ended().map(|ended| format!(" {}", ago(ended, self.context.now))).unwrap_or_default();
        let attempts = self.entry.attempts;
        let attempts = if attempts > 1 { format!(", after {attempts} attempts") } else { String::new() };
        let why = self.fault.as_ref().map(|fault| format!(": {}", faults::describe(fault, self.entry.disruption())));
        format!("Job {}{by_hand} failed{when}{attempts}{}.", self.run.job, why.unwrap_or_default())
    }

    fn why_no_problem(&self) -> Option<String> {
        let (report, cronjob) = (self.context.report, self.context.cronjob());
        if !report.is_healthy() {
            None
        } else if self.entry.manual {
            Some("A run by hand raises no problem.".into())
        } else if cronjob.suspended {
            Some("That is no problem while the CronJob is suspended.".into())
        } else {
            let tolerated = cronjob.settings.tolerate;
            (tolerated > 0).then(|| format!("Up to {tolerated} in a row are tolerated."))
        }
    }

    fn reason(&self) -> Option<String> {
        let reason = self.entry.reason?;
        let took = self.entry.duration.map(|seconds| format!(" after {}", brief(seconds.into()))).unwrap_or_default();
        let meaning = match reason {
            FailureReason::BackoffLimitExceeded => "it had used up the retries that backoffLimit allows".into(),
            FailureReason::DeadlineExceeded => format!("it reached activeDeadlineSeconds{took}"),
            FailureReason::PodFailurePolicy => "a Pod matched a FailJob rule of its podFailurePolicy".into(),
            FailureReason::MaxFailedIndexesExceeded | FailureReason::FailedIndexes => {
                "some of its indexes failed".into()
            }
            FailureReason::Replaced => format!("the next slot replaced it{took}, before it had ended"),
            FailureReason::TooShort => {
                let least = self.context.cronjob().settings.min_duration.map(|least| format!(" of {}", exact(least)));
                format!("it succeeded{took}, sooner than its min-duration{}", least.unwrap_or_default())
            }
            FailureReason::Other => "its controller marked it as failed".into(),
        };
        Some(format!("{reason}: {meaning}."))
    }

    fn fix(&self, has_logs: bool) -> String {
        let cause = self.fault.as_ref().map(|fault| fault.cause);
        match (cause, self.entry.reason) {
            (Some(Cause::Error), _) if has_logs => "Read its logs, and fix what made it fail.".into(),
            (Some(cause), _) => faults::fix(self.context, cause, self.disruption, &self.events),
            (None, Some(FailureReason::DeadlineExceeded)) => {
                "Find what held it up. If the work needs the time, give it a longer activeDeadlineSeconds.".into()
            }
            (None, Some(FailureReason::Replaced)) => {
                "Use Forbid or a longer interval. If runs are meant to be replaced, set cronjob-exporter/replaced: ok."
                    .into()
            }
            (None, Some(FailureReason::TooShort)) => {
                "Check that it did its work. If it did, lower cronjob-exporter/min-duration.".into()
            }
            (None, _) => "Its cause was not seen, so watch a rerun.".into(),
        }
    }

    /// A line on why there are no logs, or the command that reads them.
    fn logs(&self) -> (Option<String>, Option<Command>) {
        let context = self.context;
        let cause = self.fault.as_ref().map(|fault| fault.cause);
        if cause.is_some_and(faults::is_before_work) {
            return (Some("The work never started, so it has no logs.".into()), None);
        }
        let pods = context.pods(self.run.uid);
        let of_work = || {
            let pod = pods.first()?;
            pod.work(context.template(self.run.uid)).filter_map(|container| context.logs(pod, container)).last()
        };
        let command = context.failed_pod(self.run.uid).and_then(|failed| context.logs_of_failure(&failed));
        if let Some(command) = command.or_else(of_work).filter(|_| !cause.is_some_and(faults::is_disruption)) {
            return (None, Some(command));
        }
        let line = if cause.is_some_and(faults::is_disruption) {
            "Its logs would not say why, since the Pod was stopped from outside."
        } else if !pods.is_empty() {
            "Its logs go with its Pod, and may not be readable now."
        } else if self.pods_are_gone() {
            "Its logs are gone with its Pod."
        } else {
            "Its logs are gone, unless it has a Pod that was not seen."
        };
        (Some(line.into()), None)
    }

    /// A fault in the record shows that its Pods were watched, so one that was left would be known.
    fn pods_are_gone(&self) -> bool {
        let was_deleted = self.events.iter().any(|event| event.reason == "SuccessfulDelete");
        // Kubernetes deletes the Pod of a run that it cuts short.
        let only_pod_was_stopped =
            was_cut_short(self.entry) && self.entry.attempts <= 1 && self.context.active_run(self.run.uid).is_none();
        self.context.evidence.has_every_pod || self.entry.fault().is_some() || was_deleted || only_pod_was_stopped
    }

    fn look_for_pods(&self) -> Option<Command> {
        let is_open = self.fault.is_none() && self.context.pods(self.run.uid).is_empty() && !self.pods_are_gone();
        self.context.list_pods(&self.run.job).filter(|_| is_open)
    }
}
