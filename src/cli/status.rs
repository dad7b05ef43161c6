//! `status`: every verdict, worst first.

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use comfy_table::{Cell, Color, Table, presets};
use compact_str::CompactString;
use jiff::Timestamp;

use super::input::Input;
use super::terminal::{printable, wants_colour};
use super::{exit_code_after, write_json};
use crate::json::Listing;
use crate::monitor::View;
use crate::report::{Report, State, sort_worst_first};
use crate::time::{Seconds, Time, ago, brief, relative, timestamp};
use crate::views::Selection;
use crate::views::table::{self, Columns, row};

#[derive(Args)]
pub struct Options {
    /// How to print them
    #[arg(short, long, value_enum, default_value_t)]
    output: Output,
    /// Show only the CronJobs in these states
    #[arg(long, value_delimiter = ',', value_parser = state())]
    state: Vec<State>,
    /// What to order them by
    #[arg(long, value_name = "KEY", value_enum, default_value_t, alias = "sort-by")]
    sort: Sort,
    /// Exit 1 if one of those shown has a problem
    #[arg(long, value_parser = BoolishValueParser::new())]
    exit_code: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
enum Output {
    #[default]
    #[value(alias = "table")]
    Text,
    Wide,
    Json,
    Csv,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Sort {
    /// Worst first
    #[default]
    State,
    /// Namespace and name
    Name,
    /// Longest without a success first
    LastSuccess,
    /// Soonest first
    NextRun,
    /// Longest last run first
    Duration,
}

fn state() -> impl TypedValueParser<Value = State> {
    PossibleValuesParser::new(State::all().filter(|&state| state != State::Deleted).map(State::name))
        .try_map(|name| State::all().find(|state| state.name() == name).ok_or("no such state"))
}

row! {
    /// `reason`, `cause` and `exit_code` are those of the worst problem.
    Row {
        namespace: CompactString,
        cronjob: CompactString,
        state: CompactString,
        healthy: bool,
        verdict: CompactString,
        reason: Option<CompactString>,
        cause: Option<CompactString>,
        exit_code: Option<i64>,
        severity: CompactString,
        last_success: Option<Timestamp>,
        last_failure: Option<Timestamp>,
        next_schedule: Option<Timestamp>,
        active_runs: u64,
        last_duration_seconds: Option<Seconds>,
        concurrency_policy: CompactString,
        schedule: CompactString,
        time_zone: Option<CompactString>,
        schedule_description: CompactString,
    }
}

impl Row {
    fn new(report: &Report) -> Self {
        let cronjob = &report.cronjob;
        let worst = report.problems.first().copied();
        let fault = worst.and_then(|problem| report.fault(problem));
        Self {
            namespace: cronjob.name.namespace.clone(),
            cronjob: cronjob.name.name.clone(),
            state: report.state().name().into(),
            healthy: report.is_healthy(),
            verdict: report.verdict().into(),
            reason: worst.map(|problem| problem.reason().into()),
            cause: fault.map(|fault| fault.cause.name().into()),
            exit_code: fault.and_then(|fault| fault.exit_code).map(Into::into),
            severity: cronjob.settings.severity.clone(),
            last_success: report.last_success.map(timestamp),
            last_failure: report.last_failure.map(timestamp),
            next_schedule: report.next_schedule.map(timestamp),
            active_runs: report.active.len() as u64,
            last_duration_seconds: report.last_duration,
            concurrency_policy: cronjob.concurrency.name().into(),
            schedule: cronjob.schedule_text.clone(),
            time_zone: cronjob.zone_text.clone(),
            schedule_description: report.schedule_in_english().into(),
        }
    }
}

pub async fn run(input: Input, options: &Options, out: &mut impl Write) -> Result<ExitCode> {
    input.read_for_verdicts().await?;
    let View { health, mut reports, .. } = input.monitor.view();
    reports.retain(|report| options.state.is_empty() || options.state.iter().any(|&state| is_in(report, state)));
    sort(&mut reports, options.sort);
    let rows = || Vec::from_iter(reports.iter().map(|report| Row::new(report)));
    let printed = match options.output {
        Output::Json => {
            let selection = Selection { reports: reports.clone(), ..input.monitor.selection().unwrap_or_default() };
            write_json(out, &Listing::new(&selection, input.monitor.site()))
        }
        Output::Csv => table::csv(Columns::all(), rows().into_iter()).try_for_each(|chunk| out.write_all(&chunk)),
        _ if reports.is_empty() && options.state.is_empty() => writeln!(out, "No CronJobs found."),
        _ if reports.is_empty() => writeln!(out, "No CronJob is in that state."),
        output => write_table(&rows(), output == Output::Wide, health.now.unwrap_or_default(), out),
    };
    let fails = options.exit_code && reports.iter().any(|report| !report.is_healthy());
    exit_code_after(printed.and_then(|()| out.flush()), fails)
}

/// A CronJob that is failing may be overdue or suspended as well.
fn is_in(report: &Report, state: State) -> bool {
    match state {
        State::Problem(kind) => report.has(kind),
        State::Suspended => report.cronjob.suspended,
        other => report.state() == other,
    }
}

/// The reports come by name, which therefore breaks every tie.
fn sort(reports: &mut [Arc<Report>], key: Sort) {
    match key {
        Sort::State => sort_worst_first(reports),
        Sort::Name => {}
        Sort::LastSuccess => reports.sort_by_key(|report| report.last_success.unwrap_or(Time::EPOCH)),
        Sort::NextRun => reports.sort_by_key(|report| (report.next_schedule.is_none(), report.next_schedule)),
        Sort::Duration => {
            reports.sort_by_key(|report| (report.last_duration.is_none(), report.last_duration.map(|d| -d)))
        }
    }
}

fn write_table(rows: &[Row], is_wide: bool, now: Time, out: &mut impl Write) -> std::io::Result<()> {
    const USUAL: [&str; 5] = ["CRONJOB", "VERDICT", "LAST SUCCESS", "NEXT RUN", "SCHEDULE"];
    const WIDE: [&str; 6] = ["CRON", "CONCURRENCY", "ACTIVE", "LAST DURATION", "LAST FAILURE", "SEVERITY"];
    let width = USUAL.len() + if is_wide { WIDE.len() } else { 0 };
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty().style_text_only();
    if wants_colour() {
        table.enforce_styling();
    }
    table.set_header(Vec::from_iter(USUAL.into_iter().chain(WIDE).take(width)));
    table.add_rows(rows.iter().map(|row| Vec::from_iter(cells(row, now).into_iter().take(width))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn cells(row: &Row, now: Time) -> [Cell; 11] {
    let colour = match State::all().find(|state| state.name() == row.state) {
        Some(State::Healthy) => Color::DarkGreen,
        Some(State::Acknowledged) => Color::DarkYellow,
        Some(State::Suspended | State::Deleted) => Color::DarkGrey,
        Some(State::Problem(_)) | None => Color::Red,
    };
    let time = |time: Timestamp| Time::from_unix(time.as_second());
    [
        Cell::new(printable(&format!("{}/{}", row.namespace, row.cronjob))),
        Cell::new(printable(&row.verdict)).fg(colour),
        Cell::new(row.last_success.map_or("never".into(), |at| ago(time(at), now))),
        Cell::new(row.next_schedule.map_or("none".into(), |at| relative(time(at), now))),
        Cell::new(printable(&row.schedule_description)),
        Cell::new(printable(&row.schedule)),
        Cell::new(printable(&row.concurrency_policy)),
        Cell::new(row.active_runs),
        Cell::new(row.last_duration_seconds.map_or("unknown".into(), brief)),
        Cell::new(row.last_failure.map_or("none".into(), |at| ago(time(at), now))),
        Cell::new(printable(&row.severity)),
    ]
}
