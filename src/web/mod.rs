//! The status page and its JSON. Every link is relative, so both work behind any path prefix.

pub mod api;
mod detail;
mod filter;
mod layout;
mod list;

use hyper::StatusCode;

use self::filter::Filter;
pub use self::layout::content_security_policy;
use crate::model::Name;
use crate::monitor::{Monitor, View};

pub fn page(monitor: &Monitor, query: &str) -> (StatusCode, String) {
    if let Some((_, name)) = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "cronjob") {
        let (namespace, name) = name.split_once('/').unwrap_or_default();
        let View { health, reports } = monitor.view_of(&Name::new(namespace, name));
        return match reports.first() {
            Some(report) => (StatusCode::OK, detail::render(report, &health)),
            None if health.ready => {
                (StatusCode::NOT_FOUND, layout::notice(&health, "No such CronJob is being watched."))
            }
            None => (StatusCode::SERVICE_UNAVAILABLE, layout::notice(&health, "Try again in a moment.")),
        };
    }
    match Filter::parse(query) {
        Ok(filter) => (StatusCode::OK, list::render(&monitor.view(), &filter)),
        Err(message) => (StatusCode::BAD_REQUEST, layout::notice(&monitor.health(), &message)),
    }
}
