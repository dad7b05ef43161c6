//! The page of all slots and runs, newest first: what failed last night.

use std::sync::Arc;

use maud::{Markup, html};

use super::census::Census;
use super::{Address, Context, Page, Tab, controls, marks, record};
use crate::report::Report;
use crate::views::{Run, RunsQuery};

const TROUBLE: &str = "failed,missed,skipped,unknown";
const OUTCOMES: [(&str, &str); 8] = [
    ("", "any"),
    (TROUBLE, "no success"),
    ("failed", "failed"),
    ("missed", "missed"),
    ("skipped", "skipped"),
    ("unknown", "unknown"),
    ("active", "active"),
    ("succeeded", "succeeded"),
];

pub(super) fn recent_trouble(address: &Address) -> Address {
    address.filters().without(&["state"]).with("view", Tab::Runs).with("outcome", TROUBLE)
}

pub(super) fn render(context: &Context, reports: &[Arc<Report>]) -> Page {
    let (census, matches) = Census::with_matches(reports, &context.filter);
    let address = &context.address;
    let fields = html! {
        (controls::menu("Outcome", "outcome", &OUTCOMES, &address.all("outcome").join(",")))
        (controls::window_end("Since", "since", "24h", address))
        (controls::window_end("Until", "until", "now", address))
    };
    Page::answering("Runs", controls::form(context, &census, fields), answer(context, &census, matches))
}

fn answer(context: &Context, census: &Census, matches: Vec<Arc<Report>>) -> Result<Markup, String> {
    let Context { address, filter, .. } = context;
    let mut runs = RunsQuery::parse(&address.query())?.answer(context.selection(matches))?;
    let offset = filter.offset.min(runs.total);
    let shown: Vec<Run> =
        if offset < runs.total { runs.by_ref().skip(offset).take(filter.limit).collect() } else { Vec::new() };
    let windows = [("12 hours", "12h"), ("24 hours", "24h"), ("3 days", "3d"), ("7 days", "7d")];
    let windows = windows.map(|(words, since)| (words.into(), address.without(&["until"]).with("since", since)));
    Ok(html! {
        (controls::shortcuts(&windows, controls::download("runs", address)))
        @for notice in &runs.notices { p.muted { (notice) } }
        @if !shown.is_empty() {
            table.records {
                (controls::headings(["CronJob"].into_iter().chain(record::HEADINGS)))
                tbody {
                    @for Run { report, entry } in &shown {
                        tr { th scope="row" { (marks::name_link(&report.cronjob.name)) } (record::cells(context, report, entry)) }
                    }
                }
            }
        }
        (controls::paging(context, census, runs.total, "No such slot or run is known in this window."))
    })
}
