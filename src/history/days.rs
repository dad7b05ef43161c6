//! What happened on each day, in the CronJob's zone. A run belongs to the day of its slot.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use prost::encoding::{decode_varint, encode_varint};

use super::Entry;
use crate::model::{Outcome, named};
use crate::time::{Date, Seconds};

/// The counts of one day, or their sum over several. Outcomes and durations are those of slots and scheduled runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Day {
    pub succeeded: u64,
    pub failed: u64,
    pub missed: u64,
    pub skipped: u64,
    pub unknown: u64,
    /// Slots lost to a suspension.
    pub suspended: u64,
    /// Attempts beyond the first, of manual runs too.
    pub retries: u64,
    pub manual_succeeded: u64,
    pub manual_failed: u64,
    /// Successes whose duration is not known.
    pub untimed: u64,
    /// The sum of the successes' durations, and the longest of them.
    pub total_seconds: u64,
    pub longest_seconds: u64,
}

named! {
    /// How much of a day the exporter saw.
    Coverage {
        Whole = "whole",
        /// It was not watching all day, and knows only of Jobs that were left or came later.
        Partial = "partial",
        Unobserved = "unobserved",
    }
}

impl Day {
    /// What one settled slot or run adds to its day.
    pub fn of_entry(entry: &Entry) -> Self {
        let mut day = Self { retries: entry.retries().into(), ..Self::default() };
        match (entry.outcome, entry.manual) {
            (Some(Outcome::Succeeded), true) => day.manual_succeeded = 1,
            (Some(Outcome::Failed), true) => day.manual_failed = 1,
            (None, _) | (_, true) => {}
            (Some(outcome), false) => *day.count_mut(outcome) = 1,
        }
        if day.succeeded > 0 {
            day.untimed = entry.duration.is_none().into();
            day.total_seconds = entry.duration.unwrap_or(0).into();
            day.longest_seconds = day.total_seconds;
        }
        day
    }

    pub fn count(mut self, outcome: Outcome) -> u64 {
        *self.count_mut(outcome)
    }

    pub fn count_mut(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Succeeded => &mut self.succeeded,
            Outcome::Failed => &mut self.failed,
            Outcome::Missed => &mut self.missed,
            Outcome::Skipped => &mut self.skipped,
            Outcome::Unknown => &mut self.unknown,
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn success_ratio(&self) -> Option<f64> {
        let judged = self.succeeded + self.failed + self.missed;
        (judged > 0).then(|| self.succeeded as f64 / judged as f64)
    }

    pub fn mean_duration(&self) -> Option<Seconds> {
        self.total_seconds.checked_div(self.succeeded.saturating_sub(self.untimed)).map(|mean| mean as Seconds)
    }

    pub fn longest_duration(&self) -> Option<Seconds> {
        (self.succeeded > self.untimed).then_some(self.longest_seconds as Seconds)
    }

    /// Of two replicas' accounts of one day, the greater saw more.
    pub(crate) fn knowledge(&self) -> impl Ord + use<> {
        let runs = self.succeeded + self.failed + self.manual_succeeded + self.manual_failed;
        (runs, self.missed + self.skipped + self.suspended, self.unknown, self.retries, self.total_seconds)
    }

    /// The commonest first, so that most days mark theirs in one byte.
    fn fields(&mut self) -> [&mut u64; 12] {
        [
            &mut self.succeeded,
            &mut self.longest_seconds,
            &mut self.total_seconds,
            &mut self.failed,
            &mut self.retries,
            &mut self.skipped,
            &mut self.missed,
            &mut self.suspended,
            &mut self.unknown,
            &mut self.manual_succeeded,
            &mut self.manual_failed,
            &mut self.untimed,
        ]
    }

    /// A mask of the fields that are not 0, and then those, all as varints.
    fn pack(mut self, bytes: &mut Vec<u8>) {
        let values = self.fields().map(|field| *field);
        encode_varint(values.iter().rev().fold(0, |mask, &value| mask << 1 | u64::from(value > 0)), bytes);
        values.into_iter().filter(|&value| value > 0).for_each(|value| encode_varint(value, bytes));
    }

    fn unpack(bytes: &mut &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return None;
        }
        let mut day = Self::default();
        let (mut mask, fields) = (decode_varint(bytes).ok()?, day.fields());
        while mask != 0 {
            *fields[mask.trailing_zeros() as usize] = decode_varint(bytes).ok()?;
            mask &= mask - 1;
        }
        Some(day)
    }
}

impl AddAssign for Day {
    fn add_assign(&mut self, mut other: Self) {
        let longest_seconds = self.longest_seconds.max(other.longest_seconds);
        for (sum, value) in self.fields().into_iter().zip(other.fields()) {
            *sum = sum.saturating_add(*value);
        }
        self.longest_seconds = longest_seconds;
    }
}

impl std::iter::Sum for Day {
    fn sum<I: Iterator<Item = Self>>(days: I) -> Self {
        let mut sum = Self::default();
        days.for_each(|day| sum += day);
        sum
    }
}

