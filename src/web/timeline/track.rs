//! One CronJob's row of the timeline.

use maud::{Markup, html};

use super::axis::{Axis, WIDTH};
use crate::explain::describe_entry;
use crate::history::{Coverage, Day, Entry};
use crate::model::Outcome;
use crate::report::Report;
use crate::time::{Time, brief};
use crate::views::outcome_name;
use crate::web::clock::Clock;
use crate::web::marks::{DayGrade, describe_day};

pub(super) const HEIGHT: f64 = 24.0;
/// So that a run of seconds can be seen, and pointed at, among the days of a week.
const MIN_BAR_WIDTH: f64 = 2.5;
/// More coming slots than this would touch, and are drawn as one band.
const MAX_COMING_BARS: usize = 120;

pub(super) struct Track<'a> {
    pub report: &'a Report,
    pub axis: &'a Axis<'a>,
    /// The CronJob's own, for the words.
    pub clock: Clock<'a>,
    /// Up to when it is known what happened.
    pub seen: Time,
}

impl Track<'_> {
    /// `entries` are its slots and runs, oldest first.
    pub fn render(&self, entries: &[Entry], background: &Markup) -> Markup {
        let shown: Vec<&Entry> = entries.iter().filter(|entry| self.is_shown(entry)).collect();
        let troubled = shown.iter().filter(|entry| entry.is_trouble()).count();
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img"
                aria-label={ "Slots and runs shown: " (shown.len()) ". Without success: " (troubled) "." } {
                (self.days(entries))
                (background)
                (self.coming())
                // Trouble last, so that no neighbour hides it.
                @for is_trouble in [false, true] {
                    @for entry in shown.iter().filter(|entry| entry.is_trouble() == is_trouble) { (self.entry(entry)) }
                }
            }
        }
    }

    fn end_of(&self, entry: &Entry) -> Time {
        let start = entry.started().unwrap_or(entry.time);
        if entry.outcome.is_none() { self.seen.max(start) } else { entry.ended().unwrap_or(start) }
    }

    fn is_shown(&self, entry: &Entry) -> bool {
        entry.time < self.axis.until() && self.end_of(entry) >= self.axis.from
    }

    /// The outline of a rectangle in the middle of the track.
    fn bar(&self, from: Time, until: Time, height: f64) -> String {
        let left = self.axis.x(from).min(WIDTH - MIN_BAR_WIDTH);
        let width = (self.axis.x(until) - left).max(MIN_BAR_WIDTH);
        format!("M{left:.1} {}h{width:.1}v{height}h-{width:.1}z", (HEIGHT - height) / 2.0)
    }

    /// Each outcome has a shape of its own, so that it reads without colour. A line leads from a slot to a late start.
    fn entry(&self, entry: &Entry) -> Markup {
        let (start, end) = (entry.started().unwrap_or(entry.time), self.end_of(entry));
        let slot = self.axis.x(entry.time);
        let shape = match entry.outcome {
            _ if start >= self.axis.until() => String::new(),
            Some(Outcome::Failed) => self.bar(start, end, 20.0),
            Some(Outcome::Succeeded | Outcome::Unknown) | None => self.bar(start, end, 10.0),
            Some(Outcome::Skipped) => self.bar(start, end, 3.0),
            Some(Outcome::Missed) => format!("M{slot:.1} 3l4 18h-8z"),
        };
        let wait = format!("M{slot:.1} {}H{:.1}", HEIGHT / 2.0, self.axis.x(start));
        html! {
            path.(outcome_name(entry.outcome)) d={ (shape) (wait) } {
                title { (self.clock.text(entry.time)) ": " (describe_entry(entry)) }
            }
        }
    }

    /// Bands for the time before the bars, so that it does not look idle: its runs are kept only as counts, or unseen.
    fn days(&self, entries: &[Entry]) -> Markup {
        let (days, zone) = (&self.report.history.days, self.clock.zone);
        let bars_since = self.report.history.recent.whole_since().or(entries.first().map(|entry| entry.time));
        let until = bars_since.unwrap_or(self.seen).min(self.axis.until());
        let dates = (0..).map(|index| self.clock.date(self.axis.from) + index);
        html! {
            @for date in dates.take_while(|date| date.start(zone).max(self.axis.from) < until) {
                @let (start, end) = (date.start(zone), (date + 1).start(zone).min(until));
                @let day = days.get(date);
                @let coverage = days.coverage(date, &day);
                @let rest = without(day, entries.iter().filter(|entry| self.clock.date(entry.time) == date));
                @if self.has_slot(start.max(self.axis.from), end) && (coverage != Coverage::Whole || !rest.is_empty()) {
                    path.band.(DayGrade::of(&rest, coverage).appearance().0) d=(self.bar(start, end, 10.0)) {
                        title { (date) ": " (describe_day(&day, coverage)) }
                    }
                }
            }
        }
    }

    fn has_slot(&self, from: Time, until: Time) -> bool {
        self.report.schedule.as_ref().is_ok_and(|schedule| schedule.next(from - 1).is_some_and(|slot| slot < until))
    }

    fn coming(&self) -> Markup {
        let (Ok(schedule), Some(next)) = (&self.report.schedule, self.report.next_schedule) else { return html! {} };
        let (after, through) = (next.max(self.axis.from) - 1, self.axis.until() - 1);
        let slots: Vec<Time> =
            schedule.slots(after).take_while(|&slot| slot <= through).take(MAX_COMING_BARS + 1).collect();
        let Some(&first) = slots.first() else { return html! {} };
        let usual = self.report.usual_duration;
        let (shape, count) = if slots.len() > MAX_COMING_BARS {
            let span = schedule.span(after, through);
            (self.bar(first, span.last.unwrap_or(first), 10.0), span.count)
        } else {
            (slots.iter().map(|&slot| self.bar(slot, slot + usual.unwrap_or(0), 10.0)).collect(), slots.len() as u64)
        };
        html! {
            path.coming d=(shape) {
                title {
                    @if count > 1 { (count) " slots from " } (self.clock.text(first))
                    @if let Some(usual) = usual { ", usually " (brief(usual)) }
                }
            }
        }
    }
}

/// The outcomes of a day's slots that have no bar of their own.
fn without<'a>(day: Day, drawn: impl Iterator<Item = &'a Entry>) -> Day {
    let drawn: Day = drawn.map(Day::of_entry).sum();
    let mut rest = Day::default();
    for &outcome in Outcome::ALL {
        *rest.count_mut(outcome) = day.count(outcome).saturating_sub(drawn.count(outcome));
    }
    rest
}
