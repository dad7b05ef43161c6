//! The stretch of time that the timeline shows, and where an instant falls on it.

use crate::model::named;
use crate::time::{DAY, HOUR, MINUTE, Seconds, Time, WEEK};
use crate::web::clock::Clock;

/// The width of every track, in the units of its drawing.
pub(super) const WIDTH: f64 = 1000.0;
/// Every zone's hours and midnights fall on a multiple of this.
const TICK_GRID: Seconds = 5 * MINUTE;

named! {
    Span {
        Hour = "hour",
        Day = "day",
        Week = "week",
    }
}

impl Span {
    pub fn seconds(self) -> Seconds {
        match self {
            Self::Hour => HOUR,
            Self::Day => DAY,
            Self::Week => WEEK,
        }
    }

    fn tick_interval(self) -> Seconds {
        match self {
            Self::Hour => 10 * MINUTE,
            Self::Day => 4 * HOUR,
            Self::Week => DAY,
        }
    }

    /// From then it shows three parts of the past to one of what is coming.
    pub fn start_around(self, now: Time) -> Time {
        now - self.seconds() * 3 / 4
    }
}

pub(super) fn whole_minute(time: Time) -> Time {
    Time::from_unix(time.unix() - time.unix().rem_euclid(MINUTE))
}

pub(super) struct Axis<'a> {
    pub span: Span,
    pub from: Time,
    pub clock: Clock<'a>,
}

impl Axis<'_> {
    pub fn until(&self) -> Time {
        self.from + self.span.seconds()
    }

    pub fn contains(&self, time: Time) -> bool {
        (self.from..self.until()).contains(&time)
    }

    /// An instant outside the axis is at its nearer end.
    pub fn x(&self, time: Time) -> f64 {
        ((time - self.from) as f64 / self.span.seconds() as f64).clamp(0.0, 1.0) * WIDTH
    }

    pub fn percent(&self, time: Time) -> String {
        format!("{:.2}%", self.x(time) / WIDTH * 100.0)
    }

    /// Round times on the zone's clock, each with its label.
    pub fn ticks(&self) -> Vec<(Time, String)> {
        let first = self.from + (-self.from.unix()).rem_euclid(TICK_GRID);
        let candidates = (0..).map(|index| first + index * TICK_GRID).take_while(|&time| time < self.until());
        let local = |time: Time| time.unix() + time.offset_in(self.clock.zone);
        // Where a shift skips a round time, the first instant after it stands in.
        let interval = |time: Time| local(time).div_euclid(self.span.tick_interval());
        let ticks = candidates.filter(|&time| interval(time) != interval(time - TICK_GRID));
        let label = |time: Time| {
            let is_new_day = self.clock.date(time) != self.clock.date(time - TICK_GRID);
            self.clock.civil(time).strftime(if is_new_day { "%a %-d" } else { "%H:%M" }).to_string()
        };
        ticks.map(|time| (time, label(time))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::Zones;
    use crate::time::parse_time;

    fn ticks(zone: &str, span: Span, from: &str) -> Vec<String> {
        let (zone, from) = (Zones::default().get(zone).unwrap(), parse_time(from).unwrap());
        let axis = Axis { span, from, clock: Clock { zone: &zone, now: from } };
        axis.ticks().iter().map(|(time, label)| format!("{label} {}", &time.to_string()[11..16])).collect()
    }

    #[test]
    fn ticks_follow_the_zones_clock() {
        assert_eq!(
            ticks("Europe/Paris", Span::Day, "2027-03-27T18:01:00Z"),
            ["20:00 19:00", "Sun 28 23:00", "04:00 02:00", "08:00 06:00", "12:00 10:00", "16:00 14:00", "20:00 18:00"]
        );
        assert_eq!(ticks("Asia/Kathmandu", Span::Hour, "2027-01-12T10:00:00Z")[..2], ["15:50 10:05", "16:00 10:15"]);
        // Chile has no midnight on that Sunday.
        assert_eq!(ticks("America/Santiago", Span::Week, "2027-09-03T12:00:00Z")[1], "Sun 5 04:00");
    }
}
