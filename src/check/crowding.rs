//! Finds minutes on which many CronJobs start, and spreads them over the hour.

use std::collections::HashMap;

use super::schedule::SCHEDULE;
use super::{Check, Finding};
use crate::report::Report;
use crate::schedule::{Pattern, Schedule, expand_shorthand, members};
use crate::time::{HOUR, MINUTE, Time, WEEK};

const FEWEST_IN_A_CROWD: usize = 10;
/// A minute must have this many times its even share of the hour's starts. A large fleet has many on each.
const CROWDING_FACTOR: usize = 3;
/// A schedule with more minutes in the hour has nowhere to move to.
const MOST_MINUTES: u32 = 20;
/// Shares no factor with 60, so its multiples visit each minute, and far apart.
const SPREAD_STRIDE: u32 = 37;

/// CronJobs with one schedule.
struct Group<'a> {
    schedule: &'a Schedule,
    minutes: u64,
    members: Vec<usize>,
    /// Those of the coming week, or else the next one.
    slots: Vec<Time>,
}

/// Each finding comes with the index of its report.
pub(super) fn findings(reports: &[&Report], now: Time) -> Vec<(usize, Finding)> {
    let groups = groups(reports, now);
    let hour_of = |slot: Time| slot.unix() / HOUR;
    let (mut by_minute, mut by_hour) = (HashMap::<Time, usize>::new(), HashMap::<i64, usize>::new());
    let mut spread = Spread([0; 60]);
    for group in &groups {
        for &slot in &group.slots {
            *by_minute.entry(slot).or_default() += group.members.len();
            *by_hour.entry(hour_of(slot)).or_default() += group.members.len();
        }
    }
    let crowd_at = |slot: &Time| {
        let even_share = by_hour[&hour_of(*slot)] / (HOUR / MINUTE) as usize;
        Some(by_minute[slot]).filter(|&starts| starts >= FEWEST_IN_A_CROWD.max(CROWDING_FACTOR * even_share))
    };
    let mut crowded = Vec::new();
    for group in &groups {
        match group.slots.iter().filter_map(crowd_at).max() {
            Some(crowd) => crowded.push((group, crowd)),
            None => spread.add(group.minutes, group.members.len()),
        }
    }
    let mut found = Vec::new();
    for (group, crowd) in crowded {
        for &index in &group.members {
            let minutes = spread.place(group.minutes);
            if minutes != group.minutes {
                found.push((index, finding(reports[index], crowd, minutes)));
            }
        }
    }
    found
}

fn groups<'a>(reports: &[&'a Report], now: Time) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut indexes = HashMap::new();
    for (index, report) in reports.iter().enumerate().filter(|(_, report)| !report.cronjob.suspended) {
        let Ok(schedule @ Schedule { pattern: Pattern::Fields(fields), .. }) = &report.schedule else { continue };
        if fields.minutes.count_ones() > MOST_MINUTES {
            continue;
        }
        let group = *indexes.entry((&report.cronjob.schedule_text, &report.cronjob.zone_text)).or_insert_with(|| {
            groups.push(Group { schedule, minutes: fields.minutes, members: Vec::new(), slots: Vec::new() });
            groups.len() - 1
        });
        groups[group].members.push(index);
    }
    for group in &mut groups {
        let slots = group.schedule.slots(now).enumerate();
        group.slots =
            slots.take_while(|&(index, slot)| index == 0 || slot <= now + WEEK).map(|(_, slot)| slot).collect();
    }
    groups
}

/// How many CronJobs have each minute of the hour.
struct Spread([usize; 60]);

impl Spread {
    fn add(&mut self, minutes: u64, count: usize) {
        members(minutes).for_each(|minute| self.0[minute as usize] += count);
    }

    /// Shifts a set of minutes round the hour to where it meets the fewest others. The first to come stays.
    fn place(&mut self, minutes: u64) -> u64 {
        let shifted = |by: u32| (minutes << by | minutes >> (60 - by)) & ((1 << 60) - 1);
        let choices = (0..60).map(|turn| shifted(turn * SPREAD_STRIDE % 60));
        let others = |&choice: &u64| members(choice).map(|minute| self.0[minute as usize]).sum::<usize>();
        let best = choices.min_by_key(others).unwrap_or(minutes);
        self.add(best, 1);
        best
    }
}

fn finding(report: &Report, crowd: usize, minutes: u64) -> Finding {
    let minutes: Vec<u32> = members(minutes).collect();
    let step = 60 / minutes.len() as u32;
    let is_step = minutes.len() > 2 && (minutes[0]..60).step_by(step as usize).eq(minutes.iter().copied());
    let listed = || minutes.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let minutes = if is_step { format!("{}-59/{step}", minutes[0]) } else { listed() };
    let words: Vec<&str> = expand_shorthand(&report.cronjob.schedule_text).split_whitespace().collect();
    // From the end, since an old CronJob may have a zone before its fields.
    let others = words[words.len().saturating_sub(4)..].join(" ");
    Finding::new(
        Check::CrowdedMinute,
        format!("It is one of {crowd} CronJobs that start on the same minute, and compete for nodes and services."),
        format!("If the minute does not matter, use \"{minutes} {others}\"."),
    )
    .at(&SCHEDULE)
}
