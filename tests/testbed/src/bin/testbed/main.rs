//! The programs behind `make demo`, `make bench`, `make accuracy` and `make soak`.

mod accuracy;
mod bench;
mod dashboard_bench;
mod demo;
mod peer;
mod run_limits;
mod soak;
mod upgrade;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use testbed::wait::{is_interrupted, unwind_on_interrupt};

#[derive(Parser)]
struct Cli {
    /// The cronjob-exporter binary
    #[arg(long)]
    exporter: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a small cluster, the exporter, Prometheus and Alertmanager until Ctrl-C
    Demo,
    /// Measure time and memory
    Bench(bench::Options),
    /// Time the overview dashboard's queries on a day of samples
    DashboardBench(dashboard_bench::Options),
    /// Play the same scenarios to this exporter's rules and to those that people run on kube-state-metrics
    Accuracy {
        /// A kube-state-metrics 2.18 binary
        #[arg(long)]
        ksm: PathBuf,
    },
    /// Compare the learnt run limit with the wide one, on simulated fleets
    RunLimits,
    /// Run random faults while CronJobs come and go
    Soak {
        #[arg(long, default_value_t = 30)]
        minutes: u64,
        #[arg(long, default_value_t = 1)]
        seed: u64,
    },
    /// Replace a running older release with this one, with both stores, and check that nothing is lost
    Upgrade {
        /// The cronjob-exporter binary of release 0.1.0
        #[arg(long)]
        from: PathBuf,
    },
}

fn main() -> ExitCode {
    let Cli { exporter, command } = Cli::parse();
    unwind_on_interrupt();
    let ran = std::panic::catch_unwind(|| match command {
        Command::Demo => demo::run(&exporter),
        Command::Bench(options) => bench::run(&exporter, &options),
        Command::DashboardBench(options) => dashboard_bench::run(&options),
        Command::Accuracy { ksm } => accuracy::run(&exporter, &ksm),
        Command::RunLimits => run_limits::run(),
        Command::Soak { minutes, seed } => soak::run(&exporter, minutes, seed),
        Command::Upgrade { from } => upgrade::run(&exporter, &from),
    });
    if ran.is_ok() || is_interrupted() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
