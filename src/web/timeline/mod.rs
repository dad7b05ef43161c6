//! The page that draws all CronJobs against one time axis, past and coming.

mod axis;
mod load;
mod track;

use std::sync::Arc;

use jiff::tz::TimeZone;
use maud::{Markup, html};

use self::axis::{Axis, Span};
use self::load::Load;
pub(super) use self::load::{BUSIEST_MINUTES, name_busiest};
use self::track::{HEIGHT, Track};
use super::census::{Census, Choices};
use super::clock::Clock;
use super::{Context, Page, controls, marks, record};
use crate::report::{Report, State};
use crate::schedule::Zones;
use crate::time::{END_OF_TIME, Time, WEEK, parse_time};

pub(super) fn render(context: &Context, reports: &[Arc<Report>]) -> Page {
    let Context { address, filter, .. } = context;
    let (mut ranks, mut matches, mut zones) = (Vec::new(), Vec::new(), Choices::default());
    let census = Census::take(reports, filter, |index, report| {
        ranks.push((report.rank(), index));
        matches.push(report.clone());
        zones.add(report.zone().iana_name().unwrap_or("UTC"));
    });
    let shown: Vec<&Report> = filter.page(ranks).into_iter().map(|(_, index)| &*reports[index]).collect();

    let zones: Vec<&str> = zones.all().into_iter().flatten().copied().collect();
    let zone_name = match (address.get("zone"), &zones[..]) {
        ("", &[shared]) => shared,
        ("", _) => "UTC",
        (chosen, _) => chosen,
    };
    let zone = Zones::default().get(zone_name).or(Err("zone is not one such as Europe/Paris".to_string()));
    let axis = zone.as_ref().map_err(String::clone).and_then(|zone| axis_of(context, zone));

    let others = zones.into_iter().filter(|&zone| zone != "UTC");
    let zones: Vec<_> = ["UTC"].into_iter().chain(others).map(|zone| (zone, zone)).collect();
    let from = axis.as_ref().ok().filter(|_| !address.get("from").is_empty()).map(|axis| axis.clock.civil(axis.from));
    let fields = html! {
        input type="hidden" name="span" value=(axis.as_ref().map_or(Span::Day, |axis| axis.span));
        label { "From" input type="datetime-local" name="from" value=[from.map(|from| from.strftime("%FT%R").to_string())]; }
        (controls::menu("Zone", "zone", &zones, zone_name))
    };
    let answer = axis.and_then(|axis| {
        let total = matches.len();
        let load = Load::new(&axis, context.selection(matches))?;
        Ok(html! {
            (navigation(context, &axis))
            @if !shown.is_empty() { (name_busiest(address, &load.busiest, axis.clock)) (drawing(context, &axis, &load, &shown)) }
            (controls::paging(context, &census, total, "No CronJob matches."))
            (legend())
        })
    });
    Page::answering("Timeline", controls::form(context, &census, fields), answer)
}

fn axis_of<'a>(context: &Context, zone: &'a TimeZone) -> Result<Axis<'a>, String> {
    let clock = Clock { zone, now: context.present() };
    let span = match context.address.get("span") {
        "" => Span::Day,
        name => Span::named(name).ok_or("span is not hour, day or week")?,
    };
    let from = match context.address.get("from") {
        "" => span.start_around(clock.now),
        text => parse_time(text)
            .ok()
            .or_else(|| parse_local(text, zone))
            .ok_or("from is not a time such as 2027-01-12T10:30")?,
    };
    Ok(Axis { span, from: axis::whole_minute(from.min(END_OF_TIME - WEEK)), clock })
}

/// What a browser sends for a date and time, which has no zone.
fn parse_local(text: &str, zone: &TimeZone) -> Option<Time> {
    Some(Time::from_unix(zone.to_timestamp(text.parse().ok()?).ok()?.as_second()))
}

fn navigation(context: &Context, axis: &Axis) -> Markup {
    let address = &context.address;
    let shifted = |seconds| address.with("from", axis.from + seconds);
    let with_span = |span: Span| {
        let middle = axis.from + axis.span.seconds() / 2;
        let from =
            if address.get("from").is_empty() { String::new() } else { (middle - span.seconds() / 2).to_string() };
        address.with("span", span).with("from", from)
    };
    html! {
        nav.shortcuts aria-label="Time" {
            a href=(shifted(-axis.span.seconds())) { "Earlier" }
            a href=(address.without(&["from"])) { "Now" }
            a href=(shifted(axis.span.seconds())) { "Later" }
            span.muted { (axis.clock.absolute(axis.from)) " to " (axis.clock.absolute(axis.until())) }
            span.aside {
                @for &span in Span::ALL { " " a href=(with_span(span)) aria-current=[(span == axis.span).then_some("true")] { (span) } }
            }
        }
    }
}

fn drawing(context: &Context, axis: &Axis, load: &Load, reports: &[&Report]) -> Markup {
    let ticks = axis.ticks();
    let now = Some(axis.clock.now).filter(|&now| axis.contains(now));
    let lines = |class: &str, times: &mut dyn Iterator<Item = Time>| {
        html! { path.(class) d={ @for time in times { (format!("M{:.1} 0v{HEIGHT}", axis.x(time))) } } {} }
    };
    let background = html! {
        (lines("grid", &mut ticks.iter().map(|&(time, _)| time)))
        (lines("busiest", &mut load.busiest.iter().map(|busy| busy.minute)))
        (lines("now", &mut now.into_iter()))
    };
    html! {
        div.timeline {
            div.axis aria-hidden="true" {
                span {}
                svg { @for (time, label) in &ticks { text x=(axis.percent(*time)) y="70%" dx="2" { (label) } } }
            }
            div.load { span.muted { "Starts each minute" } (load.render(&background)) }
            @for &report in reports {
                @let state = report.state();
                div {
                    span {
                        (marks::name_link(&report.cronjob.name))
                        @if state != State::Healthy { " " (marks::badge(state)) }
                    }
                    @let track = Track { report, axis, clock: context.clock(report), seen: context.seen_until(report) };
                    (track.render(&record::entries(report), &background))
                }
            }
        }
    }
}

fn legend() -> Markup {
    let samples = [
        ("succeeded", "M2 7h12v10H2z", "succeeded"),
        ("failed", "M4 2h8v20H4z", "failed"),
        ("missed", "M8 3l5 18H3z", "missed"),
        ("skipped", "M2 11h12v3H2z", "skipped"),
        ("unknown", "M2 7h12v10H2z", "unknown"),
        ("active", "M2 7h12v10H2z", "active"),
        ("coming", "M2 7h12v10H2z", "coming"),
        ("band good", "M0 7h16v10H0z", "kept as a day's counts"),
        ("band", "M0 7h16v10H0z", "not all observed"),
        ("busiest", "M8 0v24", "busiest minutes"),
        ("now", "M8 0v24", "now"),
    ];
    html! {
        p.legend {
            @for (class, shape, meaning) in samples {
                span { svg viewBox="0 0 16 24" aria-hidden="true" { path.(class) d=(shape) {} } " " (meaning) }
            }
        }
    }
}
