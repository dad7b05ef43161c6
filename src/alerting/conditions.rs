//! Which alerts a report calls for. Nothing here remembers anything.

use super::alert::{Alert, AlertKind, CRITICAL, Critical, INFO, WARNING};
use super::{WAIT, runs};
use crate::model::CronJob;
use crate::report::{Problem, Report};
use crate::time::{DAY, HOUR, MINUTE, Seconds, Time};

const LONG_SUSPENSION: Seconds = 7 * DAY;
const LONG_CRITICAL_SUSPENSION: Seconds = DAY;
/// A critical CronJob that is stopped at a lesser age was probably a trial, as in a preview namespace.
const ESTABLISHED_AGE: Seconds = 7 * DAY;
/// Time for a deployment tool to make it again.
const VANISHED_AFTER: Seconds = 10 * MINUTE;
pub(super) const VANISHED_FOR: Seconds = DAY;
pub(super) const DISRUPTED_FOR: Seconds = HOUR;

/// Something that alerts once it has held for its wait.
pub(super) struct Condition {
    pub alert: Alert,
    /// When it began, as the evidence dates it, or when it will if nothing changes.
    pub since: Time,
    pub wait: Seconds,
    /// Something else may explain it, so it does not begin to fire for now.
    pub held_back: bool,
}

impl Condition {
    pub fn new(alert: Alert, since: Time) -> Self {
        Self { alert, since, wait: WAIT, held_back: false }
    }

    fn without_wait(self) -> Self {
        Self { wait: 0, ..self }
    }
}

pub(super) fn is_critical(cronjob: &CronJob) -> bool {
    cronjob.settings.severity == CRITICAL
}

/// At most one of each kind. `was_flaky` lowers the bar for staying so.
pub(super) fn of_report(report: &Report, was_flaky: bool, now: Time) -> Vec<Condition> {
    let cronjob = &report.cronjob;
    let notice = |kind, severity, since| Condition::new(alert_of(cronjob, kind, severity), since);
    let mut conditions: Vec<_> = report.problems.iter().map(|&problem| of_problem(report, problem, now)).collect();
    conditions.extend(suspension(report));
    if let Some(since) = runs::flaky_since(report, was_flaky) {
        // Failing now and then must not be louder than failing for good.
        let severity = if cronjob.settings.severity == INFO { INFO } else { WARNING };
        conditions.push(notice(AlertKind::Flaky, severity, since.min(now)));
    }
    if let Some(since) = runs::unusually_fast_since(report) {
        conditions.push(notice(AlertKind::UnusuallyFast, INFO, since.min(now)));
    }
    if let Some(annotation) = report.invalid_annotations().next() {
        let mut condition = notice(AlertKind::InvalidAnnotation, INFO, cronjob.created.min(now));
        condition.alert.reason = annotation.name().into();
        conditions.push(condition);
    }
    if !report.notes.orphaned_pods.is_empty() {
        conditions.push(notice(AlertKind::OrphanedPods, INFO, now));
    }
    conditions
}

pub(super) fn disrupted(cronjob: &CronJob, at: Time) -> Condition {
    Condition::new(alert_of(cronjob, AlertKind::PodDisrupted, INFO), at).without_wait()
}

pub(super) fn vanished(critical: &Critical, gone_since: Time) -> Condition {
    let alert = Alert {
        labels: critical.labels.clone(),
        runbook_url: critical.runbook_url.clone(),
        ..Alert::new(AlertKind::CriticalVanished, severity_at_age(gone_since - critical.created))
    };
    Condition::new(alert, gone_since + VANISHED_AFTER).without_wait()
}

fn alert_of(cronjob: &CronJob, kind: AlertKind, severity: &str) -> Alert {
    let runbook_url = cronjob.settings.runbook_url.clone();
    Alert { labels: cronjob.labels.clone(), runbook_url, ..Alert::new(kind, severity) }
}

fn of_problem(report: &Report, problem: Problem, now: Time) -> Condition {
    let (fault, since) = (report.fault(problem), report.since(problem).unwrap_or(now));
    let alert = Alert {
        reason: problem.reason().into(),
        cause: fault.map(|fault| fault.cause),
        exit_code: fault.and_then(|fault| fault.exit_code),
        // Where runs go on succeeding, as overlapping ones that overrun can, each would start a new series.
        last_success: report.last_success.filter(|&time| time <= since),
        ..alert_of(&report.cronjob, problem.kind().into(), &report.cronjob.settings.severity)
    };
    let condition = Condition::new(alert, since.min(now));
    match problem {
        Problem::Failing(_) if !may_soon_recover(report) => condition.without_wait(),
        _ => condition,
    }
}

/// Whether another run follows close on the newest failure, or on a resume since then.
fn may_soon_recover(report: &Report) -> bool {
    let (Some(failed), Ok(schedule)) = (report.last_failure, &report.schedule) else { return false };
    failed < report.owed_since || schedule.next(failed).is_some_and(|slot| slot - failed <= WAIT)
}

fn suspension(report: &Report) -> Option<Condition> {
    let (cronjob, notes) = (&report.cronjob, &report.notes);
    // Night by night it is resumed in between, so only the loss of one more slot shows that it goes on.
    let still_losing = |first_lost: Time, length: Seconds| report.schedule.as_ref().ok()?.next(first_lost + length - 1);
    if is_critical(cronjob) {
        let began = notes.suspended_since.into_iter().chain(notes.lost_to_suspension_since).min()?;
        let in_one_stretch = notes.suspended_since.map(|since| since + LONG_CRITICAL_SUSPENSION);
        let by_night = notes.lost_to_suspension_since.and_then(|lost| still_losing(lost, LONG_CRITICAL_SUSPENSION));
        let alert = alert_of(cronjob, AlertKind::CriticalSuspended, severity_at_age(began - cronjob.created));
        return Some(Condition::new(alert, in_one_stretch.into_iter().chain(by_night).min()?));
    }
    // One that has never run is a template for runs by hand.
    report.last_schedule?;
    let first_lost = notes.lost_to_suspension_since?;
    let since = match notes.suspended_since {
        Some(suspended) if suspended <= first_lost => first_lost + LONG_SUSPENSION,
        _ => still_losing(first_lost, LONG_SUSPENSION)?,
    };
    Some(Condition::new(alert_of(cronjob, AlertKind::Suspended, INFO), since))
}

fn severity_at_age(age: Seconds) -> &'static str {
    if age < ESTABLISHED_AGE { INFO } else { WARNING }
}
