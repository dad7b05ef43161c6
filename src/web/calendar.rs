//! One CronJob's days, month by month.

use std::collections::BTreeMap;

use maud::{Markup, html};

use super::marks::{DayGrade, describe_day};
use crate::history::{Coverage, Day, MAX_DAYS};
use crate::report::Report;
use crate::time::Date;

const WEEKDAYS: [&str; 7] = ["Mo", "Tu", "We", "Th", "Fr", "Sa", "Su"];

/// `seen` is the last date of which the exporter can know, and is before `today` only while it is out of date.
pub(super) fn render(report: &Report, seen: Date, today: Date) -> Markup {
    let days = &report.history.days;
    let mut counts: BTreeMap<Date, Day> = days.iter().collect();
    if let Some(entry) = report.unsettled_slot() {
        *counts.entry(Date::of(entry.time, report.zone())).or_default() += Day::of_entry(&entry);
    }
    let oldest = counts.keys().next().copied().into_iter().chain(days.observed_from()).fold(today, Date::min);
    let oldest = oldest.max(today - i32::from(MAX_DAYS));
    let born = oldest.min(Date::of(report.cronjob.created, report.zone()));
    let firsts = std::iter::successors(Some(first_of_month(oldest)), |&first| Some(first + days_in_month(first)));
    let mut grades = Vec::new();
    let mut cell = |date: Date| {
        let day = counts.get(&date).copied().unwrap_or_default();
        let coverage = if date > seen { Coverage::Unobserved } else { days.coverage(date, &day) };
        let grade = DayGrade::of(&day, coverage);
        grades.push(grade);
        let (class, symbol, _) = grade.appearance();
        let words = format!("{date}: {}", describe_day(&day, coverage));
        html! { span.day.(class).today[date == today] role="img" title=(words) { (date.civil().day()) b { (symbol) } } }
    };
    let months = html! {
        @for first in firsts.take_while(|&first| first <= today) {
            section.month {
                h3 { (first.civil().strftime("%B %Y")) }
                @for weekday in WEEKDAYS { span.muted aria-hidden="true" { (weekday) } }
                @for _ in 0..first.civil().weekday().to_monday_zero_offset() { span {} }
                @for date in (0..days_in_month(first)).map(|index| first + index) {
                    @if (born..=today).contains(&date) { (cell(date)) } @else { span.day.outside aria-hidden="true" { (date.civil().day()) } }
                }
            }
        }
    };
    html! {
        div.calendar { (months) }
        p.legend {
            @for (class, symbol, meaning) in DayGrade::ALL.into_iter().filter(|grade| grades.contains(grade)).map(DayGrade::appearance) {
                span { span.mark.(class) aria-hidden="true" { (symbol) } " " (meaning) }
            }
        }
    }
}

pub(super) fn first_of_month(date: Date) -> Date {
    date - (i32::from(date.civil().day()) - 1)
}

fn days_in_month(date: Date) -> i32 {
    date.civil().days_in_month().into()
}
