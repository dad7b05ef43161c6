//! A query's whole answer: what it covers, what it lacks, and its rows.

use std::sync::Arc;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::rows::{Layout, ReportRow, RunRow, SlotRow};
use super::table::{self, Chunks, Columns, Row};
use super::{ReportQuery, RunsQuery, ScheduleQuery, Selection, Site};
use crate::time::{timestamp, utc};

const BUSY_MINUTES_NAMED: usize = 5;

#[derive(Clone, Copy, Debug)]
pub struct Paging {
    pub offset: usize,
    pub limit: usize,
}

impl Paging {
    pub const ALL: Self = Self { offset: 0, limit: usize::MAX };
}

/// The fields that come before the rows, in every list that is served.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Head {
    pub cluster: Option<CompactString>,
    pub synced: bool,
    pub now: Option<Timestamp>,
    #[serde(flatten)]
    pub window: Window,
    pub notices: Vec<String>,
    pub total: usize,
    pub offset: usize,
    pub next_offset: Option<usize>,
}

/// Each query has some of these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busiest_minutes: Option<Vec<Peak>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Peak {
    pub minute: Timestamp,
    pub cronjobs: u32,
}

impl Head {
    pub fn new(selection: &Selection, site: &Site) -> Self {
        let behind = selection.behind.iter().map(|(namespace, seen)| match seen {
            Some(seen) => format!("The namespace {namespace} is out of date: it was last seen at {}.", utc(*seen)),
            None => format!("The namespace {namespace} is left out: the exporter has not been able to read it."),
        });
        let mut notices: Vec<String> = behind.collect();
        if notices.is_empty() && !selection.synced {
            notices.push(format!("The exporter is out of date: it last saw the cluster at {}.", utc(selection.now)));
        }
        let now = Some(timestamp(selection.now));
        Self { cluster: site.cluster_name.clone(), synced: selection.synced, now, notices, ..Self::default() }
    }

    pub fn paged(self, total: usize, Paging { offset, limit }: Paging) -> Self {
        Self { total, offset, next_offset: offset.checked_add(limit).filter(|&next| next < total), ..self }
    }
}

pub struct Answer<R> {
    pub head: Head,
    pub has_clusters: bool,
    pub rows: Box<dyn Iterator<Item = R> + Send>,
}

impl<R> Answer<R> {
    fn new(head: Head, rows: impl Iterator<Item = R> + Send + 'static) -> Self {
        Self { has_clusters: head.cluster.is_some(), head, rows: Box::new(rows) }
    }
}

/// What the commands and the API do alike with each query.
pub trait Query {
    type Row: Row;
    /// Of the command and the endpoint.
    const NAME: &str;
    /// Of the rows, in JSON.
    const KEY: &str;

    fn rows(&self, selection: Selection, site: Arc<Site>, paging: Paging) -> Result<Answer<Self::Row>, String>;

    fn columns(&self, layout: Layout) -> Columns<Self::Row>;

    fn json(&self, answer: Answer<Self::Row>) -> Chunks {
        let columns = self.columns(Layout { is_csv: false, has_clusters: answer.has_clusters });
        table::json(&answer.head, Self::KEY, answer.rows.map(move |row| columns.of(row)))
    }

    fn csv(&self, answer: Answer<Self::Row>) -> Chunks {
        table::csv(self.columns(Layout { is_csv: true, has_clusters: answer.has_clusters }), answer.rows)
    }
}

impl Query for RunsQuery {
    type Row = RunRow;
    const NAME: &str = "runs";
    const KEY: &str = "runs";

    fn rows(&self, selection: Selection, site: Arc<Site>, paging: Paging) -> Result<Answer<RunRow>, String> {
        let (mut head, now) = (Head::new(&selection, &site), selection.now);
        let mut runs = self.answer(selection)?;
        head.window.since = Some(runs.since.to_string());
        head.window.until = runs.until.map(|until| until.to_string());
        head.notices.append(&mut runs.notices);
        let head = head.paged(runs.total, paging);
        let page = runs.skip(paging.offset).take(paging.limit);
        Ok(Answer::new(head, page.map(move |run| RunRow::new(&run.report.cronjob, &run.entry, &site, now))))
    }

    fn columns(&self, layout: Layout) -> Columns<RunRow> {
        RunRow::columns(layout)
    }
}

impl Query for ReportQuery {
    type Row = ReportRow;
    const NAME: &str = "report";
    const KEY: &str = "rows";

    fn rows(&self, selection: Selection, site: Arc<Site>, paging: Paging) -> Result<Answer<ReportRow>, String> {
        let mut summary = self.answer(&selection, &site)?;
        let mut head = Head::new(&selection, &site).paged(summary.rows, paging);
        (head.window.since, head.window.until) =
            summary.dates().map(|(first, last)| (first.to_string(), last.to_string())).unzip();
        head.window.by = Some(self.by.to_string());
        head.notices.append(&mut summary.notices);
        let (by, page) = (self.by.clone(), summary.into_lines(paging.offset).take(paging.limit));
        Ok(Answer::new(head, page.map(move |line| ReportRow::new(line, &by, &site))))
    }

    fn columns(&self, layout: Layout) -> Columns<ReportRow> {
        ReportRow::columns(self, layout)
    }
}

impl Query for ScheduleQuery {
    type Row = SlotRow;
    const NAME: &str = "schedule";
    const KEY: &str = "slots";

    fn rows(&self, selection: Selection, site: Arc<Site>, paging: Paging) -> Result<Answer<SlotRow>, String> {
        let head = Head::new(&selection, &site);
        let mut slots = self.answer(selection)?;
        let mut head = head.paged(slots.total, paging);
        (head.window.from, head.window.until) = (Some(slots.from.to_string()), Some(slots.until.to_string()));
        let busiest = slots.load().busiest_minutes(BUSY_MINUTES_NAMED).into_iter();
        head.window.busiest_minutes =
            Some(busiest.map(|busy| Peak { minute: timestamp(busy.minute), cronjobs: busy.cronjobs }).collect());
        head.notices.append(&mut slots.notices);
        let page = slots.into_slots().skip(paging.offset).take(paging.limit);
        Ok(Answer::new(head, page.map(move |slot| SlotRow::new(slot, &site))))
    }

    fn columns(&self, layout: Layout) -> Columns<SlotRow> {
        SlotRow::columns(layout)
    }
}
