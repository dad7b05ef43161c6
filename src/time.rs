//! Instants and durations in whole seconds, as Kubernetes keeps them.

use std::fmt;
use std::num::NonZeroI64;
use std::ops::{Add, Sub};

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// An instant. Two instants differ by [`Seconds`], and cannot be added.
///
/// It holds Unix seconds plus a bias. That keeps it from being 0, so an `Option<Time>` takes no more room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(NonZeroI64);
pub type Seconds = i64;

impl Time {
    /// Earlier than anything that a cluster reports.
    pub const EPOCH: Self = Self::new(0);
    const BIAS: i64 = 1 << 62;

    const fn new(seconds: i64) -> Self {
        Self(NonZeroI64::new(seconds + Self::BIAS).expect("no instant is that early"))
    }

    /// Kept between the epoch and [`END_OF_TIME`].
    pub const fn from_unix(seconds: i64) -> Self {
        Self::new(if seconds < 0 {
            0
        } else if seconds > END_OF_TIME.unix() {
            END_OF_TIME.unix()
        } else {
            seconds
        })
    }

    pub const fn unix(self) -> i64 {
        self.0.get() - Self::BIAS
    }

    /// What a clock in the zone is ahead of UTC at this instant.
    pub fn offset_in(self, zone: &TimeZone) -> Seconds {
        zone.to_offset(timestamp(self)).seconds().into()
    }
}

impl Default for Time {
    fn default() -> Self {
        Self::EPOCH
    }
}

impl Add<Seconds> for Time {
    type Output = Self;

    fn add(self, seconds: Seconds) -> Self {
        Self::new(self.unix() + seconds)
    }
}

impl Sub<Seconds> for Time {
    type Output = Self;

    fn sub(self, seconds: Seconds) -> Self {
        Self::new(self.unix() - seconds)
    }
}

impl Sub for Time {
    type Output = Seconds;

    fn sub(self, earlier: Self) -> Seconds {
        self.unix() - earlier.unix()
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&timestamp(*self), f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A calendar date, as the number of days since 1970-01-01.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Date(pub i32);

impl Date {
    pub fn of(time: Time, zone: &TimeZone) -> Self {
        Self((time.unix() + time.offset_in(zone)).div_euclid(DAY) as i32)
    }

    pub fn civil(self) -> jiff::civil::Date {
        TimeZone::UTC.to_datetime(timestamp(Time::new(i64::from(self.0) * DAY))).date()
    }

    /// Its first instant in the zone.
    pub fn start(self, zone: &TimeZone) -> Time {
        zone.to_timestamp(self.civil().into()).map_or(END_OF_TIME, |start| Time::from_unix(start.as_second()))
    }
}

impl Add<i32> for Date {
    type Output = Self;

    fn add(self, days: i32) -> Self {
        Self(self.0 + days)
    }
}

impl Sub<i32> for Date {
    type Output = Self;

    fn sub(self, days: i32) -> Self {
        Self(self.0 - days)
    }
}

/// `2027-01-12`.
impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.civil(), f)
    }
}

impl fmt::Debug for Date {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

pub const MINUTE: Seconds = 60;
pub const HOUR: Seconds = 60 * MINUTE;
pub const DAY: Seconds = 24 * HOUR;
pub const WEEK: Seconds = 7 * DAY;
pub const YEAR: Seconds = 365 * DAY;

/// 9999-12-01. Instants are clamped to it, so that adding a duration can never overflow.
pub const END_OF_TIME: Time = Time::new(253_399_622_400);
/// The longest duration in a flag or an annotation.
pub const MAX_DURATION: Seconds = 100 * YEAR;

const NANOS: i128 = 1_000_000_000;

/// The last success and the newest slot never go back, so one from the far future would hide every later problem.
pub fn is_believable(time: Time, now: Time) -> bool {
    time < now + YEAR
}

pub fn timestamp(time: Time) -> Timestamp {
    Timestamp::from_second(Time::from_unix(time.unix()).unix()).unwrap_or_default()
}

/// Reads an RFC 3339 time.
pub fn parse_time(text: &str) -> Result<Time, String> {
    match text.parse::<Timestamp>() {
        Ok(time) => Ok(Time::from_unix(time.as_second())),
        // The last hours of year 9999 are beyond jiff, and a common way to write "never".
        Err(_) if text.starts_with("9999-12-3") => Ok(END_OF_TIME),
        Err(_) => Err(format!("{text:.40?} is not a time such as 2027-01-12T10:30:00Z")),
    }
}

/// Reads a duration in a flag or an annotation: Go's syntax, plus `d` for days.
pub fn parse_duration(text: &str) -> Result<Seconds, String> {
    match nanoseconds(text.trim(), true).map(|nanos| nanos / NANOS) {
        Some(seconds) if seconds > i128::from(MAX_DURATION) => Err("longer than the limit of 100 years".into()),
        Some(seconds @ 0..) => Ok(seconds as Seconds),
        _ => Err("not a duration such as 90s, 1h30m or 2d".into()),
    }
}

/// Reads a duration as Go's `time.ParseDuration` does, dropping fractions of a second.
pub fn parse_go_duration(text: &str) -> Option<Seconds> {
    let nanos = i64::try_from(nanoseconds(text, false)?).ok()?;
    Some(nanos / NANOS as i64)
}

fn nanoseconds(text: &str, allow_days: bool) -> Option<i128> {
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total: i128 = 0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => NANOS,
            "m" => NANOS * i128::from(MINUTE),
            "h" => NANOS * i128::from(HOUR),
            "d" if allow_days => NANOS * i128::from(DAY),
            _ => return None,
        };
        total = total.checked_add(scale(number, unit)?)?;
        rest = tail;
        if rest.is_empty() {
            return Some(sign * total);
        }
    }
}

