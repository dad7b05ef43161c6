//! The Pods of runs that exist. They explain a wait or a failure, and never decide an outcome.

use std::collections::HashMap;
use std::sync::Arc;

use crate::model::{Pod, Uid};
use crate::time::{Seconds, Time};

/// A Pod can arrive before its Job. Once "now" is this far past its creation, it is the Pod of some other Job.
const WAIT_FOR_JOB: Seconds = 30;

/// Of a Job's finished Pods, only the newest is kept.
#[derive(Default)]
pub(super) struct Pods {
    by_job: HashMap<Uid, Vec<KnownPod>>,
    watermark: Time,
    has_been_listed: bool,
}

pub(super) struct KnownPod {
    pub pod: Arc<Pod>,
    /// Outlives the run, for the day that the Pod is orphaned.
    pub cronjob: Option<Uid>,
    /// It went before its Job arrived, and waits to tell that Job what it showed.
    pub gone: bool,
    /// The histories have been searched for its Job.
    pub searched: bool,
    listed: bool,
}

impl KnownPod {
    fn is_wanted(&self, now: Time) -> bool {
        match self.cronjob {
            Some(_) => !self.gone && (!self.pod.ownerless || self.pod.is_live()),
            None => self.pod.is_orphan() && !self.gone || now < self.pod.created + WAIT_FOR_JOB,
        }
    }
}

impl Pods {
    /// Every change to Pods up to here has been observed.
    pub fn watermark(&self) -> Time {
        self.watermark
    }

    pub fn advance(&mut self, now: Time) {
        self.watermark = now;
    }

    /// What the first list shows happened before this process, and is not counted.
    pub fn has_been_listed(&self) -> bool {
        self.has_been_listed
    }

    /// The Pods of a Job that exist.
    pub fn of_job(&self, job: Uid) -> impl Iterator<Item = &Arc<Pod>> + Clone {
        self.by_job.get(&job).into_iter().flatten().filter(|known| !known.gone).map(|known| &known.pod)
    }

    /// `cronjob` is that of the Pod's run, if the run is being followed.
    pub fn observe(&mut self, pod: Arc<Pod>, gone: bool, cronjob: Option<Uid>, now: Time) {
        let job = pod.job;
        let pods = self.by_job.entry(job).or_default();
        let before = pods.iter().position(|known| known.pod.uid == pod.uid).map(|index| pods.swap_remove(index));
        let cronjob = cronjob.or(before.and_then(|known| known.cronjob));
        let known = KnownPod { pod, cronjob, gone, searched: false, listed: true };
        if known.is_wanted(now) {
            pods.reserve_exact(1);
            pods.push(known);
        }
        if cronjob.is_some() {
            let finished = pods.iter().filter(|known| known.pod.is_finished());
            let newest = finished.map(|known| (known.pod.created, known.pod.uid)).max();
            pods.retain(|known| !known.pod.is_finished() || Some((known.pod.created, known.pod.uid)) == newest);
        }
        if pods.is_empty() {
            self.by_job.remove(&job);
        }
    }

    /// The Pods that came before their Job, which has now come, and whether each is gone.
    pub fn early(&self, job: Uid) -> Vec<(Arc<Pod>, bool)> {
        let early = self.by_job.get(&job).into_iter().flatten().filter(|known| known.cronjob.is_none());
        early.map(|known| (known.pod.clone(), known.gone)).collect()
    }

    pub fn set_listed(&mut self, listed: bool) {
        self.by_job.values_mut().flatten().for_each(|known| known.listed = listed);
    }

    pub fn keep_listed(&mut self, uid: Uid) {
        self.by_job.values_mut().flatten().filter(|known| known.pod.uid == uid).for_each(|known| known.listed = true);
    }

    /// Returns the Pods that the list did not show.
    pub fn end_list(&mut self) -> Vec<Arc<Pod>> {
        self.has_been_listed = true;
        self.by_job.values().flatten().filter(|known| !known.listed).map(|known| known.pod.clone()).collect()
    }

    pub fn drop_unrelated(&mut self, now: Time) {
        self.by_job.retain(|_, pods| {
            pods.retain(|known| known.is_wanted(now));
            !pods.is_empty()
        });
        self.by_job.shrink_to(2 * self.by_job.len());
    }

    pub fn orphans(&mut self) -> impl Iterator<Item = &mut KnownPod> {
        self.by_job.values_mut().flatten().filter(|known| known.pod.is_orphan() && !known.gone)
    }
}

/// The CronJob that a Job's name points to: `report` for `report-29995802` or `report-manual-x7k`.
pub(super) fn cronjob_name(job_name: &str) -> Option<&str> {
    let scheduled =
        job_name.rsplit_once('-').filter(|(_, minutes)| minutes.len() >= 8 && minutes.parse::<u64>().is_ok());
    job_name.rsplit_once("-manual").or(scheduled).map(|(name, _)| name)
}