/// An unbroken run of days, newest first. They are packed, since 10,000 CronJobs have a million of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Days {
    newest: Date,
    packed: Box<[u8]>,
    observed_from: Option<Date>,
}

impl Days {
    /// From the days that have any count, in any order. Those over [`super::MAX_DAYS`] before the newest are dropped.
    pub fn new(observed_from: Option<Date>, days: impl IntoIterator<Item = (Date, Day)>) -> Self {
        let mut days: Vec<(Date, Day)> = days.into_iter().filter(|(_, day)| !day.is_empty()).collect();
        days.sort_by_key(|&(date, _)| std::cmp::Reverse(date));
        days.dedup_by_key(|&mut (date, _)| date);
        let newest = days.first().map(|&(date, _)| date).unwrap_or_default();
        let (mut packed, mut next) = (Vec::new(), newest);
        for (date, day) in days.into_iter().take_while(|&(date, _)| date >= newest - i32::from(super::MAX_DAYS)) {
            (date.0..next.0).for_each(|_| Day::default().pack(&mut packed));
            day.pack(&mut packed);
            next = date - 1;
        }
        Self { newest, packed: packed.into(), observed_from }
    }

    /// The days that have any count, newest first.
    pub fn iter(&self) -> impl Iterator<Item = (Date, Day)> {
        let mut bytes = &self.packed[..];
        let days = std::iter::from_fn(move || Day::unpack(&mut bytes));
        (0..).map(|age| self.newest - age).zip(days).filter(|(_, day)| !day.is_empty())
    }

    /// The same, from this date on.
    pub fn since(&self, first: Date) -> impl Iterator<Item = (Date, Day)> {
        self.iter().take_while(move |&(date, _)| date >= first)
    }

    pub fn get(&self, date: Date) -> Day {
        self.since(date).find(|&(other, _)| other == date).map(|(_, day)| day).unwrap_or_default()
    }

    /// The first day that was watched from its start, or from the CronJob's creation, and is still kept.
    ///
    /// Slots of a later time at which the exporter was away are counted as `unknown`.
    pub fn observed_from(&self) -> Option<Date> {
        self.observed_from
    }

    /// `day` is what [`Self::get`] gives for the date.
    pub fn coverage(&self, date: Date, day: &Day) -> Coverage {
        match self.observed_from {
            Some(first) if date >= first && day.unknown == 0 => Coverage::Whole,
            _ if *day == (Day { unknown: day.unknown, ..Day::default() }) => Coverage::Unobserved,
            _ => Coverage::Partial,
        }
    }

    pub fn observe_from(&mut self, date: Date) {
        self.observed_from = Some(self.observed_from.map_or(date, |first| first.min(date)));
    }

    pub fn add(&mut self, more: impl IntoIterator<Item = (Date, Day)>) {
        let mut days: BTreeMap<Date, Day> = BTreeMap::new();
        more.into_iter().for_each(|(date, day)| *days.entry(date).or_default() += day);
        let mut older = &self.packed[..];
        // Nearly every change is to the newest day, which needs no other unpacked.
        if let (1, Some(&added), Some(mut day)) = (days.len(), days.get(&self.newest), Day::unpack(&mut older)) {
            day += added;
            let mut packed = Vec::new();
            day.pack(&mut packed);
            self.packed = [&packed, older].concat().into();
        } else {
            self.iter().for_each(|(date, day)| *days.entry(date).or_default() += day);
            *self = Self::new(self.observed_from, days);
        }
    }

    /// Takes counts back. The day's longest duration stays.
    pub fn subtract(&mut self, date: Date, mut less: Day) {
        let mut day = self.get(date);
        less.longest_seconds = 0;
        for (count, less) in day.fields().into_iter().zip(less.fields()) {
            *count = count.saturating_sub(*less);
        }
        *self = Self::new(self.observed_from, self.iter().filter(|&(other, _)| other != date).chain([(date, day)]));
    }

    /// Whether [`Self::drop_before`] would change anything.
    pub fn reaches_before(&self, first: Date) -> bool {
        self.observed_from.is_some_and(|date| date < first) || self.iter().any(|(date, _)| date < first)
    }

    pub fn drop_before(&mut self, first: Date) {
        *self = Self::new(self.observed_from.map(|date| date.max(first)), self.since(first));
    }

    /// With each day before `open` taken from whichever account saw more of it.
    pub fn merged(&self, other: &Self, open: Date) -> Self {
        let mut days: Vec<(Date, Day)> = self.iter().chain(other.iter().filter(|&(date, _)| date < open)).collect();
        days.sort_by_key(|(date, day)| std::cmp::Reverse((*date, day.knowledge())));
        // The other's having watched a day counts only once its account of that day can be taken.
        let adopted = other.observed_from.filter(|_| self.observed_from.is_some_and(|first| first <= open));
        Self::new(self.observed_from.into_iter().chain(adopted).min(), days)
    }
}
