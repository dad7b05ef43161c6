//! Counts slots a day at a time, and one by one only where the zone is about to shift.

use jiff::tz::TimeZone;

use super::fields::{members, wall_date};
use super::{Fields, search};
use crate::time::{DAY, END_OF_TIME, HOUR, MINUTE, Seconds, Time, timestamp};

/// The search's quirks reach back from a shift by its size, and no seasonal shift is larger than this.
const SHIFT_MARGIN: Seconds = 3 * HOUR;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub count: u64,
    pub last: Option<Time>,
}

/// The first `limit` slots in `(after, through]`.
pub(super) fn count(fields: &Fields, zone: &TimeZone, after: Time, through: Time, limit: u64) -> Span {
    let mut span = Span::default();
    let mut next_shift = after;
    while span.count < limit
        && let Some(slot) = search::next(fields, zone, span.last.unwrap_or(after)).filter(|&slot| slot <= through)
    {
        span = Span { count: span.count + 1, last: Some(slot) };
        if span.count == limit {
            break;
        }
        if let Some((offset, steady_through)) = steady_stretch(fields, zone, slot, through, &mut next_shift) {
            let steady = count_wall(fields, slot + offset, steady_through + offset, limit - span.count);
            span = Span { count: span.count + steady.count, last: steady.last.map(|wall| wall - offset).or(span.last) };
        }
    }
    span
}

/// As [`count`], on a clock that never shifts.
fn count_wall(fields: &Fields, after: Time, through: Time, limit: u64) -> Span {
    let mut count = 0;
    let mut newest = None;
    for midnight in days_with_slots(fields, after, through) {
        let before = if after >= midnight { fields.rank(after - midnight) } else { 0 };
        let taken = (fields.rank((through - midnight).min(DAY - 1)) - before).min(limit - count);
        if taken > 0 {
            count += taken;
            newest = Some((midnight, before + taken));
        }
        if count == limit {
            break;
        }
    }
    Span { count, last: newest.and_then(|(midnight, rank)| Some(midnight + fields.select(rank)?)) }
}

/// Visits each slot in `(after, through]`.
pub(super) fn each(fields: &Fields, zone: &TimeZone, after: Time, through: Time, mut visit: impl FnMut(Time)) {
    let (mut last, mut next_shift) = (after, after);
    while let Some(slot) = search::next(fields, zone, last).filter(|&slot| slot <= through) {
        visit(slot);
        last = slot;
        let Some((offset, steady_through)) = steady_stretch(fields, zone, slot, through, &mut next_shift) else {
            continue;
        };
        for midnight in days_with_slots(fields, slot + offset, steady_through + offset) {
            for hour in members(fields.hours.into()) {
                let top_of_hour = midnight - offset + i64::from(hour) * HOUR;
                let slots = members(fields.minutes).map(|minute| top_of_hour + i64::from(minute) * MINUTE);
                for later in slots.filter(|&later| later > slot && later <= steady_through) {
                    visit(later);
                    last = later;
                }
            }
        }
        if steady_through == through {
            break;
        }
    }
}

/// The zone's offset at a slot, and until when later slots follow from the wall clock alone. None if none do.
/// `next_shift` remembers the zone's next shift from one call to the next.
fn steady_stretch(
    fields: &Fields,
    zone: &TimeZone,
    slot: Time,
    through: Time,
    next_shift: &mut Time,
) -> Option<(Seconds, Time)> {
    if slot >= *next_shift {
        let shift = zone.following(timestamp(slot)).next();
        *next_shift = shift.map_or(END_OF_TIME + SHIFT_MARGIN, |shift| Time::from_unix(shift.timestamp().as_second()));
    }
    let (offset, steady_through) = (slot.offset_in(zone), through.min(*next_shift - SHIFT_MARGIN));
    // A slot that a quirk has put off the pattern leads to more quirks.
    (steady_through > slot && fields.matches_wall(slot + offset)).then_some((offset, steady_through))
}

/// The midnight of each matching day from that of `after` to that of `through`, on a clock that never shifts.
fn days_with_slots(fields: &Fields, after: Time, through: Time) -> impl Iterator<Item = Time> {
    let dates = std::iter::successors(wall_date(after), |date| date.tomorrow().ok());
    let midnights = (0..).map(move |days| after - after.unix().rem_euclid(DAY) + days * DAY);
    let days = midnights.take_while(move |&midnight| midnight <= through).zip(dates);
    days.filter(|&(_, date)| fields.has_month(date.month()) && fields.has_day(date)).map(|(midnight, _)| midnight)
}