/// A decimal number times `unit`, without the rounding of floats.
fn scale(number: &str, unit: i128) -> Option<i128> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(18)];
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(digits.checked_mul(unit)? / 10_i128.pow(fraction.len() as u32))
}

/// The two largest units, such as `2d3h` or `45s`.
pub fn brief(duration: Seconds) -> String {
    spell(duration, 2)
}

/// Every unit, such as `1h30m10s`.
pub fn exact(duration: Seconds) -> String {
    spell(duration, 4)
}

fn spell(duration: Seconds, units: usize) -> String {
    let mut rest = duration.max(0);
    let mut text = String::new();
    let all = [(DAY, 'd'), (HOUR, 'h'), (MINUTE, 'm'), (1, 's')];
    for (size, letter) in all.into_iter().skip_while(|&(size, _)| size > duration).take(units) {
        if rest >= size {
            text += &format!("{}{letter}", rest / size);
            rest %= size;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

/// `5m ago` or `in 2h`.
pub fn relative(time: Time, now: Time) -> String {
    if time > now { format!("in {}", brief(time - now)) } else { ago(time, now) }
}

/// `5m ago`, for something that has happened. "Now" trails the news, so that may be later than `now`.
pub fn ago(time: Time, now: Time) -> String {
    format!("{} ago", brief(now - time))
}

/// `2027-01-12 10:30:00 UTC`.
pub fn utc(time: Time) -> String {
    timestamp(time).strftime("%F %T UTC").to_string()
}

/// `2027-01-12 10:30:00 UTC (5m ago)`.
pub fn utc_and_relative(time: Time, now: Time) -> String {
    format!("{} ({})", utc(time), relative(time, now))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_write_them() {
        for (text, seconds) in [("90s", 90), ("1h30m", 5400), ("2d", 2 * DAY), (" 1.5h ", 5400), ("0", 0), (".5m", 30)]
        {
            assert_eq!(parse_duration(text), Ok(seconds), "{text}");
        }
        for text in
            ["", "soon", "5", "-1h", "1.2.3s", ".s", "1w", "99999999d", "99999999999999999999999999999999999999999h"]
        {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }

    #[test]
    fn go_durations_have_no_days_and_fit_in_64_bits() {
        assert_eq!(parse_go_duration("-1h"), Some(-HOUR));
        assert_eq!(parse_go_duration("1d"), None);
        assert_eq!(parse_go_duration("2562048h"), None);
    }

    #[test]
    fn brief_durations_keep_two_units() {
        assert_eq!([0, 59, 3600, 3661, 90_000].map(brief), ["0s", "59s", "1h", "1h1m", "1d1h"]);
    }

    #[test]
    fn what_has_happened_is_never_in_the_future() {
        assert_eq!([ago(Time::new(100), Time::new(160)), ago(Time::new(103), Time::new(100))], ["1m ago", "0s ago"]);
        assert_eq!(relative(Time::new(103), Time::new(100)), "in 3s");
    }

    #[test]
    fn far_times_are_clamped() {
        assert_eq!(parse_time("9999-12-31T23:59:59Z"), Ok(END_OF_TIME));
        assert_eq!(parse_time("0001-01-01T00:00:00Z"), Ok(Time::EPOCH));
    }
}
