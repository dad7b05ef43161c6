//! The few fields of the API's objects that are read. One type serves both protobuf from a cluster and YAML or JSON
//! from a file; the tags are those of Kubernetes' `generated.proto` files.

use std::collections::BTreeMap;

use prost::Message;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};

use crate::model::Resource;
use crate::time::{self, Time};

pub enum Object {
    CronJob(Box<CronJob>),
    Job(Box<Job>),
    Pod(Box<Pod>),
    Event(Box<Event>),
    Namespace(Box<Namespace>),
}

impl Object {
    pub fn decode(resource: Resource, bytes: &[u8]) -> Result<Self, prost::DecodeError> {
        Ok(match resource {
            Resource::CronJobs => Self::CronJob(Message::decode(bytes)?),
            Resource::Jobs => Self::Job(Message::decode(bytes)?),
            Resource::Pods => Self::Pod(Message::decode(bytes)?),
            Resource::Events => Self::Event(Message::decode(bytes)?),
            Resource::Namespaces => Self::Namespace(Message::decode(bytes)?),
        })
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::CronJob(object) => &object.metadata,
            Self::Job(object) => &object.metadata,
            Self::Pod(object) => &object.metadata,
            Self::Event(object) => &object.metadata,
            Self::Namespace(object) => &object.metadata,
        }
    }

    pub fn metadata_mut(&mut self) -> &mut Metadata {
        match self {
            Self::CronJob(object) => &mut object.metadata,
            Self::Job(object) => &mut object.metadata,
            Self::Pod(object) => &mut object.metadata,
            Self::Event(object) => &mut object.metadata,
            Self::Namespace(object) => &mut object.metadata,
        }
    }
}

