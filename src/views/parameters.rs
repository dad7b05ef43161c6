//! The values that the queries take, spelt alike in a flag and in a URL.

use std::fmt;
use std::str::FromStr;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use crate::model::Outcome;
use crate::time::{Date, Seconds, Time, exact, parse_duration, parse_time};

const ACTIVE: &str = "active";

/// One end of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    At(Time),
    /// The whole of this day is within the window.
    On(Date),
    /// Back in a query about the past, and ahead in one about the future.
    After(Seconds),
}

impl When {
    /// The window's first instant. `from_now` turns a duration into a time.
    pub(super) fn start(self, zone: &TimeZone, from_now: impl FnOnce(Seconds) -> Time) -> Time {
        match self {
            Self::At(time) => time,
            Self::On(date) => date.start(zone),
            Self::After(seconds) => Time::from_unix(from_now(seconds).unix()),
        }
    }

    /// The first instant after the window.
    pub(super) fn end(self, zone: &TimeZone, from_now: impl FnOnce(Seconds) -> Time) -> Time {
        match self {
            Self::On(date) => (date + 1).start(zone),
            other => other.start(zone, from_now),
        }
    }
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let date = || parse_time(&format!("{text}T00:00:00Z")).map(|time| Self::On(Date::of(time, &TimeZone::UTC)));
        let duration = || parse_duration(if text == "now" { "0" } else { text }).map(Self::After);
        parse_time(text).map(Self::At).or_else(|_| date()).or_else(|_| duration()).map_err(|_| {
            "not a duration such as 12h or 30d, a date such as 2027-01-12, or a time such as 2027-01-12T10:30:00Z"
                .into()
        })
    }
}

impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::At(time) => time.fmt(f),
            Self::On(date) => date.fmt(f),
            Self::After(seconds) => f.write_str(&exact(*seconds)),
        }
    }
}

/// What one row of a report stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum By {
    #[default]
    CronJob,
    Namespace,
    /// A copied label, by its key or its Prometheus name.
    Label(CompactString),
}

impl FromStr for By {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (text, text.strip_prefix("label:")) {
            ("cronjob", _) => Ok(Self::CronJob),
            ("namespace", _) => Ok(Self::Namespace),
            (_, Some(key)) if !key.is_empty() => Ok(Self::Label(key.into())),
            _ => Err("not cronjob, namespace or label:KEY".into()),
        }
    }
}

impl fmt::Display for By {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CronJob => f.write_str("cronjob"),
            Self::Namespace => f.write_str("namespace"),
            Self::Label(key) => write!(f, "label:{key}"),
        }
    }
}

/// A run that is active has no outcome yet.
pub fn outcome_name(outcome: Option<Outcome>) -> &'static str {
    outcome.map_or(ACTIVE, Outcome::name)
}

/// The reverse of [`outcome_name`].
pub fn parse_outcome(text: &str) -> Result<Option<Outcome>, String> {
    let all = || Outcome::ALL.iter().copied().map(Some).chain([None]);
    let names = || all().map(outcome_name).collect::<Vec<_>>().join(", ");
    all().find(|&outcome| outcome_name(outcome) == text.trim()).ok_or_else(|| format!("not one of {}", names()))
}

/// Hands `set` each parameter of a query string that has a value, and names the one that it refuses.
pub fn read(query: &str, mut set: impl FnMut(&str, &str) -> Result<(), String>) -> Result<(), String> {
    let mut given = form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty());
    given.try_for_each(|(key, value)| set(&key, &value).map_err(|error| format!("{key} is {error}")))
}

pub fn parse_switch(text: &str) -> Result<bool, String> {
    text.parse().map_err(|_| "not true or false".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_value_reads_back_as_it_is_written() {
        for text in ["12h", "30d", "1h30m", "2027-01-12", "2027-01-12T10:30:00Z"] {
            assert_eq!(text.parse::<When>().unwrap().to_string(), text);
        }
        for text in ["cronjob", "namespace", "label:app.kubernetes.io/name"] {
            assert_eq!(text.parse::<By>().unwrap().to_string(), text);
        }
        assert_eq!("2027-01-12 11:30+01:00".parse(), "2027-01-12T10:30:00Z".parse::<When>());
    }

    #[test]
    fn a_time_with_no_zone_is_not_guessed_at() {
        for text in ["2027-01-12T10:30", "01/12/2027", "2027-02-30", "-1h", "12", ""] {
            assert!(text.parse::<When>().is_err(), "{text}");
        }
    }
}
