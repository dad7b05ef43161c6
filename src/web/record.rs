//! The whole record of a slot or run, as a row of a table.

use maud::{Markup, html};

use super::{Context, marks};
use crate::history::Entry;
use crate::model::Outcome;
use crate::report::Report;
use crate::time::{Seconds, brief};
use crate::views::outside_the_history;

pub(super) const HEADINGS: [&str; 7] = ["Slot", "Outcome", "Started", "Ended", "Duration", "Attempts", "Job"];

/// Every slot and run that is kept, oldest first. An active run is among them however many slots have passed it.
pub(super) fn entries(report: &Report) -> Vec<Entry> {
    let mut entries: Vec<Entry> =
        report.history.recent.all().iter().cloned().chain(outside_the_history(report)).collect();
    entries.sort_by_key(|entry| entry.time);
    entries
}

/// One for each of [`HEADINGS`].
pub(super) fn cells(context: &Context, report: &Report, entry: &Entry) -> Markup {
    let (clock, seen, cronjob) = (context.clock(report), context.seen_until(report), &report.cronjob);
    let active = report.active.iter().find(|run| run.uid == entry.run);
    let fault = active.and_then(|run| run.hold.as_ref().or(run.last_fault.as_ref())).or(entry.fault());
    let job = active.map(|run| run.name.clone()).or_else(|| entry.job(cronjob));
    let attempts = active.map_or(entry.attempts, |run| run.attempts);
    let lateness =
        entry.start_delay.map(Seconds::from).filter(|&delay| !entry.manual && delay > cronjob.settings.grace);
    let logs = context.site.logs_url.as_ref().zip(job.as_ref()).map(|(template, job)| {
        template.link(&cronjob.name, job, entry.started().unwrap_or(entry.time), entry.ended().unwrap_or(seen))
    });
    let remarks = [
        entry.reason.map(|reason| reason.to_string()),
        fault.and_then(|fault| fault.container.as_ref()).map(|container| format!("container {container}")),
        fault.and_then(|fault| fault.node.as_ref()).map(|node| format!("node {node}")),
        entry.manual.then(|| "started by hand".into()),
        entry.acknowledged.then(|| "acknowledged".into()),
    ];
    let remarks: Vec<String> = remarks.into_iter().flatten().collect();
    html! {
        td { (clock.dated(entry.time)) }
        td {
            (marks::outcome(entry.outcome))
            @if let Some(fault) = fault {
                " " @if entry.outcome == Some(Outcome::Succeeded) { span.muted { "after " (marks::cause(fault)) } }
                @else { strong { (marks::cause(fault)) } }
            }
            @if !remarks.is_empty() { " " small { (remarks.join(", ")) } }
        }
        td data-label="Started" {
            @if let Some(time) = entry.started() { (clock.beside(time, entry.time)) }
            @if let Some(delay) = lateness { " " small.late { (brief(delay)) " late" } }
        }
        td data-label="Ended" { @if let Some(time) = entry.ended() { (clock.beside(time, entry.time)) } }
        td data-label="Duration" {
            @match (entry.duration, entry.started()) {
                (Some(duration), _) => (brief(duration.into())),
                (None, Some(started)) if entry.outcome.is_none() => { (brief(seen - started)) " " small { "so far" } },
                _ => {},
            }
        }
        td data-label="Attempts" { @if attempts > 0 { (attempts) } }
        td.job {
            @if let Some(job) = &job { span.muted { (job) } }
            @if let Some(url) = logs { " " a href=(url) { "Logs" } }
        }
    }
}
