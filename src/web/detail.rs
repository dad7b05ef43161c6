//! The page of one CronJob: its explanation, its days, its durations and its runs.

use hyper::StatusCode;
use maud::{Markup, html};

use super::{Address, Context, Page, Tab, calendar, controls, durations, marks, record};
use crate::explain::{Diagnosis, Evidence, Explanation, Options};
use crate::history::{RECENT_LENGTH, TROUBLE_LENGTH};
use crate::report::Report;
use crate::time::{ago, brief};

pub(super) fn missing(context: &Context) -> Page {
    let name = context.address.get("cronjob");
    let reason =
        format!("{name} does not exist, was deleted over a week ago, or is not one that this exporter watches.");
    Page::refusal(StatusCode::NOT_FOUND, "No such CronJob is known", &reason)
}

pub(super) fn render(context: &Context, report: &Report) -> Page {
    let (cronjob, clock, seen) = (&report.cronjob, context.clock(report), context.seen_until(report));
    let options = Options { logs_url: context.site.logs_url.as_ref(), kubectl_flags: &context.site.kubectl_flags };
    let explanation = Explanation::new(report, &Evidence::default(), &options, seen);
    let (entries, figures) = (record::entries(report), figures(context, report));
    let other_facts = explanation.facts.iter().filter(|fact| figures.iter().all(|(label, _)| *label != fact.label));
    let daily_report = Address::of_cronjob(&cronjob.name).with("view", Tab::Report).with("daily", true);
    let content = html! {
        div.heading { h1 { (cronjob.name) } }
        p {
            (marks::verdict(report)) " · " (marks::tags(context, report, None))
            @if let Some(url) = &cronjob.settings.runbook_url { " " a href=(url) { "Runbook" } }
        }
        @for diagnosis in &explanation.diagnoses { (diagnosis_box(diagnosis)) }
        @if explanation.diagnoses.iter().any(|diagnosis| diagnosis.is_problem) {
            p.muted { "For Events and messages, run " code { "cronjob-exporter explain" } "." }
        }
        dl.figures { @for (label, figure) in &figures { div { dt { (label) } dd { (figure) } } } }
        div.heading {
            h2 { "Days" }
            a href=(daily_report.with("since", format!("{}d", context.site.history_days))) { "As a table" }
        }
        (calendar::render(report, clock.date(seen), clock.date(clock.now)))
        (durations::render(report, clock, seen))
        @if !entries.is_empty() {
            h2 { "Runs" }
            table.records {
                caption { "The last " (RECENT_LENGTH) ", and the last " (TROUBLE_LENGTH) " that did not succeed" }
                (controls::headings(record::HEADINGS))
                tbody { @for entry in entries.iter().rev() { tr { (record::cells(context, report, entry)) } } }
            }
        }
        h2 { "Schedule and settings" @if context.is_stale(report) { ", as seen " (ago(seen, clock.now)) } }
        dl {
            @for fact in other_facts { dt { (fact.label) } dd { (fact.text) } }
            @if !explanation.next_slots.is_empty() {
                dt { "Next slots" } dd { @for slot in &explanation.next_slots { div { (slot.text) } } }
            }
        }
        @if !explanation.findings.is_empty() {
            h2 { "Risks" }
            @for finding in &explanation.findings { p { code { (finding.id) } " " (finding.reason) " " (finding.fix) } }
        }
    };
    Page::new(cronjob.name.to_string(), content)
}

fn diagnosis_box(diagnosis: &Diagnosis) -> Markup {
    html! {
        section.diagnosis.urgent[diagnosis.is_problem] {
            p { strong { (diagnosis.summary) } }
            @for line in &diagnosis.evidence { p { (line) } }
            p { (diagnosis.fix) @if let Some(url) = &diagnosis.logs_url { " " a href=(url) { "Logs" } } }
            @for command in &diagnosis.commands { small { (command.purpose) } pre { code { (command.line) } } }
        }
    }
}

fn figures(context: &Context, report: &Report) -> Vec<(&'static str, Markup)> {
    let clock = context.clock(report);
    let last_success = report.last_success.map_or_else(|| html! { "none known" }, |time| clock.past(time));
    let figures = [
        ("Last success", Some(last_success)),
        ("Last failure", report.last_failure.map(|time| clock.past(time))),
        ("Next run", report.next_schedule.map(|time| clock.coming(time))),
        (
            "Success rate",
            report.success_ratio.map(|ratio| html! { (marks::percentage(ratio)) " " small { "over 30 days" } }),
        ),
        ("Usual duration", report.usual_duration.map(|usual| html! { (brief(usual)) })),
    ];
    figures.into_iter().filter_map(|(label, figure)| Some((label, figure?))).collect()
}
