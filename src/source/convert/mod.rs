//! Reduces API objects to the model. Free text stops here.

mod job;
mod misplaced;
mod pod;

pub use self::pod::pod;
use super::wire::{self, Object, seconds};
use crate::model::{
    AffinityFlaw, Concurrency, ContainerNames, CronJob, Declared, Name, Namespace, Observation, Template, Uid,
    stable_hash,
};
use crate::schedule::Zones;
use crate::time::{MAX_DURATION, Seconds, Time};

/// In a `FailedCreate` message, what shows that the API server said no, and what shows that it failed or never heard.
const SIGNS_OF_REFUSAL: [&str; 3] = ["is forbidden", "denied the request", "is invalid"];
const SIGNS_OF_FAILURE: [&str; 14] = [
    "post \"",
    "dial tcp",
    "connection refused",
    "connection reset",
    "timeout",
    "timed out",
    "deadline exceeded",
    "internal error",
    "etcdserver",
    "rpc error",
    "unable to handle the request",
    "an error on the server",
    "shutting down",
    "too many requests",
];
const SHARED_TOPOLOGY_KEYS: [&str; 2] = ["kubernetes.io/os", "beta.kubernetes.io/os"];
const EVICTION_GUARDS: [(&str, &str); 3] = [
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "on-completion"),
    ("karpenter.sh/do-not-evict", "true"),
];

#[derive(Clone, Debug, Default)]
pub struct Converter {
    pub zones: Zones,
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: u64,
    pub total: u64,
}

impl Converter {
    pub fn owns(&self, namespace: &str) -> bool {
        self.shard.is_none_or(|shard| stable_hash(namespace) % shard.total == shard.index)
    }

    /// `now` stands in for the creation of a manifest that has not been applied.
    pub fn observation(&self, object: &Object, deleted: bool, now: Time) -> Option<Observation> {
        let metadata = object.metadata();
        let namespace_name = if matches!(object, Object::Namespace(_)) { &metadata.name } else { &metadata.namespace };
        if !self.owns(namespace_name) {
            return None;
        }
        let created = seconds(metadata.creation_timestamp).unwrap_or_else(|| earliest_sign(object).unwrap_or(now));
        Some(match object {
            Object::CronJob(_) if deleted || seconds(metadata.deletion_timestamp).is_some() => {
                Observation::CronJobDeleted(own_uid(metadata))
            }
            Object::CronJob(cronjob) => Observation::CronJob(Box::new(self.cronjob(cronjob, created))),
            Object::Job(object) => match job::run(object, created, now) {
                None => Observation::OtherJob(own_uid(metadata)),
                Some((owner, run)) if deleted => Observation::RunDeleted(owner, run),
                Some((owner, run)) => Observation::Run(owner, run),
            },
            Object::Pod(object) if deleted => Observation::PodDeleted(Box::new(pod(object, created)?)),
            Object::Pod(object) => Observation::Pod(Box::new(pod(object, created)?)),
            Object::Event(event)
                if !deleted && event.reason == "FailedCreate" && event.involved_object.kind == "CronJob" =>
            {
                let cronjob = event.involved_object.id(metadata);
                Observation::CreateFailed { cronjob, at: event.time()?, refused: is_refusal(&event.message) }
            }
            Object::Event(_) => return None,
            Object::Namespace(_) if deleted => Observation::NamespaceDeleted(metadata.name.as_str().into()),
            Object::Namespace(_) => Observation::Namespace(Box::new(Namespace {
                name: metadata.name.as_str().into(),
                declared: declared(metadata),
            })),
        })
    }

    fn cronjob(&self, cronjob: &wire::CronJob, created: Time) -> CronJob {
        let wire::CronJob { metadata, spec, status } = cronjob;
        let timing_edits = metadata.managed_fields.iter().filter(|entry| {
            metadata.generation > 1 && entry.fields_v1.as_ref().is_some_and(wire::FieldSet::owns_timing)
        });
        let name = Name::new(&metadata.namespace, &metadata.name);
        CronJob {
            revision: metadata.revision(),
            generation: metadata.generation.clamp(0, i64::MAX - 1),
            timing_edited: timing_edits.filter_map(|entry| seconds(entry.time)).max(),
            keeps_successful_jobs: spec.successful_jobs_history_limit != Some(0),
            keeps_failed_jobs: spec.failed_jobs_history_limit != Some(0),
            concurrency: Concurrency::named(&spec.concurrency_policy).unwrap_or(Concurrency::Allow),
            suspended: spec.suspend,
            starting_deadline: duration(spec.starting_deadline_seconds),
            template: template(cronjob),
            declared: declared(metadata),
            last_schedule: seconds(status.last_schedule_time),
            last_success: seconds(status.last_successful_time),
            active: status.active.iter().map(|job| job.id(metadata)).collect(),
            ..CronJob::new(own_uid(metadata), name, created, &spec.schedule, spec.time_zone.as_deref(), &self.zones)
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

/// A trimmed paste has no creation time. What has a status was created no later than the first thing in it.
fn earliest_sign(object: &Object) -> Option<Time> {
    let times = match object {
        Object::CronJob(cronjob) => [cronjob.status.last_schedule_time, cronjob.status.last_successful_time],
        Object::Job(job) => [job.status.start_time, job.status.completion_time],
        _ => return None,
    };
    times.into_iter().filter_map(seconds).min()
}

fn is_refusal(message: &str) -> bool {
    let message = message.to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|sign| message.contains(sign));
    has(&SIGNS_OF_REFUSAL) || !has(&SIGNS_OF_FAILURE)
}

fn declared(metadata: &wire::Metadata) -> Declared {
    let [labels, annotations] = [&metadata.labels, &metadata.annotations]
        .map(|strings| strings.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    Declared::new(labels, annotations)
}

fn container_names(containers: &[wire::Container]) -> ContainerNames {
    ContainerNames::new(containers.iter().map(|container| container.name.as_str()))
}

fn duration(seconds: Option<i64>) -> Option<Seconds> {
    seconds.map(|seconds| seconds.clamp(0, MAX_DURATION))
}

fn template(cronjob: &wire::CronJob) -> Template {
    let spec = &cronjob.spec.job_template.spec;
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
        time_to_live: duration(spec.ttl_seconds_after_finished.map(Into::into)),
        containers: container_names(&spec.template.spec.containers),
        affinity_flaws: flaws.into(),
        misplaced_annotations: misplaced::annotations(cronjob),
    }
}
