//! Charts of one CronJob's durations, against its run limit.

use maud::{Markup, html};

use super::clock::Clock;
use crate::explain::describe_entry;
use crate::history::Entry;
use crate::report::Report;
use crate::time::{Date, Seconds, Time, brief};
use crate::views::outcome_name;

/// A limit further than this many times above the longest bar would flatten them all, so it is named and not drawn.
const MAX_LIMIT_RATIO: Seconds = 8;
/// So that a few bars do not become slabs.
const MIN_COLUMNS: usize = 20;
/// In percent of the chart's height. The rest is room for the label of the top line.
const PLOT_HEIGHT: f64 = 86.0;
const MIN_BAR_HEIGHT: f64 = 1.5;

struct Bar {
    column: usize,
    class: &'static str,
    seconds: Seconds,
    /// A paler bar behind it.
    longest: Seconds,
    words: String,
}

/// `seen` is the time up to which active runs are known to have lasted.
pub(super) fn render(report: &Report, clock: Clock, seen: Time) -> Markup {
    let limit = report.active.iter().find_map(|run| run.limit).or(report.run_limit).map(|limit| limit.seconds);
    let (runs, days) = (run_chart(&report.recent(), limit, clock, seen), day_chart(report, limit, clock.date(seen)));
    html! {
        @if runs.is_some() || days.is_some() {
            h2 { "Durations" }
            div.charts { @for chart in days.into_iter().chain(runs) { (chart) } }
        }
    }
}

fn run_chart(entries: &[Entry], limit: Option<Seconds>, clock: Clock, seen: Time) -> Option<Markup> {
    let timed = entries.iter().filter_map(|entry| match entry.outcome {
        Some(_) => Some((entry, Seconds::from(entry.duration?))),
        None => Some((entry, (seen - entry.started()?).max(0))),
    });
    let timed: Vec<(&Entry, Seconds)> = timed.collect();
    let ends = [timed.first()?, timed.last()?].map(|(entry, _)| clock.text(entry.time));
    let bars = timed.iter().enumerate().map(|(column, &(entry, seconds))| Bar {
        column,
        class: outcome_name(entry.outcome),
        seconds,
        longest: seconds,
        words: format!("{}: {}", clock.text(entry.time), describe_entry(entry)),
    });
    Some(chart("The last runs. Hollow bars failed.", &bars.collect::<Vec<_>>(), timed.len(), limit, ends))
}

fn day_chart(report: &Report, limit: Option<Seconds>, today: Date) -> Option<Markup> {
    let days = report.history.days.iter().filter(|&(date, _)| date <= today);
    let timed: Vec<_> =
        days.filter_map(|(date, day)| Some((date, day.mean_duration()?, day.longest_duration()?))).collect();
    let [_, .., (first, ..)] = timed[..] else { return None };
    let column = |date: Date| (date.0 - first.0) as usize;
    let bars = timed.iter().map(|&(date, mean, longest)| Bar {
        column: column(date),
        class: "succeeded",
        seconds: mean,
        longest,
        words: format!("{date}: mean {}, longest {}", brief(mean), brief(longest)),
    });
    let ends = [first, today].map(|date| date.to_string());
    Some(chart("Each day's mean success, and its longest.", &bars.collect::<Vec<_>>(), column(today) + 1, limit, ends))
}

/// The bars end at the right edge. All lengths are percentages, so that the text keeps its size at any width.
fn chart(caption: &str, bars: &[Bar], columns: usize, limit: Option<Seconds>, [first, last]: [String; 2]) -> Markup {
    let longest = bars.iter().map(|bar| bar.longest).max().unwrap_or(0).max(1);
    let drawn_limit = limit.filter(|&limit| limit <= longest * MAX_LIMIT_RATIO);
    let top = longest.max(drawn_limit.unwrap_or(0));
    let height = |seconds: Seconds| (seconds as f64 / top as f64 * PLOT_HEIGHT).max(MIN_BAR_HEIGHT);
    let percent = |value: f64| format!("{value:.2}%");
    let pitch = 100.0 / columns.max(MIN_COLUMNS) as f64;
    let rectangle = |class: &str, column: usize, seconds| {
        let left = 100.0 - (columns - column) as f64 * pitch;
        html! {
            rect.(class) x=(percent(left)) y=(percent(100.0 - height(seconds))) width=(percent(pitch * 0.75)) height=(percent(height(seconds))) {}
        }
    };
    let level = |seconds| percent(100.0 - height(seconds));
    html! {
        figure {
            figcaption { (caption) }
            svg role="img" aria-label={ "The longest took " (brief(longest)) } {
                @for bar in bars {
                    g {
                        title { (bar.words) }
                        @if bar.longest > bar.seconds { (rectangle("longest", bar.column, bar.longest)) }
                        (rectangle(bar.class, bar.column, bar.seconds))
                    }
                }
                line.grid x2="100%" y1=(level(longest)) y2=(level(longest)) {}
                text y=(level(longest)) dy="-4" { "longest " (brief(longest)) }
                @if let Some(limit) = drawn_limit {
                    line.limit x2="100%" y1=(level(limit)) y2=(level(limit)) {}
                    text.limit x="100%" y=(level(limit)) dy="-4" { "limit " (brief(limit)) }
                } @else if let Some(limit) = limit {
                    text.limit x="100%" y=(level(top)) dy="-4" { "limit " (brief(limit)) " ↑" }
                }
            }
            small.ends { @if first != last { span { (first) } " to " } span { (last) } }
        }
    }
}
