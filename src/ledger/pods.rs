//! The unfinished Pods of runs. They explain a wait or a restart, and never decide an outcome.

use std::collections::HashMap;

use crate::model::{Disruption, Pod, PodState, Run, Uid, Wait, WaitReason};
use crate::time::{Seconds, Time};

/// A Pod can arrive before its Job. After this long it is taken for the Pod of some other Job.
const WAIT_FOR_JOB: Seconds = 30;

#[derive(Default)]
pub(super) struct Pods {
    by_job: HashMap<Uid, Vec<KnownPod>>,
    /// The CronJob of each tracked run.
    pub owners: HashMap<Uid, Uid>,
    pub current_at: Time,
    /// Disruptions in the first list happened before this process, and are not counted.
    pub listed_once: bool,
}

pub(super) struct KnownPod {
    pub pod: Pod,
    /// Outlives the run, for the day that the Pod is orphaned.
    pub cronjob: Option<Uid>,
    /// The histories have been searched for its Job.
    pub searched: bool,
    listed: bool,
}

pub(super) enum Progress {
    Unable(Wait),
    Underway,
    Unclear,
}

impl Pods {
    /// Returns the Pod's disruption if this is the first news of it.
    pub fn observe(&mut self, pod: Pod, deleted: bool, at: Time) -> Option<Disruption> {
        let job = pod.job;
        let pods = self.by_job.entry(job).or_default();
        let before = pods.iter().position(|known| known.pod.uid == pod.uid).map(|index| pods.swap_remove(index));
        let over = deleted || pod.state == PodState::Finished;
        // A finished Pod keeps its condition through later events, by when it is no longer known here.
        let news = pod.disruption.filter(|_| before.as_ref().map_or(!over, |known| known.pod.disruption.is_none()));
        let disruption = before.as_ref().and_then(|known| known.pod.disruption).or(pod.disruption);
        let cronjob = self.owners.get(&job).copied().or(before.and_then(|known| known.cronjob));
        if !over && (cronjob.is_some() || pod.is_orphan() || at < pod.created + WAIT_FOR_JOB) {
            pods.reserve_exact(1);
            pods.push(KnownPod { pod: Pod { disruption, ..pod }, cronjob, searched: false, listed: true });
        }
        if pods.is_empty() {
            self.by_job.remove(&job);
        }
        news
    }

    pub fn progress(&self, run: &Run) -> Progress {
        let states = || self.by_job.get(&run.uid).into_iter().flatten().map(|known| known.pod.state);
        let Some(activity) = &run.activity else { return Progress::Unclear };
        if activity.suspended || activity.has_ready_pod || states().any(|state| state == PodState::Running) {
            return Progress::Underway;
        }
        let waits = states().filter_map(|state| if let PodState::Waiting(wait) = state { Some(wait) } else { None });
        let no_pods = activity.podless_since.map(|since| Wait { since, reason: WaitReason::NoPods });
        waits.min().or(no_pods).map_or(Progress::Unclear, Progress::Unable)
    }

    pub fn unlist(&mut self) {
        self.by_job.values_mut().flatten().for_each(|known| known.listed = false);
    }

    pub fn drop_unlisted(&mut self) {
        self.retain(|known| known.listed);
        self.listed_once = true;
    }

    pub fn drop_unrelated(&mut self, now: Time) {
        for (job, pods) in &mut self.by_job {
            pods.iter_mut().for_each(|known| known.cronjob = known.cronjob.or_else(|| self.owners.get(job).copied()));
        }
        self.retain(|known| known.cronjob.is_some() || known.pod.is_orphan() || now < known.pod.created + WAIT_FOR_JOB);
    }

    pub fn orphans(&mut self) -> impl Iterator<Item = &mut KnownPod> {
        self.by_job.values_mut().flatten().filter(|known| known.pod.is_orphan())
    }

    fn retain(&mut self, keep: impl Fn(&KnownPod) -> bool) {
        self.by_job.retain(|_, pods| {
            pods.retain(&keep);
            !pods.is_empty()
        });
        self.by_job.shrink_to(2 * self.by_job.len());
    }
}

/// The CronJob that a Job's name points to: `report` for `report-29995802` or `report-manual-x7k`.
pub(super) fn cronjob_name(job_name: &str) -> Option<&str> {
    let scheduled =
        job_name.rsplit_once('-').filter(|(_, minutes)| minutes.len() >= 8 && minutes.parse::<u64>().is_ok());
    job_name.rsplit_once("-manual").or(scheduled).map(|(name, _)| name)
}
