//! The rows of the three tables, as JSON and CSV have them. `docs/api.md` describes each column.

use compact_str::{CompactString, format_compact};
use jiff::{Timestamp, civil};

use super::table::{Columns, row};
use super::{By, Line, ReportQuery, Site, Slot, Subject, Tally, outcome_name};
use crate::history::{Day, Entry};
use crate::model::CronJob;
use crate::time::{Date, Time, timestamp};

/// Only a client that joins several answers needs this column, so a spreadsheet is spared it.
const FOR_JOINING: &str = "cronjob_id";

/// Tells CronJobs of one name apart, where their clusters have no names.
pub fn cronjob_id(cronjob: &CronJob) -> CompactString {
    format_compact!("{:016x}", cronjob.uid.0)
}

/// How a table is to be written.
#[derive(Clone, Copy)]
pub struct Layout {
    pub is_csv: bool,
    /// Some row is from a cluster with a name.
    pub has_clusters: bool,
}

impl Layout {
    fn columns<R: super::table::Row>(self, json_only: &[&str]) -> Columns<R> {
        let columns = Columns::all().without(if self.has_clusters { &[] } else { &["cluster"] });
        columns.without(if self.is_csv { json_only } else { &[] })
    }
}

row! {
    /// The whole record of a slot or run.
    RunRow {
        cluster: Option<CompactString>,
        #[serde(default)]
        namespace: CompactString,
        #[serde(default)]
        cronjob: CompactString,
        time: Timestamp,
        job: Option<CompactString>,
        slot: Option<Timestamp>,
        manual: bool,
        started: Option<Timestamp>,
        ended: Option<Timestamp>,
        duration_seconds: Option<i64>,
        outcome: CompactString,
        reason: Option<CompactString>,
        attempts: Option<u64>,
        cause: Option<CompactString>,
        exit_code: Option<i64>,
        container: Option<CompactString>,
        node: Option<CompactString>,
        disruption: Option<CompactString>,
        acknowledged: bool,
        logs_url: Option<CompactString>,
        id: CompactString,
        #[serde(default)]
        cronjob_id: CompactString,
    }
}

impl RunRow {
    pub fn new(cronjob: &CronJob, entry: &Entry, site: &Site, now: Time) -> Self {
        let (job, fault) = (entry.job(cronjob), entry.fault());
        let logs_url = site.logs_url.as_ref().zip(job.as_ref()).map(|(template, job)| {
            template.link(&cronjob.name, job, entry.started().unwrap_or(entry.time), entry.ended().unwrap_or(now))
        });
        Self {
            cluster: site.cluster_name.clone(),
            namespace: cronjob.name.namespace.clone(),
            cronjob: cronjob.name.name.clone(),
            time: timestamp(entry.time),
            job,
            slot: entry.slot().map(timestamp),
            manual: entry.manual,
            started: entry.started().map(timestamp),
            ended: entry.ended().map(timestamp),
            duration_seconds: entry.duration.map(Into::into),
            outcome: outcome_name(entry.outcome).into(),
            reason: entry.reason.map(|reason| reason.name().into()),
            attempts: Some(entry.attempts.into()).filter(|&attempts| attempts > 0),
            cause: fault.map(|fault| fault.cause.name().into()),
            exit_code: fault.and_then(|fault| fault.exit_code).map(Into::into),
            container: fault.and_then(|fault| fault.container.as_deref().map(Into::into)),
            node: fault.and_then(|fault| fault.node.as_deref().map(Into::into)),
            disruption: entry.disruption().map(|disruption| disruption.name().into()),
            acknowledged: entry.acknowledged,
            logs_url: logs_url.map(Into::into),
            id: entry.id(&cronjob.name).into(),
            cronjob_id: cronjob_id(cronjob),
        }
    }

    pub fn columns(layout: Layout) -> Columns<Self> {
        layout.columns(&[FOR_JOINING])
    }

    /// For the history of one CronJob, which is named already.
    pub fn columns_of_record() -> Columns<Self> {
        Columns::all().without(&["cluster", "namespace", "cronjob", FOR_JOINING])
    }
}

row! {
    /// The days of one CronJob or group. It holds its whole [`Tally`], so rows can be added up again.
    ReportRow {
        cluster: Option<CompactString>,
        namespace: Option<CompactString>,
        cronjob: Option<CompactString>,
        group: Option<CompactString>,
        date: Option<civil::Date>,
        cronjobs: Option<u64>,
        succeeded: u64,
        failed: u64,
        missed: u64,
        skipped: u64,
        unknown: u64,
        suspended: u64,
        success_rate: Option<f64>,
        retries: u64,
        manual_succeeded: u64,
        manual_failed: u64,
        mean_duration_seconds: Option<i64>,
        max_duration_seconds: Option<i64>,
        duration_trend: Option<f64>,
        coverage: CompactString,
        whole_days: u64,
        partial_days: u64,
        unobserved_days: u64,
        deleted: Option<Timestamp>,
        timed_runs: u64,
        total_duration_seconds: u64,
        earlier_duration_seconds: Option<u64>,
        later_duration_seconds: Option<u64>,
        cronjob_id: Option<CompactString>,
    }
}

