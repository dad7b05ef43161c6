//! Times as the page shows them: in a CronJob's zone, and with how long ago.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use maud::{Markup, html};

use crate::time::{Date, MINUTE, Time, ago, relative, timestamp};

#[derive(Clone, Copy)]
pub(super) struct Clock<'a> {
    pub zone: &'a TimeZone,
    /// The present, which goes on while the verdicts are out of date.
    pub now: Time,
}

impl Clock<'_> {
    pub fn civil(self, time: Time) -> DateTime {
        self.zone.to_datetime(timestamp(time))
    }

    pub fn date(self, time: Time) -> Date {
        Date::of(time, self.zone)
    }

    /// `Tue 12 Jan 04:30 CET`, with the year and the seconds where they say something.
    pub fn text(self, time: Time) -> String {
        let year = if self.civil(time).year() == self.civil(self.now).year() { "" } else { " %Y" };
        let seconds = if time.unix() % MINUTE == 0 { "" } else { ":%S" };
        let format = format!("%a %-d %b{year} %H:%M{seconds} %Z");
        timestamp(time).to_zoned(self.zone.clone()).strftime(&format).to_string()
    }

    pub fn absolute(self, time: Time) -> Markup {
        element(time, &self.text(time))
    }

    /// The time of day alone, unless its date or offset is not that of `shown`.
    pub fn beside(self, time: Time, shown: Time) -> Markup {
        if self.date(time) == self.date(shown) && time.offset_in(self.zone) == shown.offset_in(self.zone) {
            element(time, &self.civil(time).time().to_string())
        } else {
            self.absolute(time)
        }
    }

    /// How long ago something happened, above when.
    pub fn past(self, time: Time) -> Markup {
        html! { (element(time, &ago(time, self.now))) " " small { (self.text(time)) } }
    }

    /// How soon a slot comes, above when. Verdicts trail the present, so it may have just passed.
    pub fn coming(self, time: Time) -> Markup {
        let words = if time > self.now { relative(time, self.now) } else { "due".into() };
        html! { (element(time, &words)) " " small { (self.text(time)) } }
    }

    /// When, above how long ago or how soon.
    pub fn dated(self, time: Time) -> Markup {
        html! { (self.absolute(time)) " " small { (relative(time, self.now)) } }
    }
}

fn element(time: Time, text: &str) -> Markup {
    html! { time datetime=(time) { (text) } }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schedule::Zones;
    use crate::time::parse_time;

    #[test]
    fn a_time_is_never_ambiguous() {
        let (zone, at) = (Zones::default().get("Europe/Paris").unwrap(), |text| parse_time(text).unwrap());
        let clock = Clock { zone: &zone, now: at("2026-11-01T00:00:00Z") };
        assert_eq!(clock.text(at("2025-12-31T03:30:07Z")), "Wed 31 Dec 2025 04:30:07 CET");
        let (first, repeated) = (at("2026-10-25T00:30:00Z"), at("2026-10-25T01:30:00Z"));
        assert!(clock.beside(first + 5, first).0.contains(">02:30:05<"));
        assert!(clock.beside(repeated, first).0.contains(">Sun 25 Oct 02:30 CET<"));
    }
}
