//! `check`: prints the findings, and fails on those that matter.

mod github;
mod sarif;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde::Serialize;

use super::input::Input;
use super::terminal::printable;
use super::{exit_code_after, write_json};
use crate::check::{Check, Finding, Level, Located, Note, Place, Review, review};
use crate::source::files::Unread;

#[derive(Args)]
pub struct Options {
    /// How to print them
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    /// Exit 1 if a finding has this level or a worse one
    #[arg(long, value_name = "LEVEL", value_enum, default_value_t)]
    fail_on: FailOn,
    /// Checks to leave out
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = check_id())]
    ignore: Vec<Check>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Output {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Sarif,
    Github,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum FailOn {
    Error,
    #[default]
    Warning,
    Advice,
    Never,
}

impl FailOn {
    fn includes(self, level: Level) -> bool {
        match self {
            Self::Error => level == Level::Error,
            Self::Warning => level != Level::Advice,
            Self::Advice => true,
            Self::Never => false,
        }
    }
}

fn check_id() -> impl TypedValueParser<Value = Check> {
    PossibleValuesParser::new(Check::ALL.iter().map(|check| check.name()))
        .try_map(|id| Check::named(&id).ok_or("no such check"))
}

pub async fn run(input: Input, options: &Options, out: &mut impl Write) -> Result<ExitCode> {
    let (subjects, unread) = input.read_for_check().await?;
    let mut review = review(&subjects, input.monitor.view().health.now.unwrap_or_default());
    unread.into_iter().for_each(|unread| add_unread(&mut review, unread));
    review.findings.retain(|found| !options.ignore.contains(&found.finding.id));
    review.findings.sort_by_cached_key(|found| (found.finding.level, found.place.clone(), found.cronjob.clone()));
    review.notes.sort();
    review.notes.dedup();
    let printed = match options.output {
        Output::Text => write_text(&review, out),
        Output::Json => write_json(out, &Listing::new(&review)),
        Output::Sarif => write_json(out, &sarif::log(&review)),
        Output::Github => github::write(&review, out),
    };
    let fails = review.findings.iter().any(|found| options.fail_on.includes(found.finding.level));
    exit_code_after(printed.and_then(|()| out.flush()), fails)
}

fn add_unread(review: &mut Review, Unread { file, flaw, is_mistake, .. }: Unread) {
    let place = Place { file: file.map(|path| path.to_string_lossy().into()), line: flaw.line };
    if is_mistake {
        let reason = format!("It cannot be read: {}.", flaw.cause.trim_end_matches('.'));
        let finding = Finding::new(Check::Unreadable, reason, "Correct it, and the other checks will follow.");
        review.findings.push(Located { place, cronjob: None, finding });
    } else {
        review.notes.push(Note { place, text: flaw.cause });
    }
}

/// `jobs/report.yaml:12: `, as editors and terminals link it.
fn prefix(place: &Place) -> String {
    match (&place.file, place.line) {
        (Some(file), Some(line)) => format!("{file}:{line}: "),
        (Some(file), None) => format!("{file}: "),
        (None, Some(line)) => format!("line {line}: "),
        (None, None) => String::new(),
    }
}

/// For formats that give a finding a single text.
fn message(Located { cronjob, finding, .. }: &Located) -> String {
    let name = cronjob.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
    printable(&format!("{name}{} Fix: {}", finding.reason, finding.fix))
}

fn write_text(review: &Review, out: &mut impl Write) -> io::Result<()> {
    for Located { place, cronjob, finding: Finding { id, level, reason, fix, .. } } in &review.findings {
        let name = cronjob.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let heading = printable(&format!("{}{level}: {name}{id}", prefix(place)));
        writeln!(out, "{heading}\n  {}\n  Fix: {}\n", printable(reason), printable(fix))?;
    }
    write_summary(review, out)
}

fn write_summary(review: &Review, out: &mut impl Write) -> io::Result<()> {
    if !review.notes.is_empty() {
        writeln!(out, "Not checked:")?;
        for Note { place, text } in &review.notes {
            writeln!(out, "  - {}", printable(&format!("{}{text}", prefix(place))))?;
        }
        writeln!(out)?;
    }
    let [errors, warnings, advice] = [Level::Error, Level::Warning, Level::Advice]
        .map(|level| review.findings.iter().filter(|found| found.finding.level == level).count());
    writeln!(out, "CronJobs checked: {}. Errors: {errors}. Warnings: {warnings}. Advice: {advice}.", review.checked)
}

#[derive(Serialize)]
struct Listing<'a> {
    checked: usize,
    findings: Vec<Row<'a>>,
    notes: &'a [Note],
}

#[derive(Serialize)]
struct Row<'a> {
    namespace: Option<&'a str>,
    cronjob: Option<&'a str>,
    #[serde(flatten)]
    place: &'a Place,
    #[serde(flatten)]
    finding: &'a Finding,
}

impl<'a> Listing<'a> {
    fn new(review: &'a Review) -> Self {
        let row = |Located { place, cronjob, finding }: &'a Located| Row {
            namespace: cronjob.as_ref().map(|name| name.namespace.as_str()),
            cronjob: cronjob.as_ref().map(|name| name.name.as_str()),
            place,
            finding,
        };
        Self { checked: review.checked, findings: review.findings.iter().map(row).collect(), notes: &review.notes }
    }
}
