//! What the queries of [`crate::views`] are asked about.

use std::sync::Arc;

use super::Monitor;
use crate::time::Time;
use crate::views::{Selection, Site};

impl Monitor {
    pub fn with_site(self, site: Site) -> Self {
        Self { site: Arc::new(site), ..self }
    }

    pub fn site(&self) -> &Arc<Site> {
        &self.site
    }

    /// Every CronJob, live or deleted. None until the first sync has finished.
    pub fn selection(&self) -> Option<Selection> {
        let state = self.state.lock();
        let health = self.health_of(&state);
        if !health.ready {
            return None;
        }
        // One namespace that is out of date must not stop the clock of the others. A shard may have none at all.
        let now = health.namespace_times.iter().flatten().max().copied();
        let now = now.unwrap_or_else(|| Time::from_unix(jiff::Timestamp::now().as_second()));
        let (mut reports, deleted) = (state.ledger.reports(), state.ledger.deleted_reports());
        drop(state);
        if !deleted.is_empty() {
            reports.extend(deleted);
            // It merges the two sorted runs.
            reports.sort_by(|a, b| a.cronjob.name.cmp(&b.cronjob.name));
        }
        let behind = health.namespaces.iter().filter(|(_, is_synced)| !is_synced);
        let behind = behind.map(|(namespace, _)| (namespace.clone(), health.now_of(namespace))).collect();
        Some(Selection { reports, now, synced: health.synced, behind })
    }
}
