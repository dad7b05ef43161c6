//! What every page is drawn from: the request, and how far each namespace's verdicts can be trusted.

use std::sync::Arc;
use std::time::Duration;

use super::address::Address;
use super::clock::Clock;
use super::filter::Filter;
use crate::monitor::Health;
use crate::report::Report;
use crate::time::{Seconds, Time};
use crate::views::{Selection, Site};

pub(super) struct Context<'a> {
    pub address: Address,
    pub filter: Filter,
    pub health: Health,
    pub site: &'a Site,
    /// The times that queries are answered for.
    pub empty_selection: Selection,
}

/// A namespace, or the whole cluster, that is out of date.
pub(super) struct Stale<'a> {
    pub namespace: Option<&'a str>,
    /// None if it has never been seen.
    pub seconds: Option<Seconds>,
}

impl Context<'_> {
    /// The API server's time, which goes on while verdicts are frozen.
    pub fn present(&self) -> Time {
        self.health.now.unwrap_or(self.empty_selection.now) + self.health.staleness().map_or(0, whole_seconds)
    }

    /// The time that the CronJob's verdict is for. Nothing is known of it after this.
    pub fn seen_until(&self, report: &Report) -> Time {
        self.health.now_of(&report.cronjob.name.namespace).unwrap_or_default()
    }

    pub fn clock<'a>(&self, report: &'a Report) -> Clock<'a> {
        Clock { zone: report.zone(), now: self.present() }
    }

    pub fn is_stale(&self, report: &Report) -> bool {
        !self.stale_parts_in(&report.cronjob.name.namespace).is_empty()
    }

    /// Only those that bear on this page.
    pub fn stale_parts(&self) -> Vec<Stale<'_>> {
        self.stale_parts_in(self.filter.cronjob.as_ref().map_or(&self.filter.namespace, |name| &name.namespace))
    }

    /// An empty namespace stands for all.
    fn stale_parts_in(&self, wanted: &str) -> Vec<Stale<'_>> {
        let health = &self.health;
        if health.synced || !health.ready {
            return Vec::new();
        }
        if health.namespaces.is_empty() {
            return vec![Stale { namespace: None, seconds: health.staleness().map(whole_seconds) }];
        }
        let stale = health.namespaces.iter().filter(|(name, synced)| !synced && (wanted.is_empty() || name == wanted));
        stale
            .map(|(name, _)| Stale { namespace: Some(name), seconds: health.staleness_of(name).map(whole_seconds) })
            .collect()
    }

    /// The key by which people know a copied label, from its Prometheus name.
    pub fn label_key<'a>(&'a self, name: &'a str) -> &'a str {
        self.site.copied_labels.iter().find(|(_, own)| own == name).map_or(name, |(key, _)| key)
    }

    pub fn selection(&self, reports: Vec<Arc<Report>>) -> Selection {
        Selection { reports, ..self.empty_selection.clone() }
    }
}

fn whole_seconds(duration: Duration) -> Seconds {
    duration.as_secs() as Seconds
}
