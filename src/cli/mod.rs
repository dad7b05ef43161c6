//! The command line.

mod args;
mod check;
mod explain;
mod input;
mod serve;
mod status;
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

const UNUSABLE: u8 = 2;

pub fn main() -> ExitCode {
    let (command, common) = parse(std::env::args_os().collect());
    start_logging(&common, matches!(command, Command::Serve(_)));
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

/// With no command, the flags are `serve`'s.
fn parse(mut words: Vec<OsString>) -> (Command, Common) {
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
    words.insert(words.len().min(1), "serve".into());
    parse(words)
}

/// Only this crate logs: kube's client can quote whole objects.
fn start_logging(common: &Common, serving: bool) {
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    let lines = match common.log_format {
        Format::Json => lines.json().flatten_event(true).boxed(),
        Format::Text if serving => lines.boxed(),
        Format::Text => lines.without_time().boxed(),
    };
    // A command's progress is not news, unless more than the default was asked for.
    let level = if !serving && common.log_level == Level::INFO { Level::WARN } else { common.log_level };
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("cronjob_exporter", level)).init();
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
        Command::Status { output } => status::run(Input::open(common).await?, output, out).await?,
        Command::Explain { cronjob, logs } => explain::run(common, &cronjob, logs, out).await?,
        Command::Check { output, ignore } => return check::run(Input::open(common).await?, output, &ignore, out).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut self::command(), "cronjob-exporter", &mut script);
            out.write_all(&script)?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn write_json(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
