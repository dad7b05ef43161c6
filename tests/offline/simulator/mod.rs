//! Months of random schedules, policies, history limits, edits and outages on a virtual clock.

mod cluster;

use cronjob_exporter::ledger::{Config, Ledger};
use cronjob_exporter::model::{Observation, Resource};
use cronjob_exporter::report::{Outcome, ProblemKind, Report};
use cronjob_exporter::time::{DAY, HOUR, Time};
use fastrand::Rng;

use self::cluster::Cluster;
use crate::story::{SCOPE, seen};

const START: Time = Time::from_unix(1_803_859_217);
const LENGTH: i64 = 100 * DAY;
const SEEDS: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Outage {
    Controller,
    /// The watches resume where they stopped.
    Pause,
    /// The watches' events are lost, and a relist follows.
    Gap,
    /// The exporter starts again from its checkpoint, and replays the deletions.
    Restart,
}

struct Simulation {
    cluster: Cluster,
    ledger: Ledger,
    random: Rng,
    healthy: bool,
    outages: &'static [Outage],
    /// The stretches in which the exporter was blind.
    blind: Vec<(Time, Time)>,
    /// Problems seen, to show that the checks had something to check.
    problems: u64,
}

impl Simulation {
    fn run(seed: u64, healthy: bool, outages: &'static [Outage]) -> Self {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let mut ledger = Ledger::new(Config::default());
        ledger.advance(SCOPE, START);
        let cluster = Cluster::new(random.fork(), START, healthy);
        let mut simulation = Self { cluster, ledger, random, healthy, outages, blind: Vec::new(), problems: 0 };
        while simulation.cluster.now < START + LENGTH {
            match simulation.random.u16(..400) {
                0..4 if !outages.is_empty() => simulation.suffer_outage(),
                // An edit under Replace can start a slot at once, which rightly fails the active run.
                4..6 if !healthy || simulation.cluster.is_idle() => simulation.cluster.edit(simulation.random.bool()),
                6 => simulation.cluster.start_job(None),
                _ => {}
            }
            simulation.step();
        }
        while !simulation.cluster.cronjob.suspended || !simulation.cluster.is_idle() {
            if !simulation.cluster.cronjob.suspended {
                simulation.cluster.edit(false);
            }
            simulation.step();
        }
        let end = simulation.cluster.now + 20 * DAY;
        while simulation.cluster.now < end {
            simulation.step();
        }
        simulation
    }

    fn tick(&mut self) {
        let stride = self.random.choice([15, 70, HOUR, 6 * HOUR]).unwrap();
        self.cluster.run_until(self.cluster.next_event().min(self.cluster.now + self.random.i64(10..=stride)));
    }

    fn step(&mut self) {
        // The exporter's "now" trails, so it often advances with one stream ahead of the other.
        self.deliver(usize::MAX);
        let trailing = self.cluster.now;
        self.tick();
        let early = self.random.usize(..4);
        self.deliver(early);
        self.ledger.advance(SCOPE, trailing);
        self.deliver(usize::MAX);
        self.ledger.advance(SCOPE, self.cluster.now);
        self.check_verdicts();
    }

    /// Each stream is in order, and there is none between them.
    fn deliver(&mut self, most: usize) {
        for _ in 0..most {
            let first = self.random.usize(..2);
            let streams = &mut self.cluster.streams;
            let Some((observation, at)) = streams[first].pop_front().or_else(|| streams[1 - first].pop_front()) else {
                return;
            };
            self.ledger.observe(SCOPE, observation, at);
            self.check_healthy();
        }
    }

    fn suffer_outage(&mut self) {
        self.step();
        let outage = *self.random.choice(self.outages).unwrap();
        let (from, length) = (self.cluster.now, self.random.choice([100, HOUR, 2 * DAY]).unwrap());
        self.cluster.controller_up = outage != Outage::Controller;
        while self.cluster.now < from + length {
            if outage == Outage::Controller { self.step() } else { self.tick() }
        }
        self.cluster.controller_up = true;
        match outage {
            Outage::Controller => return,
            Outage::Pause => {
                self.ledger.mark_gap(SCOPE);
                self.deliver(usize::MAX);
            }
            Outage::Gap => self.relist(false),
            Outage::Restart => {
                let saved: Vec<_> =
                    self.ledger.saved_refs().iter().filter_map(|key| self.ledger.snapshot(key)).collect();
                self.ledger = Ledger::new(Config::default());
                saved.into_iter().for_each(|saved| self.ledger.merge(saved));
                self.blind.clear();
                self.relist(true);
            }
        }
        self.blind.extend((outage != Outage::Restart).then_some((from, self.cluster.now)));
        self.ledger.advance(SCOPE, self.cluster.now);
        self.check_healthy();
    }

    fn relist(&mut self, replay: bool) {
        let [_, missed] = std::mem::take(&mut self.cluster.streams);
        let now = self.cluster.now;
        self.cluster.streams[0].push_back((Observation::CronJob(Box::new(self.cluster.cronjob.clone())), now));
        self.cluster.streams[1].extend(self.cluster.jobs.iter().map(|job| (seen(job.run.clone()), now)));
        self.random.shuffle(self.cluster.streams[1].make_contiguous());
        [Resource::CronJobs, Resource::Jobs].into_iter().for_each(|resource| self.ledger.begin_list(SCOPE, resource));
        self.deliver(usize::MAX);
        [Resource::CronJobs, Resource::Jobs].into_iter().for_each(|resource| self.ledger.end_list(SCOPE, resource));
        self.cluster.streams[1].extend(
            missed.into_iter().filter(|(observation, _)| replay && matches!(observation, Observation::RunDeleted(..))),
        );
        self.deliver(usize::MAX);
    }

