//! The five fields of a cron expression, as bit sets.

use jiff::civil::Date;

use crate::time::{DAY, HOUR, MINUTE, Seconds, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fields {
    pub minutes: u64,
    pub hours: u32,
    pub days: u32,
    pub months: u16,
    pub weekdays: u8,
    /// Neither day field is a star, so a day that matches one of them is enough.
    pub either_day: bool,
    /// A step that is far from the interval it suggests, such as `*/90` or `*/45` for minutes.
    pub misleading_step: bool,
}

impl Fields {
    pub(super) fn has_minute(&self, minute: i8) -> bool {
        self.minutes >> minute & 1 == 1
    }

    pub(super) fn has_hour(&self, hour: i8) -> bool {
        self.hours >> hour & 1 == 1
    }

    pub(super) fn has_month(&self, month: i8) -> bool {
        self.months >> month & 1 == 1
    }

    pub(super) fn has_day(&self, date: Date) -> bool {
        let day = self.days >> date.day() & 1 == 1;
        let weekday = self.weekdays >> date.weekday().to_sunday_zero_offset() & 1 == 1;
        if self.either_day { day || weekday } else { day && weekday }
    }

    /// Whether a clock that shows `wall`, given as the instant at which UTC shows it, is at a slot.
    pub fn matches_wall(&self, wall: Time) -> bool {
        let of_day = wall.unix().rem_euclid(DAY);
        of_day % MINUTE == 0
            && self.has_minute((of_day / MINUTE % 60) as i8)
            && self.has_hour((of_day / HOUR) as i8)
            && wall_date(wall).is_some_and(|date| self.has_month(date.month()) && self.has_day(date))
    }

    /// How many slots of a matching day lie at or before `of_day`.
    pub(super) fn rank(&self, of_day: Seconds) -> u64 {
        let (hour, minute) = (of_day / HOUR, of_day / MINUTE % 60);
        let whole_hours = (self.hours & ((1 << hour) - 1)).count_ones() * self.minutes.count_ones();
        let this_hour = if self.has_hour(hour as i8) { (self.minutes & ((2 << minute) - 1)).count_ones() } else { 0 };
        u64::from(whole_hours + this_hour)
    }

    /// The time of day of a matching day's slot with this rank.
    pub(super) fn select(&self, rank: u64) -> Option<Seconds> {
        let (index, per_hour) = (rank as usize - 1, self.minutes.count_ones() as usize);
        let hour = members(self.hours.into()).nth(index / per_hour)?;
        let minute = members(self.minutes).nth(index % per_hour)?;
        Some(i64::from(hour) * HOUR + i64::from(minute) * MINUTE)
    }
}

pub(super) fn wall_date(wall: Time) -> Option<Date> {
    jiff::Timestamp::from_second(wall.unix()).ok().map(|time| jiff::tz::Offset::UTC.to_datetime(time).date())
}

/// The numbers in a bit set, ascending.
pub(crate) fn members(set: u64) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)))
        .take_while(|&rest| rest != 0)
        .map(u64::trailing_zeros)
}
