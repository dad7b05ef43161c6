//! Reduces API objects to the model. Free text stops here.

use std::str::FromStr;
use std::sync::Arc;

use compact_str::CompactString;

use super::wire::{self, Object, seconds};
use crate::model::{
    Activity, AffinityFlaw, Concurrency, CronJob, Disruption, Ending, FailureReason, MAX_LABEL_LENGTH, Name,
    Observation, Pod, PodState, Run, Settings, SlotHint, Template, Uid, Wait, WaitReason, stable_hash,
};
use crate::schedule::{MAX_SCHEDULE_LENGTH, Zones};
use crate::time::{END_OF_TIME, MAX_DURATION, MINUTE, Seconds, Time, is_believable, parse_time};

const SLOT_ANNOTATION: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";
const MANUAL_ANNOTATION: &str = "cronjob.kubernetes.io/instantiate";
const SHARED_TOPOLOGY_KEYS: [&str; 2] = ["kubernetes.io/os", "beta.kubernetes.io/os"];
const EVICTION_GUARDS: [(&str, &str); 3] = [
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "on-completion"),
    ("karpenter.sh/do-not-evict", "true"),
];

#[derive(Clone, Debug, Default)]
pub struct Intake {
    pub zones: Zones,
    /// What applies where a CronJob has no annotation.
    pub defaults: Arc<Settings>,
    pub copied_labels: Vec<CopiedLabel>,
    pub shard: Option<Shard>,
}

#[derive(Clone, Debug)]
pub struct CopiedLabel {
    pub key: String,
    /// As kube-state-metrics spells it.
    pub metric_label: CompactString,
}

impl FromStr for CopiedLabel {
    type Err = &'static str;

    fn from_str(key: &str) -> Result<Self, Self::Err> {
        let key = key.trim();
        if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c)) {
            return Err("not a label key such as team or app.kubernetes.io/name");
        }
        let mut metric_label = CompactString::from("label_");
        for c in key.chars() {
            if c.is_ascii_uppercase() && metric_label.ends_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit())
            {
                metric_label.push('_');
            }
            metric_label.push(if c.is_ascii_alphanumeric() { c } else { '_' });
        }
        Ok(Self { key: key.into(), metric_label: metric_label.to_lowercase() })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: u64,
    pub total: u64,
}

impl Intake {
    pub fn owns(&self, namespace: &str) -> bool {
        self.shard.is_none_or(|shard| stable_hash(namespace) % shard.total == shard.index)
    }

    /// `now` stands in for the creation of a manifest that has not been applied.
    pub fn observation(&self, object: &Object, deleted: bool, now: Time) -> Option<Observation> {
        let metadata = object.metadata();
        if !self.owns(&metadata.namespace) {
            return None;
        }
        let created = seconds(metadata.creation_timestamp).unwrap_or(now);
        Some(match object {
            Object::CronJob(_) if deleted || seconds(metadata.deletion_timestamp).is_some() => {
                Observation::CronJobDeleted(own_uid(metadata))
            }
            Object::CronJob(cronjob) => Observation::CronJob(Box::new(self.cronjob(cronjob, created))),
            Object::Job(job) => match run(job, created, now) {
                None => Observation::OtherJob(own_uid(metadata)),
                Some(run) if deleted => Observation::RunDeleted(run),
                Some(run) => Observation::Run(run),
            },
            Object::Pod(object) if deleted => Observation::PodDeleted(pod(object, created)?),
            Object::Pod(object) => Observation::Pod(pod(object, created)?),
            Object::Event(event)
                if !deleted && event.reason == "FailedCreate" && event.involved_object.kind == "CronJob" =>
            {
                Observation::CreateRefused { cronjob: event.involved_object.id(metadata), at: event.time()? }
            }
            Object::Event(_) => return None,
        })
    }

