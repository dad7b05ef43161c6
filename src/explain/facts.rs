//! A CronJob's times and limits, in words.

use crate::history::Entry;
use crate::model::Annotation;
use crate::report::{LimitSource, Outcome, Report, RunLimit};
use crate::time::{Time, brief, exact, utc_and_relative};

pub(super) fn facts(report: &Report, now: Time) -> Vec<(&'static str, String)> {
    let (cronjob, settings) = (&report.cronjob, &report.cronjob.settings);
    let past = |time: Option<Time>| time.map(|time| utc_and_relative(time, now.max(time)));
    let origin = |annotation| settings.source(annotation);
    let zone_origin =
        if matches!(cronjob.pattern, Ok((_, None))) && report.schedule.as_ref().is_ok_and(|s| s.interval().is_none()) {
            ", the controller's zone"
        } else {
            ""
        };
    let facts = [
        ("Schedule", Some(format!("\"{}\": {}{zone_origin}", cronjob.schedule_text, report.schedule_in_english()))),
        ("Concurrency", Some(cronjob.concurrency.to_string())),
        ("Last success", past(report.last_success).or(Some("none known".into()))),
        ("Last failure", past(report.last_failure)),
        ("Success deadline", report.success_deadline.map(|time| utc_and_relative(time, now))),
        ("Grace", Some(format!("{}, {}", exact(settings.grace), origin(Annotation::Grace)))),
        ("Start timeout", Some(format!("{}, {}", exact(settings.start_timeout), origin(Annotation::StartTimeout)))),
        (
            "Run limit",
            report
                .active
                .iter()
                .find_map(|run| run.limit)
                .or(report.run_limit)
                .map(|limit| describe_limit(limit, report)),
        ),
        (
            "Tolerates",
            (settings.tolerate > 0)
                .then(|| format!("{} in a row, {}", settings.tolerate, origin(Annotation::Tolerate))),
        ),
    ];
    facts.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

pub(super) fn describe_limit(limit: RunLimit, report: &Report) -> String {
    let origin = match limit.source {
        LimitSource::Annotation => format!("from {}", Annotation::MaxDuration),
        LimitSource::UsualDuration => {
            format!("three times the usual {}", brief(report.usual_duration.unwrap_or_default()))
        }
        LimitSource::Learnt => "learnt from its successes".into(),
        LimitSource::Gap => "the gap between slots, kept within 1h to 12h".into(),
        LimitSource::NoHistory => "as no success has been timed (60 gaps between slots, within 1h to 12h)".into(),
        LimitSource::ActiveDeadline => "from activeDeadlineSeconds".into(),
    };
    format!("{}, {origin}", brief(limit.seconds))
}

/// What became of a slot or run, such as `failed after 2m (DeadlineExceeded)`.
pub fn describe_entry(entry: &Entry) -> String {
    let mut text = match entry.outcome {
        None => "active",
        Some(Outcome::Missed) => "missed: no Job was made",
        Some(Outcome::Skipped) => "skipped: an earlier run was still active",
        Some(Outcome::Unknown) => "unknown: no outcome was seen",
        Some(outcome) => outcome.name(),
    }
    .to_string();
    let details = [
        entry.duration.map(|duration| format!(" after {}", brief(duration.into()))),
        entry.reason.map(|reason| format!(" ({reason})")),
        entry.disruption().map(|reason| format!(", lost a Pod ({reason})")),
        entry.manual.then(|| ", started by hand".into()),
    ];
    text.extend(details.into_iter().flatten());
    text
}
