//! `schedule`: the coming slots, and the minutes in which most CronJobs start.

use std::io::{self, Write};

use anyhow::Result;
use clap::Args;

use super::args::Common;
use super::table::{self, TableFormat, TextTable, clock, counted};
use crate::time::brief;
use crate::views::answer::Answer;
use crate::views::rows::SlotRow;
use crate::views::{ScheduleQuery, When};

#[derive(Args)]
pub struct ScheduleOptions {
    /// Where to start: an RFC 3339 time, a date in UTC, or a duration from now
    #[arg(long, value_name = "WHEN", default_value = "now")]
    from: When,
    /// Where to stop: a time, a date, or a duration from the start
    #[arg(long, value_name = "WHEN", default_value_t = ScheduleQuery::default().until)]
    until: When,
    /// How to print them
    #[arg(short, long, value_enum, default_value_t)]
    output: TableFormat,
}

pub async fn run(flags: Common, options: ScheduleOptions, out: &mut impl Write) -> Result<()> {
    let query = ScheduleQuery { from: options.from, until: options.until };
    let answer = table::answer_here(&query, flags).await?;
    Ok(table::print(&query, answer, options.output, out, print_text)?)
}

fn print_text(Answer { head, rows, .. }: Answer<SlotRow>, out: &mut impl Write) -> io::Result<()> {
    let mut table = TextTable::new(&["SLOT (UTC)", "CRONJOB", "USUALLY TAKES", "SCHEDULE", "ZONE"]);
    for row in rows {
        table.cell(clock(row.slot)).cell(format_args!("{}/{}", row.namespace, row.cronjob));
        table.cell(row.usual_duration_seconds.map_or("unknown".into(), brief));
        table.cell(&row.schedule).maybe(row.time_zone.as_ref());
    }
    table.print(out)?;
    let [from, until] = [head.window.from, head.window.until].map(Option::unwrap_or_default);
    writeln!(out, "{} from {from} until {until}.", counted(head.total, "slot"))?;
    let peaks = head.window.busiest_minutes.unwrap_or_default();
    if !peaks.is_empty() {
        writeln!(out, "Busiest minutes:")?;
    } else if head.total > 0 {
        writeln!(out, "No minute is busiest: no two CronJobs start in the same one.")?;
    }
    peaks
        .iter()
        .try_for_each(|peak| writeln!(out, "  {}  {} CronJobs", peak.minute.strftime("%F %R UTC"), peak.cronjobs))
}
