//! The page of one CronJob: its explanation, a chart of durations and its history.

use maud::{Markup, html};

use super::layout::{mark, outcome_name, page, verdict};
use crate::explain::{Evidence, Explanation, Options, describe_entry};
use crate::history::{Entry, RECENT_LENGTH};
use crate::monitor::Health;
use crate::report::Report;
use crate::time::{brief, utc};

const BAR_PITCH: usize = 20;
const CHART_HEIGHT: u64 = 80;

pub(super) fn render(report: &Report, health: &Health) -> String {
    let now = health.now.unwrap_or_default();
    let Explanation { diagnoses: causes, facts, next_slots, findings, .. } =
        Explanation::new(report, &Evidence::default(), &Options::default(), now);
    let (name, entries) = (report.cronjob.name.to_string(), report.recent());
    let content = html! {
        h1 { (name) }
        p {
            (verdict(report))
            @if let Some(url) = &report.cronjob.settings.runbook_url { " " a href=(url) rel="noreferrer" { "Runbook" } }
        }
        @for cause in &causes {
            section.cause {
                p { strong { (cause.summary) } }
                @for line in &cause.evidence { p { (line) } }
                p { (cause.fix) }
                @for command in &cause.commands { pre { code { (command.line) } } }
            }
        }
        @if !causes.is_empty() { p.muted { "For Events, messages and exit codes, run " code { "cronjob-exporter explain" } "." } }
        dl {
            @for fact in &facts { dt { (fact.label) } dd { (fact.text) } }
            @if !next_slots.is_empty() { dt { "Next slots" } dd { @for slot in &next_slots { div { (slot.text) } } } }
        }
        @if !findings.is_empty() {
            h2 { "Risks" }
            @for finding in &findings { p { code { (finding.id) } " " (finding.reason) " " (finding.fix) } }
        }
        (durations(&entries))
        @if !entries.is_empty() {
            h2 { "History" }
            table {
                thead { tr { th scope="col" { "Slot" } th scope="col" { "Outcome" } } }
                tbody {
                    @for entry in entries.iter().rev() {
                        tr { td { (utc(entry.time)) } td { (mark(entry.outcome, outcome_name(entry.outcome))) " " (describe_entry(entry)) } }
                    }
                }
            }
        }
    };
    page(&name, health, content)
}

fn durations(entries: &[Entry]) -> Markup {
    let timed: Vec<(&Entry, u32)> = entries.iter().filter_map(|entry| Some((entry, entry.duration?))).collect();
    let Some(longest) = timed.iter().map(|&(_, duration)| duration).max() else { return html! {} };
    html! {
        h2 { "Durations" }
        figure {
            svg viewBox={ "0 0 " (RECENT_LENGTH * BAR_PITCH) " " (CHART_HEIGHT) } role="img" aria-label="Durations of the runs in the history below" {
                @for (index, (entry, duration)) in timed.iter().enumerate() {
                    @let height = (u64::from(*duration) * CHART_HEIGHT / u64::from(longest.max(1))).max(2);
                    rect.(outcome_name(entry.outcome)) x=(index * BAR_PITCH + 1) y=(CHART_HEIGHT - height) width=(BAR_PITCH - 5) height=(height) {
                        title { (utc(entry.time)) ": " (describe_entry(entry)) }
                    }
                }
            }
            figcaption.muted { "Oldest first. The longest took " (brief(longest.into())) ". Hollow bars failed." }
        }
    }
}
