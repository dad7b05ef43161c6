//! What Pods and Events say, free text included. Only a command that runs with its user's credentials has any.

use super::Event;
use super::words::quote;
use crate::model::{ContainerNames, Pod, Uid};

const SIGTERM: i32 = 143;

#[derive(Default)]
pub struct Evidence {
    pub pods: Vec<PodEvidence>,
    /// The Pods come from a list of the cluster's, so one that is absent is gone. A file proves no such thing.
    pub has_every_pod: bool,
    pub events: Vec<Event>,
}

pub struct PodEvidence {
    pub pod: Pod,
    pub remarks: Vec<Remark>,
}

/// A reason and its message, from the status of a Pod or of one of its containers.
pub struct Remark {
    pub container: Option<String>,
    /// Of a container that has exited. Any other is waiting.
    pub exit_code: Option<i32>,
    pub reason: String,
    pub message: String,
}

impl Evidence {
    pub(super) fn pods_of(&self, run: Uid) -> impl Iterator<Item = &PodEvidence> {
        self.pods.iter().filter(move |found| found.pod.job == run)
    }
}

impl PodEvidence {
    pub(super) fn lines(&self, template: ContainerNames) -> Vec<String> {
        let pod = &self.pod;
        let line = |remark: &Remark| {
            let said = quote(&remark.reason, &remark.message);
            let is_work = |name: &str| pod.work(template).any(|container| container.name == name);
            let text = match (&remark.container, remark.exit_code) {
                (None, _) => said,
                (Some(name), None) => format!("container {name} is waiting, {said}"),
                // That is how a sidecar is meant to end.
                (Some(name), Some(SIGTERM)) if !is_work(name) => return None,
                (Some(name), Some(code)) => format!("container {name} exited with code {code}, {said}"),
            };
            Some(format!("Pod {}: {}", pod.name.name, text.trim_end_matches([',', ' '])))
        };
        self.remarks.iter().filter_map(line).collect()
    }
}
