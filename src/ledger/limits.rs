//! How long a run may take.

use crate::model::Settings;
use crate::report::{LimitSource, RunLimit};
use crate::schedule::Schedule;
use crate::time::{HOUR, Seconds, Time};

const SHORTEST: Seconds = HOUR;
const LONGEST: Seconds = 12 * HOUR;

pub(super) struct Limits<'a> {
    pub settings: &'a Settings,
    pub schedule: Option<&'a Schedule>,
    pub usual_duration: Option<Seconds>,
}

impl Limits<'_> {
    pub fn of_slot(&self, slot: Time, active_deadline: Option<Seconds>) -> RunLimit {
        let limit = |seconds, source| RunLimit { seconds, source };
        if let Some(seconds) = self.settings.max_duration {
            return limit(seconds, LimitSource::Annotation);
        }
        let gap = self.schedule.and_then(|schedule| schedule.next(slot)).map_or(LONGEST, |next| next - slot);
        let (floor, other) = match self.usual_duration {
            Some(usual) => {
                (limit(gap.clamp(SHORTEST, LONGEST), LimitSource::Gap), limit(3 * usual, LimitSource::UsualDuration))
            }
            None => (
                limit((60 * gap).clamp(SHORTEST, LONGEST), LimitSource::NoHistory),
                limit(active_deadline.unwrap_or(0), LimitSource::ActiveDeadline),
            ),
        };
        if other.seconds > floor.seconds { other } else { floor }
    }
}
