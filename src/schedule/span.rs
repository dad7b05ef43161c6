//! Counts slots a day at a time, and one by one only where the zone is about to shift.

use jiff::tz::TimeZone;

use super::fields::wall_date;
use super::{Fields, search};
use crate::time::{DAY, END_OF_TIME, HOUR, Seconds, Time, timestamp};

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
        if slot >= next_shift {
            next_shift = zone
                .following(timestamp(slot))
                .next()
                .map_or(END_OF_TIME + SHIFT_MARGIN, |shift| Time::from_unix(shift.timestamp().as_second()));
        }
        let steady_through = through.min(next_shift - SHIFT_MARGIN);
        // A slot that a quirk has put off the pattern leads to more quirks.
        let offset = slot.offset_in(zone);
        if steady_through > slot && fields.matches_wall(slot + offset) {
            let steady = count_wall(fields, slot + offset, steady_through + offset, limit - span.count);
            span = Span { count: span.count + steady.count, last: steady.last.map(|wall| wall - offset).or(span.last) };
        }
    }
    span
}

/// The same on a clock that never shifts.
fn count_wall(fields: &Fields, after: Time, through: Time, limit: u64) -> Span {
    let mut count = 0;
    let mut newest = None;
    let dates = std::iter::successors(wall_date(after), |date| date.tomorrow().ok());
    let midnights = (0..).map(|days| after - after.unix().rem_euclid(DAY) + days * DAY);
    for (midnight, date) in midnights.take_while(|&midnight| midnight <= through).zip(dates) {
        if !fields.has_month(date.month()) || !fields.has_day(date) {
            continue;
        }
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