    fn cronjob(&self, cronjob: &wire::CronJob, created: Time) -> CronJob {
        let wire::CronJob { metadata, spec, status } = cronjob;
        let annotations = metadata.annotations.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let timing_edits = metadata.managed_fields.iter().filter(|entry| {
            metadata.generation > 1 && entry.fields_v1.as_ref().is_some_and(wire::FieldSet::owns_timing)
        });
        let labels = self.copied_labels.iter().filter_map(|label| {
            Some((label.metric_label.clone(), shortened(metadata.labels.get(&label.key)?, MAX_LABEL_LENGTH)))
        });
        CronJob {
            uid: own_uid(metadata),
            name: Name::new(&metadata.namespace, &metadata.name),
            revision: metadata.revision(),
            generation: metadata.generation.clamp(0, i64::MAX),
            created,
            timing_edited: timing_edits.filter_map(|entry| seconds(entry.time)).max(),
            schedule_text: shortened(&spec.schedule, MAX_SCHEDULE_LENGTH),
            zone_text: spec.time_zone.as_deref().map(|zone| shortened(zone, MAX_SCHEDULE_LENGTH)),
            pattern: self.zones.resolve(&spec.schedule, spec.time_zone.as_deref()),
            concurrency: Concurrency::named(&spec.concurrency_policy).unwrap_or(Concurrency::Allow),
            suspended: spec.suspend,
            starting_deadline: duration(spec.starting_deadline_seconds),
            template: template(&spec.job_template.spec),
            settings: self.defaults.annotated(annotations),
            labels: labels.collect(),
            last_schedule: seconds(status.last_schedule_time),
            last_success: seconds(status.last_successful_time),
            active: status.active.iter().map(|job| job.id(metadata)).collect(),
        }
    }
}

/// Manifests have no UID, and are told apart by name.
fn uid(uid: &str, namespace: &str, name: &str) -> Uid {
    if uid.is_empty() { Uid::of(&format!("{namespace}/{name}")) } else { Uid::of(uid) }
}

fn own_uid(metadata: &wire::Metadata) -> Uid {
    uid(&metadata.uid, &metadata.namespace, &metadata.name)
}

impl wire::Reference {
    pub fn id(&self, referrer: &wire::Metadata) -> Uid {
        uid(&self.uid, &referrer.namespace, &self.name)
    }
}

impl wire::Pod {
    /// The labels survive where the owner reference is removed.
    pub fn job(&self) -> Option<(Uid, &str)> {
        let metadata = &self.metadata;
        if let Some(owner) = metadata.owner_references.iter().find(|owner| owner.kind == "Job") {
            return Some((owner.id(metadata), &owner.name));
        }
        let label =
            |key: &str| metadata.labels.get(&format!("batch.kubernetes.io/{key}")).or_else(|| metadata.labels.get(key));
        let name = label("job-name")?;
        Some((uid(label("controller-uid").map_or("", String::as_str), &metadata.namespace, name), name))
    }
}

impl wire::Job {
    /// Frees what [`Intake`] does not read, for Jobs that wait in memory.
    pub fn trim(&mut self) {
        let metadata = &mut self.metadata;
        (metadata.labels, metadata.managed_fields) = Default::default();
        metadata.annotations.retain(|key, _| key == SLOT_ANNOTATION || key == MANUAL_ANNOTATION);
    }
}

fn shortened(text: &str, bytes: usize) -> CompactString {
    text[..text.floor_char_boundary(bytes)].into()
}

fn duration(seconds: Option<i64>) -> Option<Seconds> {
    seconds.map(|seconds| seconds.clamp(0, MAX_DURATION))
}

fn template(spec: &wire::JobTemplateSpec) -> Template {
    let annotation = |key: &str| spec.template.metadata.annotations.get(key).map(String::as_str);
    let affinity = &spec.template.spec.affinity;
    let mut flaws = Vec::new();
    for (terms, repels) in [(&affinity.pod_affinity, false), (&affinity.pod_anti_affinity, true)] {
        let preferred =
            terms.preferred_during_scheduling_ignored_during_execution.iter().map(|term| &term.pod_affinity_term);
        for term in terms.required_during_scheduling_ignored_during_execution.iter().chain(preferred) {
            let shared = SHARED_TOPOLOGY_KEYS.into_iter().find(|&key| key == term.topology_key);
            flaws.extend(shared.map(|key| AffinityFlaw::SharedTopology { key, repels }));
            let wildcards =
                ["all", "*"].into_iter().filter(|word| term.namespaces.iter().any(|namespace| namespace == word));
            flaws.extend(wildcards.map(AffinityFlaw::WildcardNamespace));
        }
    }
    flaws.sort();
    flaws.dedup();
    Template {
        active_deadline: duration(spec.active_deadline_seconds),
        pod_deadline: duration(spec.template.spec.active_deadline_seconds),
        protected_from_eviction: EVICTION_GUARDS.iter().any(|&(key, value)| annotation(key) == Some(value))
            || annotation("karpenter.sh/do-not-disrupt").is_some_and(|value| value != "false"),
        affinity_flaws: flaws.into(),
    }
}

