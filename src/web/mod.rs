//! The status page and its JSON. Every link is relative, so both work behind any path prefix.

mod address;
pub mod api;
mod calendar;
mod census;
mod clock;
mod context;
mod controls;
mod detail;
mod durations;
mod filter;
mod layout;
mod list;
mod marks;
mod record;
mod report;
mod runs;
mod schedule;
mod timeline;

use hyper::StatusCode;
use maud::{Markup, html};

use self::address::Address;
use self::context::Context;
use self::filter::Filter;
pub use self::layout::content_security_policy;
use crate::model::named;
use crate::monitor::Monitor;
use crate::views::Selection;

named! {
    /// The values of the `view` parameter.
    Tab {
        List = "list",
        Timeline = "timeline",
        Runs = "runs",
        Schedule = "schedule",
        Report = "report",
    }
}

/// What goes inside the layout.
struct Page {
    status: StatusCode,
    title: String,
    content: Markup,
}

impl Page {
    fn new(title: impl Into<String>, content: Markup) -> Self {
        Self { status: StatusCode::OK, title: title.into(), content }
    }

    /// Keeps the form above a refusal, so that what was typed can be mended.
    fn answering(title: &str, form: Markup, answer: Result<Markup, String>) -> Self {
        let status = if answer.is_ok() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
        let answer = answer.unwrap_or_else(|reason| html! { p.notice role="alert" { "Not shown: " (reason) "." } });
        Self { status, ..Self::new(title, html! { div.heading { h1 { (title) } } (form) (answer) }) }
    }

    fn refusal(status: StatusCode, title: &str, reason: &str) -> Self {
        let content = html! { div.heading { h1 { (title) } } p { (reason) } p { a href="?" { "All CronJobs" } } };
        Self { status, ..Self::new(title, content) }
    }
}

pub fn page(monitor: &Monitor, query: &str) -> (StatusCode, String) {
    let (address, health) = (Address::parse(query), monitor.health());
    let (filter, tab, error) =
        match Filter::parse(query, monitor.site()).and_then(|filter| Ok((tab_of(&address, &filter)?, filter))) {
            Ok((tab, filter)) => (filter, tab, None),
            Err(error) => (Filter::default(), None, Some(error)),
        };
    let mut selection = match &filter.cronjob {
        Some(name) if tab.is_none() => Selection { reports: monitor.view_of(name).reports, ..Selection::default() },
        _ => monitor.selection().unwrap_or_default(),
    };
    let reports = std::mem::take(&mut selection.reports);
    let context = Context { address, filter, health, site: monitor.site(), empty_selection: selection };
    let page = match (error, tab) {
        (Some(error), _) => Page::refusal(StatusCode::BAD_REQUEST, "This link is unusable", &format!("{error}.")),
        // An empty list would look like a cluster with nothing wrong.
        _ if !context.health.ready => layout::waiting(),
        (_, None) => match reports.first() {
            Some(report) => detail::render(&context, report),
            None => detail::missing(&context),
        },
        (_, Some(Tab::List)) => list::render(&context, &reports),
        (_, Some(Tab::Timeline)) => timeline::render(&context, &reports),
        (_, Some(Tab::Runs)) => runs::render(&context, &reports),
        (_, Some(Tab::Schedule)) => schedule::render(&context, &reports),
        (_, Some(Tab::Report)) => report::render(&context, &reports),
    };
    (page.status, layout::render(&context, tab, page))
}

/// None for the page of one CronJob.
fn tab_of(address: &Address, filter: &Filter) -> Result<Option<Tab>, String> {
    let names = || Tab::ALL.iter().map(|tab| tab.name()).collect::<Vec<_>>().join(", ");
    match address.get("view") {
        "" => Ok(filter.cronjob.is_none().then_some(Tab::List)),
        name => Tab::named(name).map(Some).ok_or_else(|| format!("view must be one of {}", names())),
    }
}
