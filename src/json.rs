//! The JSON of `/api/v1/cronjobs` and `status -o json`. `docs/status-page.md` describes it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::history::Entry as Record;
use crate::model::{Concurrency, Disruption, FailureReason, WaitReason};
use crate::monitor::Health;
use crate::report::{ActiveRun, Outcome, ProblemKind, Report};
use crate::time::{Seconds, timestamp};

#[derive(Serialize)]
pub struct Listing<'a> {
    synced: bool,
    now: Option<Timestamp>,
    total: usize,
    offset: usize,
    next_offset: Option<usize>,
    cronjobs: Vec<CronJob<'a>>,
}

impl<'a> Listing<'a> {
    pub fn new(health: &Health, reports: &'a [Arc<Report>], offset: usize, limit: usize) -> Self {
        Self {
            synced: health.synced,
            now: health.now.map(timestamp),
            total: reports.len(),
            offset,
            next_offset: offset.checked_add(limit).filter(|&next| next < reports.len()),
            cronjobs: reports.iter().skip(offset).take(limit).map(|report| CronJob::new(report)).collect(),
        }
    }
}

#[derive(Serialize)]
struct CronJob<'a> {
    namespace: &'a str,
    name: &'a str,
    state: &'static str,
    healthy: bool,
    problems: Vec<Problem>,
    schedule: &'a str,
    time_zone: Option<&'a str>,
    schedule_description: String,
    concurrency_policy: Concurrency,
    suspended: bool,
    severity: &'a str,
    runbook_url: Option<&'a str>,
    labels: BTreeMap<&'a str, &'a str>,
    last_success: Option<Timestamp>,
    last_failure: Option<Timestamp>,
    last_schedule: Option<Timestamp>,
    next_schedule: Option<Timestamp>,
    success_deadline: Option<Timestamp>,
    missed_runs: u64,
    skipped_runs: u64,
    consecutive_failures: u64,
    usual_duration_seconds: Option<Seconds>,
    orphaned_pods: Vec<&'a str>,
    invalid_annotations: Vec<&'static str>,
    active_runs: Vec<Run<'a>>,
    history: Vec<Entry>,
}

#[derive(Serialize)]
struct Problem {
    problem: ProblemKind,
    reason: &'static str,
}

#[derive(Serialize)]
struct Run<'a> {
    job: &'a str,
    slot: Option<Timestamp>,
    started: Timestamp,
    limit_seconds: Option<Seconds>,
    waiting: Option<WaitReason>,
}

#[derive(Serialize)]
struct Entry {
    time: Timestamp,
    manual: bool,
    outcome: &'static str,
    duration_seconds: Option<u32>,
    reason: Option<FailureReason>,
    disruption: Option<Disruption>,
}

impl<'a> CronJob<'a> {
    fn new(report: &'a Report) -> Self {
        let cronjob = &report.cronjob;
        Self {
            namespace: &cronjob.name.namespace,
            name: &cronjob.name.name,
            state: report.state().name(),
            healthy: report.is_healthy(),
            problems: report
                .problems
                .iter()
                .map(|problem| Problem { problem: problem.kind(), reason: problem.reason() })
                .collect(),
            schedule: &cronjob.schedule_text,
            time_zone: cronjob.zone_text.as_deref(),
            schedule_description: report.schedule_in_english(),
            concurrency_policy: cronjob.concurrency,
            suspended: cronjob.suspended,
            severity: &cronjob.settings.severity,
            runbook_url: cronjob.settings.runbook_url.as_deref(),
            labels: cronjob.labels.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect(),
            last_success: report.last_success.map(timestamp),
            last_failure: report.last_failure.map(timestamp),
            last_schedule: report.last_schedule.map(timestamp),
            next_schedule: report.next_schedule.map(timestamp),
            success_deadline: report.success_deadline.map(timestamp),
            missed_runs: report.missed,
            skipped_runs: report.skipped,
            consecutive_failures: report.consecutive_failures,
            usual_duration_seconds: report.usual_duration,
            orphaned_pods: report.notes.orphaned_pods.iter().map(|name| name.as_str()).collect(),
            invalid_annotations: report.invalid_annotations().map(|annotation| annotation.name()).collect(),
            active_runs: report.active.iter().map(Run::new).collect(),
            history: report.recent().into_iter().map(Entry::new).collect(),
        }
    }
}

impl<'a> Run<'a> {
    fn new(run: &'a ActiveRun) -> Self {
        Self {
            job: &run.name,
            slot: run.slot.map(timestamp),
            started: timestamp(run.since),
            limit_seconds: run.limit.map(|limit| limit.seconds),
            waiting: run.waiting.map(|wait| wait.reason),
        }
    }
}

impl Entry {
    fn new(entry: Record) -> Self {
        Self {
            time: timestamp(entry.time),
            manual: entry.manual,
            outcome: entry.outcome.map_or("active", Outcome::name),
            duration_seconds: entry.duration,
            reason: entry.reason,
            disruption: entry.disruption(),
        }
    }
}
