//! A Job as a run.

use super::{container_names, duration, own_uid};
use crate::model::{Activity, CronJobRef, Ending, FailureReason, Name, Run, SlotHint};
use crate::source::wire::{self, seconds};
use crate::time::{MINUTE, Time, is_believable, parse_time};

const SLOT_ANNOTATION: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
const MANUAL_ANNOTATION: &str = "cronjob.kubernetes.io/instantiate";
const OWN_CONTROLLER: &str = "kubernetes.io/job-controller";

impl wire::Job {
    /// Frees what a run is not made from, for Jobs that wait in memory.
    pub fn trim(&mut self) {
        let metadata = &mut self.metadata;
        (metadata.labels, metadata.managed_fields) = Default::default();
        metadata.annotations.retain(|key, _| key == SLOT_ANNOTATION || key == MANUAL_ANNOTATION);
    }
}

pub(super) fn run(job: &wire::Job, created: Time, now: Time) -> Option<(CronJobRef, Run)> {
    let wire::Job { metadata, spec, status } = job;
    let (owner, cronjob_name) = owner(metadata)?;
    let (ending, over) = ending(status, created, now);
    let named_slot = named_slot(metadata, cronjob_name);
    let slot_hint = slot_hint(metadata, named_slot);
    let has_usual_name = match slot_hint {
        SlotHint::Annotation(slot) => named_slot.is_some_and(|minute| (0..MINUTE).contains(&(slot - minute))),
        // A date in a name can look like a slot, and turn out to be none.
        SlotHint::NameSuffix(minute) => minute <= created,
        SlotHint::None => false,
    };
    // A failed Pod has no successor while there is room for one, nor ever will once the Job has failed.
    let parallelism = spec.parallelism.unwrap_or(1);
    let unreplaced = match ending {
        Some(Ending::Succeeded(_)) => 0,
        Some(Ending::Failed(..)) => parallelism,
        None => parallelism.saturating_sub(status.active),
    };
    let run = Run {
        uid: own_uid(metadata),
        odd_name: (!has_usual_name).then(|| Box::new(metadata.name.as_str().into())),
        created,
        slot_hint,
        active_since: seconds(status.start_time).unwrap_or(created),
        ending,
        wind_down: ending.zip(over).map_or(0, |(ending, over)| (over - ending.time()).try_into().unwrap_or(0)),
        replaced_pods: small(status.failed.saturating_sub(unreplaced.max(0))),
        had_pods: has_pods(status),
        activity: over.is_none().then(|| Box::new(activity(job, created))),
    };
    Some((owner, run))
}

/// Some consoles rerun a CronJob with no owner reference, and name the Job as kubectl's users do.
fn owner(job: &wire::Metadata) -> Option<(CronJobRef, &str)> {
    if let Some(owner) = job.owner_references.iter().find(|owner| owner.kind == "CronJob") {
        return Some((CronJobRef::Uid(owner.id(job)), &owner.name));
    }
    let (name, _) = job.name.rsplit_once("-manual-").filter(|_| job.owner_references.is_empty() && is_manual(job))?;
    Some((CronJobRef::Name(Name::new(&job.namespace, name)), name))
}

/// How the run ended, and when its Job got its terminal condition.
fn ending(status: &wire::JobStatus, created: Time, now: Time) -> (Option<Ending>, Option<Time>) {
    let condition = |kind| status.conditions.iter().find(|condition| condition.is(kind));
    let believed = |time| seconds(time).filter(|&time| is_believable(time, now));
    let time_of = |condition: &wire::Condition| {
        believed(condition.last_transition_time).or(believed(status.start_time)).unwrap_or(created)
    };
    let (target, failed) = (condition("FailureTarget"), condition("Failed"));
    if let Some(first) = target.or(failed) {
        let reason = FailureReason::named(&failed.unwrap_or(first).reason);
        let reason = reason.filter(|reason| !matches!(reason, FailureReason::Replaced | FailureReason::TooShort));
        return (Some(Ending::Failed(time_of(first), reason.unwrap_or(FailureReason::Other))), failed.map(time_of));
    }
    let completed = condition("Complete").map(|done| believed(status.completion_time).unwrap_or(time_of(done)));
    (completed.map(Ending::Succeeded), completed)
}

fn has_pods(status: &wire::JobStatus) -> bool {
    let uncounted = &status.uncounted_terminated_pods;
    let counters = [status.active, status.succeeded, status.failed, status.terminating, status.ready];
    counters.iter().any(|&count| count > 0) || !uncounted.succeeded.is_empty() || !uncounted.failed.is_empty()
}

fn activity(wire::Job { metadata, spec, status }: &wire::Job, created: Time) -> Activity {
    let suspended = spec.suspend || status.conditions.iter().any(|condition| condition.is("Suspended"));
    // Another controller may leave the status empty while all is well.
    let is_managed_here = spec.managed_by.is_empty() || spec.managed_by == OWN_CONTROLLER;
    let due = seconds(status.start_time).or(Some(created).filter(|_| is_managed_here));
    Activity {
        revision: metadata.revision(),
        suspended,
        podless_since: due.filter(|_| !suspended && !has_pods(status)),
        has_ready_pod: status.ready > 0,
        failed_pods: small(status.failed),
        deadline: duration(spec.active_deadline_seconds),
        containers: container_names(&spec.template.spec.containers),
    }
}

pub(super) fn small(count: i32) -> u16 {
    count.clamp(0, u16::MAX.into()) as u16
}

fn is_manual(job: &wire::Metadata) -> bool {
    job.annotations.get(MANUAL_ANNOTATION).is_some_and(|value| value == "manual")
}

fn named_slot(job: &wire::Metadata, cronjob_name: &str) -> Option<Time> {
    let minutes: u32 = job.name.strip_prefix(cronjob_name)?.strip_prefix('-')?.parse().ok()?;
    Some(Time::from_unix(i64::from(minutes) * MINUTE))
}

fn slot_hint(job: &wire::Metadata, named_slot: Option<Time>) -> SlotHint {
    if is_manual(job) {
        return SlotHint::None;
    }
    let annotated = job.annotations.get(SLOT_ANNOTATION).and_then(|text| parse_time(text).ok());
    annotated.map(SlotHint::Annotation).or(named_slot.map(SlotHint::NameSuffix)).unwrap_or_default()
}
