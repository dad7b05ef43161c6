//! The report and the evidence, joined.

use super::Evidence;
use super::events::{self, Event};
use crate::history::Entry;
use crate::logs_url::LogsUrl;
use crate::model::{Concurrency, ContainerNames, CronJob, Outcome, Pod, Uid};
use crate::report::{ActiveRun, FailedPod, Report};
use crate::time::{END_OF_TIME, Time, relative, timestamp};

const MOST_PODS: usize = 3;

pub(super) struct Context<'a> {
    pub report: &'a Report,
    pub evidence: &'a Evidence,
    pub logs_url: Option<&'a LogsUrl>,
    pub now: Time,
}

/// Enough of a run, active or not, to find its Pods and Events.
pub(super) struct RunId {
    pub uid: Uid,
    pub job: String,
    pub started: Time,
    pub ended: Time,
}

impl From<&ActiveRun> for RunId {
    fn from(run: &ActiveRun) -> Self {
        let started = run.slot.map_or(run.since, |slot| slot.min(run.since));
        Self { uid: run.uid, job: run.name.to_string(), started, ended: END_OF_TIME }
    }
}

impl<'a> Context<'a> {
    pub fn cronjob(&self) -> &'a CronJob {
        &self.report.cronjob
    }

    pub fn is_forbid(&self) -> bool {
        self.cronjob().concurrency == Concurrency::Forbid
    }

    /// `2027-01-12 11:30:00 CET`.
    pub fn local(&self, time: Time) -> String {
        timestamp(time).to_zoned(self.report.zone().clone()).strftime("%F %T %Z").to_string()
    }

    /// `2027-01-12 11:30:00 CET (in 5m)`.
    pub fn when(&self, time: Time) -> String {
        format!("{} ({})", self.local(time), relative(time, self.now))
    }

    /// The same for what has happened, which may be newer than "now".
    pub fn when_past(&self, time: Time) -> String {
        format!("{} ({})", self.local(time), relative(time, self.now.max(time)))
    }

    pub fn entries(&self) -> &'a [Entry] {
        self.report.history.recent.all()
    }

    pub fn newest_failure(&self) -> Option<&'a Entry> {
        let in_history = || self.entries().iter().rfind(|entry| entry.outcome == Some(Outcome::Failed));
        self.report.notes.failure.as_ref().or_else(in_history)
    }

    pub fn active_run(&self, run: Uid) -> Option<&'a ActiveRun> {
        self.report.active.iter().find(|active| active.uid == run)
    }

    pub fn run_id(&self, entry: &Entry) -> Option<RunId> {
        let job = entry.job(self.cronjob())?.into();
        Some(RunId { uid: entry.run, job, started: entry.time, ended: entry.ended().unwrap_or(END_OF_TIME) })
    }

    pub fn logs_link(&self, entry: &Entry) -> Option<String> {
        let (job, started) = (entry.job(self.cronjob())?, entry.started().unwrap_or(entry.time));
        Some(self.logs_url?.link(&self.cronjob().name, &job, started, entry.ended().unwrap_or(self.now)))
    }

    pub fn active_logs_link(&self, run: &ActiveRun) -> Option<String> {
        Some(self.logs_url?.link(&self.cronjob().name, &run.name, run.since, self.now))
    }

    /// Those that are known to exist, newest first. The evidence was read after the report, so it wins.
    pub fn pods(&self, run: Uid) -> Vec<&'a Pod> {
        let mut pods: Vec<&Pod> = self.evidence.pods_of(run).map(|found| &found.pod).collect();
        if pods.is_empty() && !self.evidence.has_every_pod {
            pods.extend(self.active_run(run).into_iter().flat_map(|run| &run.pods).map(|pod| &**pod));
        }
        pods.sort_by_key(|pod| std::cmp::Reverse(pod.created));
        pods
    }

    pub fn template(&self, run: Uid) -> ContainerNames {
        self.active_run(run).map(|run| run.containers).unwrap_or_default().or(self.cronjob().template.containers)
    }

    /// The container that failed, if its logs can still be read.
    pub fn failed_pod(&self, run: Uid) -> Option<FailedPod> {
        let (pods, template) = (self.pods(run), self.template(run));
        if pods.is_empty() && !self.evidence.has_every_pod {
            let is_newest_failure = self.report.notes.failure.as_ref().is_some_and(|failure| failure.run == run);
            return self.report.notes.failed_pod.clone().filter(|_| is_newest_failure);
        }
        pods.into_iter().filter(|pod| has_logs(pod)).find_map(|pod| {
            let (container, exit) = pod.failed_container(template)?;
            let previous = container.exit() != Some(exit);
            Some(FailedPod { name: pod.name.name.clone(), container: container.name.clone(), previous })
        })
    }

    pub fn events_of_run(&self, run: &RunId) -> Vec<&'a Event> {
        let pods: Vec<Uid> = self.pods(run.uid).iter().map(|pod| pod.uid).collect();
        self.evidence.events.iter().filter(|event| pods.contains(&event.object) || event.is_about(run)).collect()
    }

    pub fn events_of_cronjob(&self) -> Vec<&'a Event> {
        let cronjob = self.cronjob();
        let has_its_name = |event: &Event| event.kind == "CronJob" && event.name == cronjob.name.name;
        // Those from before the newest run began tell of slots that are past.
        let since = self.report.last_schedule.unwrap_or(cronjob.created);
        self.evidence.events.iter().filter(|event| has_its_name(event) && event.time >= since).collect()
    }

    /// What a run's Pods and Events say in their own words.
    pub fn quotes_of_run(&self, run: &RunId) -> Vec<String> {
        let mut pods: Vec<_> = self.evidence.pods_of(run.uid).collect();
        pods.sort_by_key(|found| std::cmp::Reverse(found.pod.created));
        let of_pods = pods.into_iter().take(MOST_PODS).flat_map(|found| found.lines(self.template(run.uid)));
        of_pods.chain(events::lines(self.events_of_run(run), self.now)).collect()
    }

    pub fn quotes_of_cronjob(&self) -> Vec<String> {
        events::lines(self.events_of_cronjob(), self.now)
    }
}

/// A Pod that is on its way out may go at any moment. One that was taken away has lost its containers or its node.
pub(super) fn has_logs(pod: &Pod) -> bool {
    pod.terminating_since.is_none() && pod.disruption.is_none()
}