fn run(job: &wire::Job, created: Time, now: Time) -> Option<Run> {
    let wire::Job { metadata, status, .. } = job;
    let owner = metadata.owner_references.iter().find(|owner| owner.kind == "CronJob")?;
    let condition = |kind| status.conditions.iter().find(|condition| condition.is(kind));
    let started = seconds(status.start_time);
    let believed = |time| seconds(time).filter(|&time| is_believable(time, now));
    let ended = |condition: &wire::Condition| {
        believed(condition.last_transition_time).or(believed(status.start_time)).unwrap_or(created)
    };
    let succeeded =
        condition("Complete").map(|done| Ending::Succeeded(believed(status.completion_time).unwrap_or(ended(done))));
    let failed = condition("Failed").map(|failed| {
        let reason = FailureReason::named(&failed.reason).filter(|&reason| reason != FailureReason::Replaced);
        Ending::Failed(ended(failed), reason.unwrap_or(FailureReason::Other))
    });
    let ending = failed.or(succeeded);
    Some(Run {
        uid: own_uid(metadata),
        owner: owner.id(metadata),
        created,
        slot_hint: slot_hint(metadata, &owner.name),
        active_since: started.unwrap_or(created),
        ending,
        activity: ending.is_none().then(|| Box::new(activity(job))),
    })
}

fn activity(wire::Job { metadata, spec, status }: &wire::Job) -> Activity {
    let uncounted = &status.uncounted_terminated_pods;
    let counters = [status.active, status.succeeded, status.failed, status.terminating, status.ready];
    let has_pods =
        counters.iter().any(|&count| count > 0) || !uncounted.succeeded.is_empty() || !uncounted.failed.is_empty();
    Activity {
        name: metadata.name.as_str().into(),
        suspended: spec.suspend || status.conditions.iter().any(|condition| condition.is("Suspended")),
        podless_since: seconds(status.start_time).filter(|_| !has_pods),
        has_ready_pod: status.ready > 0,
        failed_pods: status.failed.clamp(0, u16::MAX.into()) as u16,
        deadline: duration(spec.active_deadline_seconds),
    }
}

fn slot_hint(job: &wire::Metadata, cronjob_name: &str) -> SlotHint {
    if job.annotations.get(MANUAL_ANNOTATION).is_some_and(|value| value == "manual") {
        return SlotHint::None;
    }
    let annotated = job.annotations.get(SLOT_ANNOTATION).and_then(|text| parse_time(text).ok());
    let suffix = || job.name.strip_prefix(cronjob_name)?.strip_prefix('-')?.parse::<u32>().ok();
    let named = || suffix().map(|minutes| (i64::from(minutes) * MINUTE).min(END_OF_TIME));
    annotated.map(SlotHint::Annotation).or_else(|| named().map(SlotHint::NameSuffix)).unwrap_or_default()
}

fn pod(pod: &wire::Pod, created: Time) -> Option<Pod> {
    let wire::Pod { metadata, status } = pod;
    let (job, job_name) = pod.job()?;
    let state = match status.phase.as_str() {
        "Succeeded" | "Failed" => PodState::Finished,
        _ if seconds(metadata.deletion_timestamp).is_some() => PodState::Terminating,
        _ if status.containers().any(|container| container.state.running.is_some()) => PodState::Running,
        "Pending" | "" => PodState::Waiting(wait(status, created)),
        _ => PodState::Running,
    };
    let disruption = status.conditions.iter().find(|condition| condition.is("DisruptionTarget"));
    Some(Pod {
        uid: own_uid(metadata),
        name: Name::new(&metadata.namespace, &metadata.name),
        job,
        job_name: job_name.into(),
        created,
        ownerless: metadata.owner_references.is_empty(),
        state,
        disruption: disruption.map(|condition| Disruption::named(&condition.reason).unwrap_or(Disruption::Other)),
    })
}

fn wait(status: &wire::PodStatus, created: Time) -> Wait {
    // Time spent in init containers that have ended, or crashed, was work and not waiting.
    let states = status.containers().flat_map(|container| [&container.state, &container.last_state]);
    let ends = states.filter_map(|state| seconds(state.terminated.as_ref()?.finished_at));
    let unschedulable = status
        .conditions
        .iter()
        .any(|condition| condition.kind == "PodScheduled" && condition.reason == "Unschedulable");
    let of_container =
        status.containers().find_map(|container| match container.state.waiting.as_ref()?.reason.as_str() {
            "ErrImagePull"
            | "ImagePullBackOff"
            | "InvalidImageName"
            | "ErrImageNeverPull"
            | "ImageInspectError"
            | "RegistryUnavailable"
            | "SignatureValidationFailed" => Some(WaitReason::ImagePull),
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                Some(WaitReason::ContainerConfig)
            }
            _ => None,
        });
    let reason = if unschedulable { WaitReason::Unschedulable } else { of_container.unwrap_or(WaitReason::Pending) };
    Wait { since: ends.fold(created, Time::max), reason }
}
