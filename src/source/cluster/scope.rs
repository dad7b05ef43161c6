//! Moves one scope's "now" from probe to probe, once what that would conclude is confirmed.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};
use tracing::warn;

use super::confirm::{Check, Claim, Confirmation};
use super::probe::Probe;
use super::watcher::{DRAIN, POLL, Watcher};
use super::{Cluster, Failure, Feeds, OPTIONAL_LIST_TIMEOUT};
use crate::client::ApiError;
use crate::ledger::Scope;
use crate::model::Resource;
use crate::monitor::{Degradation, ExpectedChanges};

/// A watch that has not delivered a stored change after this long is behind.
const BEHIND_AFTER: Duration = Duration::from_secs(3);
const CATCH_UP_INTERVAL: Duration = Duration::from_secs(15);
/// A list loses the runs that came and went, so a watch that is behind gets this long to deliver them.
const RELIST_AFTER: Duration = Duration::from_secs(600);
/// Doubts also go away by changes that no read names, such as a deletion.
const RECHECK: Duration = Duration::from_secs(1);
/// Nothing else would notice a Job watch that goes silent during a long run.
const RUN_CHECK_INTERVAL: Duration = Duration::from_secs(30);
/// With many scopes, the least time between two such checks on average.
const RUN_CHECK_SPACING: Duration = Duration::from_secs(2);
const PODS_DEGRADED_AFTER: Duration = Duration::from_secs(90);

pub(super) struct ScopeWatch<'a> {
    cluster: &'a Cluster,
    scope: Scope,
    cronjobs: Watcher<'a>,
    jobs: Watcher<'a>,
    pods: Watcher<'a>,
    events: Watcher<'a>,
    namespaces: Watcher<'a>,
    first_sync: Cell<Option<Instant>>,
    last_advance: Cell<Option<Instant>>,
    next_run_check: Cell<Instant>,
}

impl<'a> ScopeWatch<'a> {
    pub fn new(cluster: &'a Cluster, scope: Scope) -> Self {
        let Feeds { cronjobs, jobs, pods, events, namespaces } = Feeds::new(cluster, scope, false);
        let [cronjobs, jobs, pods, events, namespaces] = [cronjobs, jobs, pods, events, namespaces].map(Watcher::new);
        let (first_sync, last_advance, next_run_check) = (Cell::new(None), Cell::new(None), Cell::new(Instant::now()));
        Self { cluster, scope, cronjobs, jobs, pods, events, namespaces, first_sync, last_advance, next_run_check }
    }

    pub async fn run(&self) {
        let owners = [&self.cronjobs.feed, &self.jobs.feed];
        let independent = [&self.cronjobs, &self.jobs, &self.namespaces].map(|watcher| watcher.run(&[]));
        let dependent = [&self.pods, &self.events].map(|watcher| watcher.run(&owners));
        tokio::join!(join_all(independent), join_all(dependent), self.follow_probes());
    }

    async fn follow_probes(&self) {
        self.wait_for_first_lists().await;
        let prober = &self.cluster.prober;
        let (mut probes, mut links) = (prober.probes.subscribe(), prober.link.subscribe());
        probes.mark_changed();
        while probes.changed().await.is_ok() {
            let Some(probe) = *probes.borrow_and_update() else { continue };
            let gaps = links.borrow().gaps;
            let advanced = tokio::select! {
                biased;
                _ = links.wait_for(|link| link.gaps != gaps) => continue,
                advanced = self.advance_to(probe) => advanced,
            };
            if let Err(failure) = advanced {
                warn!("{failure}");
                self.cluster.monitor.count_watch_error(failure.resource);
            }
        }
    }

    /// Namespaces say where alerts go, so they are waited for. Pods and Events only explain.
    async fn wait_for_first_lists(&self) {
        let listed_or_refused = async |watcher: &Watcher| {
            watcher.feed.wait_for(|progress| progress.delivered.is_some() || progress.forbidden).await;
        };
        for watcher in [&self.cronjobs, &self.jobs] {
            watcher.feed.wait_for(|progress| progress.listed.is_some()).await;
        }
        let explaining = join_all([&self.pods, &self.events].map(listed_or_refused));
        let _ = tokio::join!(timeout(OPTIONAL_LIST_TIMEOUT, explaining), listed_or_refused(&self.namespaces));
    }

