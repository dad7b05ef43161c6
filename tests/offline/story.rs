//! One CronJob under a ledger, for tests that tell what happens to it step by step.

use std::sync::Arc;

use cronjob_exporter::ledger::{Config, Ledger, Scope, Snapshot};
use cronjob_exporter::model::*;
use cronjob_exporter::report::Report;
use cronjob_exporter::schedule::Zones;
use cronjob_exporter::time::{Seconds, Time};

pub const SCOPE: Scope = Scope(0);
/// 2027-01-12, midnight in UTC.
pub const T: Time = Time::from_unix(1_799_712_000);

pub fn cronjob(schedule: &str, created: Time) -> CronJob {
    CronJob::new(Uid(1), Name::new("default", "report"), created, schedule, None, &Zones::default())
}

pub fn active(slot: Time) -> Run {
    Run {
        uid: Uid(slot.unix() as u64),
        created: slot,
        active_since: slot,
        slot_hint: SlotHint::Annotation(slot),
        activity: Some(Box::default()),
        ..Run::default()
    }
}

pub fn ended(slot: Time, ending: Ending) -> Run {
    Run { ending: Some(ending), had_pods: true, activity: None, ..active(slot) }
}

pub fn succeeded(slot: Time, duration: Seconds) -> Run {
    ended(slot, Ending::Succeeded(slot + duration))
}

pub fn failed(slot: Time) -> Run {
    ended(slot, Ending::Failed(slot + 10, FailureReason::BackoffLimitExceeded))
}

pub fn seen(run: Run) -> Observation {
    Observation::Run(CronJobRef::Uid(Uid(1)), run)
}

pub fn deleted(run: Run) -> Observation {
    Observation::RunDeleted(CronJobRef::Uid(Uid(1)), run)
}

pub fn container(name: &str, state: ContainerState) -> Container {
    Container { name: name.into(), kind: ContainerKind::Regular, state, last_exit: None, restarts: 0 }
}

pub fn exited(code: i32, at: Time) -> ContainerState {
    ContainerState::Ended(Exit { code, oom_killed: false, at })
}

/// The Pod of a slot's run, with the one container `main`.
pub fn pod(slot: Time, state: ContainerState) -> Pod {
    Pod {
        uid: Uid(slot.unix() as u64 + 1),
        name: Name::new("default", "pod"),
        job: active(slot).uid,
        job_name: "by-hand".into(),
        created: slot,
        node: Some("node-1".into()),
        phase: match state {
            ContainerState::Waiting(_) => Phase::Pending,
            ContainerState::Running => Phase::Running,
            ContainerState::Ended(Exit { code: 0, .. }) => Phase::Succeeded,
            ContainerState::Ended(_) | ContainerState::Lost => Phase::Failed,
        },
        containers: [container("main", state)].into(),
        ..Pod::default()
    }
}

pub fn snapshots(ledger: &Ledger) -> Vec<Snapshot> {
    ledger.saved_refs().iter().filter_map(|key| ledger.snapshot(key)).collect()
}

pub struct Story {
    pub ledger: Ledger,
    pub cronjob: CronJob,
    now: Time,
}

impl Story {
    /// The CronJob is made just before [`T`], in view.
    pub fn of(schedule: &str, change: impl FnOnce(&mut CronJob)) -> Self {
        Self::starting(T, schedule, change)
    }

    pub fn starting(start: Time, schedule: &str, change: impl FnOnce(&mut CronJob)) -> Self {
        let now = start - 1;
        let mut story = Self { ledger: Ledger::new(Config::default()), cronjob: cronjob(schedule, now), now };
        story.at(now).ledger.end_list(SCOPE, Resource::Pods);
        story.change(change);
        story
    }

    pub fn at(&mut self, now: Time) -> &mut Self {
        self.now = now;
        self.ledger.advance_pods(SCOPE, now);
        self.ledger.advance(SCOPE, now);
        self
    }

    pub fn see(&mut self, observation: Observation) -> &mut Self {
        self.ledger.observe(SCOPE, observation, self.now);
        self
    }

    pub fn run(&mut self, run: Run) -> &mut Self {
        self.see(seen(run))
    }

    pub fn pod(&mut self, pod: Pod) -> &mut Self {
        self.see(Observation::Pod(Box::new(pod)))
    }

    pub fn change(&mut self, change: impl FnOnce(&mut CronJob)) -> &mut Self {
        change(&mut self.cronjob);
        self.see(Observation::CronJob(Box::new(self.cronjob.clone())))
    }

    /// Starts again from a checkpoint, with no Job or Pod left in the cluster.
    pub fn restart(&mut self) -> &mut Self {
        let saved = snapshots(&self.ledger);
        self.ledger = Ledger::new(Config::default());
        saved.into_iter().for_each(|snapshot| self.ledger.merge(snapshot));
        self.change(|_| {})
    }

    pub fn report(&self) -> Arc<Report> {
        self.ledger.reports().remove(0)
    }

    #[track_caller]
    pub fn is(&mut self, verdict: &str) -> &mut Self {
        assert_eq!(self.report().verdict(), verdict);
        self
    }

    pub fn counted(&self, outcome: Outcome) -> u64 {
        self.report().counters.scheduled[outcome as usize]
    }
}
