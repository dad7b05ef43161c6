//! Finds risky specs. Each check is a function of one report.

use crate::model::{AffinityFlaw, Annotation, Concurrency, FailureReason, named};
use crate::report::Report;
use crate::schedule::{Fields, Pattern, Schedule, ScheduleError};
use crate::time::{HOUR, MINUTE, Seconds, Time, YEAR, brief, timestamp};

named! {
    Check {
        EvictableLongRun = "evictable-long-run",
        AffinityNoEffect = "affinity-no-effect",
        InvalidSchedule = "invalid-schedule",
        InvalidTimeZone = "invalid-time-zone",
        NeverFires = "never-fires",
        MisleadingStep = "misleading-step",
        DayAndWeekday = "day-and-weekday",
        DaylightSaving = "daylight-saving",
        StartingDeadlineTooShort = "starting-deadline-too-short",
        ForbidHung = "forbid-hung",
        ReplaceTooSlow = "replace-too-slow",
        MistypedAnnotation = "mistyped-annotation",
        InvalidAnnotation = "invalid-annotation",
    }
}

#[derive(Debug, serde::Serialize)]
pub struct Finding {
    pub id: Check,
    pub reason: String,
    pub fix: String,
}

/// Less those that the CronJob's annotation ignores.
pub fn findings(report: &Report, now: Time) -> Vec<Finding> {
    let ignored = |check: &&Check| report.cronjob.settings.ignored_checks.iter().any(|id| id == check.name());
    let found = Check::ALL
        .iter()
        .filter(|check| !ignored(check))
        .flat_map(|&id| id.run(report, now).into_iter().map(move |(reason, fix)| Finding { id, reason, fix }));
    found.collect()
}

/// A reason and its fix.
type Found = (String, String);

fn found(reason: impl Into<String>, fix: impl Into<String>) -> Found {
    (reason.into(), fix.into())
}

impl Check {
    fn run(self, report: &Report, now: Time) -> Vec<Found> {
        let cronjob = &report.cronjob;
        let schedule = report.schedule.as_ref().ok();
        let fields = schedule.and_then(|schedule| match &schedule.pattern {
            Pattern::Fields(fields) => Some((fields, schedule)),
            Pattern::Every(_) => None,
        });
        let one = match self {
            Self::AffinityNoEffect => return cronjob.template.affinity_flaws.iter().map(affinity_no_effect).collect(),
            Self::MistypedAnnotation => {
                return cronjob.settings.mistyped.iter().map(|key| mistyped_annotation(key)).collect();
            }
            Self::InvalidAnnotation => return invalid_annotations(report),
            Self::EvictableLongRun => evictable_long_run(report, now),
            Self::InvalidSchedule => invalid_schedule(report),
            Self::InvalidTimeZone => matches!(report.schedule, Err(ScheduleError::Zone)).then(|| {
                found(
                    "Kubernetes does not know the time zone.",
                    "Use a name from the tz database, such as Europe/Paris. Case matters.",
                )
            }),
            Self::NeverFires => {
                (schedule.is_some() && !cronjob.suspended && report.next_schedule.is_none()).then(|| {
                    found(
                        "The schedule names no date that exists, so it never fires.",
                        "Correct it, or set suspend: true if it is only run by hand.",
                    )
                })
            }
            Self::MisleadingStep => fields.filter(|(fields, _)| fields.misleading_step).map(|(_, schedule)| {
                found(
                    format!("A step starts afresh with each hour, day or month, so this fires {schedule}."),
                    "List the times that you want, or use an interval such as @every 90m.",
                )
            }),
            Self::DayAndWeekday => fields.filter(|(fields, _)| fields.either_day).map(|(_, schedule)| {
                found(
                    format!("With both a day of month and a weekday, one match is enough, so this fires {schedule}."),
                    "Set one of the two to *, and test the other in the job itself.",
                )
            }),
            Self::DaylightSaving => fields.and_then(|(fields, schedule)| daylight_saving(fields, schedule, now)),
            Self::StartingDeadlineTooShort => cronjob.starting_deadline_too_short().then(|| {
                found(
                    "startingDeadlineSeconds is so short that the controller may never start a Job.",
                    "Remove it, or make it at least 10 seconds and at least as long as an @every interval.",
                )
            }),
            Self::ForbidHung => forbid_hung(report, now),
            Self::ReplaceTooSlow => schedule.and_then(|schedule| replace_too_slow(report, schedule, now)),
        };
        one.into_iter().collect()
    }
}

fn evictable_long_run(report: &Report, now: Time) -> Option<Found> {
    let (template, settings) = (&report.cronjob.template, &report.cronjob.settings);
    let running = report.active.iter().filter(|run| run.waiting.is_none() && !run.suspended).map(|run| now - run.since);
    let lengths = [
        ("Runs take up to", report.usual_duration),
        ("A run has been going for", running.max()),
        ("Runs are allowed", template.active_deadline.max(template.pod_deadline).max(settings.max_duration)),
    ];
    let (claim, length) =
        lengths.into_iter().find_map(|(claim, length)| Some((claim, length.filter(|&length| length > HOUR)?)))?;
    (!template.protected_from_eviction).then(|| {
        found(
            format!(
                "{claim} {}, and an autoscaler may evict the Pod, which starts the work again from zero.",
                brief(length)
            ),
            "Annotate the Pod template with cluster-autoscaler.kubernetes.io/safe-to-evict: \"false\", \
             or for Karpenter with karpenter.sh/do-not-disrupt: \"true\".",
        )
    })
}

