//! Months of random schedules, policies, history limits, edits and outages on a virtual clock.

mod job;
mod replica;
mod simulation;
mod truth;
mod verdicts;
mod workload;

use std::collections::{BTreeMap, BTreeSet};

use cronjob_exporter::history::Day;
use cronjob_exporter::model::Outcome;
use cronjob_exporter::report::{ProblemKind, Report};
use cronjob_exporter::time::Date;
use cronjob_exporter::views::{Line, ReportQuery, Selection, Site};

use self::simulation::Trouble::*;
use self::simulation::{Plan, Simulation};
use self::workload::Workload;

/// `SIMULATOR_SEEDS=200 cargo test simulator` searches further.
fn seeds(first: u64, usual: u64) -> std::ops::Range<u64> {
    first..first + std::env::var("SIMULATOR_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

fn slots_and_runs(day: &Day) -> u64 {
    Outcome::ALL.iter().map(|&outcome| day.count(outcome)).sum()
}

impl Simulation<'_> {
    /// Calls `check` with each replica's report of each CronJob, and the true days.
    fn each_report(&self, check: impl Fn(&Report, BTreeMap<Date, Day>)) {
        for (report, workload) in (0..2).flat_map(|index| self.reports(index).into_iter().zip(&self.workloads)) {
            check(&report, true_days(workload));
        }
    }

    /// For replicas that have run from the start.
    fn check_counted_and_announced_once(&self) {
        let total = |days: BTreeMap<Date, Day>| slots_and_runs(&days.into_values().sum());
        self.each_report(|report, days| assert_eq!(report.counters.scheduled.iter().sum::<u64>(), total(days)));
        let expected: u64 = self.workloads.iter().map(true_days).map(total).sum();
        assert_eq!(self.replicas.each_ref().map(|replica| replica.announced), [expected; 2]);
    }

    /// Compares what `view` makes of each day that is kept.
    fn check_days<T: PartialEq + Default + std::fmt::Debug>(&self, view: impl Fn(Day) -> T) {
        self.each_report(|report, days| {
            let first = report.history.days.observed_from().unwrap();
            for date in (first.0..=Date::of(self.now, report.zone()).0).map(Date) {
                let truth = days.get(&date).copied().unwrap_or_default();
                assert_eq!(view(report.history.days.get(date)), view(truth), "{date}: {:?}", report.cronjob);
            }
        });
    }
}

fn true_days(workload: &Workload) -> BTreeMap<Date, Day> {
    workload.truth.past.days(&workload.schedule().zone)
}

fn but_for_suspensions(day: Day) -> Day {
    Day { suspended: 0, ..day }
}

fn runs_and_total(day: Day) -> [u64; 5] {
    [day.succeeded, day.failed, day.manual_succeeded, day.manual_failed, slots_and_runs(&day)]
}

#[test]
fn late_and_reordered_changes_give_every_problem_and_each_true_outcome_once() {
    let plan = Plan { days: 50, healthy: false, troubles: &[ControllerDown, Late] };
    let mut problems = BTreeSet::new();
    for simulation in seeds(0, 8).map(|seed| Simulation::run(seed, &plan)) {
        simulation.check_counted_and_announced_once();
        simulation.check_days(but_for_suspensions);
        if simulation.replicas.iter().all(|replica| replica.corrections == 0) {
            simulation.each_report(|report, days| {
                let total: Day = days.into_values().sum();
                let expected: Vec<u64> = Outcome::ALL.iter().map(|&outcome| total.count(outcome)).collect();
                assert_eq!(report.counters.scheduled[..], expected);
            });
        }
        problems.extend(simulation.problems_seen);
    }
    // The API server refuses an invalid schedule, so the simulator has none.
    assert!(ProblemKind::ALL.iter().all(|kind| problems.contains(kind) != (*kind == ProblemKind::Invalid)));
}

#[test]
fn paused_watches_lose_no_run() {
    let plan = Plan { days: 50, healthy: false, troubles: &[ControllerDown, Late, Pause] };
    for simulation in seeds(1000, 5).map(|seed| Simulation::run(seed, &plan)) {
        simulation.check_counted_and_announced_once();
        simulation.check_days(runs_and_total);
    }
}

#[test]
fn relists_count_every_slot_once_and_invent_nothing() {
    let plan = Plan { days: 50, healthy: false, troubles: &[ControllerDown, Pause, Gap] };
    for simulation in seeds(2000, 5).map(|seed| Simulation::run(seed, &plan)) {
        simulation.check_counted_and_announced_once();
        simulation.check_days(|day| slots_and_runs(&day));
        simulation.each_report(|report, days| {
            let (counted, truth): (Day, Day) =
                (report.history.days.iter().map(|(_, day)| day).sum(), days.into_values().sum());
            assert!(counted.succeeded <= truth.succeeded && counted.failed <= truth.failed);
            assert!(counted.missed + counted.skipped <= truth.missed + truth.skipped);
        });
    }
}

#[test]
fn a_checkpoint_that_lags_carries_every_verdict_and_each_run_once() {
    let plan = Plan { days: 50, healthy: false, troubles: &[ControllerDown, Restart] };
    for simulation in seeds(3000, 5).map(|seed| Simulation::run(seed, &plan)) {
        assert!(simulation.troubles_seen.contains(&Restart));
        simulation.check_days(runs_and_total);
    }
}

#[test]
fn a_healthy_cronjob_never_has_a_problem() {
    let plan = Plan { days: 50, healthy: true, troubles: &[Late, Pause, Gap, Restart, Recreate] };
    for simulation in seeds(4000, 5).map(|seed| Simulation::run(seed, &plan)) {
        assert!(simulation.workloads.iter().any(|workload| !workload.truth.past.runs.is_empty()));
        assert!(simulation.problems_seen.is_empty());
    }
}

#[test]
fn the_report_of_400_days_is_the_truth_day_by_day() {
    let plan = Plan { days: 400, healthy: false, troubles: &[ControllerDown, Late, RestartAndShare, Recreate] };
    for simulation in seeds(5000, 1).map(|seed| Simulation::run(seed, &plan)) {
        assert!(plan.troubles.iter().all(|trouble| simulation.troubles_seen.contains(trouble)));
        let (query, site) =
            (ReportQuery::parse("since=400d&daily=true"), Site { history_days: 400, ..Site::default() });
        simulation.each_report(|report, days| {
            let selection =
                Selection { reports: vec![report.clone().into()], now: simulation.now, ..Selection::default() };
            let lines: Vec<Line> = query.as_ref().unwrap().answer(&selection, &site).unwrap().into_lines(0).collect();
            assert_eq!(lines.len(), 401);
            for Line { date, tally, .. } in lines {
                let truth = days.get(&date.unwrap()).copied().unwrap_or_default();
                assert_eq!(but_for_suspensions(tally.counts), truth, "{date:?}: {:?}", report.cronjob);
            }
        });
    }
}
