//! CronJobs for the stand-in kubelet to run.

use serde_json::{Value, json};

use crate::api::Api;
use crate::unix_now;

/// What the kubelet does with a CronJob's Pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Behaviour {
    Succeed,
    /// As if killed for lack of memory.
    Fail,
    Hang,
    Unschedulable,
    ImagePull,
}

pub struct CronJob(pub Value);

impl CronJob {
    pub fn new(name: &str, schedule: &str, behaviour: Behaviour) -> Self {
        let labels = json!({ "testbed/cronjob": name });
        let pod = json!({
            "metadata": { "labels": labels, "annotations": { "testbed/behaviour": behaviour } },
            "spec": { "restartPolicy": "Never", "containers": [{ "name": "main", "image": "example" }] },
        });
        Self(json!({
            "apiVersion": "batch/v1", "kind": "CronJob",
            "metadata": { "name": name, "namespace": "default" },
            "spec": { "schedule": schedule, "jobTemplate": { "metadata": { "labels": labels }, "spec": { "backoffLimit": 0, "template": pod } } },
        }))
    }

    /// Runs every five seconds. The Job's name repeats within a minute, so none can be kept.
    pub fn rapid(name: &str, behaviour: Behaviour) -> Self {
        Self::new(name, "@every 5s", behaviour).without_history()
    }

    /// Has one slot, a moment from now, and no other for a long time.
    pub fn run_once(self, api: &Api) -> Value {
        let created = self.set("/spec/schedule", "@every 24h").create(api);
        let day_ago = jiff::Timestamp::from_second(unix_now() + 2 - 86_400).unwrap();
        api.patch(
            &format!("{}/status", crate::api::path_of("cronjobs", &created)),
            json!({ "status": { "lastScheduleTime": day_ago } }),
        )
    }

    /// Sets the value at a JSON pointer, making the objects on the way.
    pub fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        *pointer.split('/').skip(1).fold(&mut self.0, |object, key| &mut object[key.replace("~1", "/")]) = value.into();
        self
    }

    pub fn namespace(self, namespace: &str) -> Self {
        self.set("/metadata/namespace", namespace)
    }

    /// One of the exporter's annotations, without its prefix.
    pub fn setting(self, name: &str, value: &str) -> Self {
        self.set(&format!("/metadata/annotations/cronjob-exporter~1{name}"), value)
    }

    pub fn policy(self, policy: &str) -> Self {
        self.set("/spec/concurrencyPolicy", policy)
    }

    pub fn without_history(self) -> Self {
        self.set("/spec/successfulJobsHistoryLimit", 0).set("/spec/failedJobsHistoryLimit", 0)
    }

    pub fn create(self, api: &Api) -> Value {
        api.create("cronjobs", &self.0)
    }
}

/// Changes what the CronJob's later Pods do.
pub fn change_behaviour(api: &Api, namespace: &str, cronjob: &str, behaviour: Behaviour) {
    let pod = json!({ "metadata": { "annotations": { "testbed/behaviour": behaviour } } });
    api.patch(
        &crate::api::path("cronjobs", namespace, cronjob),
        json!({ "spec": { "jobTemplate": { "spec": { "template": pod } } } }),
    );
}