    fn report(&self) -> std::sync::Arc<Report> {
        self.ledger.reports().remove(0)
    }

    fn check_healthy(&self) {
        for report in self.ledger.reports().iter().filter(|_| self.healthy) {
            assert!(report.is_healthy(), "at {}: {report:#?}", self.cluster.now);
        }
    }

    fn check_verdicts(&mut self) {
        self.check_healthy();
        let (report, truth, now) = (self.report(), &self.cluster.truth, self.cluster.now);
        let has = |kind| report.problems.iter().any(|problem| problem.kind() == kind);
        let (settings, suspended) = (&self.cluster.cronjob.settings, self.cluster.cronjob.suspended);
        let too_many = |count: usize| count > settings.tolerate as usize && !suspended;
        self.problems += report.problems.len() as u64;
        if self.outages.contains(&Outage::Gap) {
            // Only the newest run is sure to leave a trace, and only while no later success hides it.
            let created = truth.streak.last().map(|&(created, _)| created);
            let newest_failed = created >= report.last_schedule && truth.last_success < report.last_schedule;
            let sure = newest_failed && created.is_some_and(|created| self.grace_end(created) <= now);
            assert!(
                !(sure && too_many(1) && report.active.is_empty() && report.is_healthy()),
                "a silent failure at {now}: {report:#?}"
            );
            return;
        }
        assert_eq!(report.consecutive_failures, truth.streak.len() as u64, "at {now}: {report:#?}");
        assert_eq!(has(ProblemKind::Failing), too_many(truth.streak.len()), "at {now}");
        assert_eq!(report.last_success, truth.last_success, "at {now}");
        let due = truth.unstarted.iter().filter(|&&(slot, _)| self.grace_end(slot) <= now);
        let (skipped, missed): (Vec<_>, Vec<&(Time, bool)>) = due.partition(|(_, blocked)| *blocked);
        assert_eq!(
            (report.missed, report.skipped),
            (missed.len() as u64, skipped.len() as u64),
            "at {now}: {report:#?}"
        );
        assert_eq!(
            has(ProblemKind::Missed),
            too_many(missed.len()) && missed.last().map(|(slot, _)| *slot) > truth.last_success,
            "at {now}"
        );
    }

    fn grace_end(&self, slot: Time) -> Time {
        let unseen = self.blind.iter().rfind(|&&(from, until)| from < slot && slot <= until);
        unseen.map_or(slot, |&(_, until)| until) + self.cluster.cronjob.settings.grace
    }

    fn counted(&self, outcome: Outcome) -> u64 {
        self.report().counters.scheduled[outcome as usize]
    }

    /// A slot that started after it was final counts as lost and as a run, unless the exporter saw both at once.
    fn check_total(&self) {
        let truth = &self.cluster.truth;
        let expected = truth.succeeded + truth.failed + truth.lost.len() as u64;
        let total: u64 = Outcome::ALL.iter().map(|&outcome| self.counted(outcome)).sum();
        assert!((expected - truth.started_after_all..=expected).contains(&total), "{total} counted, of {expected}");
    }
}

#[test]
fn in_full_sight_every_slot_gets_its_true_outcome_once() {
    let mut problems = 0;
    for seed in 0..SEEDS {
        let simulation = Simulation::run(seed, false, &[Outage::Controller]);
        let truth = &simulation.cluster.truth;
        let skipped = truth.lost.iter().filter(|(_, blocked)| *blocked).count() as u64;
        let counted = |outcome| simulation.counted(outcome);
        assert_eq!(
            [Outcome::Succeeded, Outcome::Failed, Outcome::Unknown].map(counted),
            [truth.succeeded, truth.failed, 0]
        );
        assert!(counted(Outcome::Skipped) <= skipped && counted(Outcome::Missed) <= truth.lost.len() as u64 - skipped);
        simulation.check_total();
        problems += simulation.problems;
    }
    assert!(problems > 10);
}

#[test]
fn paused_watches_lose_no_run() {
    for seed in 100..100 + SEEDS {
        let simulation = Simulation::run(seed, false, &[Outage::Controller, Outage::Pause]);
        let truth = &simulation.cluster.truth;
        assert_eq!(
            [Outcome::Succeeded, Outcome::Failed].map(|outcome| simulation.counted(outcome)),
            [truth.succeeded, truth.failed]
        );
        simulation.check_total();
    }
}

#[test]
fn relists_count_every_slot_once_and_invent_nothing() {
    for seed in 200..200 + SEEDS {
        let simulation = Simulation::run(seed, false, &[Outage::Controller, Outage::Pause, Outage::Gap]);
        let truth = &simulation.cluster.truth;
        assert!(
            simulation.counted(Outcome::Succeeded) <= truth.succeeded
                && simulation.counted(Outcome::Failed) <= truth.failed
        );
        assert!(simulation.counted(Outcome::Missed) + simulation.counted(Outcome::Skipped) <= truth.lost.len() as u64);
        simulation.check_total();
    }
}

#[test]
fn a_checkpoint_carries_every_verdict_across_restarts() {
    let problems: u64 = (300..300 + SEEDS)
        .map(|seed| Simulation::run(seed, false, &[Outage::Controller, Outage::Restart]).problems)
        .sum();
    assert!(problems > 10);
}

#[test]
fn a_healthy_cronjob_never_has_a_problem() {
    for seed in 400..400 + SEEDS {
        let simulation = Simulation::run(seed, true, &[Outage::Pause, Outage::Gap, Outage::Restart]);
        assert!(simulation.cluster.truth.succeeded > 0);
        assert_eq!(simulation.problems, 0);
    }
}
