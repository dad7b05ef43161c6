//! A CronJob in the JSON of `/api/v1/cronjobs` and `status -o json`. `docs/api.md` describes it.
//!
//! `--exporter` reads it back, so closed sets are plain text here: a newer server may have values that this one lacks.

use std::collections::BTreeMap;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use crate::explain::Explanation;
use crate::model::Fault;
use crate::report::{self, ActiveRun, Report};
use crate::time::{Seconds, Time, timestamp};
use crate::views::Site;
use crate::views::answer::Head;
use crate::views::join::Identity;
use crate::views::rows::{RunRow, cronjob_id};

/// The endpoint of the list, and its key.
pub const CRONJOBS: &str = "cronjobs";
/// The endpoint of explanations.
pub const EXPLAIN: &str = "explain";

#[derive(Serialize)]
pub struct Listing {
    #[serde(flatten)]
    pub head: Head,
    pub cronjobs: Vec<CronJob>,
}

#[derive(Serialize, Deserialize)]
pub struct CronJob {
    pub cluster: Option<CompactString>,
    pub namespace: CompactString,
    pub name: CompactString,
    pub cronjob_id: CompactString,
    pub state: CompactString,
    pub verdict: String,
    pub healthy: bool,
    pub problems: Vec<Problem>,
    pub schedule: CompactString,
    pub time_zone: Option<CompactString>,
    pub schedule_description: String,
    pub concurrency_policy: CompactString,
    pub suspended: bool,
    pub suspended_since: Option<Timestamp>,
    pub lost_to_suspension_since: Option<Timestamp>,
    pub acknowledged: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
    pub severity: CompactString,
    pub runbook_url: Option<Box<str>>,
    pub labels: BTreeMap<CompactString, CompactString>,
    pub last_success: Option<Timestamp>,
    pub last_failure: Option<Timestamp>,
    pub last_schedule: Option<Timestamp>,
    pub next_schedule: Option<Timestamp>,
    pub success_deadline: Option<Timestamp>,
    pub missed_runs: u64,
    pub skipped_runs: u64,
    pub consecutive_failures: u64,
    pub success_ratio: Option<f64>,
    pub last_duration_seconds: Option<Seconds>,
    pub usual_duration_seconds: Option<Seconds>,
    pub run_limit_seconds: Option<Seconds>,
    pub orphaned_pods: Box<[CompactString]>,
    pub invalid_annotations: Vec<CompactString>,
    pub active_runs: Vec<Run>,
    #[serde(serialize_with = "write_history", skip_serializing_if = "Option::is_none")]
    pub history: Option<Vec<RunRow>>,
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub problem: CompactString,
    pub reason: CompactString,
    pub since: Option<Timestamp>,
    #[serde(flatten)]
    pub fault: WhatWentWrong,
}

