//! Checks of how runs go: what may end them early, what may never end them, and what is left of them.

use super::{Check, Finding, Level};
use crate::manifest::{JOB_SPEC, POD_SPEC, POD_TEMPLATE};
use crate::model::{AffinityFlaw, Concurrency, FailureReason};
use crate::report::Report;
use crate::time::{HOUR, MINUTE, Seconds, Time, brief};

/// Starting a longer run again from zero is a real loss.
const LONG_RUN: Seconds = HOUR;
/// Nobody gets to look at a Job that is kept for less.
const SHORTEST_USEFUL_RETENTION: Seconds = 5 * MINUTE;
const CONCURRENCY_POLICY: [&str; 2] = ["spec", "concurrencyPolicy"];

pub(super) fn findings(report: &Report, now: Time) -> Vec<Finding> {
    let found = [
        evictable_long_run(report, now),
        unbounded_forbid(report, now),
        replace_too_slow(report, now),
        no_failed_job_kept(report),
    ];
    found.into_iter().flatten().chain(report.cronjob.template.affinity_flaws.iter().map(affinity_no_effect)).collect()
}

fn evictable_long_run(report: &Report, now: Time) -> Option<Finding> {
    let (template, settings) = (&report.cronjob.template, &report.cronjob.settings);
    if template.protected_from_eviction {
        return None;
    }
    let running = report.active.iter().filter(|run| run.waiting.is_none() && !run.suspended).map(|run| now - run.since);
    let max_duration = ["metadata", "annotations", "cronjob-exporter/max-duration"];
    let deadline_of = |spec: &[&'static str]| [spec, &["activeDeadlineSeconds"]].concat();
    // A limit is no proof of long runs, and setting one must not fail a build that passes with none.
    let lengths = [
        ("Runs take up to", report.usual_duration, Level::Warning, POD_TEMPLATE.to_vec()),
        ("A run has been going for", running.max(), Level::Warning, POD_TEMPLATE.to_vec()),
        ("Runs are allowed", template.active_deadline, Level::Advice, deadline_of(&JOB_SPEC)),
        ("Runs are allowed", template.pod_deadline, Level::Advice, deadline_of(&POD_SPEC)),
        ("Runs are allowed", settings.max_duration, Level::Advice, max_duration.to_vec()),
    ];
    lengths.into_iter().find_map(|(claim, length, level, field)| {
        let length = brief(length.filter(|&length| length > LONG_RUN)?);
        let finding = Finding::new(
            Check::EvictableLongRun,
            format!("{claim} {length}, and an autoscaler may evict the Pod, which starts the work again from zero."),
            "Annotate the Pod template with cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\", \
             or for Karpenter with karpenter.sh/do-not-disrupt: \"true\".",
        );
        Some(finding.with_level(level).at(&field))
    })
}

fn affinity_no_effect(flaw: &AffinityFlaw) -> Finding {
    let finding = match flaw {
        AffinityFlaw::SharedTopology { key, repels } => Finding::new(
            Check::AffinityNoEffect,
            format!(
                "All nodes share the topologyKey {key}, so the Pod {} cannot tell one node from another.",
                if *repels { "anti-affinity" } else { "affinity" }
            ),
            "Use kubernetes.io/hostname for nodes, or topology.kubernetes.io/zone for zones.",
        ),
        AffinityFlaw::WildcardNamespace(word) => Finding::new(
            Check::AffinityNoEffect,
            format!("An affinity term's namespaces lists \"{word}\", which is taken as the name of one namespace."),
            "Remove namespaces and set namespaceSelector: {} to match every namespace.",
        ),
    };
    finding.at(&POD_SPEC).at(&["affinity"])
}

fn unbounded_forbid(report: &Report, now: Time) -> Option<Finding> {
    let template = &report.cronjob.template;
    if report.cronjob.concurrency != Concurrency::Forbid || template.active_deadline.is_some() {
        return None;
    }
    let mut blockers = report.active.iter().filter(|run| run.blocks && !run.failed);
    let finding = match blockers.find(|run| run.problem.is_some() || run.exceeded_limit(now).is_some()) {
        Some(hung) => Finding::new(
            Check::ForbidHung,
            format!(
                "Job {} has hung for {}. Under Forbid it holds back every later slot, and nothing will end it.",
                hung.name,
                brief(now - hung.since)
            ),
            "Set activeDeadlineSeconds in the Job template, and delete the Job.",
        ),
        None if template.pod_deadline.is_some() => return None,
        None => Finding::new(
            Check::ForbidNoDeadline,
            "Under Forbid, one run that hangs holds back every later slot, and nothing will end it.",
            "Set spec.jobTemplate.spec.activeDeadlineSeconds to well over the longest run.",
        ),
    };
    Some(finding.at(&CONCURRENCY_POLICY))
}

fn replace_too_slow(report: &Report, now: Time) -> Option<Finding> {
    const SLOTS_COMPARED: usize = 24;
    if report.cronjob.concurrency != Concurrency::Replace || report.cronjob.settings.replaced_ok {
        return None;
    }
    let schedule = report.schedule.as_ref().ok()?;
    let slots: Vec<Time> = schedule.slots(now).take(SLOTS_COMPARED).collect();
    let interval = slots.windows(2).map(|pair| pair[1] - pair[0]).min()?;
    let replaced = report.history.recent.latest().iter().any(|entry| entry.reason == Some(FailureReason::Replaced));
    // One look at a cluster shows no replaced Job, only slots that started and a success that never came.
    let success_owed_after = report.last_success.map_or(report.owed_since, |last| last.max(report.owed_since));
    let started_since = report.last_schedule.map_or(0, |newest| schedule.span(success_owed_after, newest).count);
    let none_finishes = report.consecutive_failures == 0 && !report.active.is_empty() && started_since > 2;
    let outlasts = report.usual_duration.is_some_and(|usual| usual > interval);
    (replaced || none_finishes || outlasts).then(|| {
        Finding::new(
            Check::ReplaceTooSlow,
            format!("Runs outlast the {} between slots, so Replace deletes them unfinished.", brief(interval)),
            "Use Forbid or a longer interval. If it is meant to run until the next slot, set cronjob-exporter/replaced: ok.",
        )
        .at(&CONCURRENCY_POLICY)
    })
}

fn no_failed_job_kept(report: &Report) -> Option<Finding> {
    let finding = |when: &str, fix: &str| {
        Finding::new(Check::NoFailedJobKept, format!("A failed Job is deleted {when}, with its Pods and logs."), fix)
    };
    if !report.cronjob.keeps_failed_jobs {
        let finding = finding("at once", "Set failedJobsHistoryLimit to 1 or more.");
        return Some(finding.at(&["spec", "failedJobsHistoryLimit"]));
    }
    let kept = report.cronjob.template.time_to_live.filter(|&kept| kept < SHORTEST_USEFUL_RETENTION)?;
    let fix = "Raise ttlSecondsAfterFinished, or remove it: the history limits already delete old Jobs.";
    Some(finding(&format!("after {}", brief(kept)), fix).at(&JOB_SPEC).at(&["ttlSecondsAfterFinished"]))
}
