//! `schedule`: the slots of a window, soonest first, and the minutes in which most CronJobs start.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::parameters::{self, When};
use super::{Selection, name_some};
use crate::report::Report;
use crate::schedule::Schedule;
use crate::time::{DAY, MINUTE, Seconds, Time};

const LONGEST_WINDOW_DAYS: i64 = 366;
/// A week of minutes. One CronJob that runs each second must not crowd out the others.
const MOST_SLOTS_OF_ONE: u64 = 7 * 24 * 60;
const MOST_SLOTS: u64 = 250_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScheduleQuery {
    pub from: When,
    /// A duration counts from `from`.
    pub until: When,
}

impl Default for ScheduleQuery {
    fn default() -> Self {
        Self { from: When::After(0), until: When::After(DAY) }
    }
}

impl ScheduleQuery {
    /// Leaves alone the parameters that it does not know.
    pub fn parse(query_string: &str) -> Result<Self, String> {
        let mut query = Self::default();
        parameters::read(query_string, |key, value| {
            match key {
                "from" => query.from = value.parse()?,
                "until" => query.until = value.parse()?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(query)
    }

    pub fn answer(&self, selection: Selection) -> Result<Slots, String> {
        let from = self.from.start(&TimeZone::UTC, |seconds| selection.now + seconds);
        let until = self.until.end(&TimeZone::UTC, |seconds| from + seconds);
        if until <= from {
            return Err(format!("the window is empty: from is {from} and until is {until}"));
        }
        if until - from > LONGEST_WINDOW_DAYS * DAY {
            return Err(format!("the window is longer than the limit of {LONGEST_WINDOW_DAYS} days"));
        }

        let live = || selection.reports.iter().filter(|report| report.notes.deleted.is_none());
        let suspended = name_some(live().filter(|report| report.cronjob.suspended));
        let unusable = name_some(live().filter(|report| !report.cronjob.suspended && report.schedule.is_err()));
        let rhythms = rhythms(live().filter(|report| !report.cronjob.suspended), from, until);
        let crowded = rhythms.iter().filter(|rhythm| rhythm.slots > MOST_SLOTS_OF_ONE);
        let crowded = name_some(crowded.flat_map(|rhythm| &rhythm.members).map(|(_, report)| report));
        let listed = |rhythm: &Rhythm| rhythm.slots.min(MOST_SLOTS_OF_ONE) * rhythm.members.len() as u64;
        let total: u64 = rhythms.iter().map(listed).sum();
        let notices = [
            suspended.map(|names| format!("Left out as suspended: {names}.")),
            unusable.map(|names| format!("Left out for an unusable schedule: {names}.")),
            crowded.map(|names| format!("Only the first {MOST_SLOTS_OF_ONE} slots are listed for {names}.")),
            (total > MOST_SLOTS).then(|| {
                format!("Only the first {MOST_SLOTS} of {total} slots are listed. Ask for less time or fewer CronJobs.")
            }),
        ];
        let notices = notices.into_iter().flatten().collect();
        Ok(Slots { from, until, total: total.min(MOST_SLOTS) as usize, notices, rhythms })
    }
}

/// The CronJobs that share all their slots, which are then worked out once.
struct Rhythm {
    schedule: Schedule,
    /// How many the window has.
    slots: u64,
    /// Each with its place in the order of names.
    members: Vec<(usize, Arc<Report>)>,
}

fn rhythms<'a>(reports: impl Iterator<Item = &'a Arc<Report>>, from: Time, until: Time) -> Vec<Rhythm> {
    let (mut rhythms, mut known) = (Vec::new(), HashMap::new());
    for (place, report) in reports.enumerate() {
        let Ok(schedule) = &report.schedule else { continue };
        let phase = schedule.interval().map(|interval| schedule.anchor.unix().rem_euclid(interval));
        // A zone that was inferred has no name, only an offset.
        let key = (&report.cronjob.schedule_text, schedule.zone.iana_name(), from.offset_in(&schedule.zone), phase);
        let index = *known.entry(key).or_insert(rhythms.len());
        if index == rhythms.len() {
            let slots = schedule.span(from - 1, until - 1).count;
            rhythms.push(Rhythm { schedule: schedule.clone(), slots, members: Vec::new() });
        }
        rhythms[index].members.push((place, report.clone()));
    }
    rhythms.retain(|rhythm| rhythm.slots > 0);
    rhythms
}

pub struct Slot {
    pub report: Arc<Report>,
    pub time: Time,
}

/// How many CronJobs have a slot in each minute of a window.
pub struct Load {
    pub first_minute: Time,
    pub starts: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BusyMinute {
    pub minute: Time,
    pub cronjobs: u32,
}

impl Load {
    /// Busiest first, and then soonest. A minute with one CronJob is not busy.
    pub fn busiest_minutes(&self, how_many: usize) -> Vec<BusyMinute> {
        let mut busiest: Vec<BusyMinute> = Vec::new();
        for (index, &cronjobs) in self.starts.iter().enumerate().filter(|&(_, &cronjobs)| cronjobs > 1) {
            let place = busiest.partition_point(|other| other.cronjobs >= cronjobs);
            if place < how_many {
                busiest.insert(place, BusyMinute { minute: self.first_minute + index as Seconds * MINUTE, cronjobs });
                busiest.truncate(how_many);
            }
        }
        busiest
    }
}

pub struct Slots {
    pub from: Time,
    pub until: Time,
    /// How many are listed.
    pub total: usize,
    /// What is left out.
    pub notices: Vec<String>,
    rhythms: Vec<Rhythm>,
}

impl Slots {
    /// It counts the slots that are not listed too.
    pub fn load(&self) -> Load {
        let first_minute = self.from - self.from.unix() % MINUTE;
        let index_of = |time: Time| ((time - first_minute) / MINUTE) as usize;
        let is_in_every_minute = |rhythm: &&Rhythm| rhythm.schedule.interval().is_some_and(|gap| gap <= MINUTE);
        let (constant, others): (Vec<&Rhythm>, Vec<&Rhythm>) = self.rhythms.iter().partition(is_in_every_minute);
        let constant: usize = constant.iter().map(|rhythm| rhythm.members.len()).sum();
        let mut starts = vec![constant as u32; index_of(self.until - 1) + 1];
        for Rhythm { schedule, members, .. } in others {
            schedule.each_slot(self.from - 1, self.until - 1, |slot| starts[index_of(slot)] += members.len() as u32);
        }
        Load { first_minute, starts }
    }

    /// Soonest first, and then by name.
    pub fn into_slots(self) -> impl Iterator<Item = Slot> + Send {
        let Self { from, rhythms, total, .. } = self;
        let first_of = |(index, rhythm): (usize, &Rhythm)| {
            let left = rhythm.slots.min(MOST_SLOTS_OF_ONE);
            Some(Reverse((rhythm.schedule.next(from - 1)?, index, left)))
        };
        let mut coming: BinaryHeap<_> = rhythms.iter().enumerate().filter_map(first_of).collect();
        let next_instant = move || {
            let &Reverse((time, ..)) = coming.peek()?;
            let mut starting = Vec::new();
            while let Some(&Reverse((_, index, left))) = coming.peek().filter(|Reverse((next, ..))| *next == time) {
                coming.pop();
                let Rhythm { schedule, members, .. } = &rhythms[index];
                starting.extend(members.iter().cloned());
                if left > 1 {
                    coming.extend(schedule.next(time).map(|next| Reverse((next, index, left - 1))));
                }
            }
            starting.sort_unstable_by_key(|&(place, _)| place);
            Some(starting.into_iter().map(move |(_, report)| Slot { report, time }))
        };
        std::iter::from_fn(next_instant).flatten().take(total)
    }
}
