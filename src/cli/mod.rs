//! The command line.

mod args;
mod check;
mod explain;
mod input;
mod plugin;
mod remote;
mod report;
mod runs;
mod schedule;
mod serve;
mod status;
mod table;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::FromArgMatches;
use clap::error::ErrorKind;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

pub use self::args::command;
use self::args::{Cli, Command, Common, Format};
use self::input::Input;
use crate::metrics;
use crate::monitor::RUN_LOG;

const UNUSABLE: u8 = 2;

pub fn main() -> ExitCode {
    let (command, mut common) = parse(std::env::args_os().collect());
    if common.all_namespaces {
        common.namespace.clear();
    }
    start_logging(&common, &command);
    // One thread is enough, and each other one would have a heap of its own.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(command, common))) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            writeln!(io::stderr(), "error: {}", terminal::printable(&format!("{error:#}"))).ok();
            UNUSABLE.into()
        }
    }
}

/// With no command, the flags are `serve`'s, or for the kubectl plugin those of `status`.
fn parse(mut words: Vec<OsString>) -> (Command, Common) {
    let is_plugin = words.first().is_some_and(|program| plugin::is_called_as(program));
    let command = || if is_plugin { plugin::rename(command()) } else { command() };
    let starts_with_flag = words.get(1).is_none_or(|word| word.as_encoded_bytes().starts_with(b"-"));
    let error = match command().try_get_matches_from(&words).and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(Cli { command: Some(command), common }) => return (command, common),
        Ok(Cli { command: None, .. }) => None,
        Err(error) => Some(error),
    };
    let names_command = || words.iter().any(|word| command().find_subcommand(word).is_some());
    if let Some(error) =
        error.filter(|error| error.kind() != ErrorKind::UnknownArgument || !starts_with_flag || names_command())
    {
        error.exit();
    }
    words.insert(words.len().min(1), if is_plugin { "status" } else { "serve" }.into());
    parse(words)
}

/// Only this crate logs: kube's client can quote whole objects.
fn start_logging(common: &Common, command: &Command) {
    let serving = matches!(command, Command::Serve(_));
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match common.log_format {
        Format::Json => lines.json().flatten_event(true).boxed(),
        Format::Text if serving => lines.boxed(),
        Format::Text => lines.without_time().boxed(),
    };
    // A command's progress is not news, unless more than the default was asked for.
    let level = if !serving && common.log_level == Level::INFO { Level::WARN } else { common.log_level };
    let mut targets = Targets::new().with_target("cronjob_exporter", level);
    if matches!(command, Command::Serve(options) if options.run_log) {
        targets = targets.with_target(RUN_LOG, Level::INFO);
    }
    tracing_subscriber::registry().with(lines).with(targets).init();
}

async fn run(command: Command, common: Common) -> Result<ExitCode> {
    let out = &mut BufWriter::new(io::stdout());
    match command {
        Command::Serve(options) => serve::run(Input::open(common).await?, options).await?,
        Command::Metrics => {
            let input = Input::open(common).await?;
            input.read_for_verdicts().await?;
            metrics::scrape(&input.monitor, &input.converter, false).try_for_each(|chunk| out.write_all(&chunk))?;
        }
        Command::Status(options) => return status::run(common, &options, out).await,
        Command::Explain { cronjob, logs, output, remote } => match remote.open(&common)? {
            Some(_) if logs => {
                anyhow::bail!("--logs needs a cluster, since an exporter never reads logs; see --logs-url")
            }
            Some(exporters) => explain::ask(&exporters, &common, &cronjob, output, out).await?,
            None => explain::run(common, &cronjob, logs, output, out).await?,
        },
        Command::Runs(options) => runs::run(common, options, out).await?,
        Command::Report(options) => report::run(common, options, out).await?,
        Command::Schedule(options) => schedule::run(common, options, out).await?,
        Command::Check(options) => return check::run(Input::open(common).await?, &options, out).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self::command(), "cronjob-exporter", &mut script);
            out.write_all(&script)?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

/// For commands whose exit code is the answer, even if nobody reads the rest.
fn exit_code_after(printed: io::Result<()>, fails: bool) -> Result<ExitCode> {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(u8::from(fails).into()),
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
