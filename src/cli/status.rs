//! `status`: every verdict, worst first.

use std::io::Write;

use anyhow::Result;
use comfy_table::{Cell, Color, Table, presets};

use super::args::Format;
use super::input::Input;
use super::terminal::{printable, wants_colour};
use super::write_json;
use crate::json::Listing;
use crate::monitor::View;
use crate::report::{Report, sort_worst_first};
use crate::time::{Time, ago, relative};
use crate::views::Selection;

pub async fn run(input: Input, format: Format, out: &mut impl Write) -> Result<()> {
    input.read_for_verdicts().await?;
    let View { health, mut reports } = input.monitor.view();
    sort_worst_first(&mut reports);
    if format == Format::Json {
        let selection = Selection { reports, ..input.monitor.selection().unwrap_or_default() };
        return Ok(write_json(out, &Listing::new(&selection, input.monitor.site()))?);
    }
    if reports.is_empty() {
        return Ok(writeln!(out, "No CronJobs found.")?);
    }
    let mut table = Table::new();
    table.load_style(presets::NOTHING).force_no_tty().style_text_only();
    if wants_colour() {
        table.enforce_styling();
    }
    table.set_header(["CRONJOB", "VERDICT", "LAST SUCCESS", "NEXT RUN", "SCHEDULE"]);
    table.add_rows(reports.iter().map(|report| row(report, health.now.unwrap_or_default())));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    Ok(table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))?)
}

fn row(report: &Report, now: Time) -> [Cell; 5] {
    let colour = match report.state().name() {
        "healthy" => Color::DarkGreen,
        "suspended" => Color::DarkGrey,
        _ => Color::Red,
    };

    [
        Cell::new(printable(&report.cronjob.name.to_string())),
        Cell::new(report.verdict()).fg(colour),
        Cell::new(report.last_success.map_or("never".into(), |time| ago(time, now))),
        Cell::new(report.next_schedule.map_or("none".into(), |time| relative(time, now))),
        Cell::new(report.schedule_in_english()),
    ]
}