fn affinity_no_effect(flaw: &AffinityFlaw) -> Found {
    match flaw {
        AffinityFlaw::SharedTopology { key, repels } => found(
            format!(
                "All nodes share the topologyKey {key}, so the Pod {} cannot tell one node from another.",
                if *repels { "anti-affinity" } else { "affinity" }
            ),
            "Use kubernetes.io/hostname for nodes, or topology.kubernetes.io/zone for zones.",
        ),
        AffinityFlaw::WildcardNamespace(word) => found(
            format!("An affinity term's namespaces lists \"{word}\", which is taken as the name of one namespace."),
            "Remove namespaces and set namespaceSelector: {} to match every namespace.",
        ),
    }
}

fn invalid_schedule(report: &Report) -> Option<Found> {
    match Pattern::parse(&report.cronjob.schedule_text) {
        Ok((_, Some(_))) => Some(found(
            "Kubernetes refuses a TZ= or CRON_TZ= prefix on a new CronJob.",
            "Move the zone to spec.timeZone.",
        )),
        parsed => {
            let error = report
                .schedule
                .as_ref()
                .err()
                .copied()
                .filter(|&error| error != ScheduleError::Zone)
                .or(parsed.err())?;
            Some(found(
                format!("Kubernetes refuses the schedule: {error}."),
                "Correct spec.schedule. Sunday is 0, and there is no L, W or #.",
            ))
        }
    }
}

fn daylight_saving(fields: &Fields, schedule: &Schedule, now: Time) -> Option<Found> {
    // A schedule for every hour keeps its rhythm through a shift.
    let shifts = schedule
        .zone
        .following(timestamp(now))
        .take_while(|shift| fields.hours.count_ones() < 24 && shift.timestamp() < timestamp(now + YEAR));
    let mut affected = shifts.filter_map(|shift| {
        let at = Time::from_unix(shift.timestamp().as_second());
        let [before, after] = [schedule.zone.to_offset(timestamp(at - 1)), shift.offset()]
            .map(|offset| at + Seconds::from(offset.seconds()));
        let wall = (0..(after - before).abs())
            .step_by(MINUTE as usize)
            .map(|seconds| before.min(after) + seconds)
            .find(|&wall| fields.matches_wall(wall))?;
        Some(format!(
            "{} the slot at {}",
            if after > before { "drops" } else { "doubles" },
            timestamp(wall).strftime("%H:%M on %F")
        ))
    });
    let effects = affected.by_ref().reduce(|all, next| format!("{all} and {next}"))?;
    Some(found(
        format!("Daylight saving in {} {effects}.", schedule.zone_name()),
        "Move it out of the hour that shifts, or set timeZone: UTC.",
    ))
}

fn forbid_hung(report: &Report, now: Time) -> Option<Found> {
    let unbounded =
        report.cronjob.concurrency == Concurrency::Forbid && report.cronjob.template.active_deadline.is_none();
    let hung =
        report.active.iter().find(|run| unbounded && (run.problem.is_some() || run.exceeded_limit(now).is_some()))?;
    Some(found(
        format!(
            "Job {} has hung for {}. Under Forbid it holds back every later slot, and nothing will end it.",
            hung.name,
            brief(now - hung.since)
        ),
        "Set activeDeadlineSeconds in the Job template, and delete the Job.",
    ))
}

fn replace_too_slow(report: &Report, schedule: &Schedule, now: Time) -> Option<Found> {
    const SLOTS_COMPARED: usize = 24;
    if report.cronjob.concurrency != Concurrency::Replace || report.cronjob.settings.replaced_ok {
        return None;
    }
    let slots: Vec<Time> = schedule.slots(now).take(SLOTS_COMPARED).collect();
    let interval = slots.windows(2).map(|pair| pair[1] - pair[0]).min()?;
    let replaced = report.history.recent.latest().iter().any(|entry| entry.reason == Some(FailureReason::Replaced));
    // One look at a cluster shows no replaced Job, only slots that started and a success that never came.
    let success_owed_after = report.last_success.unwrap_or_default().max(report.owed_since);
    let none_finishes = report.consecutive_failures == 0
        && !report.active.is_empty()
        && schedule.span(success_owed_after, report.last_schedule.unwrap_or_default()).count > 2;
    (replaced || none_finishes || report.usual_duration > Some(interval)).then(|| {
        found(
            format!("Runs outlast the {} between slots, so Replace deletes them unfinished.", brief(interval)),
            "Use Forbid or a longer interval. If it is meant to run until the next slot, set cronjob-exporter/replaced: ok.",
        )
    })
}

fn mistyped_annotation(key: &str) -> Found {
    let nearest = Annotation::ALL.iter().min_by_key(|annotation| strsim::osa_distance(key, annotation.name()));
    found(
        format!("The annotation {key} does not exist, and has no effect."),
        format!("The nearest is {}.", nearest.map_or("", |known| known.name())),
    )
}

fn invalid_annotations(report: &Report) -> Vec<Found> {
    let settings = &report.cronjob.settings;
    let unknown_check = settings.ignored_checks.iter().any(|id| Check::named(id).is_none());
    let invalid = settings.invalid.iter().copied().chain(unknown_check.then_some(Annotation::IgnoreChecks));
    invalid
        .map(|annotation| {
            found(format!("The value of {annotation} is unusable."), format!("It takes {}.", annotation.expects()))
        })
        .collect()
}
