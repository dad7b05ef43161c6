//! `runs`: each slot and run that is kept, newest first.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;

use super::args::Common;
use super::remote::Remote;
use super::table::{self, TableFormat, TextTable, clock, counted};
use super::terminal::printable;
use crate::model::Outcome;
use crate::time::brief;
use crate::views::answer::{Answer, Query};
use crate::views::rows::RunRow;
use crate::views::{RunsQuery, When, join, parse_outcome};

#[derive(Args)]
pub struct RunsOptions {
    /// How far back: a duration such as 12h, a date in UTC, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", default_value_t = RunsQuery::default().since)]
    since: When,
    /// Where to stop, in the same forms [default: now]
    #[arg(long, value_name = "WHEN")]
    until: Option<When>,
    /// Only these: succeeded, failed, missed, skipped, unknown or active
    #[arg(long, value_delimiter = ',', value_parser = parse_outcome)]
    outcome: Vec<Option<Outcome>>,
    /// How to print them
    #[arg(short, long, value_enum, default_value_t)]
    output: TableFormat,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(flags: Common, options: RunsOptions, out: &mut impl Write) -> Result<()> {
    let query = RunsQuery { since: options.since, until: options.until, outcomes: options.outcome };
    let answer = match options.remote.open(&flags)? {
        Some(exporters) => join::runs(exporters.list(RunsQuery::NAME, &query.parameters()).await?),
        None => table::answer_here(&query, flags).await?,
    };
    Ok(table::print(&query, answer, options.output, out, print_text)?)
}

fn print_text(Answer { head, rows, .. }: Answer<RunRow>, out: &mut impl Write) -> io::Result<()> {
    let mut table = TextTable::new(&[
        "SLOT (UTC)",
        "CLUSTER",
        "CRONJOB",
        "OUTCOME",
        "STARTED",
        "TOOK",
        "ATTEMPTS",
        "JOB",
        "WHY",
        "LOGS",
    ]);
    for row in rows {
        table.cell(clock(row.time)).maybe(row.cluster.as_ref());
        table.cell(format_args!("{}/{}", row.namespace, row.cronjob));
        let marks = [(row.manual, ", manual"), (row.acknowledged, ", acknowledged")];
        let [manual, acknowledged] = marks.map(|(is_so, mark)| if is_so { mark } else { "" });
        table.cell(format_args!("{}{manual}{acknowledged}", row.outcome));
        table.maybe(row.started.map(|started| format!("+{}", brief(started.as_second() - row.time.as_second()))));
        table.maybe(row.duration_seconds.map(brief)).maybe(row.attempts).maybe(row.job.as_ref());
        table.cell(why(&row)).maybe(row.logs_url.as_ref());
    }
    table.print(out)?;
    let until = head.window.until.map(|until| format!(" until {until}")).unwrap_or_default();
    let window = format!("since {}{until}", head.window.since.unwrap_or_default());
    writeln!(out, "{} {}.", counted(head.total, "row"), printable(&window))
}

/// Such as `BackoffLimitExceeded, OOMKilled, exit 137, container main, node a`.
fn why(row: &RunRow) -> String {
    let parts = [
        row.reason.as_ref().map(ToString::to_string),
        row.cause.as_ref().map(ToString::to_string),
        row.exit_code.map(|code| format!("exit {code}")),
        row.container.as_ref().map(|container| format!("container {container}")),
        row.node.as_ref().map(|node| format!("node {node}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
