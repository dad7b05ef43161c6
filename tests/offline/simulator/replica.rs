//! One exporter: a ledger that reads three streams at its own pace.

use std::collections::HashSet;
use std::sync::Arc;

use cronjob_exporter::history::MAX_DAYS;
use cronjob_exporter::ledger::{Config, Event, Ledger, Snapshot};
use cronjob_exporter::model::{Observation, Resource};
use cronjob_exporter::report::Report;
use cronjob_exporter::time::Time;
use fastrand::Rng;

use super::workload::Workload;
use crate::story::{SCOPE, snapshots};

/// Every change to CronJobs, to Jobs and to Pods so far.
pub type Streams = [Vec<Observation>; 3];
const JOBS: usize = 1;

pub struct Checkpoint {
    snapshots: Vec<Snapshot>,
    job_position: usize,
}

pub struct Replica {
    pub ledger: Ledger,
    positions: [usize; 3],
    /// The stretches in which it was out of date.
    pub gaps: Vec<(Time, Time)>,
    /// It may have missed a Pod.
    pub has_listed_again: bool,
    /// The ids that this process has announced, and how many slots and scheduled runs they stand for.
    ids: HashSet<String>,
    pub announced: u64,
    pub corrections: u64,
}

impl Replica {
    pub fn new() -> Self {
        Self {
            ledger: Ledger::new(Config { history_days: MAX_DAYS, ..Config::default() }),
            positions: [0; 3],
            gaps: Vec::new(),
            has_listed_again: false,
            ids: HashSet::new(),
            announced: 0,
            corrections: 0,
        }
    }

    /// Each stream is in order, and there is none between them.
    pub fn deliver(&mut self, streams: &Streams, most: usize, now: Time, random: &mut Rng) {
        for _ in 0..most {
            let first = random.usize(..3);
            let mut waiting = (first..first + 3).map(|stream| stream % 3);
            let Some(stream) = waiting.find(|&stream| self.positions[stream] < streams[stream].len()) else { break };
            self.ledger.observe(SCOPE, streams[stream][self.positions[stream]].clone(), now);
            self.positions[stream] += 1;
        }
    }

    pub fn advance(&mut self, now: Time) {
        self.ledger.advance_pods(SCOPE, now);
        self.ledger.advance(SCOPE, now);
    }

    /// Checks that nothing is announced twice, and returns the reports that were published.
    pub fn take_reports(&mut self) -> Vec<Arc<Report>> {
        let mut reports = Vec::new();
        for event in self.ledger.take_events() {
            match event {
                Event::Report { report, .. } => reports.push(report),
                Event::Settled(settled) if settled.corrects => self.corrections += 1,
                Event::Settled(settled) => {
                    assert!(self.ids.insert(settled.id()), "settled twice: {settled:?}");
                    self.announced += if settled.entry.manual { 0 } else { settled.count };
                }
                Event::Deleted(_) | Event::ControllerOffset(_) => {}
            }
        }
        reports
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { snapshots: snapshots(&self.ledger), job_position: self.positions[JOBS] }
    }

    pub fn merge(&mut self, checkpoint: &Checkpoint) {
        checkpoint.snapshots.iter().for_each(|snapshot| self.ledger.merge(snapshot.clone()));
    }

    /// Lists what there is now, in any order, and replays the deletions of Jobs that `since` has not seen.
    pub fn list(
        &mut self,
        workloads: &[Workload],
        streams: &Streams,
        since: Option<&Checkpoint>,
        now: Time,
        random: &mut Rng,
    ) {
        let mut objects = Vec::new();
        for workload in workloads {
            objects.push(Observation::CronJob(Box::new(workload.cronjob.clone())));
            objects.extend(workload.jobs.iter().map(|job| Observation::Run(workload.owner(), job.run.clone())));
        }
        random.shuffle(&mut objects);
        objects.extend(workloads.iter().flat_map(Workload::active_jobs).map(|job| Observation::Pod(job.pod(now))));
        let resources = [Resource::CronJobs, Resource::Jobs, Resource::Pods];
        resources.into_iter().for_each(|resource| self.ledger.begin_list(SCOPE, resource));
        objects.into_iter().for_each(|object| self.ledger.observe(SCOPE, object, now));
        resources.into_iter().for_each(|resource| self.ledger.end_list(SCOPE, resource));
        let missed = since.iter().flat_map(|checkpoint| &streams[JOBS][checkpoint.job_position..]);
        for deletion in missed.filter(|change| matches!(change, Observation::RunDeleted(..))) {
            self.ledger.observe(SCOPE, deletion.clone(), now);
        }
        (self.positions, self.has_listed_again) = (streams.each_ref().map(Vec::len), true);
    }
}
