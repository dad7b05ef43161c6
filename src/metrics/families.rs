//! The per-CronJob metrics. This table drives both the scrape and `docs/metrics.md`.

use self::Series::{Labelled, Single};
use super::encode::Samples;
use crate::model::{Cause, Concurrency};
use crate::report::{Outcome, Report};
use crate::time::Time;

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

fn write_problems(report: &Report, out: &mut Samples) {
    for &problem in &report.problems {
        let labels =
            [problem.kind().name(), problem.reason()].into_iter().chain(report.cause(problem).map(Cause::name));
        out.labelled(&labels.collect::<Vec<_>>(), 1);
    }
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
        labels: &["problem", "reason", "cause"],
        help: "1 while the problem holds, absent otherwise.",
        series: Labelled(write_problems),
    },
    Family {
        name: "cronjob_suspended",
        labels: &[],
        help: "1 if the CronJob is suspended, else 0.",
        series: Single(|report| Some(report.cronjob.suspended.into())),
    },
    Family {
        name: "cronjob_suspended_since_timestamp_seconds",
        labels: &[],
        help: "When the CronJob was suspended. Absent while it is not.",
        series: Single(|report| report.notes.suspended_since.map(Time::unix)),
    },
    Family {
        name: "cronjob_last_success_timestamp_seconds",
        labels: &[],
        help: "When the newest successful run ended, manual runs included.",
        series: Single(|report| report.last_success.map(Time::unix)),
    },
    Family {
        name: "cronjob_last_failure_timestamp_seconds",
        labels: &[],
        help: "When the newest failed scheduled run ended.",
        series: Single(|report| report.last_failure.map(Time::unix)),
    },
    Family {
        name: "cronjob_last_schedule_timestamp_seconds",
        labels: &[],
        help: "The newest slot that got a Job.",
        series: Single(|report| report.last_schedule.map(Time::unix)),
    },
    Family {
        name: "cronjob_next_schedule_timestamp_seconds",
        labels: &[],
        help: "The next slot. Absent while suspended.",
        series: Single(|report| report.next_schedule.map(Time::unix)),
    },
    Family {
        name: "cronjob_success_deadline_timestamp_seconds",
        labels: &[],
        help: "When the CronJob becomes overdue if no run succeeds. Absent while suspended.",
        series: Single(|report| report.success_deadline.map(Time::unix)),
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
        series: Single(|report| report.active.first().map(|run| run.since.unix())),
    },
    Family {
        name: "cronjob_last_duration_seconds",
        labels: &[],
        help: "How long the newest finished run took.",
        series: Single(|report| report.last_duration),
    },
    Family {
        name: "cronjob_usual_duration_seconds",
        labels: &[],
        help: "The longest successful scheduled run of the last 35 days, else the latest. The run limit follows it.",
        series: Single(|report| report.usual_duration),
    },
    Family {
        name: "cronjob_success_ratio",
        labels: &[],
        help: "Succeeded / (succeeded + failed + missed) over the last 30 days. Absent with none of those.",
        series: Labelled(|report, out| report.success_ratio.into_iter().for_each(|ratio| out.ratio(ratio))),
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
        name: "cronjob_retries_total",
        labels: &[],
        help: "Attempts beyond the first: new Pods and restarts that followed a failure. Absent until there is one.",
        series: Single(|report| report.counters.retries.try_into().ok().filter(|&retries| retries > 0)),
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
        series: Single(|report| Some(report.notes.orphaned_pods.len() as i64).filter(|&count| count > 0)),
    },
    Family {
        name: "cronjob_invalid_annotation",
        labels: &["annotation"],
        help: "1 while the annotation, on the CronJob or its Namespace, is unusable and has no effect.",
        series: Labelled(|report, out| {
            report.invalid_annotations().for_each(|annotation| out.labelled(&[annotation.name()], 1))
        }),
    },
];
