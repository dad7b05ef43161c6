//! Finds the next slot.
//!
//! The controller's search has quirks on days when a zone shifts at midnight or by half an hour. They decide whether
//! a Job is made, so this search takes the same steps, and a tidier one would be wrong.

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{Timestamp, ToSpan};

use super::Fields;
use crate::time::{DAY, HOUR, MINUTE, Seconds, Time};

const YEARS_TO_SEARCH: i16 = 5;

/// In the Chatham Islands' repeated hour the controller's search can go backwards, which stalls the controller. Later
/// slots are owed all the same, so the search starts again a little later.
pub(super) fn next(fields: &Fields, zone: &TimeZone, after: Time) -> Option<Time> {
    let starts = (0..).map(|minutes| after + minutes * MINUTE);
    starts.map_while(|from| search(fields, zone, from)).find(|&slot| slot > after)
}

fn search(fields: &Fields, zone: &TimeZone, after: Time) -> Option<Time> {
    if fields.minutes == 0 || fields.hours == 0 {
        return None;
    }
    let mut clock = Clock::at(zone, after + 1)?;
    let last_year = clock.wall.year() + YEARS_TO_SEARCH;
    // Only the first field to advance zeroes the smaller ones.
    let mut untouched = true;
    'search: while clock.wall.year() <= last_year {
        while !fields.has_month(clock.wall.month()) {
            if std::mem::take(&mut untouched) {
                clock = clock.showing(clock.wall.date().first_of_month().into())?;
            }
            clock = clock.showing(next_month(clock.wall.date())?.to_datetime(clock.wall.time()))?;
            if clock.wall.month() == 1 {
                continue 'search;
            }
        }
        while !fields.has_day(clock.wall.date()) {
            if std::mem::take(&mut untouched) {
                clock = clock.showing(clock.wall.start_of_day())?;
            }
            clock = clock.next_day()?;
            if clock.wall.day() == 1 {
                continue 'search;
            }
        }
        while !fields.has_hour(clock.wall.hour()) {
            if std::mem::take(&mut untouched) {
                clock = clock.showing(clock.wall.date().at(clock.wall.hour(), 0, 0, 0))?;
            }
            clock = clock.plus(HOUR)?;
            if clock.wall.hour() == 0 {
                continue 'search;
            }
        }
        while !fields.has_minute(clock.wall.minute()) {
            if std::mem::take(&mut untouched) {
                clock = clock.plus(-clock.time.unix().rem_euclid(MINUTE))?;
            }
            clock = clock.toward_minute(fields.minutes)?;
            if clock.wall.minute() == 0 {
                continue 'search;
            }
        }
        if clock.wall.second() == 0 {
            return Some(clock.time);
        }
        untouched = false;
        clock = clock.plus(MINUTE - i64::from(clock.wall.second()))?;
    }
    None
}

/// Overflows into the month after, as Go does: 31 January becomes 3 March.
fn next_month(date: Date) -> Option<Date> {
    date.last_of_month().checked_add(date.day().days()).ok()
}

fn offset_at(zone: &TimeZone, time: Time) -> Option<Seconds> {
    Some(zone.to_offset(Timestamp::from_second(time.unix()).ok()?).seconds().into())
}

/// An instant, and what a clock in the zone shows at it.
#[derive(Clone, Copy)]
struct Clock<'a> {
    zone: &'a TimeZone,
    time: Time,
    offset: Offset,
    wall: DateTime,
}

impl<'a> Clock<'a> {
    fn at(zone: &'a TimeZone, time: Time) -> Option<Self> {
        let timestamp = Timestamp::from_second(time.unix()).ok()?;
        let offset = zone.to_offset(timestamp);
        Some(Self { zone, time, offset, wall: offset.to_datetime(timestamp) })
    }

    fn plus(self, seconds: Seconds) -> Option<Self> {
        Self::at(self.zone, self.time + seconds)
    }

    /// Resolves a wall time as Go's `time.Date` does, in gaps and repeated hours too.
    fn showing(self, wall: DateTime) -> Option<Self> {
        let as_utc = Time::EPOCH + Offset::UTC.to_timestamp(wall).ok()?.as_second();
        let guess = as_utc - offset_at(self.zone, as_utc)?;
        Self::at(self.zone, as_utc - offset_at(self.zone, guess)?)
    }

    fn next_day(self) -> Option<Self> {
        let next = self.showing(self.wall.tomorrow().ok()?)?;
        let next = match i64::from(next.wall.hour()) {
            0 => next,
            hour @ 13.. => next.plus((24 - hour) * HOUR)?,
            hour => next.plus(-hour * HOUR)?,
        };
        // Where a zone skipped a whole day, as Samoa did, the step would otherwise stand still.
        if next.time > self.time { Some(next) } else { self.plus(DAY) }
    }

    /// Jumps to the next listed minute or the top of the hour, or takes one step if the zone shifts on the way.
    fn toward_minute(self, minutes: u64) -> Option<Self> {
        let distance = ((minutes | 1 << 60) >> self.wall.minute()).trailing_zeros();
        let target = self.plus(i64::from(distance) * MINUTE)?;
        if target.offset == self.offset { Some(target) } else { self.plus(MINUTE) }
    }
}
