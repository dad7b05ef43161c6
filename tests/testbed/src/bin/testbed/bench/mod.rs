//! Time and memory, beside kube-state-metrics if it is given.

mod burst;
mod contender;
mod files;
mod history;
mod interfaces;
mod quiet;
mod rules;
mod scale;
mod startup;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use testbed::control_plane::ControlPlane;
use testbed::fleet::Fleet;

use self::contender::Contender;

#[derive(Args)]
pub struct Options {
    /// A kube-state-metrics 2.18 binary to compare with
    #[arg(long)]
    ksm: Option<PathBuf>,
    /// Every other size follows from this one
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(100..))]
    cronjobs: u32,
    /// For how long to count requests and writes; 10 evens out the rewrites of the checkpoint's buckets
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    minutes: u64,
    /// Keep etcd's data in this folder, and load the fleet only if it is empty
    #[arg(long)]
    data: Option<PathBuf>,
    /// Run only these parts [default: all but unrelated-pods]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
}

/// In the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Part {
    /// Only fill --data
    Load,
    /// Requests, memory and CPU of a small cluster in which nothing happens
    Idle,
    /// The checkpoint's writes and bytes
    Checkpoint,
    /// Memory, a scrape, a start and the series
    Startup,
    /// Memory, pages, endpoints and commands with 100 days of history
    Interfaces,
    /// Ten times the CronJobs
    Scale,
    /// CPU for many runs at once
    Burst,
    /// Memory beside Pods that are not a CronJob's
    UnrelatedPods,
    /// The alert rules in Prometheus
    Rules,
    /// The commands on files
    Files,
}

const ON_THE_FLEET: [Part; 6] =
    [Part::Load, Part::Startup, Part::Interfaces, Part::Scale, Part::Burst, Part::UnrelatedPods];

/// A part that fails does not keep the others from running.
pub fn run(binary: &Path, options: &Options) {
    let wanted =
        |part| if options.only.is_empty() { part != Part::UnrelatedPods } else { options.only.contains(&part) };
    let (ours, fleet) = (Contender::Ours(binary), Fleet::of(options.cronjobs as usize));
    let failed = std::sync::Mutex::new(Vec::new());
    let run_part = |part: Part, measure: &dyn Fn() -> Vec<Table>| {
        if !wanted(part) {
            return;
        }
        let start = Instant::now();
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(measure)) {
            Ok(tables) => tables.iter().for_each(|table| println!("{}", table.0)),
            Err(_) => failed.lock().unwrap().push(part),
        }
        eprintln!("{part:?} took {} s.", start.elapsed().as_secs());
        // Ctrl-C ends the whole run here.
        testbed::wait::pause_seconds(0);
    };

    // The parts that only count use the minutes in which the fleet is loaded.
    let plane = std::thread::scope(|scope| {
        let minutes = options.minutes;
        let (run_part, cronjobs) = (&run_part, fleet.cronjobs / 10);
        scope.spawn(move || run_part(Part::Idle, &|| vec![quiet::idle(ours, minutes)]));
        scope.spawn(move || run_part(Part::Checkpoint, &|| vec![quiet::checkpoint(ours, cronjobs, minutes)]));
        ON_THE_FLEET.into_iter().any(wanted).then(|| load(&fleet, options.data.as_deref()))
    });
    if let Some(plane) = plane {
        let contenders: Vec<Contender> =
            [ours].into_iter().chain(options.ksm.as_deref().map(Contender::Peer)).collect();
        run_part(Part::Startup, &|| vec![startup::compare(&plane, &fleet, &contenders)]);
        run_part(Part::Interfaces, &|| interfaces::run(&plane, &fleet, binary).into());
        run_part(Part::Scale, &|| vec![scale::run(&plane, &fleet, binary)]);
        run_part(Part::Burst, &|| vec![burst::run(&plane, &fleet, &contenders)]);
        run_part(Part::UnrelatedPods, &|| vec![startup::with_unrelated_pods(&plane, &fleet, ours)]);
    }
    run_part(Part::Rules, &|| vec![rules::run(binary, fleet.cronjobs)]);
    run_part(Part::Files, &|| vec![files::run(binary, fleet.cronjobs)]);
    let failed = failed.into_inner().unwrap();
    assert!(failed.is_empty(), "these parts failed: {failed:?}");
}

fn load(fleet: &Fleet, data: Option<&Path>) -> ControlPlane {
    let plane = ControlPlane::without_controllers(data);
    if plane.api.try_get(&testbed::api::path("namespaces", "", &Fleet::namespace(0))).is_none() {
        eprintln!("Loading {} CronJobs and {} Jobs...", fleet.cronjobs, fleet.cronjobs * fleet.jobs_each);
        fleet.load(&plane.api);
    }
    plane
}

/// In Markdown. It is printed whole, since parts may run side by side.
struct Table(String);

impl Table {
    fn new(title: &str, columns: &[&str]) -> Self {
        Self(format!("### {title}\n\n| {} |\n|{}\n", columns.join(" | "), " --- |".repeat(columns.len())))
    }

    /// With a column for each contender, and for how they compare.
    fn comparing(title: &str, contenders: &[Contender]) -> Self {
        let names = contenders.iter().map(|contender| contender.name());
        Self::new(title, &[""].into_iter().chain(names).chain(["Ratio", "Target"]).collect::<Vec<_>>())
    }

    fn row(&mut self, label: &str, cells: impl IntoIterator<Item = String>) {
        self.0 += &format!("| {label} | {} |\n", cells.into_iter().collect::<Vec<_>>().join(" | "));
    }

    /// A row of [`Self::comparing`], with this exporter's figure first.
    fn compare(&mut self, label: &str, figures: impl IntoIterator<Item = f64>, target: &str) {
        let figures: Vec<f64> = figures.into_iter().collect();
        let ratio = match figures[..] {
            [ours, peers] if ours > 0.0 => format!("{:.1}×", peers / ours),
            _ => String::new(),
        };
        self.row(label, figures.iter().map(|figure| format!("{figure:.1}")).chain([ratio, target.into()]));
    }

    fn note(&mut self, sentence: &str) {
        self.0 += &format!("\n{sentence}\n");
    }
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

/// The median time of `work`.
fn median_millis<T>(runs: usize, mut work: impl FnMut() -> T) -> f64 {
    median((0..runs).map(|_| {
        let start = Instant::now();
        work();
        millis(start.elapsed())
    }))
}
