//! `check`: prints the findings.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::args::Format;
use super::input::Input;
use super::terminal::printable;
use super::{is_closed_pipe, write_json};
use crate::check::{Check, Finding, findings};

#[derive(Serialize)]
struct Outcome<'a> {
    checked: usize,
    findings: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    namespace: &'a str,
    cronjob: &'a str,
    #[serde(flatten)]
    finding: Finding,
}

pub async fn run(input: Input, format: Format, ignored: &[Check], out: &mut impl Write) -> Result<ExitCode> {
    let objects = input.read().await?;
    let mut view = input.monitor.view();
    view.reports.extend(input.shadowed_reports(&objects));
    view.reports.sort_by(|a, b| a.cronjob.name.cmp(&b.cronjob.name));
    let rows = view.reports.iter().flat_map(|report| {
        let name = &report.cronjob.name;
        let found = findings(report, view.health.now.unwrap_or_default()).into_iter();
        found.filter(|finding| !ignored.contains(&finding.id)).map(|finding| Row {
            namespace: &name.namespace,
            cronjob: &name.name,
            finding,
        })
    });
    let outcome = Outcome { checked: view.reports.len(), findings: rows.collect() };
    // The exit code is the answer, even if nobody reads the rest.
    print(&outcome, format, out).or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
    Ok(u8::from(!outcome.findings.is_empty()).into())
}

fn print(outcome: &Outcome, format: Format, out: &mut impl Write) -> Result<()> {
    if format == Format::Json {
        write_json(out, outcome)?;
    } else {
        for Row { namespace, cronjob, finding: Finding { id, reason, fix } } in &outcome.findings {
            writeln!(
                out,
                "{}: {id}\n  {}\n  Fix: {fix}\n",
                printable(&format!("{namespace}/{cronjob}")),
                printable(reason)
            )?;
        }
        writeln!(out, "CronJobs checked: {}. Findings: {}.", outcome.checked, outcome.findings.len())?;
    }
    Ok(out.flush()?)
}
