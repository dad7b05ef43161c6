//! `report`: the days of a window, summed for each CronJob or group.

use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;
use jiff::tz::TimeZone;

use super::parameters::{self, By, When, parse_switch};
use super::{Selection, Site, Tally, name_some};
use crate::history::{Coverage, Day};
use crate::report::Report;
use crate::time::{DAY, Date, Time};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportQuery {
    pub since: When,
    pub until: Option<When>,
    pub by: By,
    pub daily: bool,
    /// A row for each CronJob of a group in place of the group's, for a client that joins several answers.
    pub members: bool,
}

impl Default for ReportQuery {
    fn default() -> Self {
        Self { since: When::After(30 * DAY), until: None, by: By::CronJob, daily: false, members: false }
    }
}

impl ReportQuery {
    /// Leaves alone the parameters that it does not know.
    pub fn parse(query_string: &str) -> Result<Self, String> {
        let mut query = Self::default();
        parameters::read(query_string, |key, value| {
            match key {
                "since" => query.since = value.parse()?,
                "until" => query.until = Some(value.parse()?),
                "by" => query.by = value.parse()?,
                "daily" => query.daily = parse_switch(value)?,
                "members" => query.members = parse_switch(value)?,
                _ => {}
            }
            Ok(())
        })?;
        Ok(query)
    }

    /// The reverse of [`Self::parse`].
    pub fn parameters(&self) -> Vec<(&'static str, String)> {
        let given = [("since", self.since.to_string()), ("by", self.by.to_string())];
        let until = self.until.map(|until| ("until", until.to_string()));
        let switches = [("daily", self.daily), ("members", self.members)].into_iter().filter(|&(_, on)| on);
        given.into_iter().chain(until).chain(switches.map(|(key, on)| (key, on.to_string()))).collect()
    }

    pub fn answer(&self, selection: &Selection, site: &Site) -> Result<Summary, String> {
        let label = self.label(site)?;
        let (since, until) = self.window(selection.now, &TimeZone::UTC);
        if until <= since {
            return Err(format!("the window is empty: since is {since} and until is {until}"));
        }

        let mut members = Vec::with_capacity(selection.reports.len());
        let mut is_cut_short = false;
        for report in &selection.reports {
            let zone = report.zone();
            let (since, until) = self.window(selection.now, zone);
            let oldest_kept = Date::of(selection.now, zone) - i32::from(site.history_days);
            let wanted = Date::of(since, zone);
            is_cut_short |= wanted < oldest_kept;
            let end = report.notes.deleted.unwrap_or(selection.now).min(until - 1);
            let member = Member {
                group: match (&self.by, label) {
                    (By::Namespace, _) => report.cronjob.name.namespace.clone(),
                    (_, Some(label)) => value_of(report, label),
                    (_, None) => CompactString::default(),
                },
                first: first_day_of_life(report, wanted.max(oldest_kept)),
                last: Date::of(end, zone),
                last_seen: Date::of(selection.seen_until(report), zone),
                report: report.clone(),
            };
            if member.first <= member.last {
                members.push(member);
            }
        }
        if label.is_some() {
            members.sort_by(|a, b| a.group.cmp(&b.group));
        }

        let cut_short = is_cut_short
            .then(|| format!("The window reaches past what is kept, which is the last {} days.", site.history_days));
        let unwatched = members.iter().filter(|member| member.was_left_unwatched()).map(|member| &member.report);
        let unwatched = name_some(unwatched).map(|names| {
            format!("Some days of {names} were not observed, or only in part. They count only the Jobs that were seen.")
        });
        let mut summary = Summary {
            notices: cut_short.into_iter().chain(unwatched).collect(),
            rows: 0,
            is_grouped: self.by != By::CronJob && !self.members,
            daily: self.daily,
            members,
        };
        summary.rows = summary.subjects().map(|subject| summary.rows_of(&summary.members[subject])).sum();
        Ok(summary)
    }

    /// A date means that day in the CronJob's own zone.
    fn window(&self, now: Time, zone: &TimeZone) -> (Time, Time) {
        let ago = |seconds| now - seconds;
        (self.since.start(zone, ago), self.until.map_or(now + 1, |until| until.end(zone, ago)))
    }

    /// The Prometheus name of the label to group by.
    fn label<'a>(&self, site: &'a Site) -> Result<Option<&'a str>, String> {
        let By::Label(wanted) = &self.by else { return Ok(None) };
        match site.copied_labels.iter().find(|(key, name)| key == wanted || name == wanted) {
            Some((_, name)) => Ok(Some(name)),
            None => Err(format!("the exporter does not keep the label {wanted:.100}; add it to its --copy-labels")),
        }
    }
}

fn value_of(report: &Report, label: &str) -> CompactString {
    report.cronjob.labels.iter().find(|(name, _)| name == label).map(|(_, value)| value.clone()).unwrap_or_default()
}

/// The first day from `wanted` on that a CronJob of this name existed. The history may be older than its UID.
fn first_day_of_life(report: &Report, wanted: Date) -> Date {
    let days = &report.history.days;
    let created = Date::of(report.cronjob.created, report.zone());
    let known = days.observed_from().map_or(created, |observed| observed.min(created));
    if known <= wanted {
        return wanted;
    }
    days.since(wanted).last().map_or(known, |(oldest, _)| oldest.min(known))
}

/// One CronJob, with those of its days that are in the window.
struct Member {
    report: Arc<Report>,
    /// Empty where it lacks the label, or nothing is grouped.
    group: CompactString,
    first: Date,
    last: Date,
    last_seen: Date,
}

