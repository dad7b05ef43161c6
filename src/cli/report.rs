//! `report`: how each CronJob or group did over some days.

use std::io::{self, Write};

use anyhow::{Result, anyhow};
use clap::Args;
use clap::builder::BoolishValueParser;

use super::args::Common;
use super::remote::Remote;
use super::table::{self, TableFormat, TextTable};
use super::terminal::printable;
use crate::history::Coverage;
use crate::time::brief;
use crate::views::answer::{Answer, Query};
use crate::views::rows::ReportRow;
use crate::views::{By, ReportQuery, Tally, When, join};

#[derive(Args)]
pub struct ReportOptions {
    /// The first day: a duration such as 30d, a date, or an RFC 3339 time
    #[arg(long, value_name = "WHEN", default_value_t = ReportQuery::default().since)]
    since: When,
    /// The last day, in the same forms [default: today]
    #[arg(long, value_name = "WHEN")]
    until: Option<When>,
    /// What a row stands for: cronjob, namespace or label:KEY
    #[arg(long, value_name = "GROUP", default_value_t)]
    by: By,
    /// A row for each date
    #[arg(long, value_parser = BoolishValueParser::new())]
    daily: bool,
    /// How to print it
    #[arg(short, long, value_enum, default_value_t)]
    output: TableFormat,
    #[command(flatten)]
    remote: Remote,
}

pub async fn run(mut flags: Common, options: ReportOptions, out: &mut impl Write) -> Result<()> {
    let ReportOptions { since, until, by, daily, output, remote } = options;
    let query = ReportQuery { since, until, by, daily, members: false };
    let answer = if let Some(exporters) = remote.open(&flags)? {
        let asked = ReportQuery { members: exporters.has_several_parts(), ..query.clone() };
        join::report(exporters.list(ReportQuery::NAME, &asked.parameters()).await?, &query)
    } else {
        if let By::Label(key) = &query.by {
            flags.copy_labels.push(key.parse().map_err(|error| anyhow!("--by: {error}"))?);
        }
        table::answer_here(&query, flags).await?
    };
    Ok(table::print(&query, answer, output, out, |answer, out| print_text(&query.by, answer, out))?)
}

fn print_text(by: &By, Answer { head, rows, .. }: Answer<ReportRow>, out: &mut impl Write) -> io::Result<()> {
    let mut table = TextTable::new(&[
        "CLUSTER",
        "CRONJOB",
        "NAMESPACE",
        "GROUP",
        "DATE",
        "SUCCEEDED",
        "FAILED",
        "MISSED",
        "SKIPPED",
        "UNKNOWN",
        "SUSPENDED",
        "SUCCESS",
        "RETRIES",
        "MANUAL",
        "MEAN",
        "LONGEST",
        "TREND",
        "OBSERVED",
    ]);
    let mut total = Tally::default();
    for row in rows {
        let (tally, group) = (row.tally(), row.group.as_deref().unwrap_or("(none)"));
        table.maybe(row.cluster.as_ref());
        match (&row.namespace, &row.cronjob) {
            (Some(namespace), Some(name)) => {
                table.cell(format_args!("{namespace}/{name}{}", if row.deleted.is_some() { " (deleted)" } else { "" }))
            }
            _ => table.cell(""),
        };
        table.maybe((*by == By::Namespace).then_some(group)).maybe(matches!(by, By::Label(_)).then_some(group));
        table.maybe(row.date);
        add_figures(&mut table, &tally, row.date.is_some());
        total += tally;
    }
    table.print(out)?;
    let Some((since, until)) = head.window.since.zip(head.window.until) else {
        return writeln!(out, "No CronJobs in this window.");
    };
    let (window, counts) = (printable(&format!("From {since} to {until}")), total.counts);
    let rate =
        counts.success_ratio().map(|ratio| format!(", a success rate of {}", percent(ratio))).unwrap_or_default();
    writeln!(out, "{window}: {} succeeded, {} failed, {} missed{rate}.", counts.succeeded, counts.failed, counts.missed)
}

fn add_figures(table: &mut TextTable, tally: &Tally, is_one_day: bool) {
    let (counts, coverage) = (&tally.counts, tally.coverage());
    // Zeros would say that nothing went wrong.
    let add_count = |table: &mut TextTable, count: u64| {
        if count == 0 && coverage == Coverage::Unobserved {
            table.cell("-")
        } else {
            table.cell(count)
        };
    };
    for count in [counts.succeeded, counts.failed, counts.missed, counts.skipped, counts.unknown] {
        add_count(table, count);
    }
    table.maybe(Some(counts.suspended).filter(|&slots| slots > 0));
    table.cell(counts.success_ratio().map_or("-".into(), percent));
    add_count(table, counts.retries);
    let manual = counts.manual_succeeded.saturating_add(counts.manual_failed);
    table.maybe((manual > 0).then(|| format!("{} of {manual} succeeded", counts.manual_succeeded)));
    table.maybe(counts.mean_duration().map(brief)).maybe(counts.longest_duration().map(brief));
    table.maybe(tally.trend().map(|trend| format!("{:+.0}%", 100.0 * trend)));
    let days = tally.whole_days.saturating_add(tally.partial_days).saturating_add(tally.unobserved_days);
    match coverage {
        Coverage::Whole => table.cell("yes"),
        Coverage::Unobserved => table.cell("not observed"),
        Coverage::Partial if is_one_day || tally.whole_days == 0 || tally.cronjobs > 1 => table.cell("in part"),
        Coverage::Partial => table.cell(format_args!("{} of {days} days", tally.whole_days)),
    };
}

/// Rounded down, so that 100% means that nothing went wrong.
fn percent(ratio: f64) -> String {
    format!("{:.1}%", (1000.0 * ratio + 1e-9).floor() / 10.0)
}
