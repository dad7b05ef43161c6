//! `runs`: each slot and run that is kept, newest first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::parameters::{self, When, outcome_name, parse_outcome};
use super::{Selection, name_some};
use crate::history::{Detail, Entry, RECENT_LENGTH, TROUBLE_LENGTH};
use crate::model::Outcome;
use crate::report::{ActiveRun, Report};
use crate::time::{DAY, Date, END_OF_TIME, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunsQuery {
    pub since: When,
    pub until: Option<When>,
    /// None stands for a run that is active. Empty lets all through.
    pub outcomes: Vec<Option<Outcome>>,
}

impl Default for RunsQuery {
    fn default() -> Self {
        Self { since: When::After(DAY), until: None, outcomes: Vec::new() }
    }
}

impl RunsQuery {
    /// Leaves alone the parameters that it does not know.
    pub fn parse(query_string: &str) -> Result<Self, String> {
        let mut query = Self::default();
        parameters::read(query_string, |key, value| {
            match key {
                "since" => query.since = value.parse()?,
                "until" => query.until = Some(value.parse()?),
                "outcome" => query.outcomes.extend(value.split(',').map(parse_outcome).collect::<Result<Vec<_>, _>>()?),
                _ => {}
            }
            Ok(())
        })?;
        Ok(query)
    }

    /// The reverse of [`Self::parse`].
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let until = self.until.map(|until| ("until", until.to_string()));
        let outcomes = self.outcomes.iter().map(|&outcome| ("outcome", outcome_name(outcome).into()));
        [("since", self.since.to_string())].into_iter().chain(until).chain(outcomes).collect()
    }

    pub fn answer(&self, selection: Selection) -> Result<Runs, String> {
        let ago = |seconds| selection.now - seconds;
        let since = self.since.start(&TimeZone::UTC, ago);
        let until = self.until.map(|until| until.end(&TimeZone::UTC, ago));
        if let Some(until) = until.filter(|&until| until <= since) {
            return Err(format!("the window is empty: since is {since} and until is {until}"));
        }
        let wanted = Wanted { since, until: until.unwrap_or(END_OF_TIME), outcomes: self.outcomes.clone() };

        let (mut total, mut cursors) = (0, Vec::new());
        for (index, report) in selection.reports.iter().enumerate() {
            let kept = report.history.recent.all();
            total += kept.iter().filter(|entry| wanted.has(entry)).count();
            cursors.extend(wanted.newest(index, kept));
            for (position, entry) in outside_the_history(report).enumerate().filter(|(_, entry)| wanted.has(entry)) {
                total += 1;
                cursors.push(Cursor { time: entry.time, report: Reverse(index), place: Place::Outside(position) });
            }
        }
        let notices = wanted.notices(&selection.reports);
        Ok(Runs { since, until, total, notices, wanted, reports: selection.reports, cursors: cursors.into() })
    }
}

/// One slot or run.
pub struct Run {
    pub report: Arc<Report>,
    pub entry: Entry,
}

/// Merges the CronJobs' own sorted lists, so the first rows cost little however many follow.
pub struct Runs {
    pub since: Time,
    pub until: Option<Time>,
    pub total: usize,
    /// Where the window reaches past what is known.
    pub notices: Vec<String>,
    wanted: Wanted,
    reports: Vec<Arc<Report>>,
    cursors: BinaryHeap<Cursor>,
}

/// The newest match of one CronJob that has yet to be given.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cursor {
    time: Time,
    report: Reverse<usize>,
    place: Place,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    History(usize),
    Outside(usize),
}

/// The slot that is not settled yet, and runs that have been active for so long that later slots pushed them out.
pub fn outside_the_history(report: &Report) -> impl Iterator<Item = Entry> {
    let pushed_out = report.active.iter().filter(|run| !run.failed && report.history.recent.of_run(run.uid).is_none());
    report.unsettled_slot().into_iter().chain(pushed_out.map(entry_of_active_run))
}

/// Unlike the history's own entry, its detail says what holds the run up.
fn entry_of_active_run(run: &ActiveRun) -> Entry {
    let time = run.slot.unwrap_or(run.since);
    let fault = run.hold.clone().or_else(|| run.last_fault.clone());
    Entry {
        time,
        run: run.uid,
        manual: run.slot.is_none(),
        start_delay: u32::try_from(run.since - time).ok(),
        attempts: run.attempts,
        detail: Detail { job: Some(run.name.clone()), fault, disruption: run.disruption }.shared(),
        ..Entry::default()
    }
}

