//! A Pod's next status, as a function of the Pod and the time.

use serde_json::{Value, json};

use super::container::{Container, Restart};
use super::{list, timestamp, unix};
use crate::api::text;

pub(super) fn is_finished(status: &Value) -> bool {
    matches!(text(status, "/phase"), "Succeeded" | "Failed")
}

pub(super) fn is_deleted(pod: &Value) -> bool {
    pod["metadata"]["deletionTimestamp"].is_string()
}

pub(super) fn container_statuses(status: &Value) -> impl Iterator<Item = &Value> {
    list(&status["initContainerStatuses"]).iter().chain(list(&status["containerStatuses"]))
}

pub(super) fn next(pod: &Value, now: i64) -> Value {
    let mut status = pod["status"].clone();
    let read = |specs: &str, statuses: &str| {
        list(&pod["spec"][specs]).iter().map(|spec| Container::new(pod, spec, &status[statuses])).collect()
    };
    let mut containers = Containers {
        init: read("initContainers", "initContainerStatuses"),
        regular: read("containers", "containerStatuses"),
    };
    let phase = if is_deleted(pod) {
        containers.stop(now >= unix(&pod["metadata"]["deletionTimestamp"]), now)
    } else {
        containers.step(now)
    };

    status["phase"] = phase.into();
    if status["startTime"].is_null() {
        status["startTime"] = timestamp(now);
    }
    let ready = containers.regular.iter().all(Container::is_running);
    for (kind, holds) in [("Initialized", containers.are_initialized()), ("ContainersReady", ready), ("Ready", ready)] {
        set_condition(&mut status, kind, holds, now);
    }
    for (key, containers) in [("initContainerStatuses", containers.init), ("containerStatuses", containers.regular)] {
        if !containers.is_empty() {
            status[key] = containers.into_iter().map(|container| container.status).collect();
        }
    }
    status
}

/// The reason and message of each Event that comes with a change of status.
pub(super) fn warnings(pod: &Value, next: &Value) -> Vec<(&'static str, String)> {
    let warning = |container: &Value| {
        let before = container_statuses(&pod["status"]).find(|before| before["name"] == container["name"]);
        if before.is_some_and(|before| before["state"] == container["state"]) {
            return None;
        }
        let (name, message) = (text(container, "/name"), text(container, "/state/waiting/message"));
        match text(container, "/state/waiting/reason") {
            "ErrImagePull" => Some(("Failed", message.into())),
            "ImagePullBackOff" => Some(("Failed", "Error: ImagePullBackOff".into())),
            "CreateContainerConfigError" => Some(("Failed", format!("Error: {message}"))),
            "CrashLoopBackOff" => Some(("BackOff", format!("Back-off restarting failed container {name}"))),
            _ => None,
        }
    };
    container_statuses(next).filter_map(warning).collect()
}

fn set_condition(status: &mut Value, kind: &str, holds: bool, now: i64) {
    let value = if holds { "True" } else { "False" };
    let mut conditions = list(&status["conditions"]).to_vec();
    if !conditions.iter().any(|condition| condition["type"] == kind && condition["status"] == value) {
        conditions.retain(|condition| condition["type"] != kind);
        conditions.push(json!({ "type": kind, "status": value, "lastTransitionTime": timestamp(now) }));
        status["conditions"] = conditions.into();
    }
}

struct Containers {
    init: Vec<Container>,
    regular: Vec<Container>,
}

/// Whether the containers after this init container may start.
fn makes_way(init: &Container) -> bool {
    if init.restart == Restart::Always { init.has_started() } else { init.exit_code() == Some(0) }
}

impl Containers {
    fn are_initialized(&self) -> bool {
        self.init.iter().all(makes_way)
    }

    /// Returns the phase.
    fn step(&mut self, now: i64) -> &'static str {
        for container in &mut self.init {
            container.step(now);
            if !makes_way(container) {
                break;
            }
        }
        if self.are_initialized() {
            self.regular.iter_mut().for_each(|container| container.step(now));
        }
        let init_failed = self.init.iter().any(|container| container.is_done() && !makes_way(container));
        if !init_failed && !self.regular.iter().all(Container::is_done) {
            return self.unfinished_phase();
        }
        // Native sidecars end with the work, and how they end does not count.
        self.init.iter_mut().for_each(|container| container.stop(true, now));
        self.final_phase()
    }

    /// Returns the phase.
    fn stop(&mut self, grace_is_over: bool, now: i64) -> &'static str {
        self.regular.iter_mut().for_each(|container| container.stop(grace_is_over, now));
        if !self.regular.iter().any(Container::is_running) {
            self.init.iter_mut().for_each(|container| container.stop(grace_is_over, now));
        }
        if self.init.iter().chain(&self.regular).any(Container::is_running) {
            return self.unfinished_phase();
        }
        match self.init.iter_mut().find(|container| !makes_way(container)) {
            Some(unfinished) => unfinished.give_up(),
            None => self.regular.iter_mut().for_each(Container::give_up),
        }
        self.final_phase()
    }

    fn unfinished_phase(&self) -> &'static str {
        if self.regular.iter().all(Container::has_started) { "Running" } else { "Pending" }
    }

    fn final_phase(&self) -> &'static str {
        if self.regular.iter().all(|container| container.exit_code() == Some(0)) { "Succeeded" } else { "Failed" }
    }
}
