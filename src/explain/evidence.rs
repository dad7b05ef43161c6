//! What Pods and Events say, free text included. Only a command that runs with its user's credentials has any.

use crate::model::{Disruption, Uid};
use crate::source::wire::{self, Object, seconds};
use crate::time::{Time, ago};

const MOST_PODS: usize = 3;
const MOST_EVENTS: usize = 4;
const MESSAGE_CHARS: usize = 300;
/// Of type Normal, and yet they tell why a Pod waits or why it went.
const TELLING_REASONS: [&str; 7] =
    ["TriggeredScaleUp", "NotTriggerScaleUp", "Nominated", "ScaleDown", "Evicted", "Preempted", "TaintManagerEviction"];

#[derive(Default)]
pub struct Evidence {
    /// Newest first, both.
    pods: Vec<wire::Pod>,
    events: Vec<wire::Event>,
}

/// Where a failed run's logs are.
pub struct FailedContainer<'a> {
    pub pod: &'a str,
    pub container: &'a str,
    /// It has been restarted since.
    pub previous: bool,
}

impl Evidence {
    pub fn new(objects: impl IntoIterator<Item = Object>) -> Self {
        let mut evidence = Self::default();
        for object in objects {
            match object {
                Object::Pod(pod) => evidence.pods.push(*pod),
                Object::Event(event) => evidence.events.push(*event),
                Object::CronJob(_) | Object::Job(_) | Object::Namespace(_) => {}
            }
        }
        evidence.pods.sort_by_key(|pod| std::cmp::Reverse(seconds(pod.metadata.creation_timestamp)));
        evidence.events.sort_by_key(|event| std::cmp::Reverse(event.time()));
        evidence
    }

    fn pods_of(&self, run: Uid) -> impl Iterator<Item = &wire::Pod> {
        self.pods.iter().filter(move |pod| pod.job().is_some_and(|(job, _)| job == run))
    }

    pub fn failed_container(&self, run: Uid) -> Option<FailedContainer<'_>> {
        self.pods_of(run).find_map(|pod| {
            let failed = pod.status.containers().find(|container| failure(container).is_some());
            let container = failed.or(pod.status.container_statuses.first())?;
            let previous = failed.is_some() && container.state.terminated.is_none();
            Some(FailedContainer { pod: &pod.metadata.name, container: &container.name, previous })
        })
    }

    pub(super) fn disruption(&self, run: Uid) -> Option<Disruption> {
        let mut conditions = self.pods_of(run).flat_map(|pod| &pod.status.conditions);
        conditions
            .find(|condition| condition.is("DisruptionTarget"))
            .map(|found| Disruption::named(&found.reason).unwrap_or(Disruption::Other))
    }

    /// If the run has Pods and none of them has failed, when the newest was made.
    pub(super) fn replacement_pod_created(&self, run: Uid) -> Option<Time> {
        let newest = self.pods_of(run).next().filter(|_| self.pods_of(run).all(|pod| pod.status.phase != "Failed"))?;
        seconds(newest.metadata.creation_timestamp)
    }

    pub(super) fn of_cronjob(&self, cronjob: Uid, now: Time) -> Vec<String> {
        self.event_lines(now, |event| event.involved_object.id(&event.metadata) == cronjob)
    }

    pub(super) fn of_run(&self, run: Uid, job_name: &str, now: Time) -> Vec<String> {
        // A Pod that is gone has left only its name, which is the Job's with a suffix.
        let of_pod = |name: &str| name.strip_prefix(job_name).is_some_and(|suffix| suffix.starts_with('-'));
        let events = self.event_lines(now, |event| {
            let object = &event.involved_object;
            object.id(&event.metadata) == run || object.kind == "Pod" && of_pod(&object.name)
        });
        self.pods_of(run).take(MOST_PODS).flat_map(pod_lines).chain(events).collect()
    }

    fn event_lines(&self, now: Time, about: impl Fn(&wire::Event) -> bool) -> Vec<String> {
        let mut reasons = std::collections::HashSet::new();
        let telling = self.events.iter().filter(|event| {
            (event.kind == "Warning" || TELLING_REASONS.contains(&event.reason.as_str()))
                && about(event)
                && reasons.insert(&event.reason)
        });
        let line = |event: &wire::Event| {
            let (object, when) = (&event.involved_object, ago(event.time().unwrap_or(now), now));
            format!("Event on {} {}, {when}: {}", object.kind, object.name, because(&event.reason, &event.message))
        };
        telling.take(MOST_EVENTS).map(line).collect()
    }
}

fn failure(container: &wire::ContainerStatus) -> Option<&wire::Terminated> {
    container
        .state
        .terminated
        .as_ref()
        .or(container.last_state.terminated.as_ref())
        .filter(|ended| ended.exit_code != 0)
}

fn because(reason: &str, message: &str) -> String {
    if message.is_empty() { reason.into() } else { format!("{reason}: {:.MESSAGE_CHARS$}", message.trim()) }
}

fn pod_lines(pod: &wire::Pod) -> Vec<String> {
    let status = &pod.status;
    let own = (!status.reason.is_empty()).then(|| because(&status.reason, &status.message));
    let conditions = status.conditions.iter().filter(|condition| {
        condition.is("DisruptionTarget") || condition.kind == "PodScheduled" && !condition.is("PodScheduled")
    });
    let containers = status.containers().filter_map(|container| {
        let exited = failure(container)
            .map(|ended| format!("exited with code {}, {}", ended.exit_code, because(&ended.reason, &ended.message)));
        let waiting = container
            .state
            .waiting
            .as_ref()
            .map(|waiting| format!("is waiting, {}", because(&waiting.reason, &waiting.message)));
        Some(format!("container {} {}", container.name, exited.or(waiting)?))
    });
    let lines = own
        .into_iter()
        .chain(conditions.map(|condition| because(&condition.reason, &condition.message)))
        .chain(containers);
    lines.map(|line| format!("Pod {}: {line}", pod.metadata.name)).collect()
}
