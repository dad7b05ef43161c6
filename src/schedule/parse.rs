//! Reads the cron dialect that Kubernetes accepts.

use super::Fields;
use crate::time::{Seconds, parse_go_duration};

/// Listing every value of every field takes under 400 bytes.
pub const MAX_SCHEDULE_LENGTH: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Fields(Fields),
    Every(Seconds),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    #[error("the schedule is longer than {MAX_SCHEDULE_LENGTH} bytes")]
    TooLong,
    #[error("the schedule needs five fields: minute, hour, day of month, month and weekday")]
    FieldCount,
    #[error("the {} field takes {} to {}, ascending ranges, lists and steps", .0.name, .0.min, .0.max)]
    Field(&'static Field),
    #[error("the only shorthands are @yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly and @every")]
    Shorthand,
    #[error("@every takes a duration in h, m and s, such as 1h30m")]
    Interval,
    #[error("the time zone is not in the zone database; names look like Europe/Paris")]
    Zone,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Field {
    name: &'static str,
    min: u64,
    max: u64,
    names: &'static [&'static str],
}

pub(crate) const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAY_NAMES: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

static FIELDS: [Field; 5] = [
    Field { name: "minute", min: 0, max: 59, names: &[] },
    Field { name: "hour", min: 0, max: 23, names: &[] },
    Field { name: "day of month", min: 1, max: 31, names: &[] },
    Field { name: "month", min: 1, max: 12, names: &MONTH_NAMES },
    Field { name: "weekday", min: 0, max: 6, names: &WEEKDAY_NAMES },
];

impl Pattern {
    /// The pattern, and the zone in its `TZ=` or `CRON_TZ=` prefix if it has one.
    pub fn parse(text: &str) -> Result<(Self, Option<&str>), ScheduleError> {
        if text.len() > MAX_SCHEDULE_LENGTH {
            return Err(ScheduleError::TooLong);
        }
        match text.strip_prefix("TZ=").or_else(|| text.strip_prefix("CRON_TZ=")) {
            Some(rest) => {
                let (zone, rest) = rest.split_once(' ').ok_or(ScheduleError::FieldCount)?;
                Ok((parse_pattern(rest.trim())?, Some(zone)))
            }
            None => Ok((parse_pattern(text)?, None)),
        }
    }
}

/// The five fields that a word such as `@daily` stands for. Any other text stays as it is.
pub(crate) fn expand_shorthand(text: &str) -> &str {
    match text {
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        _ => text,
    }
}

fn parse_pattern(text: &str) -> Result<Pattern, ScheduleError> {
    if let Some(duration) = text.strip_prefix("@every ") {
        return parse_go_duration(duration)
            .map(|seconds| Pattern::Every(seconds.max(1)))
            .ok_or(ScheduleError::Interval);
    }
    let text = expand_shorthand(text);
    if text.starts_with('@') {
        return Err(ScheduleError::Shorthand);
    }
    let words: [&str; 5] = text.split_whitespace().collect::<Vec<_>>().try_into().or(Err(ScheduleError::FieldCount))?;
    let mut sets = [Set::default(); 5];
    for ((set, word), field) in sets.iter_mut().zip(words).zip(&FIELDS) {
        for item in word.split(',').filter(|item| !item.is_empty()) {
            set.add(item, field).ok_or(ScheduleError::Field(field))?;
        }
    }
    let [minutes, hours, days, months, weekdays] = sets;
    Ok(Pattern::Fields(Fields {
        minutes: minutes.bits,
        hours: hours.bits as u32,
        days: days.bits as u32,
        months: months.bits as u16,
        weekdays: weekdays.bits as u8,
        either_day: !days.star && !weekdays.star,
        misleading_step: sets.iter().any(|set| set.misleading_step),
    }))
}

#[derive(Clone, Copy, Default)]
struct Set {
    bits: u64,
    star: bool,
    misleading_step: bool,
}

impl Set {
    fn add(&mut self, item: &str, field: &Field) -> Option<()> {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(number(step).filter(|&step| step > 0)?)),
            None => (item, None),
        };
        let (low, high) = range.split_once('-').map_or((range, None), |(low, high)| (low, Some(high)));
        let star = matches!(low, "*" | "?");
        let (first, last) = match high {
            _ if star => (field.min, field.max),
            Some(high) if high.contains('-') => return None,
            Some(high) => (field.value(low)?, field.value(high)?),
            None if step.is_some() => (field.value(low)?, field.max),
            None => (field.value(low)?, field.value(low)?),
        };
        let step = step.unwrap_or(1);
        self.star |= star && step == 1;
        let size = field.max - field.min + 1;
        self.misleading_step |= step > size || star && step < size && 2 * step > size;
        self.bits |= (first..=last).step_by(step.min(64) as usize).fold(0, |bits, value| bits | 1 << value);
        (first <= last).then_some(())
    }
}

impl Field {
    fn value(&self, text: &str) -> Option<u64> {
        let named = self.names.iter().position(|name| name[..3].eq_ignore_ascii_case(text));
        let value = named.map(|index| self.min + index as u64).or_else(|| number(text))?;
        (self.min..=self.max).contains(&value).then_some(value)
    }
}

fn number(text: &str) -> Option<u64> {
    text.parse::<i64>().ok()?.try_into().ok()
}
