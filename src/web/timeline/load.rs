//! How many CronJobs start in each minute of the timeline, by the schedules that they have now.

use maud::{Markup, html};

use super::axis::{Axis, WIDTH};
use super::track::HEIGHT;
use crate::views::{BusyMinute, ScheduleQuery, Selection, When};
use crate::web::clock::Clock;
use crate::web::{Address, Tab};

pub(in crate::web) const BUSIEST_MINUTES: usize = 3;
/// A week has more minutes than a screen has pixels, so each column shows the busiest of its own.
const MAX_COLUMNS: usize = 480;

pub(super) struct Load {
    starts: Vec<u32>,
    pub busiest: Vec<BusyMinute>,
}

impl Load {
    pub fn new(axis: &Axis, selection: Selection) -> Result<Self, String> {
        let slots = ScheduleQuery { from: When::At(axis.from), until: When::At(axis.until()) }.answer(selection)?;
        let load = slots.load();
        Ok(Self { busiest: load.busiest_minutes(BUSIEST_MINUTES), starts: load.starts })
    }

    pub fn render(&self, background: &Markup) -> Markup {
        let most = self.starts.iter().copied().max().unwrap_or(0);
        let minutes_in_column = self.starts.len().div_ceil(MAX_COLUMNS);
        let pitch = WIDTH * minutes_in_column as f64 / self.starts.len() as f64;
        let columns = self.starts.chunks(minutes_in_column).map(|minutes| minutes.iter().copied().max().unwrap_or(0));
        let bars = columns.enumerate().filter(|&(_, starts)| starts > 0).map(|(column, starts)| {
            let height = (f64::from(starts) / f64::from(most) * (HEIGHT - 2.0)).max(1.0);
            format!("M{:.1} {HEIGHT}v-{height:.1}h{pitch:.1}V{HEIGHT}z", column as f64 * pitch)
        });
        html! {
            svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img" {
                title { "At most " (most) " in one minute, by the schedules of today" }
                (background)
                path.starts d=(bars.collect::<String>()) {}
            }
        }
    }
}

/// Each minute links to the CronJobs that start in it.
pub(in crate::web) fn name_busiest(address: &Address, busiest: &[BusyMinute], clock: Clock) -> Markup {
    let schedule = address.filters().with("view", Tab::Schedule).with("until", "1m");
    html! {
        @if !busiest.is_empty() {
            p.busiest-minutes {
                "Busiest minutes: "
                @for (index, busy) in busiest.iter().enumerate() {
                    @if index > 0 { ", " }
                    a href=(schedule.with("from", busy.minute)) { (clock.absolute(busy.minute)) } " (" (busy.cronjobs) " CronJobs)"
                }
            }
        }
    }
}