impl Iterator for Runs {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        let Cursor { report: Reverse(index), place, .. } = self.cursors.pop()?;
        let report = self.reports[index].clone();
        let entry = match place {
            Place::Outside(position) => outside_the_history(&report).nth(position)?,
            Place::History(position) => {
                let kept = report.history.recent.all();
                self.cursors.extend(self.wanted.newest(index, &kept[..position]));
                kept[position].clone()
            }
        };
        let active = report.active.iter().find(|run| entry.outcome.is_none() && run.uid == entry.run);
        let entry = match active {
            Some(run) => Entry { detail: entry_of_active_run(run).detail, ..entry },
            None => entry,
        };
        Some(Run { report, entry })
    }
}

struct Wanted {
    since: Time,
    until: Time,
    outcomes: Vec<Option<Outcome>>,
}

impl Wanted {
    /// Any overlap is enough: a run that began in the evening and failed at night did fail last night.
    fn has(&self, entry: &Entry) -> bool {
        let reaches_in = entry.outcome.is_none() || entry.ended().unwrap_or(entry.time) >= self.since;
        reaches_in && entry.time < self.until && (self.outcomes.is_empty() || self.outcomes.contains(&entry.outcome))
    }

    fn newest(&self, report: usize, entries: &[Entry]) -> Option<Cursor> {
        let position = entries.iter().rposition(|entry| self.has(entry))?;
        Some(Cursor { time: entries[position].time, report: Reverse(report), place: Place::History(position) })
    }

    fn notices(&self, reports: &[Arc<Report>]) -> Vec<String> {
        let dropped = name_some(reports.iter().filter(|report| self.reaches_past_what_is_kept(report))).map(|names| {
            format!(
                "The window reaches past what is kept for {names}: the last {RECENT_LENGTH} slots and runs, and the \
                 last {TROUBLE_LENGTH} that did not succeed. The report counts the older ones."
            )
        });
        let unseen = name_some(reports.iter().filter(|report| self.has_unseen_slots(report))).map(|names| {
            format!(
                "The window reaches past what is kept for {names}: nobody was watching, and some slots have no Job \
                 left to tell of them."
            )
        });
        dropped.into_iter().chain(unseen).collect()
    }

    fn reaches_past_what_is_kept(&self, report: &Report) -> bool {
        let recent = &report.history.recent;
        if recent.whole_since().is_none_or(|whole_since| whole_since <= self.since) {
            return false;
        }
        let is_trouble = |outcome: &Option<Outcome>| outcome.is_some_and(|outcome| outcome != Outcome::Succeeded);
        if self.outcomes.is_empty() || !self.outcomes.iter().all(is_trouble) {
            return true;
        }
        let oldest_trouble_kept = recent.all().iter().rev().filter(|entry| entry.is_trouble()).nth(TROUBLE_LENGTH - 1);
        oldest_trouble_kept.is_some_and(|entry| entry.time > self.since)
    }

    /// Whether the schedule had more slots than there are entries, at a time when nobody was watching.
    fn has_unseen_slots(&self, report: &Report) -> bool {
        let (Ok(schedule), Some(last_started)) = (&report.schedule, report.last_schedule) else { return false };
        let first = self.since.max(report.cronjob.created);
        let mut last = last_started.min(self.until - 1);
        if let Some(observed_from) = report.history.days.observed_from() {
            if observed_from <= Date::of(first, &schedule.zone) {
                return false;
            }
            last = last.min(observed_from.start(&schedule.zone) - 1);
        }
        // What has been dropped since has a notice of its own.
        let first = if self.reaches_past_what_is_kept(report) {
            report.history.recent.whole_since().unwrap_or(first)
        } else {
            first
        };
        let slots = report.history.recent.all().iter().filter_map(Entry::slot);
        let known = slots.filter(|slot| (first..=last).contains(slot)).count();
        schedule.nth(first - 1, known as u64 + 1).is_some_and(|one_more| one_more <= last)
    }
}
