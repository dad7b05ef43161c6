//! Events, which outlive a Pod by an hour and are often all that is left of it.

use std::collections::HashSet;

use super::context::RunId;
use super::words::quote;
use crate::model::{Cause, Disruption, Uid};
use crate::time::{MINUTE, Seconds, Time, ago};

const MOST_EVENTS: usize = 4;
/// Of type Normal, and yet they tell why a slot has no Job, why a Pod waits or why it went.
const TELLING_REASONS: [&str; 9] = [
    "JobAlreadyActive",
    "MissingJob",
    "TriggeredScaleUp",
    "NotTriggerScaleUp",
    "Nominated",
    "ScaleDown",
    "Evicted",
    "Preempted",
    "TaintManagerEviction",
];
/// The API server cuts a generated name's prefix to this, and adds five characters.
const GENERATED_PREFIX: usize = 58;
const GENERATED_SUFFIX: usize = 5;
/// How long after its Job's end a Pod is still written about.
const AFTERMATH: Seconds = 2 * MINUTE;

pub struct Event {
    /// The kind, name and UID of the object that it is about.
    pub kind: String,
    pub name: String,
    pub object: Uid,
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
    /// When it last happened.
    pub time: Time,
}

/// How far an Event shows a run to have come, in order. Within one second the later step is the newer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Refused,
    Created,
    Unschedulable,
    Scheduled,
    VolumeMissing,
    Started,
    ImageMissing,
    Misconfigured,
    Crashed,
    Disrupted(Disruption),
}

impl Event {
    /// A Pod that is gone has left only its name. Names are cut and reused, so the time must fit too.
    pub(super) fn is_about(&self, run: &RunId) -> bool {
        let prefix = format!("{:.GENERATED_PREFIX$}", format!("{}-", run.job));
        let is_its_pod = self.name.strip_prefix(&prefix).is_some_and(|rest| {
            let (index, suffix) = rest.split_once('-').unwrap_or(("0", rest));
            index.parse::<u32>().is_ok() && suffix.len() <= GENERATED_SUFFIX
        });
        let has_its_name = self.kind == "Pod" && is_its_pod || self.kind == "Job" && self.name == run.job;
        self.object == run.uid || has_its_name && (run.started..=run.ended + AFTERMATH).contains(&self.time)
    }

    pub(super) fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.message.contains(word))
    }

    fn step(&self) -> Option<Step> {
        let is_about_image =
            self.mentions(&["pull image", "pulling image", "ImagePull", "ErrImage", "InvalidImageName"]);
        Some(match self.reason.as_str() {
            "FailedCreate" => Step::Refused,
            "SuccessfulCreate" => Step::Created,
            "FailedScheduling" | "NotTriggerScaleUp" => Step::Unschedulable,
            "Scheduled" => Step::Scheduled,
            "FailedMount" | "FailedAttachVolume" | "FailedCreatePodSandBox" => Step::VolumeMissing,
            "Pulled" | "Created" | "Started" => Step::Started,
            "ErrImageNeverPull" | "InspectFailed" => Step::ImageMissing,
            "Failed" | "BackOff" if is_about_image => Step::ImageMissing,
            "Failed" if self.mentions(&["secret ", "configmap ", "find key", "CreateContainer", "runAsNonRoot"]) => {
                Step::Misconfigured
            }
            "BackOff" => Step::Crashed,
            // The kubelet warns. An autoscaler's eviction is routine to it.
            "Evicted" if self.is_warning => Step::Disrupted(Disruption::Kubelet),
            "Evicted" | "ScaleDown" => Step::Disrupted(Disruption::Eviction),
            "Preempted" => Step::Disrupted(Disruption::Preemption),
            "TaintManagerEviction" if !self.mentions(&["Cancelling"]) => Step::Disrupted(Disruption::Taint),
            _ => return None,
        })
    }

    /// The kubelet follows each failed pull with these, which do not name the image.
    fn is_terse(&self) -> bool {
        matches!(self.message.trim(), "Error: ErrImagePull" | "Error: ImagePullBackOff" | "Error: InvalidImageName")
    }
}

fn newest_step(events: &[&Event]) -> Option<Step> {
    events.iter().filter_map(|event| Some((event.time, event.step()?))).max().map(|(_, step)| step)
}

/// How the run's newest Pod was taken away, if nothing came after.
pub(super) fn disruption(events: &[&Event]) -> Option<Disruption> {
    if let Step::Disrupted(disruption) = newest_step(events)? { Some(disruption) } else { None }
}

/// What kept the work from starting, if nothing came after.
pub(super) fn obstacle(events: &[&Event]) -> Option<Cause> {
    match newest_step(events)? {
        Step::Refused => Some(Cause::NoPods),
        Step::Unschedulable => Some(Cause::Unschedulable),
        Step::VolumeMissing => Some(Cause::Pending),
        Step::ImageMissing => Some(Cause::ImagePull),
        Step::Misconfigured => Some(Cause::ContainerConfig),
        Step::Created | Step::Scheduled | Step::Started | Step::Crashed | Step::Disrupted(_) => None,
    }
}

/// Any of the run's Pods that was taken away, though another may have followed.
pub(super) fn any_disruption(events: &[&Event]) -> Option<Disruption> {
    let disrupted = events.iter().filter(|event| matches!(event.step(), Some(Step::Disrupted(_))));
    disruption(&disrupted.copied().collect::<Vec<_>>())
}

/// The newest telling Event of each reason.
pub(super) fn lines(mut events: Vec<&Event>, now: Time) -> Vec<String> {
    events.retain(|event| {
        event.is_warning || TELLING_REASONS.contains(&event.reason.as_str()) || event.step() == Some(Step::ImageMissing)
    });
    events.sort_by_key(|event| (event.is_terse(), std::cmp::Reverse(event.time)));
    let mut reasons = HashSet::new();
    events.retain(|event| reasons.insert(&event.reason));
    let line = |event: &&Event| {
        let (when, said) = (ago(event.time, now), quote(&event.reason, &event.message));
        format!("Event on {} {}, {when}: {said}", event.kind, event.name)
    };
    events.iter().take(MOST_EVENTS).map(line).collect()
}
