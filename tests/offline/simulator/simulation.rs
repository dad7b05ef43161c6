//! Drives several CronJobs and two replicas through random edits and outages, and checks each report on the way.

use std::collections::BTreeSet;
use std::sync::Arc;

use cronjob_exporter::model::Observation;
use cronjob_exporter::report::{ProblemKind, Report};
use cronjob_exporter::time::{DAY, HOUR, Seconds, Time};
use fastrand::Rng;

use super::replica::{Checkpoint, Replica, Streams};
use super::verdicts::{check_every_problem, check_not_silent};
use super::workload::Workload;
use crate::story::SCOPE;

/// 2027-03-01, a month before most zones shift.
const START: Time = Time::from_unix(1_803_859_217);
/// Longer than any gap between slots, so that the last ones become final.
const WIND_DOWN: Seconds = 9 * DAY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    ControllerDown,
    /// One replica's watches fall behind, each by its own amount, and it knows that it cannot advance.
    Late,
    /// One replica's watches stop, and resume where they stopped.
    Pause,
    /// One replica's watches lose their events, and a relist follows.
    Gap,
    /// One replica starts again from a checkpoint that lags, and replays the deletions.
    Restart,
    /// As above, and it then takes in what the other has saved.
    RestartAndShare,
    Recreate,
}

pub struct Plan {
    pub days: i64,
    pub healthy: bool,
    pub troubles: &'static [Trouble],
}

pub struct Simulation<'a> {
    plan: &'a Plan,
    pub workloads: Vec<Workload>,
    pub replicas: [Replica; 2],
    /// To show that the checks had something to check.
    pub problems_seen: BTreeSet<ProblemKind>,
    pub troubles_seen: Vec<Trouble>,
    pub now: Time,
    streams: Streams,
    checkpoint: Checkpoint,
    random: Rng,
}

impl<'a> Simulation<'a> {
    pub fn run(seed: u64, plan: &'a Plan) -> Self {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let workloads = ["a", "b", "c"].map(|name| Workload::new(name, random.fork(), START, plan.healthy)).into();
        let mut replicas = [Replica::new(), Replica::new()];
        replicas.iter_mut().for_each(|replica| replica.advance(START));
        let mut simulation = Self {
            plan,
            workloads,
            checkpoint: replicas[0].checkpoint(),
            replicas,
            problems_seen: BTreeSet::new(),
            troubles_seen: Vec::new(),
            now: START,
            streams: Streams::default(),
            random,
        };
        simulation.step_and_save();
        while simulation.now < START + plan.days * DAY {
            simulation.act();
        }
        for workload in simulation.workloads.iter_mut().filter(|workload| !workload.cronjob.suspended) {
            workload.edit(false);
        }
        while simulation.now < START + plan.days * DAY + WIND_DOWN {
            simulation.step(None);
        }
        simulation
    }

    fn act(&mut self) {
        let workload = &mut self.workloads[self.random.usize(..3)];
        match self.random.u16(..400) {
            0..8 => return self.suffer(),
            // An edit under Replace can start a slot at once, which rightly fails the active run.
            8..12 if !self.plan.healthy || workload.is_idle() => workload.edit(self.random.bool()),
            12..14 => workload.start_job(None),
            14..50 => {}
            _ => return self.step(None),
        }
        self.step_and_save();
    }

    /// A checkpoint lags by a few runs, and not by several edits, between which nothing could be told.
    fn step_and_save(&mut self) {
        self.step(None);
        self.checkpoint = self.replicas[self.random.usize(..2)].checkpoint();
    }

    fn collect_changes(&mut self) {
        for change in self.workloads.iter_mut().flat_map(|workload| workload.changes.drain(..)) {
            let stream = match change {
                Observation::CronJob(_) | Observation::CronJobDeleted(_) => 0,
                Observation::Run(..) | Observation::RunDeleted(..) => 1,
                _ => 2,
            };
            self.streams[stream].push(change);
        }
    }

