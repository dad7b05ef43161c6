//! The page that lists every CronJob, worst first.

use std::sync::Arc;

use maud::{Markup, html};

use super::census::Census;
use super::{Context, Page, controls, marks, runs};
use crate::model::Outcome;
use crate::report::Report;
use crate::time::{ago, brief};

pub(super) fn render(context: &Context, reports: &[Arc<Report>]) -> Page {
    let (census, shown, total) = Census::with_worst_first(reports, &context.filter);
    let nothing = if reports.is_empty() { "There is none where this exporter watches." } else { "No CronJob matches." };
    let content = html! {
        div.heading {
            h1 { (headline(context, &census)) }
            a href=(runs::recent_trouble(&context.address)) { "What went wrong in the last 24 hours" }
        }
        (controls::form(context, &census, html! {}))
        @if !shown.is_empty() {
            table.cronjobs {
                (controls::headings(["CronJob", "Verdict", "Recent slots", "Last success", "Next run"]))
                tbody { @for report in shown { (row(context, report)) } }
            }
        }
        (controls::paging(context, &census, total, nothing))
        p.legend { @for outcome in Outcome::ALL.iter().copied().map(Some).chain([None]) { (marks::outcome(outcome)) } }
    };
    let title = if census.troubled == 0 { "CronJobs".into() } else { format!("({}) CronJobs", census.troubled) };
    Page::new(title, content)
}

fn headline(context: &Context, census: &Census) -> String {
    let matching = if context.address.without(&["state"]).is_filtered() { "matching " } else { "" };
    match (census.troubled, census.existing) {
        (0, _) if !context.stale_parts().is_empty() => "No problem had been seen".into(),
        (_, 0) => format!("No {matching}CronJobs"),
        (0, _) => format!("No {matching}CronJob has a problem"),
        (_, 1) => format!("The one {matching}CronJob has a problem"),
        (1, all) => format!("1 of {all} {matching}CronJobs has a problem"),
        (troubled, all) => format!("{troubled} of {all} {matching}CronJobs have a problem"),
    }
}

fn row(context: &Context, report: &Report) -> Markup {
    let clock = context.clock(report);
    html! {
        tr {
            th scope="row" {
                (marks::name_link(&report.cronjob.name))
                small { (report.schedule_in_english()) }
            }
            td {
                (marks::verdict(report))
                @if let Some(time) = report.notes.deleted { " " span.muted { (ago(time, clock.now)) } }
                @if context.is_stale(report) { " " span.badge.stale { "out of date" } }
                small { (marks::tags(context, report, None)) }
            }
            td {
                (marks::strip(report, clock))
                @if let Some(run) = report.active.first() {
                    small {
                        (run.name) " active for " (brief(context.seen_until(report) - run.since))
                        @if report.active.len() > 1 { ", and " (report.active.len() - 1) " more" }
                    }
                }
            }
            td data-label="Last success" {
                @if let Some(time) = report.last_success { (clock.past(time)) } @else { span.muted { "none known" } }
            }
            td data-label="Next run" {
                @if let Some(time) = report.next_schedule { (clock.coming(time)) } @else { span.muted { "none" } }
            }
        }
    }
}
