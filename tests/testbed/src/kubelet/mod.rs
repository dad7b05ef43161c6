//! Stands in for the scheduler, the kubelet and a sidecar injector. The real Job controller does the rest.

mod container;
mod endpoint;
mod status;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

pub use self::endpoint::log_line;
use crate::api::{Api, collection, path, path_of, text};
use crate::http::Server;
use crate::objects::Behaviour;
use crate::unix_now;
use crate::wait::Repeating;

/// In every message that the kubelet writes, for tests of what must not leak.
pub const STATUS_MESSAGE: &str = "a message from the stand-in kubelet";

/// The Jobs whose Pods ended by themselves, by CronJob and by whether they succeeded.
type Ended = HashMap<(String, bool), HashSet<String>>;

pub struct Kubelet {
    ended: Arc<Mutex<Ended>>,
    _running: Repeating,
    _endpoint: Server,
}

impl Kubelet {
    pub fn start(api: &Api) -> Self {
        let (endpoint, ended) = (endpoint::start(api), Arc::<Mutex<Ended>>::default());
        let worker = Worker { api: api.clone(), port: endpoint.port, ended: ended.clone() };
        let running = Repeating::every(Duration::from_millis(400), move || {
            for pod in worker.api.items("/api/v1/pods?labelSelector=testbed/cronjob&resourceVersion=0") {
                // An error means that the server is down or the Pod has gone, and the next pass will see.
                worker.tend(&pod).ok();
            }
        });
        Self { ended, _running: running, _endpoint: endpoint }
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

struct Worker {
    api: Api,
    /// Where the API server finds the logs.
    port: u16,
    ended: Arc<Mutex<Ended>>,
}

impl Worker {
    fn tend(&self, pod: &Value) -> Result<(), String> {
        if status::is_finished(&pod["status"]) {
            if pod["metadata"]["deletionGracePeriodSeconds"].as_i64() > Some(0) {
                self.api.try_send("DELETE", &path_of("pods", pod), &json!({ "gracePeriodSeconds": 0 }))?;
            }
            return Ok(());
        }
        if pod["spec"]["nodeName"].is_null() {
            return self.schedule(pod);
        }
        let status = status::next(pod, unix_now());
        if status == pod["status"] {
            return Ok(());
        }
        if status::is_finished(&status) && !status::is_deleted(pod) {
            // Noted first: a write whose answer is lost has still happened, and one that failed is tried again.
            let key = (cronjob_of(pod).into(), status["phase"] == "Succeeded");
            let job = text(pod, "/metadata/labels/controller-uid").into();
            self.ended.lock().unwrap().entry(key).or_default().insert(job);
        }
        self.write_status(pod, &status)?;
        status::warnings(pod, &status).iter().try_for_each(|(reason, message)| self.warn(pod, reason, message))
    }

    fn schedule(&self, pod: &Value) -> Result<(), String> {
        if status::is_deleted(pod) {
            // The Pod garbage collector would, within 20 s.
            return self.write_status(pod, &json!({ "phase": "Failed" }));
        }
        if Behaviour::of(pod, "") != Behaviour::Unschedulable {
            return self.bind(pod);
        }
        if pod["status"]["conditions"].is_null() {
            let condition = json!({ "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": STATUS_MESSAGE });
            self.write_status(pod, &json!({ "conditions": [condition] }))?;
            self.warn(pod, "FailedScheduling", STATUS_MESSAGE)?;
        }
        Ok(())
    }

    fn bind(&self, pod: &Value) -> Result<(), String> {
        let node = node_of(cronjob_of(pod));
        if self.api.try_get(&path("nodes", "", &node)).is_none() {
            let status = json!({
                "addresses": [{ "type": "InternalIP", "address": "127.0.0.1" }],
                "daemonEndpoints": { "kubeletEndpoint": { "Port": self.port } },
            });
            self.api.try_send("POST", "/api/v1/nodes", &json!({ "metadata": { "name": node }, "status": status }))?;
        }
        let binding = json!({ "metadata": { "name": pod["metadata"]["name"] }, "target": { "name": node } });
        self.api.try_send("POST", &format!("{}/binding", path_of("pods", pod)), &binding).map(drop)
    }

    /// Fails if the Pod has changed since it was read.
    fn write_status(&self, pod: &Value, status: &Value) -> Result<(), String> {
        let patch = json!({ "metadata": { "resourceVersion": pod["metadata"]["resourceVersion"] }, "status": status });
        self.api.try_send("PATCH", &format!("{}/status", path_of("pods", pod)), &patch).map(drop)
    }

    fn warn(&self, pod: &Value, reason: &str, message: &str) -> Result<(), String> {
        let [namespace, name, uid] = ["namespace", "name", "uid"].map(|key| text(&pod["metadata"], &format!("/{key}")));
        let event = json!({
            "metadata": { "generateName": format!("{name}.x") },
            "involvedObject": { "apiVersion": "v1", "kind": "Pod", "namespace": namespace, "name": name, "uid": uid },
            "type": "Warning", "reason": reason, "message": message, "lastTimestamp": timestamp(unix_now()),
        });
        self.api.try_send("POST", &collection("events", namespace), &event).map(drop)
    }
}

fn cronjob_of(pod: &Value) -> &str {
    text(pod, "/metadata/labels/testbed~1cronjob")
}

fn timestamp(unix: i64) -> Value {
    jiff::Timestamp::from_second(unix).unwrap().to_string().into()
}

fn unix(timestamp: &Value) -> i64 {
    timestamp.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second()
}

/// Empty if the field is absent.
fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