    /// Moves the time on, and brings each replica up to date but for one that is away.
    fn step(&mut self, away: Option<usize>) {
        let present = || (0..2).filter(|&index| Some(index) != away);
        self.collect_changes();
        present().for_each(|index| self.deliver(index, usize::MAX));
        let (trailing, stride) = (self.now, self.random.choice([70, HOUR, 12 * HOUR, 12 * HOUR]).unwrap());
        self.now =
            self.workloads.iter().map(Workload::next_event).fold(self.now + self.random.i64(10..=stride), Time::min);
        self.workloads.iter_mut().for_each(|workload| workload.run_until(self.now));
        self.collect_changes();
        for index in present() {
            // A replica's "now" trails, so it often advances with one stream ahead of the others.
            let early = self.random.usize(..5);
            self.deliver(index, early);
            self.replicas[index].advance(trailing);
            self.catch_up(index);
        }
    }

    fn deliver(&mut self, index: usize, most: usize) {
        self.replicas[index].deliver(&self.streams, most, self.now, &mut self.random);
    }

    fn catch_up(&mut self, index: usize) {
        self.deliver(index, usize::MAX);
        self.replicas[index].advance(self.now);
        for report in self.replicas[index].take_reports() {
            assert!(report.is_healthy() || !self.plan.healthy, "a false problem at {}: {report:?}", self.now);
        }
        let check = if self.plan.troubles.contains(&Trouble::Gap) { check_not_silent } else { check_every_problem };
        for (report, workload) in self.reports(index).iter().zip(&self.workloads) {
            check(report, workload, &self.replicas[index], self.now);
            self.problems_seen.extend(report.problems.iter().map(|problem| problem.kind()));
        }
    }

    /// In the order of the workloads.
    pub fn reports(&self, replica: usize) -> Vec<Arc<Report>> {
        let reports = self.replicas[replica].ledger.reports();
        assert_eq!(reports.len(), self.workloads.len());
        reports
    }

    fn suffer(&mut self) {
        self.step(None);
        let (trouble, index) = (*self.random.choice(self.plan.troubles).unwrap(), self.random.usize(..2));
        if trouble == Trouble::Recreate {
            return self.recreate(index);
        }
        self.troubles_seen.push(trouble);
        let (from, length) = (self.now, self.random.choice([100, HOUR, DAY]).unwrap());
        let is_controller = trouble == Trouble::ControllerDown;
        self.workloads.iter_mut().for_each(|workload| workload.controller_up = !is_controller);
        while self.now < from + length {
            self.step(Some(index).filter(|_| !is_controller));
            if trouble == Trouble::Late {
                self.deliver(index, 1);
            }
        }
        self.workloads.iter_mut().for_each(|workload| workload.controller_up = true);
        let (replica, random) = (&mut self.replicas[index], &mut self.random);
        match trouble {
            Trouble::ControllerDown | Trouble::Late | Trouble::Recreate => {}
            Trouble::Pause => replica.ledger.mark_gap(SCOPE),
            Trouble::Gap => replica.list(&self.workloads, &self.streams, None, self.now, random),
            Trouble::Restart | Trouble::RestartAndShare => {
                *replica = Replica::new();
                replica.merge(&self.checkpoint);
                replica.list(&self.workloads, &self.streams, Some(&self.checkpoint), self.now, random);
            }
        }
        if matches!(trouble, Trouble::Pause | Trouble::Gap) {
            replica.gaps.push((from, self.now));
        }
        self.catch_up(index);
        if trouble == Trouble::RestartAndShare {
            for (to, from) in [(index, 1 - index), (1 - index, index)] {
                let saved = self.replicas[from].checkpoint();
                self.replicas[to].merge(&saved);
            }
            self.step_and_save();
        }
    }

    fn recreate(&mut self, index: usize) {
        let workload = &mut self.workloads[index];
        if workload.is_idle() && workload.truth.unstarted.is_empty() && !workload.cronjob.suspended {
            self.troubles_seen.push(Trouble::Recreate);
            workload.recreate();
            self.step_and_save();
        }
    }
}
