//! A CronJob's slots, as far as they are certain.
//!
//! A CronJob with a zone of its own has one schedule. One without may run in any named zone that fits the inferred
//! offset, so after a daylight-saving shift a slot has come only once it has come in all of them.

use super::controller_zone::ControllerZone;
use crate::model::CronJob;
use crate::schedule::{Pattern, Schedule, ScheduleError, Span};
use crate::time::{HOUR, MINUTE, Seconds, Time};

const DAYLIGHT_SAVING_SHIFTS: [Seconds; 2] = [30 * MINUTE, HOUR];

pub(super) struct Timetable {
    pub schedule: Schedule,
    zone_is_inferred: bool,
    shifted: Vec<Schedule>,
}

impl Timetable {
    /// `anchor` is the instant that `@every` counts from.
    pub fn new(cronjob: &CronJob, controller: &ControllerZone, anchor: Time) -> Result<Self, ScheduleError> {
        let schedule = cronjob.schedule(controller.zone(), anchor)?;
        let zone_is_inferred = controller.is_inferred() && matches!(cronjob.pattern, Ok((Pattern::Fields(_), None)));
        let shifted = controller.shifted().iter().filter(|_| zone_is_inferred);
        let shifted = shifted.map(|zone| Schedule { zone: zone.clone(), ..schedule.clone() }).collect();
        Ok(Self { schedule, zone_is_inferred, shifted })
    }

    /// Where to look for the slots that follow `slot`, or `owed_since` if that is later.
    ///
    /// A slot that came under another offset stands for the one that this offset puts a shift later.
    pub fn after(&self, slot: Option<Time>, owed_since: Time) -> Time {
        let Some(slot) = slot.filter(|&slot| slot > owed_since) else { return owed_since };
        if !self.zone_is_inferred || self.fits(slot) {
            return slot;
        }
        DAYLIGHT_SAVING_SHIFTS.into_iter().map(|shift| slot + shift).find(|&twin| self.fits(twin)).unwrap_or(slot)
    }

    fn fits(&self, time: Time) -> bool {
        matches!(self.schedule.pattern, Pattern::Fields(fields) if fields.matches_wall(time + time.offset_in(&self.schedule.zone)))
    }

    /// The slots in `(after, through]`, less the newest where another zone has fewer.
    pub fn span(&self, after: Time, through: Time) -> Span {
        let span = self.schedule.span(after, through);
        match self.shifted.iter().map(|other| other.span(after, through).count).min() {
            Some(count) if count < span.count => Span { count, last: self.schedule.nth(after, count) },
            _ => span,
        }
    }

    /// The `n`th slot later than `after`, in the zone that has it last.
    pub fn nth(&self, after: Time, n: u64) -> Option<Time> {
        let slot = self.schedule.nth(after, n)?;
        Some(self.shifted.iter().filter_map(|other| other.nth(after, n)).fold(slot, Time::max))
    }
}
