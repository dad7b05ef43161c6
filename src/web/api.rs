//! `/api/v1`. `docs/api.md` describes it. Each row is written when the client is ready for it.

use hyper::StatusCode;
use hyper::header::HeaderValue;

use super::filter::Filter;
use crate::explain::{self, Evidence, Explanation};
use crate::json::{self, CRONJOBS, EXPLAIN, Explained};
use crate::monitor::Monitor;
use crate::report::{State, sort_worst_first};
use crate::views::answer::{Head, Paging, Query};
use crate::views::rows::cronjob_id;
use crate::views::table::{self, Chunks};
use crate::views::{ReportQuery, RunsQuery, ScheduleQuery, Selection, Site, parameters};

const JSON: &str = "application/json";
const CSV: &str = "text/csv; charset=utf-8";
/// The default `limit`, and the greatest short of `all`. A page of either size takes a few milliseconds.
const CRONJOB_LIMITS: (usize, usize) = (100, 500);
const ROW_LIMITS: (usize, usize) = (1000, 10_000);

pub struct Reply {
    pub status: StatusCode,
    pub content_type: &'static str,
    /// Makes a browser save it as a file.
    pub disposition: Option<HeaderValue>,
    pub chunks: Chunks,
}

pub type Endpoint = fn(&Monitor, &str) -> Result<Reply, Refusal>;

pub enum Refusal {
    Unusable(String),
    /// An empty list would look like a cluster with nothing wrong.
    NotReady,
}

pub fn endpoint(path: &str) -> Option<Endpoint> {
    Some(match path.strip_prefix("/api/v1/")? {
        CRONJOBS => cronjobs,
        EXPLAIN => explanations,
        RunsQuery::NAME => |monitor, query| rows(&RunsQuery::parse(query)?, monitor, query),
        ReportQuery::NAME => |monitor, query| rows(&ReportQuery::parse(query)?, monitor, query),
        ScheduleQuery::NAME => |monitor, query| rows(&ScheduleQuery::parse(query)?, monitor, query),
        _ => return None,
    })
}

fn cronjobs(monitor: &Monitor, query: &str) -> Result<Reply, Refusal> {
    let request = Request::parse(query, monitor.site(), CRONJOB_LIMITS)?;
    request.refuse_csv()?;
    let (mut selection, site) = (request.select(monitor)?, monitor.site().clone());
    if !request.wants_deleted {
        selection.reports.retain(|report| report.state() != State::Deleted);
    }
    sort_worst_first(&mut selection.reports);
    let head = Head::new(&selection, &site).paged(selection.reports.len(), request.paging);
    let page = selection.reports.into_iter().skip(request.paging.offset).take(request.paging.limit);
    let describe = if request.with_history { json::CronJob::with_history } else { json::CronJob::new };
    Ok(Reply::json(table::json(&head, CRONJOBS, page.map(move |report| describe(&report, &site, selection.now)))))
}

fn explanations(monitor: &Monitor, query: &str) -> Result<Reply, Refusal> {
    let request = Request::parse(query, monitor.site(), CRONJOB_LIMITS)?;
    request.refuse_csv()?;
    let (mut selection, site) = (request.select(monitor)?, monitor.site().clone());
    let head = Head::new(&selection, &site).paged(selection.reports.len(), request.paging);
    let page =
        std::mem::take(&mut selection.reports).into_iter().skip(request.paging.offset).take(request.paging.limit);
    let explained = page.map(move |report| {
        let options = explain::Options { logs_url: site.logs_url.as_ref(), ..explain::Options::default() };
        Explained {
            cluster: site.cluster_name.clone(),
            cronjob_id: cronjob_id(&report.cronjob),
            explanation: Explanation::new(&report, &Evidence::default(), &options, selection.seen_until(&report)),
        }
    });
    Ok(Reply::json(table::json(&head, "explanations", explained)))
}

fn rows<Q: Query>(question: &Q, monitor: &Monitor, query: &str) -> Result<Reply, Refusal> {
    let request = Request::parse(query, monitor.site(), ROW_LIMITS)?;
    let answer = question.rows(request.select(monitor)?, monitor.site().clone(), request.paging)?;
    if !request.is_csv {
        return Ok(Reply::json(question.json(answer)));
    }
    let date = answer.head.now.unwrap_or_default().strftime("%F");
    let disposition = format!("attachment; filename=\"cronjob-{}-{date}.csv\"", Q::NAME).try_into().ok();
    Ok(Reply { status: StatusCode::OK, content_type: CSV, disposition, chunks: question.csv(answer) })
}

/// The parameters that are not a query's own.
struct Request {
    filter: Filter,
    paging: Paging,
    is_csv: bool,
    with_history: bool,
    wants_deleted: bool,
}

impl Request {
    fn parse(query: &str, site: &Site, (default_limit, max_limit): (usize, usize)) -> Result<Self, String> {
        let (mut limit, mut is_csv, mut with_history, mut wants_deleted) = (None, false, true, false);
        // The page's filter has limits of its own.
        let mut for_the_filter = form_urlencoded::Serializer::new(String::new());
        parameters::read(query, |key, value| {
            match (key, value) {
                ("limit", "all") => limit = Some(usize::MAX),
                ("limit", _) => {
                    let number = value.parse().ok().filter(|number| (1..=max_limit).contains(number));
                    limit = Some(number.ok_or_else(|| format!("not all, nor from 1 to {max_limit}"))?);
                }
                ("format", "json" | "csv") => is_csv = value == "csv",
                ("format", _) => return Err("not json or csv".into()),
                ("history", _) => with_history = parameters::parse_switch(value)?,
                _ => {
                    wants_deleted |= key == "state" && value == State::Deleted.name();
                    for_the_filter.append_pair(key, value);
                }
            }
            Ok(())
        })?;
        let filter = Filter::parse(&for_the_filter.finish(), site)?;
        // A file has no `next_offset` to say that there is more.
        let limit = limit.unwrap_or(if is_csv { usize::MAX } else { default_limit });
        Ok(Self { paging: Paging { offset: filter.offset, limit }, filter, is_csv, with_history, wants_deleted })
    }

    fn refuse_csv(&self) -> Result<(), String> {
        if self.is_csv { Err("this list has no CSV; runs, report and schedule have".into()) } else { Ok(()) }
    }

    fn select(&self, monitor: &Monitor) -> Result<Selection, Refusal> {
        let mut selection = monitor.selection().ok_or(Refusal::NotReady)?;
        selection.reports.retain(|report| self.filter.matches(report));
        Ok(selection)
    }
}

impl Reply {
    fn json(chunks: Chunks) -> Self {
        Self { status: StatusCode::OK, content_type: JSON, disposition: None, chunks }
    }
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Unusable(message)
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let (status, message) = match refusal {
            Refusal::Unusable(message) => (StatusCode::BAD_REQUEST, message),
            Refusal::NotReady => (StatusCode::SERVICE_UNAVAILABLE, "the first sync has not finished".into()),
        };
        let body = serde_json::json!({ "error": message }).to_string().into_bytes();
        Self { status, ..Self::json(Box::new(std::iter::once(body))) }
    }
}
