//! Search, filters and paging, the same for the page and the JSON.

use crate::model::Name;
use crate::report::{Report, State};
use crate::views::Site;

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 500;

/// Each part that is empty lets everything through.
#[derive(Clone, Default)]
pub(super) struct Filter {
    /// In lower case.
    search: String,
    pub namespace: String,
    pub cronjob: Option<Name>,
    pub state: Option<StateFilter>,
    pub severity: String,
    /// Copied labels by their Prometheus names, which must all be there.
    pub labels: Vec<(String, String)>,
    pub offset: usize,
    pub limit: usize,
}

/// A value of the `state` parameter. A CronJob can be in several at once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StateFilter {
    AnyProblem,
    Is(State),
    Active,
}

impl StateFilter {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::AnyProblem].into_iter().chain(State::all().map(Self::Is)).chain([Self::Active])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::AnyProblem => "problem",
            Self::Is(state) => state.name(),
            Self::Active => "active",
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let names = || Self::all().map(Self::name).collect::<Vec<_>>().join(", ");
        Self::all().find(|state| state.name() == text).ok_or_else(|| format!("state must be one of {}", names()))
    }

    pub fn matches(self, report: &Report) -> bool {
        match self {
            Self::AnyProblem => !report.is_healthy(),
            Self::Is(State::Problem(kind)) => report.has(kind),
            Self::Is(State::Suspended) => report.cronjob.suspended && report.notes.deleted.is_none(),
            Self::Is(state) => report.state() == state,
            Self::Active => !report.active.is_empty(),
        }
    }
}

impl Filter {
    /// Leaves alone the parameters that it does not know.
    pub fn parse(query: &str, site: &Site) -> Result<Self, String> {
        let mut filter = Self { limit: DEFAULT_LIMIT, ..Self::default() };
        for (key, value) in form_urlencoded::parse(query.as_bytes()).filter(|(_, value)| !value.is_empty()) {
            match &*key {
                "q" => filter.search = value.trim().to_lowercase(),
                "namespace" => filter.namespace = value.trim().into(),
                "cronjob" => {
                    let (namespace, name) = value.split_once('/').ok_or("cronjob must be NAMESPACE/NAME")?;
                    filter.cronjob = Some(Name::new(namespace, name));
                }
                "state" => filter.state = Some(StateFilter::parse(&value)?),
                "severity" => filter.severity = value.trim().into(),
                "label" => {
                    let (key, value) = value.split_once('=').ok_or("label must be KEY=VALUE")?;
                    let copied = site.copied_labels.iter().find(|(own, _)| own == key);
                    filter.labels.push((copied.map_or(key, |(_, name)| name).into(), value.into()));
                }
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
        self.matches_in_any_state(report) && self.state.is_none_or(|state| state.matches(report))
    }

    pub fn matches_in_any_state(&self, report: &Report) -> bool {
        let cronjob = &report.cronjob;
        let has_label = |(name, value): &(String, String)| {
            cronjob.labels.iter().any(|(own_name, own_value)| own_name == name && own_value == value)
        };
        (self.namespace.is_empty() || cronjob.name.namespace == self.namespace)
            && self.cronjob.as_ref().is_none_or(|name| *name == cronjob.name)
            && (self.severity.is_empty() || cronjob.settings.severity == self.severity)
            && self.labels.iter().all(has_label)
            && (self.search.is_empty() || cronjob.name.to_string().to_lowercase().contains(&self.search))
    }

    /// The items that `offset` and `limit` pick from the sorted whole, in time that is linear in its size.
    pub fn page<T: Ord>(&self, mut items: Vec<T>) -> Vec<T> {
        let end = self.offset.saturating_add(self.limit);
        if end < items.len() {
            items.select_nth_unstable(end);
            items.truncate(end);
        }
        if self.offset >= items.len() {
            return Vec::new();
        }
        items.select_nth_unstable(self.offset);
        let mut page = items.split_off(self.offset);
        page.sort_unstable();
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_that_of_the_sorted_whole() {
        let items: Vec<usize> = (0..50).map(|index| index * 37 % 50).collect();
        for (offset, limit) in [(0, 7), (7, 7), (43, 7), (49, 7), (50, 7), (0, 500), (usize::MAX, 500)] {
            let sorted: Vec<usize> = (0..50).skip(offset).take(limit).collect();
            assert_eq!(Filter { offset, limit, ..Filter::default() }.page(items.clone()), sorted);
        }
    }
}
