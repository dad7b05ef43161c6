//! Cron schedules, exactly as the Kubernetes CronJob controller evaluates them.

mod describe;
mod fields;
mod parse;
mod search;
mod span;
mod zones;

use jiff::tz::TimeZone;

pub use self::fields::Fields;
pub(crate) use self::fields::members;
pub use self::parse::{MAX_SCHEDULE_LENGTH, Pattern, ScheduleError};
pub(crate) use self::parse::{MONTH_NAMES, expand_shorthand};
pub use self::span::Span;
pub use self::zones::Zones;
use crate::time::{END_OF_TIME, Seconds, Time, YEAR};

/// A pattern with all that it needs to name instants.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub pattern: Pattern,
    pub zone: TimeZone,
    /// An instant that `@every` counts from.
    pub anchor: Time,
}

impl Schedule {
    /// The first slot later than `after`.
    pub fn next(&self, after: Time) -> Option<Time> {
        let slot = match &self.pattern {
            Pattern::Fields(fields) => search::next(fields, &self.zone, after)?,
            Pattern::Every(interval) => after + *interval - (after - self.anchor).rem_euclid(*interval),
        };
        (slot <= END_OF_TIME).then_some(slot)
    }

    /// The slots later than `after`, in order.
    pub fn slots(&self, after: Time) -> impl Iterator<Item = Time> {
        std::iter::successors(self.next(after), |&slot| self.next(slot))
    }

    /// The slots in `(after, through]`, counted without visiting them.
    pub fn span(&self, after: Time, through: Time) -> Span {
        self.span_up_to(after, through, u64::MAX)
    }

    /// Visits the slots in `(after, through]` in order, far quicker than [`Self::slots`] finds them.
    pub fn each_slot(&self, after: Time, through: Time, visit: impl FnMut(Time)) {
        match &self.pattern {
            Pattern::Fields(fields) => span::each(fields, &self.zone, after, through.min(END_OF_TIME), visit),
            Pattern::Every(_) => self.slots(after).take_while(|&slot| slot <= through).for_each(visit),
        }
    }

    /// The `n`th slot later than `after`, counting from 1, if it comes within a century.
    pub fn nth(&self, after: Time, n: u64) -> Option<Time> {
        let span = self.span_up_to(after, after + 100 * YEAR, n);
        span.last.filter(|_| span.count == n)
    }

    /// The newest `keep` slots in `(after, through]`, oldest first.
    pub fn newest(&self, after: Time, through: Time, keep: u64) -> impl Iterator<Item = Time> {
        let older = self.span(after, through).count.saturating_sub(keep);
        let after = self.span_up_to(after, through, older).last.unwrap_or(after);
        self.slots(after).take_while(move |&slot| slot <= through)
    }

    /// Whether the schedule fires at this instant.
    pub fn has_slot(&self, time: Time) -> bool {
        self.next(time - 1) == Some(time)
    }

    /// The interval of an `@every` schedule.
    pub fn interval(&self) -> Option<Seconds> {
        match self.pattern {
            Pattern::Every(interval) => Some(interval),
            Pattern::Fields(_) => None,
        }
    }

    fn span_up_to(&self, after: Time, through: Time, limit: u64) -> Span {
        let through = through.min(END_OF_TIME);
        if through <= after || limit == 0 {
            return Span::default();
        }
        match &self.pattern {
            Pattern::Fields(fields) => span::count(fields, &self.zone, after, through, limit),
            Pattern::Every(interval) => {
                self.next(after).filter(|&first| first <= through).map_or_else(Span::default, |first| {
                    let count = ((through - first) as u64 / *interval as u64 + 1).min(limit);
                    Span { count, last: Some(first + (count as i64 - 1) * interval) }
                })
            }
        }
    }
}
