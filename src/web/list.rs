//! The page that lists every CronJob, worst first.

use maud::{Markup, html};

use super::filter::{Filter, is_in_state, link, states};
use super::layout::{mark, moment, outcome_name, page, strip, verdict};
use crate::monitor::View;
use crate::report::{Outcome, Report};
use crate::time::{Time, ago, relative};

pub(super) fn render(view: &View, filter: &Filter) -> String {
    let matches = filter.apply(&view.reports);
    let shown = &matches[filter.offset.min(matches.len())..];
    let shown = &shown[..filter.limit.min(shown.len())];
    let census = Census::of(view);
    let troubled = census.states[0].1;
    let page_at = |offset| Filter { offset, ..filter.clone() }.link();
    let content = html! {
        h1 {
            @match (troubled, view.reports.len()) {
                (_, 0) => "No CronJobs",
                (0, _) if view.health.synced => "No CronJob has a problem",
                (0, _) => "No problem was seen before sight was lost",
                (1, all) => { "1 of " (all) " CronJobs has a problem" },
                (_, all) => { (troubled) " of " (all) " CronJobs have a problem" },
            }
        }
        (form(&census, filter))
        @if shown.is_empty() {
            p.muted { "Nothing matches." }
        } @else {
            table.cronjobs {
                thead { tr { @for heading in ["CronJob", "Verdict", "Recent slots", "Last success", "Next run"] { th scope="col" { (heading) } } } }
                tbody { @for report in shown { (row(report, view.health.now.unwrap_or_default())) } }
            }
        }
        nav aria-label="Pages" {
            @if filter.offset > 0 { a rel="prev" href=(page_at(filter.offset.saturating_sub(filter.limit))) { "Previous" } }
            @if !shown.is_empty() { span.muted { (filter.offset + 1) "–" (filter.offset + shown.len()) " of " (matches.len()) } }
            @if filter.offset.saturating_add(shown.len()) < matches.len() { a rel="next" href=(page_at(filter.offset + shown.len())) { "Next" } }
        }
        p.legend {
            @for outcome in Outcome::ALL.iter().copied().map(Some).chain([None]) {
                span { (mark(outcome, outcome_name(outcome))) " " (outcome_name(outcome)) }
            }
        }
    };
    page("CronJobs", &view.health, content)
}

struct Census<'a> {
    namespaces: Vec<&'a str>,
    /// How many CronJobs are in each state, with `problem` first.
    states: Vec<(&'static str, usize)>,
}

impl<'a> Census<'a> {
    /// In one pass, since the reports of a large cluster do not fit in a CPU's cache.
    fn of(view: &'a View) -> Self {
        let mut census = Self { namespaces: Vec::new(), states: states().map(|state| (state, 0)).collect() };
        for report in &view.reports {
            census.namespaces.push(&report.cronjob.name.namespace);
            census.states.iter_mut().for_each(|(state, count)| *count += usize::from(is_in_state(report, state)));
        }
        census.namespaces.dedup();
        census
    }
}

fn form(census: &Census, filter: &Filter) -> Markup {
    html! {
        form role="search" {
            label { "Search" input type="search" name="q" value=(filter.search); }
            label { "Namespace"
                select name="namespace" {
                    option value="" { "all" }
                    @for &namespace in &census.namespaces { option selected[namespace == filter.namespace] { (namespace) } }
                }
            }
            label { "State"
                select name="state" {
                    option value="" { "any" }
                    @for &(state, count) in &census.states {
                        option value=(state) selected[state == filter.state] { (state) " (" (count) ")" }
                    }
                }
            }
            button { "Filter" }
        }
    }
}

fn row(report: &Report, now: Time) -> Markup {
    let name = &report.cronjob.name;
    html! {
        tr {
            th scope="row" {
                a href=(link(&[("cronjob", &name.to_string())])) { span.muted { (name.namespace) "/" } (name.name) }
                small.muted { (report.schedule_in_english()) }
            }
            td { (verdict(report)) }
            td { (strip(report)) }
            td data-label="Last success" { (moment(report.last_success, |time| ago(time, now), "never")) }
            td data-label="Next run" { (moment(report.next_schedule, |time| relative(time, now), "none")) }
        }
    }
}
