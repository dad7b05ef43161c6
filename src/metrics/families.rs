//! The per-CronJob metrics. This table drives both the scrape and `docs/metrics.md`.

use self::Series::{Labelled, Single};
use super::encode::Samples;
use crate::model::Concurrency;
use crate::report::{Outcome, Report};

pub struct Family {
    pub name: &'static str,
    /// Besides `namespace` and `cronjob`.
    pub labels: &'static [&'static str],
    pub help: &'static str,
    pub(super) series: Series,
}

pub(super) enum Series {
    /// An unknown value is an absent series, never 0.
    Single(fn(&Report) -> Option<i64>),
    Labelled(fn(&Report, &mut Samples)),
}

impl Family {
    pub fn kind(&self) -> &'static str {
        if self.name.ends_with("_total") { "counter" } else { "gauge" }
    }
}

fn forbids(report: &Report) -> bool {
    report.cronjob.concurrency == Concurrency::Forbid
}

fn write_info(report: &Report, out: &mut Samples) {
    let cronjob = &report.cronjob;
    let values = [
        cronjob.schedule_text.as_str(),
        cronjob.zone_text.as_deref().unwrap_or_default(),
        cronjob.concurrency.name(),
        &cronjob.settings.severity,
        cronjob.settings.runbook_url.as_deref().unwrap_or_default(),
    ];
    out.labelled_and(&values, &cronjob.labels, 1);
}

fn write_runs(report: &Report, out: &mut Samples) {
    for (&outcome, count) in Outcome::ALL.iter().zip(report.counters.scheduled) {
        let from_zero = match outcome {
            Outcome::Succeeded | Outcome::Failed | Outcome::Missed => true,
            Outcome::Skipped => forbids(report),
            Outcome::Unknown => false,
        };
        if from_zero || count > 0 {
            out.labelled(&[outcome.name()], count);
        }
    }
}

pub static FAMILIES: &[Family] = &[
    Family {
        name: "cronjob_info",
        labels: &["schedule", "time_zone", "concurrency_policy", "severity", "runbook_url"],
        help: "Always 1. Also carries each copied label as label_<name>.",
        series: Labelled(write_info),
    },
    Family {
        name: "cronjob_healthy",
        labels: &[],
        help: "1 if the CronJob has no problem, else 0.",
        series: Single(|report| Some(report.is_healthy().into())),
    },
    Family {
        name: "cronjob_problem",
        labels: &["problem", "reason"],
        help: "1 while the problem holds, absent otherwise.",
        series: Labelled(|report, out| {
            report.problems.iter().for_each(|problem| out.labelled(&[problem.kind().name(), problem.reason()], 1))
        }),
    },
    Family {
        name: "cronjob_suspended",
        labels: &[],
        help: "1 if the CronJob is suspended, else 0.",
        series: Single(|report| Some(report.cronjob.suspended.into())),
    },
    Family {
        name: "cronjob_last_success_timestamp_seconds",
        labels: &[],
        help: "When the newest successful run ended, manual runs included.",
        series: Single(|report| report.last_success),
    },
    Family {
        name: "cronjob_last_failure_timestamp_seconds",
        labels: &[],
        help: "When the newest failed scheduled run ended.",
        series: Single(|report| report.last_failure),
    },
    Family {
        name: "cronjob_last_schedule_timestamp_seconds",
        labels: &[],
        help: "The newest slot that got a Job.",
        series: Single(|report| report.last_schedule),
    },
    Family {
        name: "cronjob_next_schedule_timestamp_seconds",
        labels: &[],
        help: "The next slot. Absent while suspended.",
        series: Single(|report| report.next_schedule),
    },
    Family {
        name: "cronjob_success_deadline_timestamp_seconds",
        labels: &[],
        help: "When the CronJob becomes overdue if no run succeeds. Absent while suspended.",
        series: Single(|report| report.success_deadline),
    },
    Family {
        name: "cronjob_missed_runs",
        labels: &[],
        help: "Slots after the newest started one that got no Job within their grace.",
        series: Single(|report| report.missed.try_into().ok()),
    },
    Family {
        name: "cronjob_skipped_runs",
        labels: &[],
        help: "Slots after the newest started one that an active run held back. Only under Forbid.",
        series: Single(|report| forbids(report).then_some(report.skipped as i64)),
    },
    Family {
        name: "cronjob_consecutive_failures",
        labels: &[],
        help: "Failed scheduled runs that no later success has superseded.",
        series: Single(|report| report.consecutive_failures.try_into().ok()),
    },
    Family {
        name: "cronjob_active_runs",
        labels: &[],
        help: "Unfinished runs, manual runs included.",
        series: Single(|report| report.active.len().try_into().ok()),
    },
    Family {
        name: "cronjob_active_run_start_timestamp_seconds",
        labels: &[],
        help: "When the oldest unfinished run started.",
        series: Single(|report| report.active.first().map(|run| run.since)),
    },
    Family {
        name: "cronjob_last_duration_seconds",
        labels: &[],
        help: "How long the newest finished run took.",
        series: Single(|report| report.last_duration),
    },
    Family {
        name: "cronjob_last_start_delay_seconds",
        labels: &[],
        help: "How long after its slot the newest scheduled run started.",
        series: Single(|report| report.last_start_delay),
    },
    Family {
        name: "cronjob_runs_total",
        labels: &["outcome"],
        help: "Slots and scheduled runs settled since this process first synced.",
        series: Labelled(write_runs),
    },
    Family {
        name: "cronjob_manual_runs_total",
        labels: &["outcome"],
        help: "Manual runs that ended since this process first synced. Absent until there is one.",
        series: Labelled(|report, out| {
            report.counters.manual.iter().for_each(|(outcome, &count)| out.labelled(&[outcome.name()], count))
        }),
    },
    Family {
        name: "cronjob_pod_disruptions_total",
        labels: &["reason"],
        help: "Pods of runs that were evicted, preempted or lost with their node. Absent until there is one.",
        series: Labelled(|report, out| {
            report.counters.disruptions.iter().for_each(|(reason, &count)| out.labelled(&[reason.name()], count))
        }),
    },
    Family {
        name: "cronjob_orphaned_pods",
        labels: &[],
        help: "Unfinished Pods whose Job is gone. Absent while there are none.",
        series: Single(|report| Some(report.orphaned_pods.len() as i64).filter(|&count| count > 0)),
    },
    Family {
        name: "cronjob_invalid_annotation",
        labels: &["annotation"],
        help: "1 while the annotation's value is unusable and the default applies.",
        series: Labelled(|report, out| {
            report.cronjob.settings.invalid.iter().for_each(|annotation| out.labelled(&[annotation.name()], 1))
        }),
    },
];
