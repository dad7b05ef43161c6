//! Says a schedule in English.

use std::fmt;

use super::fields::members;
use super::parse::{MONTH_NAMES, WEEKDAY_NAMES};
use super::{Fields, Pattern, Schedule};
use crate::time::exact;

const ALL_HOURS: u32 = (1 << 24) - 1;
const ALL_DAYS: u32 = u32::MAX - 1;
const ALL_MONTHS: u16 = (1 << 13) - 2;
const ALL_WEEKDAYS: u8 = (1 << 7) - 1;
const MOST_LISTED_TIMES: u32 = 6;

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.pattern {
            Pattern::Every(interval) => write!(f, "every {}", exact(*interval)),
            Pattern::Fields(fields) => match describe(fields) {
                Some(text) => write!(f, "{text} ({})", self.zone_name()),
                None => f.write_str("never"),
            },
        }
    }
}

impl Schedule {
    /// `Europe/Paris`, or `UTC+08:00` for a bare offset.
    pub fn zone_name(&self) -> String {
        match self.zone.iana_name() {
            Some(name) => name.into(),
            None => jiff::Timestamp::UNIX_EPOCH.to_zoned(self.zone.clone()).strftime("UTC%:z").to_string(),
        }
    }
}

fn describe(fields: &Fields) -> Option<String> {
    let number = |n: u32| n.to_string();
    let mut text = times_of_day(fields)?;
    let days = list(fields.days.into(), number).map(|days| format!("on day {days} of the month"));
    let weekdays =
        list(fields.weekdays.into(), |n| WEEKDAY_NAMES[n as usize].into()).map(|names| format!("on {names}"));
    let (all_days, all_weekdays) = (fields.days == ALL_DAYS, fields.weekdays == ALL_WEEKDAYS);
    let which_days = match fields.either_day {
        true if all_days || all_weekdays => None,
        true => Some(days.into_iter().chain(weekdays).reduce(|days, weekdays| format!("{days} and also {weekdays}"))?),
        false if !all_days => Some(days?),
        false if !all_weekdays => Some(weekdays?),
        false => None,
    };
    match which_days {
        Some(days) => text += &format!(" {days}"),
        None if text.starts_with("at ") => text += " every day",
        None => {}
    }
    if fields.months != ALL_MONTHS {
        text += &format!(" in {}", list(fields.months.into(), |n| MONTH_NAMES[n as usize - 1].into())?);
    }
    Some(text)
}

fn times_of_day(fields: &Fields) -> Option<String> {
    let (minutes, hours) = (fields.minutes, u64::from(fields.hours));
    if minutes.count_ones() * hours.count_ones() <= MOST_LISTED_TIMES {
        let times =
            members(hours).flat_map(|hour| members(minutes).map(move |minute| format!("{hour:02}:{minute:02}")));
        return Some(format!("at {}", join(times.collect())?));
    }
    let at_minutes = format!("at minute {}", list(minutes, |n| n.to_string())?);
    let during = || list(hours, |n| format!("{n:02}")).map(|hours| format!(" during hour {hours}"));
    let during = if fields.hours == ALL_HOURS { String::new() } else { during()? };
    Some(match (even_step(minutes, 60), even_step(hours, 24)) {
        (Some(1), _) => format!("every minute{during}"),
        (Some(step), _) => format!("every {step} minutes{during}"),
        (None, Some(step @ 2..)) => format!("every {step} hours {at_minutes}"),
        (None, _) => format!("every hour {at_minutes}{during}"),
    })
}

/// The step of a set that starts at 0 and goes evenly round its cycle.
fn even_step(set: u64, cycle: u32) -> Option<u32> {
    let step = members(set).nth(1)?;
    (cycle.is_multiple_of(step) && members(set).eq((0..cycle).step_by(step as usize))).then_some(step)
}

/// `1, 3 and 5 to 9`, or nothing for an empty set.
fn list(set: u64, name: impl Fn(u32) -> String) -> Option<String> {
    let values: Vec<u32> = members(set).collect();
    let items = values.chunk_by(|a, b| a + 1 == *b).flat_map(|run| match run {
        [first, _, .., last] => vec![format!("{} to {}", name(*first), name(*last))],
        _ => run.iter().map(|&value| name(value)).collect(),
    });
    join(items.collect())
}

fn join(mut items: Vec<String>) -> Option<String> {
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}
