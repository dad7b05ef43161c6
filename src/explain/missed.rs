//! Slots that got no Job.

use super::context::Context;
use super::words::{count, list};
use super::{Command, Diagnosis, Event, faults};
use crate::history::Entry;
use crate::model::{Annotation, Outcome};
use crate::report::{MissReason, Problem};
use crate::time::{MINUTE, Seconds, Time, ago, brief, exact};

/// How many of the newest runs show whether the controller is in the habit of starting late.
const RUNS_FOR_HABIT: usize = 5;
/// A slot is expected to start until it is this many times as late as any of those.
const LATENESS_MARGIN: Seconds = 2;
/// The controller takes a finished Job off `status.active` well within this.
const ACTIVE_LIST_LAG: Seconds = MINUTE;

pub(super) fn invalid(context: &Context) -> Option<Diagnosis> {
    let error = context.report.problems.iter().find_map(|problem| match problem {
        Problem::Invalid(error) => Some(error),
        _ => None,
    })?;
    let diagnosis = Diagnosis::new(format!("No run can start: {error}."), "Correct the CronJob.");
    Some(diagnosis.problem_if(true).commands([context.edit_cronjob()]))
}

pub(super) fn diagnose(context: &Context) -> Option<Diagnosis> {
    let reason = context.report.problems.iter().find_map(|problem| match problem {
        Problem::Missed(reason) => Some(*reason),
        _ => None,
    })?;
    if reason == MissReason::NotStarted && stale_active_list(context).is_some() {
        return None;
    }
    let slot = context.report.newest_unstarted?;
    let mut diagnosis = match reason {
        MissReason::CreateRefused => refused(context, slot),
        MissReason::CreateFailed => Diagnosis::new(
            "The controller tried, but it could not reach the API server, or that answered with a server error.",
            format!("Nothing is wrong with the CronJob. {}", catching_up(context, slot)),
        )
        .commands([context.rerun(), context.acknowledge()]),
        MissReason::StartingDeadlineTooShort => Diagnosis::new(
            "startingDeadlineSeconds is too short for the controller to meet.",
            "Remove it, or raise it to at least 10 seconds and any @every interval.",
        )
        .commands([remove_deadline(context)]),
        MissReason::NotStarted => running_late(context, slot).unwrap_or_else(|| not_started(context, slot)),
    };
    let slots = count(context.report.missed, "slot");
    diagnosis.summary = format!("{slots} got no Job, the newest at {}. {}", context.local(slot), diagnosis.summary);
    Some(diagnosis.problem_if(true).evidence(context.quotes_of_cronjob()))
}

fn remove_deadline(context: &Context) -> Option<Command> {
    context.patch_spec("Remove the deadline, which also starts the newest slot", "startingDeadlineSeconds", "null")
}

/// The starting deadline, if it has put the slot out of the controller's reach.
pub(super) fn passed_deadline(context: &Context, slot: Time) -> Option<Seconds> {
    context.cronjob().starting_deadline.filter(|&deadline| slot + deadline < context.now)
}

fn catching_up(context: &Context, slot: Time) -> String {
    match passed_deadline(context, slot) {
        Some(deadline) => format!(
            "Its startingDeadlineSeconds of {deadline} has passed, so the slot is lost for good. To catch up, run it by hand."
        ),
        None => {
            "The controller starts the newest slot by itself once it can. If that cannot wait, run it by hand.".into()
        }
    }
}

/// A run by hand would be refused as well, so none is offered while the controller will try again.
fn refused(context: &Context, slot: Time) -> Diagnosis {
    let (fix, command) = faults::fix_refusal(context, &context.events_of_cronjob());
    let then = match passed_deadline(context, slot) {
        Some(_) => "Its startingDeadlineSeconds has passed, so the next run is that of the next slot.",
        None => "The controller then starts the newest slot by itself.",
    };
    Diagnosis::new("The API server refused to create the Job.", format!("{fix} {then}"))
        .commands([command, context.describe_cronjob()])
}

