//! The API server's time, set against the monotonic clock. This machine's wall clock is never used.

use std::time::Duration;

use tokio::time::Instant;

use crate::time::{Seconds, Time};

/// A `Date` has whole seconds, and servers behind one balancer differ by a little.
const TOLERANCE: Seconds = 3;
/// Up to here the earlier of two times is safe to go by. A larger shift may have moved the controller's slots too.
const HARMLESS_SHIFT: Seconds = 30;
const ADOPT_AFTER: Duration = Duration::from_secs(120);

/// The `Date` of one answer.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub date: Time,
    pub sent: Instant,
    pub received: Instant,
}

impl Reading {
    /// The server's time at that instant, rounded down.
    pub fn time_at(self, instant: Instant) -> Time {
        let seconds = |from: Instant, to: Instant| to.saturating_duration_since(from).as_secs() as Seconds;
        self.date + seconds(self.received, instant) - seconds(instant, self.received)
    }

    pub fn agrees_with(self, other: Self) -> bool {
        let round_trips = (self.received - self.sent) + (other.received - other.sent);
        self.shift_to(other).abs() <= TOLERANCE + round_trips.as_secs() as Seconds
    }

    fn shift_to(self, other: Self) -> Seconds {
        other.date - self.time_at(other.received)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agreement {
    Agreed,
    /// The reading is so far off that either clock may be the one that the controller goes by.
    Disputed(Seconds),
    /// The shift has held, and is the time from now on.
    Adopted(Seconds),
}

pub(super) struct ServerClock {
    trusted: Reading,
    /// The first of an unbroken series of readings that agree with each other, and not with the trusted one.
    rival: Option<Reading>,
}

impl ServerClock {
    /// The reading must be one that another has agreed with.
    pub fn new(trusted: Reading) -> Self {
        Self { trusted, rival: None }
    }

    pub fn time_at(&self, instant: Instant) -> Time {
        let time = self.trusted.time_at(instant);
        match self.rival {
            Some(rival) if self.trusted.shift_to(rival).abs() <= HARMLESS_SHIFT => time.min(rival.time_at(instant)),
            _ => time,
        }
    }

    pub fn read(&mut self, reading: Reading) -> Agreement {
        if self.trusted.agrees_with(reading) {
            *self = Self::new(reading);
            return Agreement::Agreed;
        }
        let shift = self.trusted.shift_to(reading);
        let rival = self.rival.filter(|rival| rival.agrees_with(reading)).unwrap_or(reading);
        if reading.received - rival.received >= ADOPT_AFTER {
            *self = Self::new(reading);
            return Agreement::Adopted(shift);
        }
        self.rival = Some(rival);
        if shift.abs() <= HARMLESS_SHIFT { Agreement::Agreed } else { Agreement::Disputed(shift) }
    }
}