    /// It may also leave the scope where it is, for a later probe.
    async fn advance_to(&self, probe: Probe) -> Result<(), Failure> {
        let (monitor, is_first) = (&self.cluster.monitor, self.first_sync.get().is_none());
        let feeds = [&self.cronjobs.feed, &self.jobs.feed];
        if !feeds.iter().all(|feed| feed.progress().covers(probe.sent)) {
            sleep_until(probe.sent + DRAIN).await;
        }
        let mut confirmation = Confirmation::new(feeds[0], feeds[1]);
        let mut expected = None;
        let mut lag: Option<Lag> = None;
        loop {
            for feed in feeds {
                feed.wait_for(|progress| progress.covers(probe.sent)).await;
            }
            // What a list has hidden lies before its end, and so must the end of the gap.
            let predates_list = feeds.iter().any(|feed| feed.progress().listed.is_none_or(|at| at > probe.sent));
            if predates_list && !is_first {
                return Ok(());
            }
            self.note_explaining_feeds(probe);
            let doubts = monitor.doubts(self.scope, probe.time);
            if probe.disputed && !doubts.is_empty() {
                return Ok(());
            }
            let mut checks = Check::for_doubts(&doubts, is_first);
            checks.extend(self.spot_checks(expected.get_or_insert_with(|| self.choose_spot_checks(probe))));
            let states = || feeds.map(|feed| (feed.progress().position, feed.progress().listed));
            let before = states();
            if confirmation.read(&checks).await? && states() != before {
                continue;
            }
            let unmet = confirmation.unmet(&checks).map(|(resource, finding)| (finding.revision, resource)).min();
            let Some((revision, resource)) = unmet else { break };
            let lag = lag.get_or_insert_with(|| Lag::new(confirmation.feed(resource).progress().streaming));
            self.wait_for_watch(resource, revision, lag).await;
        }
        // Nothing has been delivered since the doubts were taken.
        monitor.advance(self.scope, probe.time, probe.sent);
        self.last_advance.set(Some(Instant::now()));
        self.first_sync.set(self.first_sync.get().or(Some(Instant::now())));
        if lag.is_some_and(|lag| lag.reported) {
            // What held that watch back may hold these too, and no read would show it.
            [&self.pods, &self.events, &self.namespaces].into_iter().for_each(Watcher::reopen);
        }
        Ok(())
    }

    /// A silent watch shows long before any grace has ended, in an object that is expected to change.
    fn choose_spot_checks(&self, probe: Probe) -> ExpectedChanges {
        let mut expected = self.cluster.monitor.expected_changes(self.scope, probe.time);
        // A run that a list has left out counts as active until the next advance, and no watch will delete it.
        let list_is_settled = match (self.jobs.feed.progress().listed, self.last_advance.get()) {
            (Some(listed), Some(advanced)) => listed <= advanced && !self.jobs.feed.is_skipping(),
            _ => false,
        };
        if !list_is_settled || Instant::now() < self.next_run_check.get() {
            expected.run = None;
        } else if expected.run.is_some() {
            let scopes = self.cluster.monitor.scopes().count() as u32;
            self.next_run_check.set(Instant::now() + RUN_CHECK_INTERVAL.max(RUN_CHECK_SPACING * scopes));
        }
        expected
    }

    fn spot_checks(&self, expected: &ExpectedChanges) -> impl Iterator<Item = Check> {
        let cronjob =
            expected.cronjob.clone().map(|name| Check { resource: Resource::CronJobs, name, claim: Claim::Current });
        let run = expected.run.as_ref().filter(|run| self.cluster.monitor.is_active(run));
        let job =
            run.map(|run| Check { resource: Resource::Jobs, name: run.job.clone(), claim: Claim::Unchanged(run.uid) });
        cronjob.into_iter().chain(job)
    }

    async fn wait_for_watch(&self, resource: Resource, revision: u64, lag: &mut Lag) {
        let watcher = if resource == Resource::Jobs { &self.jobs } else { &self.cronjobs };
        let delivered = watcher.feed.wait_for(|progress| progress.position >= revision);
        let has_come = timeout_at(lag.next_attempt.min(Instant::now() + RECHECK), delivered).await.is_ok();
        if has_come || Instant::now() < lag.next_attempt {
            return;
        }
        self.cluster.monitor.count_watch_error(resource);
        if !lag.reported {
            warn!("{}", Failure::new(&watcher.feed.query, ApiError::Stale));
        }
        (lag.reported, lag.next_attempt) = (true, Instant::now() + CATCH_UP_INTERVAL);
        // Before the first sync a list can lose nothing.
        let relist = self.first_sync.get().is_none() || lag.since.elapsed() >= RELIST_AFTER;
        for watcher in [&self.cronjobs, &self.jobs] {
            if relist {
                watcher.feed.distrust_cache();
                watcher.reopen();
            } else {
                watcher.catch_up();
            }
        }
    }

    fn note_explaining_feeds(&self, probe: Probe) {
        let (monitor, pods) = (&self.cluster.monitor, self.pods.feed.progress());
        let watermark = pods.watermark().filter(|_| pods.listed.is_some());
        if let Some(watermark) = watermark {
            monitor.advance_pods(self.scope, self.cluster.prober.time_at(watermark.min(probe.sent)));
        }
        let current_at = pods.watermark().into_iter().chain(self.first_sync.get()).max();
        let pods_fail = !pods.forbidden && current_at.is_some_and(|at| at.elapsed() > PODS_DEGRADED_AFTER);
        let watchers = [&self.cronjobs, &self.jobs, &self.pods, &self.events, &self.namespaces];
        let skipping = watchers.iter().any(|watcher| watcher.feed.is_skipping());
        monitor.note_degradation(self.scope, Degradation { pods: pods_fail, objects: skipping });
    }
}

/// A wait for a watch to reach what storage has shown.
struct Lag {
    since: Instant,
    next_attempt: Instant,
    reported: bool,
}

impl Lag {
    fn new(is_streaming: bool) -> Self {
        let allowed = if is_streaming { BEHIND_AFTER } else { POLL + BEHIND_AFTER };
        Self { since: Instant::now(), next_attempt: Instant::now() + allowed, reported: false }
    }
}
