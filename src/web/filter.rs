//! Search, filters and paging, the same for the page and the JSON.

use std::sync::Arc;

use crate::report::{ProblemKind, Report, sort_worst_first};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 500;

#[derive(Clone, Default)]
pub(super) struct Filter {
    pub search: String,
    pub namespace: String,
    pub cronjob: String,
    pub state: String,
    pub offset: usize,
    pub limit: usize,
}

/// The values of the `state` parameter.
pub(super) fn states() -> impl Iterator<Item = &'static str> {
    ["problem"].into_iter().chain(ProblemKind::ALL.iter().map(|kind| kind.name())).chain([
        "acknowledged",
        "healthy",
        "suspended",
    ])
}

pub(super) fn is_in_state(report: &Report, state: &str) -> bool {
    match state {
        "problem" => !report.is_healthy(),
        "suspended" => report.cronjob.suspended,
        _ => report.state().name() == state || report.problems.iter().any(|problem| problem.kind().name() == state),
    }
}

impl Filter {
    pub fn parse(query: &str) -> Result<Self, String> {
        let mut filter = Self { limit: DEFAULT_LIMIT, ..Self::default() };
        for (key, value) in form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
            match &*key {
                "q" => filter.search = value.trim().into(),
                "namespace" => filter.namespace = value.trim().into(),
                "cronjob" => filter.cronjob = value.trim().into(),
                "state" if states().any(|state| state == value) => filter.state = value.into(),
                "state" => return Err(format!("state must be one of {}", states().collect::<Vec<_>>().join(", "))),
                "offset" => filter.offset = value.parse().or(Err("offset must be a whole number"))?,
                "limit" => {
                    let limit = value.parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
                    filter.limit = limit.ok_or_else(|| format!("limit must be from 1 to {MAX_LIMIT}"))?;
                }
                _ => {}
            }
        }
        Ok(filter)
    }

    pub fn matches(&self, report: &Report) -> bool {
        let name = &report.cronjob.name;
        (self.namespace.is_empty() || name.namespace == self.namespace)
            && (self.cronjob.is_empty() || name.to_string() == self.cronjob)
            && (self.state.is_empty() || is_in_state(report, &self.state))
            && (self.search.is_empty() || name.to_string().to_lowercase().contains(&self.search.to_lowercase()))
    }

    /// Every match, worst first.
    pub fn apply(&self, reports: &[Arc<Report>]) -> Vec<Arc<Report>> {
        let mut matches: Vec<_> = reports.iter().filter(|report| self.matches(report)).cloned().collect();
        sort_worst_first(&mut matches);
        matches
    }

    pub fn link(&self) -> String {
        let number = |number: usize, default| if number == default { String::new() } else { number.to_string() };
        let (offset, limit) = (number(self.offset, 0), number(self.limit, DEFAULT_LIMIT));
        link(&[
            ("q", &self.search),
            ("namespace", &self.namespace),
            ("state", &self.state),
            ("offset", &offset),
            ("limit", &limit),
        ])
    }
}

pub(super) fn link(parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    form_urlencoded::Serializer::for_suffix(String::from("?"), 1).extend_pairs(given).finish()
}
