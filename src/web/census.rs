//! What the filter form can offer, and how many CronJobs are in each state.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::filter::{Filter, StateFilter};
use crate::report::Report;

/// A longer menu is slower to use than typing, and makes every page large.
const MAX_CHOICES: usize = 500;

/// The distinct values of one field, up to one more than a menu can hold.
#[derive(Default)]
pub(super) struct Choices<'a> {
    values: BTreeSet<&'a str>,
    /// Neighbours mostly share their values, and this spares them the search.
    last: &'a str,
}

impl<'a> Choices<'a> {
    pub fn add(&mut self, value: &'a str) {
        if value != self.last && self.values.len() <= MAX_CHOICES {
            self.values.insert(value);
            self.last = value;
        }
    }

    /// None if there are too many.
    pub fn all(&self) -> Option<&BTreeSet<&'a str>> {
        (self.values.len() <= MAX_CHOICES).then_some(&self.values)
    }
}

#[derive(Default)]
pub(super) struct Census<'a> {
    pub namespaces: Choices<'a>,
    pub severities: Choices<'a>,
    pub labels: BTreeMap<&'a str, Choices<'a>>,
    /// Whether any CronJob is in the filter's namespace, or anywhere if it has none.
    pub namespace_has_cronjobs: bool,
    /// These counts follow every part of the filter but its state.
    pub states: Vec<(StateFilter, usize)>,
    pub existing: usize,
    pub troubled: usize,
}

impl<'a> Census<'a> {
    /// Hands each match to `found` in the same pass, since the reports of a large cluster do not fit in a CPU's cache.
    pub fn take(reports: &'a [Arc<Report>], filter: &Filter, mut found: impl FnMut(usize, &'a Arc<Report>)) -> Self {
        let mut census = Self { states: StateFilter::all().map(|state| (state, 0)).collect(), ..Self::default() };
        for (index, report) in reports.iter().enumerate() {
            census.offer(report, filter);
            if !filter.matches_in_any_state(report) {
                continue;
            }
            census.count(report);
            if filter.state.is_none_or(|state| state.matches(report)) {
                found(index, report);
            }
        }
        census
    }

    /// With the filter's page of the matches, worst first, and their number.
    pub fn with_worst_first(reports: &'a [Arc<Report>], filter: &Filter) -> (Self, Vec<&'a Report>, usize) {
        let mut ranks = Vec::new();
        let census = Self::take(reports, filter, |index, report| ranks.push((report.rank(), index)));
        let total = ranks.len();
        (census, filter.page(ranks).into_iter().map(|(_, index)| &*reports[index]).collect(), total)
    }

    /// With every match, in the order given.
    pub fn with_matches(reports: &'a [Arc<Report>], filter: &Filter) -> (Self, Vec<Arc<Report>>) {
        let mut matches = Vec::new();
        (Self::take(reports, filter, |_, report| matches.push(report.clone())), matches)
    }

    fn offer(&mut self, report: &'a Report, filter: &Filter) {
        let cronjob = &report.cronjob;
        self.namespace_has_cronjobs |= filter.namespace.is_empty() || cronjob.name.namespace == filter.namespace;
        self.namespaces.add(&cronjob.name.namespace);
        self.severities.add(&cronjob.settings.severity);
        for (name, value) in &cronjob.labels {
            self.labels.entry(name).or_default().add(value);
        }
    }

    fn count(&mut self, report: &Report) {
        self.existing += usize::from(report.notes.deleted.is_none());
        self.troubled += usize::from(!report.is_healthy());
        for (state, count) in &mut self.states {
            *count += usize::from(state.matches(report));
        }
    }
}