#[derive(Serialize, Deserialize)]
pub struct Run {
    pub job: CompactString,
    pub slot: Option<Timestamp>,
    pub started: Timestamp,
    pub limit_seconds: Option<Seconds>,
    pub waiting: Option<CompactString>,
    pub attempts: Option<u16>,
    #[serde(flatten)]
    pub fault: WhatWentWrong,
    pub logs_url: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct WhatWentWrong {
    pub cause: Option<CompactString>,
    pub exit_code: Option<i32>,
    pub container: Option<CompactString>,
    pub node: Option<CompactString>,
}

/// A row of `/api/v1/explain`.
#[derive(Serialize, Deserialize)]
pub struct Explained {
    pub cluster: Option<CompactString>,
    pub cronjob_id: CompactString,
    #[serde(flatten)]
    pub explanation: Explanation,
}

impl CronJob {
    /// Without its history.
    pub fn new(report: &Report, site: &Site, now: Time) -> Self {
        let (cronjob, notes) = (&report.cronjob, &report.notes);
        Self {
            cluster: site.cluster_name.clone(),
            namespace: cronjob.name.namespace.clone(),
            name: cronjob.name.name.clone(),
            cronjob_id: cronjob_id(cronjob),
            state: report.state().name().into(),
            verdict: report.verdict(),
            healthy: report.is_healthy(),
            problems: report.problems.iter().map(|&problem| Problem::new(problem, report)).collect(),
            schedule: cronjob.schedule_text.clone(),
            time_zone: cronjob.zone_text.clone(),
            schedule_description: report.schedule_in_english(),
            concurrency_policy: cronjob.concurrency.name().into(),
            suspended: cronjob.suspended,
            suspended_since: notes.suspended_since.map(timestamp),
            lost_to_suspension_since: notes.lost_to_suspension_since.map(timestamp),
            acknowledged: notes.acknowledged.map(timestamp),
            deleted: notes.deleted.map(timestamp),
            severity: cronjob.settings.severity.clone(),
            runbook_url: cronjob.settings.runbook_url.clone(),
            labels: cronjob.labels.iter().cloned().collect(),
            last_success: report.last_success.map(timestamp),
            last_failure: report.last_failure.map(timestamp),
            last_schedule: report.last_schedule.map(timestamp),
            next_schedule: report.next_schedule.map(timestamp),
            success_deadline: report.success_deadline.map(timestamp),
            missed_runs: report.missed,
            skipped_runs: report.skipped,
            consecutive_failures: report.consecutive_failures,
            success_ratio: report.success_ratio,
            last_duration_seconds: report.last_duration,
            usual_duration_seconds: report.usual_duration,
            run_limit_seconds: report.run_limit.map(|limit| limit.seconds),
            orphaned_pods: notes.orphaned_pods.clone(),
            invalid_annotations: report.invalid_annotations().map(|annotation| annotation.name().into()).collect(),
            active_runs: report.active.iter().map(|run| Run::new(run, report, site, now)).collect(),
            history: None,
        }
    }

    pub fn with_history(report: &Report, site: &Site, now: Time) -> Self {
        let history = report.recent().iter().map(|entry| RunRow::new(&report.cronjob, entry, site, now)).collect();
        Self { history: Some(history), ..Self::new(report, site, now) }
    }

    pub fn identity(&self) -> Identity {
        Identity::new(self.cluster.as_deref(), &self.namespace, &self.name, &self.cronjob_id)
    }
}

fn write_history<S: Serializer>(history: &Option<Vec<RunRow>>, serializer: S) -> Result<S::Ok, S::Error> {
    let columns = RunRow::columns_of_record();
    serializer.collect_seq(history.iter().flatten().map(|row| columns.of(row)))
}

impl Problem {
    fn new(problem: report::Problem, report: &Report) -> Self {
        Self {
            problem: problem.kind().name().into(),
            reason: problem.reason().into(),
            since: report.since(problem).map(timestamp),
            fault: WhatWentWrong::new(report.fault(problem)),
        }
    }
}

impl Run {
    fn new(run: &ActiveRun, report: &Report, site: &Site, now: Time) -> Self {
        Self {
            job: run.name.clone(),
            slot: run.slot.map(timestamp),
            started: timestamp(run.since),
            limit_seconds: run.limit.map(|limit| limit.seconds),
            waiting: run.waiting.map(|wait| wait.reason.name().into()),
            attempts: Some(run.attempts).filter(|&attempts| attempts > 0),
            fault: WhatWentWrong::new(run.hold.as_ref().or(run.last_fault.as_ref())),
            logs_url: site.logs_url.as_ref().map(|url| url.link(&report.cronjob.name, &run.name, run.since, now)),
        }
    }
}

impl WhatWentWrong {
    fn new(fault: Option<&Fault>) -> Self {
        Self {
            cause: fault.map(|fault| fault.cause.name().into()),
            exit_code: fault.and_then(|fault| fault.exit_code),
            container: fault.and_then(|fault| fault.container.as_deref().map(Into::into)),
            node: fault.and_then(|fault| fault.node.as_deref().map(Into::into)),
        }
    }
}
