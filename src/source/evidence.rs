//! Converts Pods and Events with their messages, which only `explain` may see. The server never calls this.

use super::Converter;
use super::wire::{self, Object};
use crate::explain::{Event, Evidence, PodEvidence, Remark};
use crate::model::Observation;
use crate::time::Time;

/// A container says these while all is well, or where the kubelet has made up its exit code.
const EMPTY_REASONS: [&str; 4] = ["ContainerCreating", "PodInitializing", "Completed", "ContainerStatusUnknown"];

impl Converter {
    /// From the objects of one namespace.
    pub fn evidence<'a>(&self, objects: impl IntoIterator<Item = &'a Object>, now: Time) -> Evidence {
        let mut evidence = Evidence::default();
        for object in objects {
            match (object, self.observation(object, false, now)) {
                (Object::Pod(whole), Some(Observation::Pod(pod))) => {
                    evidence.pods.push(PodEvidence { pod: *pod, remarks: remarks(&whole.status) });
                }
                (Object::Event(found), _) => evidence.events.push(event(found, now)),
                _ => {}
            }
        }
        evidence
    }
}

fn event(event: &wire::Event, now: Time) -> Event {
    Event {
        kind: event.involved_object.kind.clone(),
        name: event.involved_object.name.clone(),
        object: event.involved_object.id(&event.metadata),
        is_warning: event.kind == "Warning",
        reason: event.reason.clone(),
        message: event.message.clone(),
        time: event.time().unwrap_or(now),
    }
}

fn remark(reason: &str, message: &str) -> Remark {
    Remark { container: None, exit_code: None, reason: reason.into(), message: message.into() }
}

fn remarks(status: &wire::PodStatus) -> Vec<Remark> {
    let own = (!status.reason.is_empty()).then(|| remark(&status.reason, &status.message));
    let conditions = status.conditions.iter().filter(|condition| {
        condition.is("DisruptionTarget") || condition.kind == "PodScheduled" && !condition.is("PodScheduled")
    });
    let conditions = conditions.map(|condition| remark(&condition.reason, &condition.message));
    own.into_iter().chain(conditions).chain(status.containers().flat_map(container_remarks)).collect()
}

fn container_remarks(container: &wire::ContainerStatus) -> impl Iterator<Item = Remark> {
    let exits = [&container.state, &container.last_state].into_iter().filter_map(|state| state.terminated.as_ref());
    let mut failures = exits.filter(|exit| exit.exit_code != 0 || exit.reason == "OOMKilled");
    let failure = failures.find(|exit| !EMPTY_REASONS.contains(&exit.reason.as_str()));
    let exited = failure.map(|exit| Remark { exit_code: Some(exit.exit_code), ..remark(&exit.reason, &exit.message) });
    let waiting = container.state.waiting.as_ref().filter(|waiting| !EMPTY_REASONS.contains(&waiting.reason.as_str()));
    let waiting = waiting.map(|waiting| remark(&waiting.reason, &waiting.message));
    exited.into_iter().chain(waiting).map(|remark| Remark { container: Some(container.name.clone()), ..remark })
}
