//! A CronJob's times and settings, each setting with where it comes from.

use super::Fact;
use super::context::Context;
use super::words::list;
use crate::model::{Annotation, CompleteBy};
use crate::report::{LimitSource, Report, RunLimit};
use crate::time::{brief, exact};

pub(super) fn facts(context: &Context) -> Vec<Fact> {
    let facts = times(context).into_iter().chain(settings(context));
    facts.filter_map(|(label, text)| Some(Fact { label: label.into(), text: text? })).collect()
}

fn times(context: &Context) -> Vec<(&'static str, Option<String>)> {
    let (report, cronjob) = (context.report, context.cronjob());
    let follows_the_clock = report.schedule.as_ref().is_ok_and(|schedule| schedule.interval().is_none());
    let zone =
        if follows_the_clock && matches!(cronjob.pattern, Ok((_, None))) { ", the controller's zone" } else { "" };
    let active: Vec<String> =
        report.active.iter().map(|run| format!("Job {} for {}", run.name, brief(context.now - run.since))).collect();
    vec![
        ("Schedule", Some(format!("\"{}\": {}{zone}", cronjob.schedule_text, report.schedule_in_english()))),
        ("Concurrency", Some(cronjob.concurrency.to_string())),
        ("Active", (!active.is_empty()).then(|| list(active.iter().map(String::as_str)))),
        ("Last success", Some(report.last_success.map_or("none known".into(), |time| context.when_past(time)))),
        ("Last failure", report.last_failure.map(|time| context.when_past(time))),
        ("Success deadline", report.success_deadline.map(|time| context.when(time))),
        ("Acknowledged", report.notes.acknowledged.map(|time| context.when_past(time))),
    ]
}

fn settings(context: &Context) -> Vec<(&'static str, Option<String>)> {
    let (report, settings) = (context.report, &context.cronjob().settings);
    let sourced =
        |annotation, value: Option<String>| value.map(|value| format!("{value}, {}", settings.source(annotation)));
    let run_limit = report.active.iter().find_map(|run| run.limit).or(report.run_limit);
    let complete_by = settings.complete_by.map(|complete_by| match complete_by {
        CompleteBy::TimeOfDay(time) => time.to_string(),
        CompleteBy::AfterSlot(seconds) => format!("{} after the slot", exact(seconds)),
    });
    let tolerated = (settings.tolerate > 0).then(|| format!("{} in a row", settings.tolerate));
    let ignored_checks = (!settings.ignored_checks.is_empty()).then(|| settings.ignored_checks.join(" "));
    vec![
        ("Severity", sourced(Annotation::Severity, Some(settings.severity.to_string()))),
        ("Grace", sourced(Annotation::Grace, Some(exact(settings.grace)))),
        ("Start timeout", sourced(Annotation::StartTimeout, Some(exact(settings.start_timeout)))),
        ("Run limit", run_limit.map(|limit| describe_limit(limit, report))),
        ("Complete by", sourced(Annotation::CompleteBy, complete_by)),
        ("Least duration", sourced(Annotation::MinDuration, settings.min_duration.map(exact))),
        ("Tolerates", sourced(Annotation::Tolerate, tolerated)),
        ("Replaced runs", sourced(Annotation::Replaced, settings.replaced_ok.then(|| "ok".into()))),
        ("Ignored checks", sourced(Annotation::IgnoreChecks, ignored_checks)),
        ("Runbook", sourced(Annotation::RunbookUrl, settings.runbook_url.as_deref().map(|url| format!("<{url}>")))),
    ]
}

pub(super) fn describe_limit(limit: RunLimit, report: &Report) -> String {
    let usual = brief(report.usual_duration.unwrap_or_default());
    let origin = match limit.source {
        LimitSource::Annotation => report.cronjob.settings.source(Annotation::MaxDuration),
        LimitSource::Learnt => format!("learnt from a week or more of successes, which took up to {usual}"),
        LimitSource::UsualDuration => format!("three times the usual {usual}"),
        LimitSource::Gap => "the gap between slots, kept within 1h to 12h".into(),
        LimitSource::NoHistory => "as no success has been timed (60 gaps between slots, within 1h to 12h)".into(),
        LimitSource::ActiveDeadline => "from activeDeadlineSeconds".into(),
    };
    format!("{}, {origin}", brief(limit.seconds))
}
