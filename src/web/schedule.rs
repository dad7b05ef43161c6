//! The page of coming slots, soonest first: what runs during Saturday's maintenance.

use std::sync::Arc;

use jiff::tz::TimeZone;
use maud::{Markup, html};

use super::census::Census;
use super::clock::Clock;
use super::{Context, Page, Tab, controls, marks, timeline};
use crate::report::Report;
use crate::time::brief;
use crate::views::{ScheduleQuery, Slot};

pub(super) fn render(context: &Context, reports: &[Arc<Report>]) -> Page {
    let (census, matches) = Census::with_matches(reports, &context.filter);
    let fields = html! {
        (controls::window_end("From", "from", "now", &context.address))
        (controls::window_end("Until, or for", "until", "24h", &context.address))
    };
    Page::answering("Schedule", controls::form(context, &census, fields), answer(context, &census, matches))
}

fn answer(context: &Context, census: &Census, matches: Vec<Arc<Report>>) -> Result<Markup, String> {
    let Context { address, filter, .. } = context;
    let mut slots = ScheduleQuery::parse(&address.query())?.answer(context.selection(matches))?;
    let (total, notices) = (slots.total, std::mem::take(&mut slots.notices));
    let utc = Clock { zone: &TimeZone::UTC, now: context.present() };
    let busiest = timeline::name_busiest(address, &slots.load().busiest_minutes(timeline::BUSIEST_MINUTES), utc);
    let wanted = if filter.offset < total { filter.limit } else { 0 };
    let shown: Vec<Slot> = slots.into_slots().skip(filter.offset).take(wanted).collect();
    let windows = [("Next hour", "1h"), ("24 hours", "24h"), ("7 days", "7d")];
    let windows = windows.map(|(words, until)| (words.into(), address.without(&["from"]).with("until", until)));
    Ok(html! {
        (controls::shortcuts(&windows, controls::download("schedule", address)))
        (busiest)
        @for notice in &notices { p.muted { (notice) } }
        @if !shown.is_empty() {
            table.records {
                (controls::headings(["CronJob", "Slot", "Usually takes", "Usually ends", "Severity and labels"]))
                tbody { @for slot in &shown { (row(context, slot)) } }
            }
        }
        (controls::paging(context, census, total, "No slot falls in this window."))
    })
}

fn row(context: &Context, Slot { report, time }: &Slot) -> Markup {
    let clock = context.clock(report);
    html! {
        tr {
            th scope="row" { (marks::name_link(&report.cronjob.name)) }
            td { (clock.dated(*time)) }
            td data-label="Usually takes" { @if let Some(usual) = report.usual_duration { (brief(usual)) } }
            td data-label="Usually ends" { @if let Some(usual) = report.usual_duration { (clock.beside(*time + usual, *time)) } }
            td { (marks::tags(context, report, Some(Tab::Schedule))) }
        }
    }
}
