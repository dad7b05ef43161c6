//! The three questions about many CronJobs at once: what ran, how well, and what will run.
//!
//! Pure functions of the reports, shared by the commands, the page and the API. Each gives its rows one at a time,
//! since there can be a million. A query's own rows are for drawing. [`rows`] flattens them, [`answer`] puts a head on
//! those, [`join`] makes one answer of several exporters', and [`table`] writes it out.

pub mod answer;
pub mod join;
pub mod parameters;
pub mod rows;
mod runs;
mod slots;
mod summary;
pub mod table;
mod tally;

use std::sync::Arc;

use compact_str::CompactString;

pub use self::parameters::{By, When, outcome_name, parse_outcome};
pub use self::runs::{Run, Runs, RunsQuery, outside_the_history};
pub use self::slots::{BusyMinute, Load, ScheduleQuery, Slot, Slots};
pub use self::summary::{Line, ReportQuery, Subject, Summary};
pub use self::tally::Tally;
use crate::history::DEFAULT_DAYS;
use crate::logs_url::LogsUrl;
use crate::report::Report;
use crate::time::Time;

/// What the flags say about this exporter, as far as its answers show it.
#[derive(Clone, Debug)]
pub struct Site {
    pub cluster_name: Option<CompactString>,
    pub logs_url: Option<LogsUrl>,
    /// The `--context` in use, for the commands that the page prints.
    pub kubectl_flags: Vec<String>,
    pub history_days: u16,
    /// The key of each copied label, and its Prometheus name.
    pub copied_labels: Vec<(CompactString, CompactString)>,
}

impl Default for Site {
    fn default() -> Self {
        Self {
            cluster_name: None,
            logs_url: None,
            kubectl_flags: Vec::new(),
            history_days: DEFAULT_DAYS,
            copied_labels: Vec::new(),
        }
    }
}

/// The CronJobs that a query is about.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Live and deleted, by namespace and name.
    pub reports: Vec<Arc<Report>>,
    pub now: Time,
    pub synced: bool,
    /// Namespaces that are out of date, each with the time at which it was last seen, if it ever was.
    pub behind: Vec<(String, Option<Time>)>,
}

impl Selection {
    /// Nothing is known of the CronJob after this.
    pub fn seen_until(&self, report: &Report) -> Time {
        let behind = self.behind.iter().find(|(namespace, _)| *namespace == report.cronjob.name.namespace);
        behind.and_then(|&(_, seen)| seen).unwrap_or(self.now)
    }
}

/// `shop/backup`, or `shop/backup and 2 other CronJobs`. None if there are none.
fn name_some<'a>(mut reports: impl Iterator<Item = &'a Arc<Report>>) -> Option<String> {
    let first = &reports.next()?.cronjob.name;
    Some(match reports.count() {
        0 => first.to_string(),
        1 => format!("{first} and 1 other CronJob"),
        others => format!("{first} and {others} other CronJobs"),
    })
}
