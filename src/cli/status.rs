//! `status`: every verdict, worst first.

use std::cmp::Reverse;
use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use comfy_table::{Cell, Color, Table, presets};
use compact_str::CompactString;
use jiff::Timestamp;

use super::args::Common;
use super::input::Input;
use super::remote::{Exporters, Remote};
use super::table::warn_of_notices;
use super::terminal::{printable, wants_colour};
use super::{exit_code_after, write_json};
use crate::json::{CRONJOBS, CronJob, Listing};
use crate::report::State;
use crate::time::{Seconds, Time, ago, brief, relative};
use crate::views::answer::Head;
use crate::views::join;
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
    /// Exit 1 if one of those shown has a problem, or an exporter is out of date
    #[arg(long, value_parser = BoolishValueParser::new())]
    exit_code: bool,
    #[command(flatten)]
    remote: Remote,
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
        .try_map(|name| State::named(&name).ok_or("no such state"))
}

row! {
    /// `reason`, `cause` and `exit_code` are those of the worst problem.
    Row {
        cluster: Option<CompactString>,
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
    fn new(cronjob: CronJob) -> Self {
        let worst = cronjob.problems.first();
        Self {
            cluster: cronjob.cluster,
            namespace: cronjob.namespace,
            cronjob: cronjob.name,
            state: cronjob.state,
            healthy: cronjob.healthy,
            verdict: cronjob.verdict.into(),
            reason: worst.map(|problem| problem.reason.clone()),
            cause: worst.and_then(|problem| problem.fault.cause.clone()),
            exit_code: worst.and_then(|problem| problem.fault.exit_code).map(Into::into),
            severity: cronjob.severity,
            last_success: cronjob.last_success,
            last_failure: cronjob.last_failure,
            next_schedule: cronjob.next_schedule,
            active_runs: cronjob.active_runs.len() as u64,
            last_duration_seconds: cronjob.last_duration_seconds,
            concurrency_policy: cronjob.concurrency_policy,
            schedule: cronjob.schedule,
            time_zone: cronjob.time_zone,
            schedule_description: cronjob.schedule_description.into(),
        }
    }
}

pub async fn run(flags: Common, options: &Options, out: &mut impl Write) -> Result<ExitCode> {
    let with_history = options.output == Output::Json;
    let Listing { mut head, mut cronjobs } = match options.remote.open(&flags)? {
        Some(exporters) => ask(&exporters, with_history).await?,
        None => read(flags, with_history).await?,
    };
    cronjobs.retain(|cronjob| options.state.is_empty() || options.state.iter().any(|&state| is_in(cronjob, state)));
    sort(&mut cronjobs, options.sort);
    head.total = cronjobs.len();
    warn_of_notices(&head);
    let fails = options.exit_code && (!head.synced || cronjobs.iter().any(|cronjob| !cronjob.healthy));
    let has_clusters = cronjobs.iter().any(|cronjob| cronjob.cluster.is_some());
    let printed = match options.output {
        Output::Json => write_json(out, &Listing { head, cronjobs }),
        Output::Csv => {
            let columns = Columns::all().without(if has_clusters { &[] } else { &["cluster"] });
            table::csv(columns, cronjobs.into_iter().map(Row::new)).try_for_each(|chunk| out.write_all(&chunk))
        }
        _ if cronjobs.is_empty() && options.state.is_empty() => writeln!(out, "No CronJobs found."),
        _ if cronjobs.is_empty() => writeln!(out, "No CronJob is in that state."),
        output => {
            let now = Time::from_unix(head.now.unwrap_or_default().as_second());
            write_table(cronjobs.into_iter().map(Row::new), output == Output::Wide, has_clusters, now, out)
        }
    };
    exit_code_after(printed.and_then(|()| out.flush()), fails)
}

/// From the cluster or the files, by name.
async fn read(flags: Common, with_history: bool) -> Result<Listing> {
    let input = Input::open(flags).await?;
    input.read_for_verdicts().await?;
    let (selection, site) = (input.monitor.selection().unwrap_or_default(), input.monitor.site());
    let describe = if with_history { CronJob::with_history } else { CronJob::new };
    let live = selection.reports.iter().filter(|report| report.state() != State::Deleted);
    let cronjobs = live.map(|report| describe(report, site, selection.now)).collect();
    Ok(Listing { head: Head::new(&selection, site), cronjobs })
}

/// By name too. Of two replicas the one that is up to date is believed, and then the one that remembers more.
async fn ask(exporters: &Exporters, with_history: bool) -> Result<Listing> {
    let parts = exporters.list(CRONJOBS, &[("history", with_history.to_string())]).await?;
    let knowledge = |head: &Head, cronjob: &CronJob| (head.synced, cronjob.last_success.max(cronjob.last_failure));
    let (head, _, cronjobs) = join::distinct(parts, |_, cronjob| (cronjob.identity(), ()), knowledge);
    Ok(Listing { head, cronjobs })
}

/// A CronJob that is failing may be overdue or suspended as well.
fn is_in(cronjob: &CronJob, state: State) -> bool {
    match state {
        State::Problem(kind) => cronjob.problems.iter().any(|problem| problem.problem == kind.name()),
        State::Suspended => cronjob.suspended,
        other => cronjob.state == other.name(),
    }
}

/// They come by name, which therefore breaks every tie.
fn sort(cronjobs: &mut [CronJob], key: Sort) {
    match key {
        // A state that only a newer exporter knows comes first.
        Sort::State => cronjobs.sort_by_cached_key(|cronjob| {
            State::named(&cronjob.state).map(|state| state.rank(&cronjob.severity, cronjob.suspended))
        }),
        Sort::Name => {}
        Sort::LastSuccess => cronjobs.sort_by_cached_key(|cronjob| cronjob.last_success.unwrap_or_default()),
        Sort::NextRun => cronjobs.sort_by_cached_key(|cronjob| cronjob.next_schedule.unwrap_or(Timestamp::MAX)),
        Sort::Duration => cronjobs.sort_by_cached_key(|cronjob| Reverse(cronjob.last_duration_seconds.unwrap_or(-1))),
    }
}

fn write_table(
    rows: impl Iterator<Item = Row>,
    is_wide: bool,
    has_clusters: bool,
    now: Time,
    out: &mut impl Write,
) -> std::io::Result<()> {
    const USUAL: [&str; 6] = ["CLUSTER", "CRONJOB", "VERDICT", "LAST SUCCESS", "NEXT RUN", "SCHEDULE"];
    const WIDE: [&str; 6] = ["CRON", "CONCURRENCY", "ACTIVE", "LAST DURATION", "LAST FAILURE", "SEVERITY"];
    let width = USUAL.len() + if is_wide { WIDE.len() } else { 0 };
    let first = usize::from(!has_clusters);
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty().style_text_only();
    if wants_colour() {
        table.enforce_styling();
    }
    table.set_header(Vec::from_iter(USUAL.into_iter().chain(WIDE).take(width).skip(first)));
    table.add_rows(rows.map(|row| Vec::from_iter(cells(&row, now).into_iter().take(width).skip(first))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn cells(row: &Row, now: Time) -> [Cell; 12] {
    let colour = match State::named(&row.state) {
        Some(State::Healthy) => Color::DarkGreen,
        Some(State::Acknowledged) => Color::DarkYellow,
        Some(State::Suspended | State::Deleted) => Color::DarkGrey,
        Some(State::Problem(_)) | None => Color::Red,
    };
    let time = |time: Timestamp| Time::from_unix(time.as_second());
    [
        Cell::new(printable(row.cluster.as_deref().unwrap_or_default())),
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