fn not_started(context: &Context, slot: Time) -> Diagnosis {
    let gave_up = |event: &&Event| event.reason == "FailedNeedsStart" && event.mentions(&["too many missed"]);
    if context.events_of_cronjob().iter().any(gave_up) {
        let fix = "Set startingDeadlineSeconds, so that it looks back over fewer. To catch up, run it by hand.";
        return Diagnosis::new("The CronJob controller has given up, having counted over 100 missed slots.", fix)
            .commands([context.edit_cronjob(), context.rerun()]);
    }
    let fix = format!("If other CronJobs miss too, check kube-controller-manager. {}", catching_up(context, slot));
    let Some(deadline) = passed_deadline(context, slot) else {
        return Diagnosis::new("The CronJob controller did not start one.", fix).commands([
            context.describe_cronjob(),
            context.rerun(),
            context.acknowledge(),
        ]);
    };
    let summary = format!("The CronJob controller did not start one within {}.", exact(deadline));
    Diagnosis::new(summary, format!("{fix} Or remove the deadline, so that late slots start.")).commands([
        context.rerun(),
        remove_deadline(context),
        context.acknowledge(),
    ])
}

/// Where the newest runs all started late, this one most likely will too.
fn running_late(context: &Context, slot: Time) -> Option<Diagnosis> {
    let runs: Vec<&Entry> =
        context.entries().iter().filter(|entry| !entry.manual && entry.start_delay.is_some()).collect();
    // Under Forbid, a run that waited for the one before it was not the controller's to start.
    let was_held_back = |run: &Entry| {
        let overlaps = |earlier: &&Entry| earlier.time < run.time && earlier.ended().is_some_and(|end| end > run.time);
        context.is_forbid() && runs.iter().any(overlaps)
    };
    let newest = runs.iter().rev().take(RUNS_FOR_HABIT).filter(|run| !was_held_back(run));
    let delays: Vec<Seconds> = newest.filter_map(|run| run.start_delay).map(Into::into).collect();
    let late: Vec<Seconds> = delays.iter().copied().filter(|&delay| delay > context.cronjob().settings.grace).collect();
    let (least, most) = (*late.iter().min()?, *late.iter().max()?);
    let first_missed = context.report.schedule.as_ref().ok()?.next(context.report.last_schedule?)?;
    let is_within_habit = context.now - first_missed <= most * LATENESS_MARGIN;
    if late.len() * 2 < delays.len() || !is_within_habit || passed_deadline(context, slot).is_some() {
        return None;
    }
    let range = if least == most { brief(most) } else { format!("{} to {}", brief(least), brief(most)) };
    let summary = format!(
        "{} of the last {} started {range} late, so this one may still come.",
        late.len(),
        count(delays.len() as u64, "run")
    );
    let fix = "Wait: a second run would double the work. Check kube-controller-manager's load and its --kube-api-qps. \
               If such delays do no harm, allow for them.";
    let grace = format!("{}m", (most * LATENESS_MARGIN + MINUTE - 1) / MINUTE);
    Some(Diagnosis::new(summary, fix).commands([context.annotate("Allow for them", Annotation::Grace, &grace)]))
}

/// Under Forbid the controller goes by `status.active`, whether or not the Jobs in it still run.
pub(super) fn stale_active_list(context: &Context) -> Option<Diagnosis> {
    let (report, cronjob) = (context.report, context.cronjob());
    let slots = report.missed + report.skipped;
    if !context.is_forbid() || slots == 0 || cronjob.active.iter().any(|&run| context.active_run(run).is_some()) {
        return None;
    }
    let listed = cronjob.active.iter().filter_map(|&run| report.history.recent.of_run(run));
    let finished: Vec<&Entry> =
        listed.filter(|entry| matches!(entry.outcome, Some(Outcome::Succeeded | Outcome::Failed))).collect();
    let ended = finished.iter().filter_map(|entry| entry.ended()).max();
    let says_so = context.events_of_cronjob().iter().any(|event| event.reason == "JobAlreadyActive");
    let what = match ended {
        Some(ended) if ended + ACTIVE_LIST_LAG < context.now => {
            let jobs: Vec<_> = finished.iter().filter_map(|entry| entry.job(cronjob)).collect();
            format!("Job {}, which ended {}", list(jobs.iter().map(|job| job.as_str())), ago(ended, context.now))
        }
        None if says_so && !cronjob.active.is_empty() => "a Job that was not found".into(),
        _ => return None,
    };
    let summary =
        format!("{} got no Job. status.active still lists {what}, and Forbid waits for it.", count(slots, "slot"));
    let fix = "The controller should have taken it off the list, so check kube-controller-manager. Clearing the list lets \
               the next slot start.";
    Some(
        Diagnosis::new(summary, fix)
            .problem_if(!report.is_healthy())
            .evidence(context.quotes_of_cronjob())
            .commands([context.clear_active_list()]),
    )
}
