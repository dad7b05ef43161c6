//! Success that has not come, or that nobody saw.

use super::Diagnosis;
use super::context::Context;
use super::words::{count, list};
use crate::model::Outcome;
use crate::report::{OverdueReason, Problem};
use crate::time::{ago, exact};

fn reason(context: &Context) -> Option<OverdueReason> {
    context.report.problems.iter().find_map(|problem| match problem {
        Problem::Overdue(reason) => Some(*reason),
        _ => None,
    })
}

/// A rerun by hand has failed since the run whose outcome is unknown, and says more than its absence does.
pub(super) fn is_explained_by_failure(context: &Context) -> bool {
    let failure = context.report.notes.failure.as_ref().filter(|failure| !failure.acknowledged);
    let is_newer = failure.zip(context.report.last_schedule).is_some_and(|(failure, slot)| failure.time >= slot);
    is_newer && reason(context) == Some(OverdueReason::OutcomeUnknown)
}

pub(super) fn diagnose(context: &Context) -> Option<Diagnosis> {
    let report = context.report;
    let due = || report.success_deadline.map(|deadline| format!(" {}", ago(deadline, context.now))).unwrap_or_default();
    let diagnosis = match reason(context) {
        None => return unseen_success(context),
        Some(OverdueReason::OutcomeUnknown) => unseen_success(context).unwrap_or_else(|| unknown_outcome(context)),
        Some(OverdueReason::NoSuccess) => {
            no_success(context, format!("No run has succeeded, though one was due{}.", due()))
        }
        Some(OverdueReason::CompleteBy) => {
            no_success(context, format!("No run has succeeded by its complete-by time, which passed{}.", due()))
        }
    };
    Some(diagnosis.problem_if(true))
}

fn no_success(context: &Context, summary: String) -> Diagnosis {
    let report = context.report;
    let after = report.last_success.map_or(report.owed_since, |success| success.max(report.owed_since));
    let slots = report.schedule.as_ref().map_or(0, |schedule| schedule.span(after, context.now).count);
    let passed = (slots > 1).then(|| format!("{} have passed with no success.", count(slots, "slot")));
    let diagnosis = if report.active.is_empty() {
        Diagnosis::new(
            summary,
            "Look for runs that are replaced or deleted before they end. To catch up, run it by hand.",
        )
        .commands([context.describe_cronjob(), context.rerun()])
    } else {
        let jobs = list(report.active.iter().map(|run| run.name.as_str()));
        let newest = report.active.last().and_then(|run| context.describe_job(&run.name));
        Diagnosis::new(summary, "Find what holds up the run that is active. Another beside it would double the work.")
            .evidence([format!("Still active: Job {jobs}.")])
            .commands([newest])
    };
    let can_acknowledge = reason(context) == Some(OverdueReason::NoSuccess);
    diagnosis
        .evidence(passed)
        .evidence(context.quotes_of_cronjob())
        .commands([context.acknowledge().filter(|_| can_acknowledge)])
}

fn newest_slot(context: &Context) -> String {
    context.report.last_schedule.map(|slot| format!(" of {}", context.local(slot))).unwrap_or_default()
}

/// Old controllers record no `lastSuccessfulTime`, so with no successful Jobs kept, a success leaves no trace.
fn unseen_success(context: &Context) -> Option<Diagnosis> {
    let (report, cronjob) = (context.report, context.cronjob());
    let slot = report.last_schedule?;
    let entry = context.entries().iter().rfind(|entry| entry.slot() == Some(slot));
    let is_unseen = entry.is_none_or(|entry| entry.outcome == Some(Outcome::Unknown) && !entry.has_run());
    let failure_would_show = cronjob.keeps_failed_jobs && cronjob.template.time_to_live.is_none();
    let success_would_show = cronjob.keeps_successful_jobs || cronjob.last_success.is_some();
    if !is_unseen
        || !failure_would_show
        || success_would_show
        || !cronjob.active.is_empty()
        || is_explained_by_failure(context)
    {
        return None;
    }
    let summary = format!(
        "The Job{} is gone, and no outcome was seen. It most likely succeeded: successfulJobsHistoryLimit is 0, a \
         failed Job would have been kept, and the controller has recorded no lastSuccessfulTime.",
        newest_slot(context)
    );
    let keep = context.patch_spec("Keep one", "successfulJobsHistoryLimit", "1");
    Some(Diagnosis::new(summary, "Keep one successful Job, so that a success shows.").commands([keep]))
}

fn unknown_outcome(context: &Context) -> Diagnosis {
    let cronjob = context.cronjob();
    let summary =
        format!("The Job{} is gone, no outcome was seen, and nothing has succeeded since.", newest_slot(context));
    if is_explained_by_failure(context) {
        let note = "A failed run by hand counts against failedJobsHistoryLimit, and so can prune a scheduled one.";
        return Diagnosis::new(summary, "Fix what made the run by hand fail.").evidence([note.into()]);
    }
    let diagnosis = match cronjob.template.time_to_live {
        _ if !cronjob.keeps_failed_jobs => Diagnosis::new(summary, "Keep a failed Job, and run it by hand.")
            .evidence(["failedJobsHistoryLimit is 0, so a failed Job is deleted at once.".into()])
            .commands([context.patch_spec("Keep one", "failedJobsHistoryLimit", "1")]),
        Some(seconds) => {
            Diagnosis::new(summary, "Raise ttlSecondsAfterFinished, and run it by hand.").evidence([format!(
                "ttlSecondsAfterFinished deletes a Job {} after it ends, even if it failed.",
                exact(seconds)
            )])
        }
        None => Diagnosis::new(summary, "If its work is still needed, run it by hand. If not, acknowledge it.")
            .evidence(["Failed Jobs are kept, so something else may have deleted it.".into()]),
    };
    diagnosis.evidence(context.quotes_of_cronjob()).commands([context.rerun(), context.acknowledge()])
}
