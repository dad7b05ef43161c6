//! The zone of CronJobs that name none. No API shows it, but their started slots give its offset away.

use jiff::tz::{Offset, TimeZone};

use crate::schedule::{Fields, Zones};
use crate::time::{HOUR, Seconds, Time, timestamp};

const QUARTER_HOUR: i32 = 15 * 60;
/// How long a search for shifted zones holds. It looks twice as far ahead.
const SEARCH_HOLDS_FOR: Seconds = HOUR;

/// One zone for each set of daylight-saving rules and offset in use.
const SHIFTING_ZONES: [&str; 29] = [
    "Africa/Cairo",
    "Africa/Casablanca",
    "America/Adak",
    "America/Anchorage",
    "America/Chicago",
    "America/Denver",
    "America/Halifax",
    "America/Havana",
    "America/Los_Angeles",
    "America/Miquelon",
    "America/New_York",
    "America/Nuuk",
    "America/Santiago",
    "America/St_Johns",
    "Asia/Beirut",
    "Asia/Gaza",
    "Asia/Jerusalem",
    "Atlantic/Azores",
    "Australia/Adelaide",
    "Australia/Lord_Howe",
    "Australia/Sydney",
    "Europe/Berlin",
    "Europe/Chisinau",
    "Europe/Helsinki",
    "Europe/London",
    "Pacific/Auckland",
    "Pacific/Chatham",
    "Pacific/Easter",
    "Pacific/Norfolk",
];

pub(super) struct ControllerZone {
    zone: TimeZone,
    is_stated: bool,
    /// Seconds east of UTC. 0 if the zone is stated.
    offset: i32,
    /// Named zones that had this offset at the newest evidence, and have shifted since or are about to.
    shifted: Vec<TimeZone>,
    inferred_at: Time,
    /// The newest evidence that `shifted` was found for, and when.
    searched: Option<(Time, Time)>,
}

impl ControllerZone {
    pub fn new(stated: Option<TimeZone>) -> Self {
        Self {
            is_stated: stated.is_some(),
            zone: stated.unwrap_or(TimeZone::UTC),
            offset: 0,
            shifted: Vec::new(),
            inferred_at: Time::EPOCH,
            searched: None,
        }
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }

    pub fn offset(&self) -> i32 {
        self.offset
    }

    pub fn is_inferred(&self) -> bool {
        !self.is_stated
    }

    pub fn shifted(&self) -> &[TimeZone] {
        &self.shifted
    }

    pub fn is_due(&self, now: Time) -> bool {
        now > self.inferred_at
    }

    /// Takes each CronJob's fields with its newest started slot. Returns whether any slot may have moved.
    pub fn infer<'a>(
        &mut self,
        evidence: impl Iterator<Item = (&'a Fields, Time)> + Clone,
        zones: &Zones,
        now: Time,
    ) -> bool {
        if self.is_stated {
            return false;
        }
        self.inferred_at = now;
        let before = (self.offset, self.shifted.len());
        self.offset = best_offset(self.offset, evidence.clone());
        if self.offset != before.0 {
            self.zone = Offset::from_seconds(self.offset).map_or(TimeZone::UTC, TimeZone::fixed);
            self.searched = None;
        }
        // An hourly slot fits before and after a shift, and so says nothing about one.
        let offset = Seconds::from(self.offset);
        let tells = |&(fields, slot): &(&Fields, Time)| {
            [-HOUR, 0, HOUR].map(|shift| fields.matches_wall(slot + offset + shift)) == [false, true, false]
        };
        match evidence.filter(tells).map(|(_, slot)| slot).max() {
            Some(newest) => self.find_shifted(newest, zones, now),
            None => (self.shifted, self.searched) = (Vec::new(), None),
        }
        before != (self.offset, self.shifted.len())
    }

    fn find_shifted(&mut self, evidence: Time, zones: &Zones, now: Time) {
        let is_current = |(searched, at): (Time, Time)| {
            // Newer evidence can only rule zones out, unless a shift came between.
            let holds = searched == evidence || searched < evidence && self.shifted.is_empty();
            holds && now < at + SEARCH_HOLDS_FOR
        };
        if self.searched.is_some_and(is_current) {
            return;
        }
        let has_shifted = |zone: &TimeZone| {
            let next_shift = zone.following(timestamp(evidence)).next();
            evidence.offset_in(zone) == Seconds::from(self.offset)
                && next_shift.is_some_and(|shift| shift.timestamp() <= timestamp(now + 2 * SEARCH_HOLDS_FOR))
        };
        self.shifted = SHIFTING_ZONES.iter().filter_map(|name| zones.get(name).ok()).filter(has_shifted).collect();
        self.searched = Some((evidence, now));
    }
}

/// The current offset while all the evidence fits it, and otherwise the one that fits the most.
fn best_offset<'a>(current: i32, evidence: impl Iterator<Item = (&'a Fields, Time)> + Clone) -> i32 {
    let misfits = |offset: i32| {
        evidence.clone().filter(move |(fields, slot)| !fields.matches_wall(*slot + Seconds::from(offset)))
    };
    if misfits(current).next().is_none() {
        return current;
    }
    // Nearest to UTC first, so that the smallest offset wins a tie.
    let offsets = (0..=14 * 4).flat_map(|quarters| [quarters, -quarters]).filter(|&quarters| quarters >= -12 * 4);
    let (mut best, mut fewest) = (0, usize::MAX);
    for offset in offsets.map(|quarters| quarters * QUARTER_HOUR) {
        let count = misfits(offset).take(fewest).count();
        if count < fewest {
            (best, fewest) = (offset, count);
        }
    }
    best
}
