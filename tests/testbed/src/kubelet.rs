//! Stands in for the scheduler and the kubelet by writing Pod status. The real Job controller does the rest.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{Api, path, path_of, text};
use crate::objects::Behaviour;
use crate::wait::Repeating;

/// In every message that the kubelet writes, for tests of what must not leak.
pub const STATUS_MESSAGE: &str = "a message from the stand-in kubelet";

/// The Jobs whose Pods were ended, by CronJob and by whether they succeeded.
type Ended = HashMap<(String, bool), HashSet<String>>;

pub struct Kubelet {
    ended: Arc<Mutex<Ended>>,
    _running: Repeating,
}

impl Kubelet {
    pub fn start(api: &Api) -> Self {
        let (api, ended) = (api.clone(), Arc::<Mutex<Ended>>::default());
        let record = ended.clone();
        let running = Repeating::every(Duration::from_millis(400), move || {
            for pod in api.items("/api/v1/pods?labelSelector=testbed/cronjob&resourceVersion=0") {
                // An error means that the server is down or the Pod has gone, and the next pass will see.
                tend(&api, &pod, &record).ok();
            }
        });
        Self { ended, _running: running }
    }

    /// The truth that the exporter's counts are held to.
    pub fn count(&self, cronjob: &str, succeeded: bool) -> f64 {
        self.ended.lock().unwrap().get(&(cronjob.into(), succeeded)).map_or(0, HashSet::len) as f64
    }
}

/// The Node that a CronJob's Pods are bound to.
pub fn node_of(cronjob: &str) -> String {
    format!("node-{cronjob}")
}

fn tend(api: &Api, pod: &Value, ended: &Mutex<Ended>) -> Result<Value, String> {
    let cronjob = text(pod, "/metadata/labels/testbed~1cronjob");
    let behaviour = serde_json::from_value(pod["metadata"]["annotations"]["testbed/behaviour"].clone()).unwrap();
    let pod_path = path_of("pods", pod);
    let metadata = json!({ "resourceVersion": pod["metadata"]["resourceVersion"] });
    let set_status = |status: Value| {
        api.try_send("PATCH", &format!("{pod_path}/status"), &json!({ "metadata": metadata, "status": status }))
    };
    let with_container = |phase: &str, state: Value| {
        let container = json!({ "name": "main", "image": "example", "imageID": "", "ready": false, "restartCount": 0, "state": state });
        set_status(json!({ "phase": phase, "containerStatuses": [container] }))
    };
    let now = jiff::Timestamp::from_second(crate::unix_now()).unwrap();
    let exit = |code: i32, reason: &str| json!({ "terminated": { "exitCode": code, "reason": reason, "message": STATUS_MESSAGE, "finishedAt": now } });
    let finished = matches!(text(pod, "/status/phase"), "Succeeded" | "Failed");
    let node = text(pod, "/spec/nodeName");
    let untouched = pod["status"]["containerStatuses"].is_null();
    match behaviour {
        _ if pod["metadata"]["deletionTimestamp"].is_string() && !finished => {
            with_container("Failed", exit(143, "Error"))
        }
        _ if pod["metadata"]["deletionGracePeriodSeconds"].as_i64() > Some(0) => {
            api.try_send("DELETE", &pod_path, &json!({ "gracePeriodSeconds": 0 }))
        }
        _ if finished => Ok(Value::Null),
        Behaviour::Unschedulable if pod["status"]["conditions"].is_null() => set_status(
            json!({ "conditions": [{ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": STATUS_MESSAGE }] }),
        ),
        Behaviour::Unschedulable => Ok(Value::Null),
        _ if node.is_empty() => {
            if api.try_get(&path("nodes", "", &node_of(cronjob))).is_none() {
                api.try_send("POST", "/api/v1/nodes", &json!({ "metadata": { "name": node_of(cronjob) } }))?;
            }
            let binding =
                json!({ "metadata": { "name": pod["metadata"]["name"] }, "target": { "name": node_of(cronjob) } });
            api.try_send("POST", &format!("{pod_path}/binding"), &binding)
        }
        Behaviour::Hang if untouched => with_container("Running", json!({ "running": { "startedAt": now } })),
        Behaviour::ImagePull if untouched => {
            with_container("Pending", json!({ "waiting": { "reason": "ImagePullBackOff", "message": STATUS_MESSAGE } }))
        }
        Behaviour::Hang | Behaviour::ImagePull => Ok(Value::Null),
        Behaviour::Succeed | Behaviour::Fail => {
            let succeeds = behaviour == Behaviour::Succeed;
            // Noted first: a write whose answer is lost has still happened, and one that failed is tried again.
            let job = text(pod, "/metadata/labels/controller-uid").into();
            ended.lock().unwrap().entry((cronjob.into(), succeeds)).or_default().insert(job);
            if succeeds {
                with_container("Succeeded", exit(0, "Completed"))
            } else {
                with_container("Failed", exit(137, "OOMKilled"))
            }
        }
    }
}
