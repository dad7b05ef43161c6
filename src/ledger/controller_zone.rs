//! The zone of CronJobs that name none. No API shows it, but their started slots give its offset away.

use jiff::tz::{Offset, TimeZone};

use crate::schedule::Fields;
use crate::time::Time;

const QUARTER_HOUR: i32 = 15 * 60;

pub(super) enum ControllerZone {
    Stated(TimeZone),
    /// Seconds east of UTC.
    Inferred(i32),
}

impl ControllerZone {
    pub fn new(stated: Option<TimeZone>) -> Self {
        stated.map_or(Self::Inferred(0), Self::Stated)
    }

    pub fn zone(&self) -> TimeZone {
        match self {
            Self::Stated(zone) => zone.clone(),
            Self::Inferred(offset) => Offset::from_seconds(*offset).map_or(TimeZone::UTC, TimeZone::fixed),
        }
    }

    /// Takes each CronJob's fields with its newest started slot. Returns the offset if it has changed.
    pub fn infer<'a>(&mut self, evidence: impl Iterator<Item = (&'a Fields, Time)> + Clone) -> Option<i32> {
        let Self::Inferred(current) = self else { return None };
        let misfits =
            |offset: i32| evidence.clone().filter(move |(fields, slot)| !fields.matches_wall(slot + i64::from(offset)));
        misfits(*current).next()?;
        // Nearest to UTC first, so that the smallest offset wins a tie.
        let offsets = (0..=14 * 4).flat_map(|quarters| [quarters, -quarters]).filter(|&quarters| quarters >= -12 * 4);
        let (mut best, mut fewest) = (0, usize::MAX);
        for offset in offsets.map(|quarters| quarters * QUARTER_HOUR) {
            let count = misfits(offset).take(fewest).count();
            if count < fewest {
                (best, fewest) = (offset, count);
            }
        }
        (std::mem::replace(current, best) != best).then_some(best)
    }
}
