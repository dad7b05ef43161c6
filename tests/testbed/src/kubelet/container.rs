//! One container's status, and the steps by which a kubelet changes it.

use serde_json::{Value, json};

use super::{STATUS_MESSAGE, list, timestamp, unix};
use crate::api::text;
use crate::objects::Behaviour;

const SIGKILL: i32 = 137;
const SIGTERM: i32 = 143;
/// A real kubelet waits 10 s, and twice as long each time up to 5 minutes.
const FIRST_BACK_OFF_SECONDS: i64 = 2;
const LONGEST_BACK_OFF_SECONDS: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Restart {
    Never,
    OnFailure,
    /// A native sidecar.
    Always,
}

pub(super) struct Container {
    pub status: Value,
    pub restart: Restart,
    behaviour: Behaviour,
}

impl Container {
    pub fn new(pod: &Value, spec: &Value, statuses: &Value) -> Self {
        let known = list(statuses).iter().find(|status| status["name"] == spec["name"]).cloned();
        let reason = if pod["spec"]["initContainers"].is_null() { "ContainerCreating" } else { "PodInitializing" };
        let status = known.unwrap_or_else(|| {
            json!({
                "name": spec["name"], "image": spec["image"], "imageID": "", "ready": false, "started": false,
                "restartCount": 0, "state": { "waiting": { "reason": reason } }, "lastState": {},
            })
        });
        let restart = match (text(spec, "/restartPolicy"), text(pod, "/spec/restartPolicy")) {
            ("Always", _) => Restart::Always,
            (_, "OnFailure") => Restart::OnFailure,
            _ => Restart::Never,
        };
        Self { status, restart, behaviour: Behaviour::of(pod, text(spec, "/name")) }
    }

    pub fn is_running(&self) -> bool {
        self.status["state"]["running"].is_object()
    }

    pub fn has_started(&self) -> bool {
        self.status["containerID"].is_string()
    }

    pub fn exit_code(&self) -> Option<i64> {
        self.status["state"]["terminated"]["exitCode"].as_i64()
    }

    /// It has ended, and will not be restarted.
    pub fn is_done(&self) -> bool {
        match self.restart {
            Restart::Never => self.exit_code().is_some(),
            Restart::OnFailure => self.exit_code() == Some(0),
            Restart::Always => false,
        }
    }

    fn restarts(&self) -> i64 {
        self.status["restartCount"].as_i64().unwrap_or(0)
    }

    pub fn step(&mut self, now: i64) {
        if self.is_done() {
            return;
        }
        if self.exit_code().is_some() {
            self.status["lastState"] = self.status["state"].clone();
            return self.wait("CrashLoopBackOff", "back-off restarting failed container");
        }
        if !self.is_running() {
            self.start(now);
        }
        if self.is_running() {
            self.run(now);
        }
    }

    fn start(&mut self, now: i64) {
        if self.has_started() {
            let back_off = (FIRST_BACK_OFF_SECONDS << self.restarts().min(8)).min(LONGEST_BACK_OFF_SECONDS);
            if now < unix(&self.status["lastState"]["terminated"]["finishedAt"]) + back_off {
                return;
            }
            self.status["restartCount"] = (self.restarts() + 1).into();
        }
        let image = &self.status["image"];
        match (self.behaviour, text(&self.status, "/state/waiting/reason")) {
            (Behaviour::ImagePull, "ErrImagePull" | "ImagePullBackOff") => {
                self.wait("ImagePullBackOff", &format!("Back-off pulling image {image}"));
            }
            (Behaviour::ImagePull, _) => self.wait("ErrImagePull", &format!("Failed to pull image {image}")),
            (Behaviour::MissingSecret, _) => self.wait("CreateContainerConfigError", "secret \"settings\" not found"),
            _ => {
                self.status["containerID"] = format!("testbed://{:016x}", fastrand::u64(..)).into();
                self.set_state(json!({ "running": { "startedAt": timestamp(now) } }));
            }
        }
    }

    fn run(&mut self, now: i64) {
        let (seconds, code, reason) = match self.behaviour {
            Behaviour::Succeed => (0, 0, "Completed"),
            Behaviour::SucceedAfter(seconds) => (seconds, 0, "Completed"),
            Behaviour::FailTimes(times) if self.restarts() >= times.into() => (0, 0, "Completed"),
            Behaviour::FailTimes(_) => (0, 1, "Error"),
            Behaviour::Fail => (0, SIGKILL, "OOMKilled"),
            Behaviour::OutOfMemoryAfter(seconds) => (seconds, SIGKILL, "OOMKilled"),
            Behaviour::Exit(code) => (0, code, "Error"),
            Behaviour::ExitAfter { seconds, code } => (seconds, code, "Error"),
            _ => return,
        };
        if now >= unix(&self.status["state"]["running"]["startedAt"]) + i64::from(seconds) {
            self.end(code, reason, now);
        }
    }

    /// Sends SIGTERM, and SIGKILL once the grace period is over.
    pub fn stop(&mut self, grace_is_over: bool, now: i64) {
        match self.behaviour {
            _ if !self.is_running() => {}
            Behaviour::NeverStop => {}
            Behaviour::IgnoreSigterm if grace_is_over => self.end(SIGKILL, "Error", now),
            Behaviour::IgnoreSigterm => {}
            _ => self.end(SIGTERM, "Error", now),
        }
    }

    /// What a kubelet reports of a waiting container when its Pod has been deleted.
    pub fn give_up(&mut self) {
        if self.exit_code().is_some() {
            return;
        }
        if self.has_started() {
            let last = std::mem::replace(&mut self.status["lastState"], json!({}));
            return self.set_state(last);
        }
        let message = "The container could not be located when the pod was terminated";
        self.set_state(
            json!({ "terminated": { "exitCode": SIGKILL, "reason": "ContainerStatusUnknown", "message": message } }),
        );
    }

    fn wait(&mut self, reason: &str, message: &str) {
        self.set_state(json!({ "waiting": { "reason": reason, "message": format!("{message}: {STATUS_MESSAGE}") } }));
    }

    fn end(&mut self, code: i32, reason: &str, now: i64) {
        self.set_state(json!({ "terminated": {
            "exitCode": code, "reason": reason, "message": STATUS_MESSAGE, "containerID": self.status["containerID"],
            "startedAt": self.status["state"]["running"]["startedAt"], "finishedAt": timestamp(now),
        } }));
    }

    fn set_state(&mut self, state: Value) {
        self.status["state"] = state;
        self.status["ready"] = self.is_running().into();
        self.status["started"] = self.is_running().into();
    }
}