impl Member {
    fn was_left_unwatched(&self) -> bool {
        self.last_seen < self.last || self.report.history.days.observed_from().is_none_or(|from| from > self.first)
    }

    /// Visits each of its days, newest first.
    fn each_day(&self, mut visit: impl FnMut(Date, &Day, Coverage)) {
        let days = &self.report.history.days;
        // As in `runs`: a daily job's miss is final only at its next slot, and would be hidden until then.
        let unsettled = self.report.unsettled_slot();
        let unsettled = unsettled.map(|entry| (Date::of(entry.time, self.report.zone()), Day::of_entry(&entry)));
        let mut counted = days.since(self.first).skip_while(|&(date, _)| date > self.last).peekable();
        for date in (self.first.0..=self.last.0).rev().map(Date) {
            let mut day = counted.next_if(|&(other, _)| other == date).map(|(_, day)| day).unwrap_or_default();
            if let Some((_, slot)) = unsettled.filter(|&(other, _)| other == date) {
                day += slot;
            }
            let coverage = if date > self.last_seen { Coverage::Unobserved } else { days.coverage(date, &day) };
            visit(date, &day, coverage);
        }
    }
}

/// What a row is about.
#[derive(Clone)]
pub enum Subject {
    /// With its namespace or its label's value, where the report is by one of them.
    CronJob(Arc<Report>, CompactString),
    /// A namespace or a label's value. Empty for the CronJobs that lack the label.
    Group(CompactString),
}

pub struct Line {
    pub subject: Subject,
    /// Only in a daily report.
    pub date: Option<Date>,
    pub tally: Tally,
}

/// Sums a CronJob's days only when its row is asked for.
pub struct Summary {
    /// How many there are.
    pub rows: usize,
    /// Where the window reaches past what is known.
    pub notices: Vec<String>,
    /// By group, namespace and name.
    members: Vec<Member>,
    is_grouped: bool,
    daily: bool,
}

impl Summary {
    /// Of all CronJobs and days.
    pub fn total(&self) -> Tally {
        sum(&self.members)
    }

    /// The first and the last date that any CronJob has in the window.
    pub fn dates(&self) -> Option<(Date, Date)> {
        dates_of(&self.members)
    }

    /// By name and then by date, without the first `offset`.
    pub fn into_lines(self, mut offset: usize) -> impl Iterator<Item = Line> + Send {
        let mut subjects = self.subjects().collect::<Vec<_>>().into_iter().peekable();
        while let Some(subject) = subjects.next_if(|subject| self.rows_of(&self.members[subject.clone()]) <= offset) {
            offset -= self.rows_of(&self.members[subject]);
        }
        let lines = subjects.flat_map(move |subject| {
            let members = &self.members[subject];
            let subject = match self.is_grouped {
                true => Subject::Group(members[0].group.clone()),
                false => Subject::CronJob(members[0].report.clone(), members[0].group.clone()),
            };
            let (whole, days) =
                if self.daily { (None, sum_each_day(members)) } else { (Some(sum(members)), Vec::new()) };
            let tallies = whole.map(|tally| (None, tally)).into_iter();
            let tallies = tallies.chain(days.into_iter().map(|(date, tally)| (Some(date), tally)));
            tallies.map(move |(date, tally)| Line { subject: subject.clone(), date, tally })
        });
        lines.skip(offset)
    }

    /// The members of each row, or of each set of daily rows.
    fn subjects(&self) -> impl Iterator<Item = Range<usize>> {
        self.members.chunk_by(|a, b| self.is_grouped && a.group == b.group).scan(0, |end, members| {
            *end += members.len();
            Some(*end - members.len()..*end)
        })
    }

    fn rows_of(&self, members: &[Member]) -> usize {
        match self.daily {
            true => dates_with_members(members).count(),
            false => 1,
        }
    }
}

fn dates_of(members: &[Member]) -> Option<(Date, Date)> {
    members.iter().map(|member| member.first).min().zip(members.iter().map(|member| member.last).max())
}

/// Oldest first. A group has no row for a day between its last CronJob's deletion and the next one's creation.
fn dates_with_members(members: &[Member]) -> impl Iterator<Item = Date> {
    let dates = dates_of(members).into_iter().flat_map(|(first, last)| (first.0..=last.0).map(Date));
    dates.filter(|date| members.iter().any(|member| (member.first..=member.last).contains(date)))
}

fn sum(members: &[Member]) -> Tally {
    let (mut total, mut timed) = (Tally::default(), Vec::new());
    for member in members {
        let mut own = Tally { cronjobs: 1, ..Tally::default() };
        timed.clear();
        member.each_day(|_, day, coverage| {
            own.counts += *day;
            own.count_day(coverage);
            if day.succeeded > day.untimed {
                timed.push((day.succeeded - day.untimed, day.total_seconds));
            }
        });
        own.set_trend(&timed);
        total += own;
    }
    total
}

/// For the same dates as [`dates_with_members`].
fn sum_each_day(members: &[Member]) -> Vec<(Date, Tally)> {
    let Some((first, last)) = dates_of(members) else { return Vec::new() };
    let mut days: Vec<_> = (first.0..=last.0).map(|date| (Date(date), Tally::default())).collect();
    for member in members {
        member.each_day(|date, day, coverage| {
            let (_, tally) = &mut days[(date.0 - first.0) as usize];
            tally.cronjobs += 1;
            tally.counts += *day;
            tally.count_day(coverage);
        });
    }
    days.retain(|(_, tally)| tally.cronjobs > 0);
    days
}