impl ReportRow {
    pub fn new(line: Line, by: &By, site: &Site) -> Self {
        let (report, group) = match line.subject {
            Subject::CronJob(report, group) => (Some(report), group),
            Subject::Group(group) => (None, group),
        };
        let mut row = Self::of_group(by, Some(group), line.date.map(Date::civil), &line.tally);
        row.cluster = site.cluster_name.clone();
        if let Some(report) = report {
            row.namespace = Some(report.cronjob.name.namespace.clone());
            row.cronjob = Some(report.cronjob.name.name.clone());
            row.deleted = report.notes.deleted.map(timestamp);
            row.cronjob_id = Some(cronjob_id(&report.cronjob));
        }
        row
    }

    pub fn of_group(by: &By, group: Option<CompactString>, date: Option<civil::Date>, tally: &Tally) -> Self {
        let (group, counts) = (group.filter(|group| !group.is_empty()), &tally.counts);
        Self {
            cluster: None,
            namespace: group.clone().filter(|_| *by == By::Namespace),
            cronjob: None,
            group,
            date,
            cronjobs: Some(tally.cronjobs),
            succeeded: counts.succeeded,
            failed: counts.failed,
            missed: counts.missed,
            skipped: counts.skipped,
            unknown: counts.unknown,
            suspended: counts.suspended,
            success_rate: counts.success_ratio(),
            retries: counts.retries,
            manual_succeeded: counts.manual_succeeded,
            manual_failed: counts.manual_failed,
            mean_duration_seconds: counts.mean_duration(),
            max_duration_seconds: counts.longest_duration(),
            duration_trend: tally.trend(),
            coverage: tally.coverage().name().into(),
            whole_days: tally.whole_days,
            partial_days: tally.partial_days,
            unobserved_days: tally.unobserved_days,
            deleted: None,
            timed_runs: counts.succeeded.saturating_sub(counts.untimed),
            total_duration_seconds: counts.total_seconds,
            earlier_duration_seconds: Some(tally.earlier_seconds),
            later_duration_seconds: Some(tally.later_seconds),
            cronjob_id: None,
        }
    }

    /// The reverse of [`Self::of_group`].
    pub fn tally(&self) -> Tally {
        Tally {
            cronjobs: self.cronjobs.unwrap_or(1),
            counts: Day {
                succeeded: self.succeeded,
                failed: self.failed,
                missed: self.missed,
                skipped: self.skipped,
                unknown: self.unknown,
                suspended: self.suspended,
                retries: self.retries,
                manual_succeeded: self.manual_succeeded,
                manual_failed: self.manual_failed,
                untimed: self.succeeded.saturating_sub(self.timed_runs),
                total_seconds: self.total_duration_seconds,
                longest_seconds: self.max_duration_seconds.unwrap_or(0).unsigned_abs(),
            },
            whole_days: self.whole_days,
            partial_days: self.partial_days,
            unobserved_days: self.unobserved_days,
            earlier_seconds: self.earlier_duration_seconds.unwrap_or(0),
            later_seconds: self.later_duration_seconds.unwrap_or(0),
        }
    }

    /// Those that mean something for the query.
    pub fn columns(query: &ReportQuery, layout: Layout) -> Columns<Self> {
        const TREND_SUMS: [&str; 2] = ["earlier_duration_seconds", "later_duration_seconds"];
        let columns = layout.columns(&[FOR_JOINING, TREND_SUMS[0], TREND_SUMS[1]]);
        let columns = columns.without(match query.by {
            By::CronJob => &["cronjobs", "group"],
            _ if query.members => &["cronjobs"],
            By::Namespace => &["cronjob", "deleted", FOR_JOINING],
            By::Label(_) => &["namespace", "cronjob", "deleted", FOR_JOINING],
        });
        match query.daily {
            true => columns.without(&TREND_SUMS).without(&["duration_trend"]),
            false => columns.without(&["date"]),
        }
    }
}

row! {
    /// A coming slot.
    SlotRow {
        cluster: Option<CompactString>,
        namespace: CompactString,
        cronjob: CompactString,
        slot: Timestamp,
        usual_duration_seconds: Option<i64>,
        usual_end: Option<Timestamp>,
        schedule: CompactString,
        time_zone: Option<CompactString>,
    }
}

impl SlotRow {
    pub fn new(Slot { report, time }: Slot, site: &Site) -> Self {
        Self {
            cluster: site.cluster_name.clone(),
            namespace: report.cronjob.name.namespace.clone(),
            cronjob: report.cronjob.name.name.clone(),
            slot: timestamp(time),
            usual_duration_seconds: report.usual_duration,
            usual_end: report.usual_duration.map(|duration| timestamp(time + duration)),
            schedule: report.cronjob.schedule_text.clone(),
            time_zone: report.zone().iana_name().map(Into::into),
        }
    }

    pub fn columns(layout: Layout) -> Columns<Self> {
        layout.columns(&[])
    }
}
