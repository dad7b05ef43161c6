//! How long a run may take.

use super::durations::WINDOW_DAYS;
use super::results::Results;
use crate::history::Days;
use crate::model::CronJob;
use crate::report::{LimitSource, RunLimit};
use crate::schedule::Schedule;
use crate::time::{DAY, Date, HOUR, MAX_DURATION, MINUTE, Seconds, Time, WEEK};

const SHORTEST: Seconds = HOUR;
const LONGEST: Seconds = 12 * HOUR;
/// With no success to go by, a run may take this many gaps between slots.
const GAPS_WITHOUT_HISTORY: Seconds = 60;
/// A run may always take this many times the longest success.
const USUAL_FACTOR: Seconds = 3;
/// In its place where few days of the window have a success. A weekly job's five say little about its tail, and can
/// all miss the end of a month.
const SPARSE_FACTOR: Seconds = 15;
/// The limit follows the job once this many successes cover a week.
const SUCCESSES_TO_LEARN: u8 = 7;
/// Room for a slow node or image pull, which takes no less for a short job.
const LEARNT_MARGIN: Seconds = 15 * MINUTE;

pub(super) struct Limits<'a> {
    pub cronjob: &'a CronJob,
    pub schedule: Option<&'a Schedule>,
    pub results: &'a Results,
    pub days: &'a Days,
    pub now: Time,
}

impl Limits<'_> {
    pub fn usual_duration(&self) -> Option<Seconds> {
        self.results.durations().usual(self.now)
    }

    /// How long after its slot and grace a success is due. It stays wide, since a Job may wait in a queue.
    pub fn for_success(&self, slot: Time, active_deadline: Option<Seconds>) -> RunLimit {
        let limit = |seconds, source| RunLimit { seconds, source };
        if let Some(seconds) = self.cronjob.settings.max_duration {
            return limit(seconds, LimitSource::Annotation);
        }
        let gap = self.gap(slot);
        let (floor, other) = match self.usual_duration() {
            Some(usual) => (
                limit(gap.clamp(SHORTEST, LONGEST), LimitSource::Gap),
                limit(USUAL_FACTOR * usual, LimitSource::UsualDuration),
            ),
            None => (
                limit((GAPS_WITHOUT_HISTORY * gap).clamp(SHORTEST, LONGEST), LimitSource::NoHistory),
                limit(active_deadline.unwrap_or(0), LimitSource::ActiveDeadline),
            ),
        };
        if other.seconds > floor.seconds { other } else { floor }
    }

    /// How long a run may be active. Never more than [`Self::for_success`].
    pub fn for_run(&self, slot: Time, active_deadline: Option<Seconds>) -> RunLimit {
        let wide = self.for_success(slot, active_deadline);
        let learnt =
            self.learnt(slot).filter(|&seconds| seconds < wide.seconds && wide.source != LimitSource::Annotation);
        learnt.map_or(wide, |seconds| RunLimit { seconds, source: LimitSource::Learnt })
    }

    fn gap(&self, slot: Time) -> Seconds {
        self.schedule.and_then(|schedule| schedule.next(slot)).map_or(LONGEST, |next| next - slot)
    }

    /// The further the longest success stands out from the median, the heavier the tail that is still to be seen.
    fn learnt(&self, slot: Time) -> Option<Seconds> {
        let (successes, covered) = self.results.track_record();
        // Each success stands for the time until the next, so seven daily ones cover a week, give or take a run.
        if successes < SUCCESSES_TO_LEARN || covered + self.gap(slot).min(DAY) < WEEK - HOUR {
            return None;
        }
        let longest = self.usual_duration()?;
        let window = self.days.since(Date::of(self.now, &self.schedule?.zone) - i32::from(WINDOW_DAYS));
        let mut means: Vec<Seconds> = window.filter_map(|(_, day)| day.mean_duration()).collect();
        let middle = means.len().checked_sub(1)? / 2;
        let spread = longest as f64 / (*means.select_nth_unstable(middle).1).max(1) as f64;
        let scaled = (longest as f64 * spread * spread).min(MAX_DURATION as f64) as Seconds;
        let factor = if means.len() < usize::from(SUCCESSES_TO_LEARN) { SPARSE_FACTOR } else { USUAL_FACTOR };
        Some(scaled.max(factor * longest).max(longest + LEARNT_MARGIN))
    }
}
