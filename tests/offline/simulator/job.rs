//! A Job and its one Pod, with a fate that is drawn when it is made.

use cronjob_exporter::model::*;
use cronjob_exporter::time::{HOUR, MINUTE, Seconds, Time};
use fastrand::Rng;

use crate::story::container;

pub struct Job {
    pub run: Run,
    pub slot: Option<Time>,
    /// Its image comes at this time, its work ends at the next, and its sidecar at the last.
    pub work_starts: Time,
    pub work_ends: Time,
    pub ends: Time,
    pub cause: Option<Cause>,
    /// Its container crashes once as it starts, and is restarted in place.
    pub retries: bool,
}

pub struct Odds {
    pub failure_percent: u8,
    pub longest: Seconds,
    pub may_be_held: bool,
}

impl Job {
    pub fn new(slot: Option<Time>, now: Time, odds: &Odds, random: &mut Rng) -> Self {
        let mut hold = || if odds.may_be_held && random.u8(..12) == 0 { random.i64(MINUTE..HOUR) } else { 0 };
        let (before, after) = (hold(), hold());
        let work_ends = now + before + random.i64(1..=odds.longest);
        let run = Run {
            uid: Uid(random.u64(..)),
            created: now,
            active_since: now,
            slot_hint: slot.map_or(SlotHint::None, SlotHint::Annotation),
            had_pods: true,
            activity: Some(Box::default()),
            ..Run::default()
        };
        let cause = random.choice([Cause::OomKilled, Cause::Error]).filter(|_| random.u8(..100) < odds.failure_percent);
        let retries = random.u8(..10) == 0;
        Self { run, slot, work_starts: now + before, work_ends, ends: work_ends + after, cause, retries }
    }

    pub fn is_active(&self) -> bool {
        self.run.ending.is_none()
    }

    pub fn changes(&self) -> [Time; 3] {
        [self.work_starts, self.work_ends, self.ends]
    }

    pub fn ending(&self) -> Ending {
        match self.cause {
            Some(_) => Ending::Failed(self.ends, FailureReason::BackoffLimitExceeded),
            None => Ending::Succeeded(self.ends),
        }
    }

    /// Why it does no work at this time, and since when.
    pub fn wait(&self, now: Time) -> Option<Wait> {
        let before = Wait { since: self.run.created, reason: WaitReason::ImagePull };
        let after = Wait { since: self.work_ends, reason: WaitReason::Sidecar };
        Some(before).filter(|_| now < self.work_starts).or(Some(after).filter(|_| now >= self.work_ends))
    }

    pub fn pod(&self, now: Time) -> Box<Pod> {
        let oom_killed = self.cause == Some(Cause::OomKilled);
        let exit = Exit { code: self.cause.map_or(0, |_| 137), oom_killed, at: self.work_ends };
        let state = match self.wait(now).map(|wait| wait.reason) {
            Some(WaitReason::Sidecar) => ContainerState::Ended(exit),
            Some(reason) => ContainerState::Waiting(reason),
            None => ContainerState::Running,
        };
        let crash = Exit { code: 1, oom_killed: false, at: self.work_starts };
        let last_exit = Some(crash).filter(|_| self.retries && now >= self.work_starts);
        let main = Container { last_exit, restarts: last_exit.is_some().into(), ..container("main", state) };
        Box::new(Pod {
            uid: Uid(!self.run.uid.0),
            job: self.run.uid,
            created: self.run.created,
            phase: if now < self.work_starts { Phase::Pending } else { Phase::Running },
            containers: [main, container("istio-proxy", ContainerState::Running)].into(),
            ..Pod::default()
        })
    }
}