/// Declares structs of `tag => (protobuf type) name: Type` fields. In files, any of them may be absent or null.
macro_rules! messages {
    ($($name:ident { $($tag:literal => ($($kind:tt)+) $(#[$meta:meta])* $field:ident: $type:ty,)+ })+) => {$(
        #[derive(Clone, PartialEq, Message, Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "a mapping")]
        pub struct $name {
            $(#[prost($($kind)+, tag = $tag)] #[serde(deserialize_with = "Lenient::read")] $(#[$meta])* pub $field: $type,)+
        }

        impl Nullable for $name {}
    )+};
}

pub type Strings = BTreeMap<String, String>;

messages! {
    Metadata {
        "1" => (string) name: String,
        "2" => (string) generate_name: String,
        "3" => (string) namespace: String,
        "5" => (string) uid: String,
        "6" => (string) resource_version: String,
        "7" => (int64) generation: i64,
        "8" => (message, optional) creation_timestamp: Option<Timestamp>,
        "9" => (message, optional) deletion_timestamp: Option<Timestamp>,
        "10" => (int64, optional) deletion_grace_period_seconds: Option<i64>,
        "11" => (btree_map = "string, string") labels: Strings,
        "12" => (btree_map = "string, string") annotations: Strings,
        "13" => (message, repeated) owner_references: Vec<Reference>,
        "17" => (message, repeated) managed_fields: Vec<ManagedFields>,
    }
    Reference {
        "1" => (string) kind: String,
        "3" => (string) name: String,
        "4" => (string) uid: String,
    }
    ManagedFields {
        "4" => (message, optional) time: Option<Timestamp>,
        "7" => (message, optional) fields_v1: Option<FieldSet>,
    }
    CronJob {
        "1" => (message, required) metadata: Metadata,
        "2" => (message, required) spec: CronJobSpec,
        "3" => (message, required) status: CronJobStatus,
    }
    CronJobSpec {
        "1" => (string) schedule: String,
        "2" => (int64, optional) starting_deadline_seconds: Option<i64>,
        "3" => (string) concurrency_policy: String,
        "4" => (bool) suspend: bool,
        "5" => (message, required) job_template: JobTemplate,
        "6" => (int32, optional) successful_jobs_history_limit: Option<i32>,
        "7" => (int32, optional) failed_jobs_history_limit: Option<i32>,
        "8" => (string, optional) time_zone: Option<String>,
    }
    CronJobStatus {
        "1" => (message, repeated) active: Vec<Reference>,
        "4" => (message, optional) last_schedule_time: Option<Timestamp>,
        "5" => (message, optional) last_successful_time: Option<Timestamp>,
    }
    JobTemplate {
        "1" => (message, required) metadata: TemplateMetadata,
        "2" => (message, required) spec: JobTemplateSpec,
    }
    JobTemplateSpec {
        "3" => (int64, optional) active_deadline_seconds: Option<i64>,
        "6" => (message, required) template: PodTemplate,
        "8" => (int32, optional) ttl_seconds_after_finished: Option<i32>,
    }
    PodTemplate {
        "1" => (message, required) metadata: TemplateMetadata,
        "2" => (message, required) spec: PodTemplateSpec,
    }
    TemplateMetadata {
        "12" => (btree_map = "string, string") annotations: Strings,
    }
    PodTemplateSpec {
        "2" => (message, repeated) containers: Vec<Container>,
        "5" => (int64, optional) active_deadline_seconds: Option<i64>,
        "18" => (message, required) affinity: Affinity,
    }
    Affinity {
        "2" => (message, required) pod_affinity: AffinityTerms,
        "3" => (message, required) pod_anti_affinity: AffinityTerms,
    }
    AffinityTerms {
        "1" => (message, repeated) required_during_scheduling_ignored_during_execution: Vec<AffinityTerm>,
        "2" => (message, repeated) preferred_during_scheduling_ignored_during_execution: Vec<WeightedTerm>,
    }
    WeightedTerm {
        "2" => (message, required) pod_affinity_term: AffinityTerm,
    }
    AffinityTerm {
        "2" => (string, repeated) namespaces: Vec<String>,
        "3" => (string) topology_key: String,
    }
    Job {
        "1" => (message, required) metadata: Metadata,
        "2" => (message, required) spec: JobSpec,
        "3" => (message, required) status: JobStatus,
    }
    JobSpec {
        "1" => (int32, optional) parallelism: Option<i32>,
        "3" => (int64, optional) active_deadline_seconds: Option<i64>,
        "6" => (message, required) template: JobPodTemplate,
        "10" => (bool) suspend: bool,
        "15" => (string) managed_by: String,
    }
    JobPodTemplate {
        "2" => (message, required) spec: PodSpec,
    }
    PodSpec {
        "2" => (message, repeated) containers: Vec<Container>,
        "10" => (string) node_name: String,
        "20" => (message, repeated) init_containers: Vec<Container>,
    }
    Container {
        "1" => (string) name: String,
        "24" => (string) restart_policy: String,
    }
    JobStatus {
        "1" => (message, repeated) conditions: Vec<Condition>,
        "2" => (message, optional) start_time: Option<Timestamp>,
        "3" => (message, optional) completion_time: Option<Timestamp>,
        "4" => (int32) active: i32,
        "5" => (int32) succeeded: i32,
        "6" => (int32) failed: i32,
        "8" => (message, required) uncounted_terminated_pods: UncountedPods,
        "9" => (int32) ready: i32,
        "11" => (int32) terminating: i32,
    }
    UncountedPods {
        "1" => (string, repeated) succeeded: Vec<String>,
        "2" => (string, repeated) failed: Vec<String>,
    }
    Condition {
        "1" => (string) #[serde(rename = "type")] kind: String,
        "2" => (string) status: String,
        "4" => (message, optional) last_transition_time: Option<Timestamp>,
        "5" => (string) reason: String,
        "6" => (string) message: String,
    }
    Pod {
        "1" => (message, required) metadata: Metadata,
        "2" => (message, required) spec: PodSpec,
        "3" => (message, required) status: PodStatus,
    }
    PodStatus {
        "1" => (string) phase: String,
        "2" => (message, repeated) conditions: Vec<Condition>,
        "3" => (string) message: String,
        "4" => (string) reason: String,
        "8" => (message, repeated) container_statuses: Vec<ContainerStatus>,
        "10" => (message, repeated) init_container_statuses: Vec<ContainerStatus>,
    }
    ContainerStatus {
        "1" => (string) name: String,
        "2" => (message, required) state: ContainerState,
        "3" => (message, required) last_state: ContainerState,
        "5" => (int32) restart_count: i32,
    }
    ContainerState {
        "1" => (message, optional) waiting: Option<Waiting>,
        "2" => (message, optional) running: Option<Running>,
        "3" => (message, optional) terminated: Option<Terminated>,
    }
    Waiting {
        "1" => (string) reason: String,
        "2" => (string) message: String,
    }
    Running {
        "1" => (message, optional) started_at: Option<Timestamp>,
    }
    Terminated {
        "1" => (int32) exit_code: i32,
        "3" => (string) reason: String,
        "4" => (string) message: String,
        "6" => (message, optional) finished_at: Option<Timestamp>,
    }
    Event {
        "1" => (message, required) metadata: Metadata,
        "2" => (message, required) #[serde(alias = "regarding")] involved_object: Reference,
        "3" => (string) reason: String,
        "4" => (string) #[serde(alias = "note")] message: String,
        "7" => (message, optional) #[serde(alias = "deprecatedLastTimestamp")] last_timestamp: Option<Timestamp>,
        "9" => (string) #[serde(rename = "type")] kind: String,
        "10" => (message, optional) event_time: Option<Timestamp>,
        "11" => (message, required) series: EventSeries,
    }
    Namespace {
        "1" => (message, required) metadata: Metadata,
    }
    EventSeries {
        "2" => (message, optional) last_observed_time: Option<Timestamp>,
    }
}

impl Metadata {
    pub fn revision(&self) -> u64 {
        self.resource_version.parse().unwrap_or(0)
    }
}

impl Condition {
    pub fn is(&self, kind: &str) -> bool {
        self.kind == kind && self.status.eq_ignore_ascii_case("true")
    }
}

impl PodStatus {
    pub fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.init_container_statuses.iter().chain(&self.container_statuses)
    }
}

impl Event {
    pub fn time(&self) -> Option<Time> {
        let times =
            [self.series.last_observed_time, self.last_timestamp, self.event_time, self.metadata.creation_timestamp];
        times.into_iter().find_map(seconds)
    }
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Timestamp {
    /// Absent in Go's zero time.
    #[prost(int64, optional, tag = 1)]
    seconds: Option<i64>,
}

pub fn seconds(timestamp: Option<Timestamp>) -> Option<Time> {
    timestamp?.seconds.map(Time::from_unix)
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let seconds = time::parse_time(&String::deserialize(deserializer)?).map_err(D::Error::custom)?;
        Ok(Self { seconds: Some(seconds.unix()) })
    }
}

/// The fields that one manager owns.
#[derive(Clone, PartialEq, Message)]
pub struct FieldSet {
    /// JSON, which protobuf carries as it is.
    #[prost(bytes = "vec", tag = 1)]
    json: Vec<u8>,
    /// The answer, where the set came parsed from a file. No object has this tag.
    #[prost(bool, tag = 1000)]
    owns_timing: bool,
}

impl FieldSet {
    /// Whether it owns `schedule`, `timeZone` or `suspend`.
    pub fn owns_timing(&self) -> bool {
        self.owns_timing || serde_json::from_slice::<Self>(&self.json).is_ok_and(|set| set.owns_timing)
    }
}

impl<'de> Deserialize<'de> for FieldSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Owned {
            #[serde(default, rename = "f:spec")]
            spec: BTreeMap<String, IgnoredAny>,
        }
        let spec = Owned::deserialize(deserializer)?.spec;
        let owns_timing = ["f:schedule", "f:timeZone", "f:suspend"].iter().any(|&field| spec.contains_key(field));
        Ok(Self { json: Vec::new(), owns_timing })
    }
}

/// Reads a field as Kubernetes does, for which null is the same as absent.
trait Lenient<'de>: Sized {
    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

trait Nullable {}
impl Nullable for String {}
impl Nullable for bool {}
impl Nullable for i32 {}
impl Nullable for i64 {}
impl<T> Nullable for Vec<T> {}
impl<T> Nullable for Option<T> {}

impl<'de, T: Nullable + Default + Deserialize<'de>> Lenient<'de> for T {
    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.unwrap_or_default())
    }
}

/// People type `tolerate: 2` and `ignore: true` without quotes.
impl<'de> Lenient<'de> for Strings {
    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use serde_json::Value;
        let values: Option<BTreeMap<String, Value>> = Deserialize::deserialize(deserializer)?;
        let text = |value| match value {
            Value::String(text) => text,
            Value::Null => String::new(),
            other => other.to_string(),
        };
        Ok(values.into_iter().flatten().map(|(key, value)| (key, text(value))).collect())
    }
}
