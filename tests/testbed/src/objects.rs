//! CronJobs for the stand-in kubelet to run.

use serde_json::{Value, json};

use crate::api::{Api, path, path_of, text};
use crate::unix_now;

/// Its value names a container that is added to the Pod as it is created.
pub(crate) const INJECT_LABEL: &str = "testbed/inject";
const BEHAVIOUR: &str = "testbed/behaviour";
const POD_TEMPLATE: &str = "/spec/jobTemplate/spec/template";

/// What the kubelet does with a container. Durations are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Behaviour {
    Succeed,
    SucceedAfter(u32),
    /// For schedules of whole minutes: succeeds if the slot's minute is a multiple of this, and otherwise exits with 1.
    SucceedOneRunIn(u32),
    /// As if killed for lack of memory.
    Fail,
    OutOfMemoryAfter(u32),
    /// With a code other than 0.
    Exit(i32),
    ExitAfter {
        seconds: u32,
        code: i32,
    },
    /// Exits with 1 until it has been restarted in place this often, and then succeeds.
    FailTimes(u32),
    /// Runs until its Pod is deleted.
    Hang,
    /// Runs until its Pod's grace period is over.
    IgnoreSigterm,
    /// Runs even after that, so its Pod stays terminating.
    NeverStop,
    Unschedulable,
    ImagePull,
    MissingSecret,
}

impl Behaviour {
    fn annotation(self) -> String {
        serde_json::to_string(&self).unwrap()
    }

    /// The container's own, else the Pod's.
    pub(crate) fn of(pod: &Value, container: &str) -> Self {
        let annotations = &pod["metadata"]["annotations"];
        let annotation = annotations.get(format!("{BEHAVIOUR}.{container}")).unwrap_or(&annotations[BEHAVIOUR]);
        let slot = || text(pod, "/metadata/labels/job-name").rsplit('-').next()?.parse::<u32>().ok();
        match serde_json::from_str(annotation.as_str().unwrap()).unwrap() {
            Self::SucceedOneRunIn(runs) if slot().is_some_and(|minute| minute % runs == 0) => Self::Succeed,
            Self::SucceedOneRunIn(_) => Self::Exit(1),
            behaviour => behaviour,
        }
    }
}

pub struct CronJob(pub Value);

impl CronJob {
    pub fn new(name: &str, schedule: &str, behaviour: Behaviour) -> Self {
        let labels = json!({ "testbed/cronjob": name });
        let pod = json!({
            "metadata": { "labels": labels, "annotations": { BEHAVIOUR: behaviour.annotation() } },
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
            &format!("{}/status", path_of("cronjobs", &created)),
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

    /// Restarts a failed container in place. At the limit, the Job controller deletes the Pod.
    pub fn on_failure(self, backoff_limit: u32) -> Self {
        self.set(&format!("{POD_TEMPLATE}/spec/restartPolicy"), "OnFailure").job("backoffLimit", backoff_limit)
    }

    /// A field of the Job's spec, such as `activeDeadlineSeconds`.
    pub fn job(self, field: &str, value: impl Into<Value>) -> Self {
        self.set(&format!("/spec/jobTemplate/spec/{field}"), value)
    }

    /// Another container of the template, beside `main`.
    pub fn container(self, name: &str, behaviour: Behaviour) -> Self {
        self.add("containers", json!({ "name": name, "image": "example" }), behaviour)
    }

    pub fn init_container(self, name: &str, behaviour: Behaviour) -> Self {
        self.add("initContainers", json!({ "name": name, "image": "example" }), behaviour)
    }

    /// Ends when the work has.
    pub fn native_sidecar(self, name: &str) -> Self {
        let container = json!({ "name": name, "image": "sidecar", "restartPolicy": "Always" });
        self.add("initContainers", container, Behaviour::Hang)
    }

    /// Is in no template, and outlives the work, as a mesh's proxy does.
    pub fn injected_sidecar(self, name: &str) -> Self {
        self.pod_metadata("labels", INJECT_LABEL, name).container_behaviour(name, Behaviour::Hang)
    }

    fn add(mut self, list: &str, container: Value, behaviour: Behaviour) -> Self {
        let spec = self.0.pointer_mut(&format!("{POD_TEMPLATE}/spec")).unwrap().as_object_mut().unwrap();
        spec.entry(list).or_insert(json!([])).as_array_mut().unwrap().push(container.clone());
        self.container_behaviour(text(&container, "/name"), behaviour)
    }

    fn container_behaviour(self, name: &str, behaviour: Behaviour) -> Self {
        self.pod_metadata("annotations", &format!("{BEHAVIOUR}.{name}"), &behaviour.annotation())
    }

    fn pod_metadata(self, map: &str, key: &str, value: &str) -> Self {
        self.set(&format!("{POD_TEMPLATE}/metadata/{map}/{}", key.replace('/', "~1")), value)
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
    let pod = json!({ "metadata": { "annotations": { BEHAVIOUR: behaviour.annotation() } } });
    api.patch(
        &path("cronjobs", namespace, cronjob),
        json!({ "spec": { "jobTemplate": { "spec": { "template": pod } } } }),
    );
}

/// Changes what a Pod that exists does from now on.
pub fn change_pod_behaviour(api: &Api, pod: &Value, behaviour: Behaviour) {
    api.patch(&path_of("pods", pod), json!({ "metadata": { "annotations": { BEHAVIOUR: behaviour.annotation() } } }));
}
