//! Time and memory, beside kube-state-metrics if it is given.

mod burst;
mod contender;
mod files;
mod interfaces;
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
    #[arg(long, default_value_t = 10_000)]
    cronjobs: usize,
    /// Keep etcd's data in this folder, and load the fleet only if it is empty
    #[arg(long)]
    data: Option<PathBuf>,
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Files,
    Idle,
    Startup,
    Interfaces,
    Scale,
    Burst,
    UnrelatedPods,
}

pub fn run(binary: &Path, options: &Options) {
    let wanted = |part| options.only.is_empty() || options.only.contains(&part);
    if wanted(Part::Files) {
        files::run(binary);
    }
    let ours = Contender::Ours(binary);
    if wanted(Part::Idle) {
        startup::idle(ours);
    }
    if options.only.iter().all(|part| matches!(part, Part::Files | Part::Idle)) && !options.only.is_empty() {
        return;
    }
    let plane = ControlPlane::without_controllers(options.data.as_deref());
    let fleet = Fleet::of(options.cronjobs);
    if plane.api.try_get(&testbed::api::path("namespaces", "", &Fleet::namespace(0))).is_none() {
        eprintln!("Loading {} CronJobs and {} Jobs...", fleet.cronjobs, fleet.cronjobs * fleet.jobs_each);
        fleet.load(&plane.api);
    }
    let contenders: Vec<Contender> = [ours].into_iter().chain(options.ksm.as_deref().map(Contender::Peer)).collect();
    if wanted(Part::Startup) {
        startup::compare(&plane, &fleet, &contenders);
    }
    if wanted(Part::Interfaces) {
        interfaces::run(&plane, &fleet, binary);
    }
    if wanted(Part::Scale) {
        scale::run(&plane, &fleet, binary);
    }
    if wanted(Part::Burst) {
        burst::run(&plane, &fleet, &contenders);
    }
    if wanted(Part::UnrelatedPods) {
        startup::with_unrelated_pods(&plane, &fleet, ours);
    }
}

fn heading(title: &str, columns: &[&str]) {
    println!("\n### {title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {label} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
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
