//! Holds a report to the problems that the truth gives.

use cronjob_exporter::model::{Concurrency, FailureReason, Outcome};
use cronjob_exporter::report::{Problem, ProblemKind, Report};
use cronjob_exporter::time::Time;

use super::replica::Replica;
use super::workload::{MAX_DURATION, Workload};

fn grace_end(slot: Time, workload: &Workload, replica: &Replica) -> Time {
    let unseen = replica.gaps.iter().rfind(|&&(from, until)| from < slot && slot <= until);
    unseen.map_or(slot, |&(_, until)| until) + workload.cronjob.settings.grace
}

pub fn check_every_problem(report: &Report, workload: &Workload, replica: &Replica, now: Time) {
    let (cronjob, truth, settings) = (&workload.cronjob, &workload.truth, &workload.cronjob.settings);
    let too_many = |count: usize| count > settings.tolerate as usize && !cronjob.suspended;
    let due = truth.unstarted.iter().filter(|&&(slot, _)| grace_end(slot, workload, replica) <= now);
    let (missed, skipped): (Vec<&(Time, Outcome)>, Vec<_>) = due.partition(|(_, outcome)| *outcome == Outcome::Missed);
    let is_missing = too_many(missed.len()) && missed.last().map(|(slot, _)| *slot) > truth.last_success;

    let mut expected = Vec::new();
    expected.extend(too_many(truth.streak.len()).then_some(ProblemKind::Failing));
    expected.extend(is_missing.then_some(ProblemKind::Missed));
    let scheduled = || workload.active_jobs().filter(|job| job.slot.is_some());
    let forbids = cronjob.concurrency == Concurrency::Forbid;
    for job in scheduled().filter(|job| forbids || job.run.created >= truth.success_created) {
        if job.wait(now).is_some_and(|wait| wait.since + settings.start_timeout <= now) {
            expected.push(ProblemKind::Stuck);
        } else if now - job.run.created > MAX_DURATION {
            expected.push(ProblemKind::Overrunning);
        }
    }
    if expected.is_empty() && !cronjob.suspended {
        let after = truth.owed_since.max(truth.last_success.unwrap_or_default());
        let slot = workload.schedule().slots(after).nth(settings.tolerate as usize).unwrap();
        let deadline = grace_end(slot, workload, replica) + MAX_DURATION;
        let may_succeed = scheduled().any(|job| (truth.success_created..deadline).contains(&job.run.created));
        expected.extend((deadline <= now && !may_succeed).then_some(ProblemKind::Overdue));
    }
    expected.sort();
    expected.dedup();

    let problems: Vec<ProblemKind> = report.problems.iter().map(|problem| problem.kind()).collect();
    assert_eq!(
        (problems, report.consecutive_failures, report.missed, report.skipped, report.last_success),
        (expected, truth.streak.len() as u64, missed.len() as u64, skipped.len() as u64, truth.last_success),
        "at {now}: {report:?}"
    );
    if let Some(&problem @ Problem::Failing(FailureReason::BackoffLimitExceeded)) = report.problems.first()
        && report.notes.failure.as_ref().is_some_and(|entry| !entry.manual && !replica.has_listed_again)
    {
        assert_eq!(report.cause(problem), truth.streak.iter().max().unwrap().2, "at {now}: {report:?}");
    }
}

/// Where changes were lost, only the newest run is sure to leave a trace, and only while no later success hides it.
pub fn check_not_silent(report: &Report, workload: &Workload, replica: &Replica, now: Time) {
    let (cronjob, truth) = (&workload.cronjob, &workload.truth);
    let Some(&(created, ..)) = truth.streak.last() else { return };
    let newest_failed = Some(created) >= report.last_schedule && truth.last_success < report.last_schedule;
    let should_show = cronjob.settings.tolerate == 0 && !cronjob.suspended && report.active.is_empty();
    let is_silent = newest_failed && should_show && grace_end(created, workload, replica) <= now && report.is_healthy();
    assert!(!is_silent, "a silent failure at {now}: {report:?}");
}
