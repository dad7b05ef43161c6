//! Keeps one scope's CronJobs and Jobs current, and moves its "now" only as far as can be proved.
//!
//! Work goes in rounds. Both watches run for a round and are ended by the server. Shortly before that, a probe reads
//! the server's time, so a round that completes has delivered everything up to that time.

use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{info, warn};

use super::explainers::Explainers;
use super::feed::{Freshness, Probe};
use super::{Api, ApiError, Backoff, Query};
use crate::ledger::{Doubt, Scope};
use crate::model::Resource;
use crate::monitor::{BLIND_AFTER, Monitor};
use crate::source::Converter;
use crate::source::wire::Object;
use crate::time::Time;

pub(super) const ROUND: Duration = Duration::from_secs(10);
/// After a failure, so that sight returns soon.
const SHORT_ROUND: Duration = Duration::from_secs(3);
/// How long changes up to the probe's time have to come through the watches.
pub(super) const DRAIN: Duration = Duration::from_millis(1500);
/// If this many new misses, drawn at random, are all real, then the cache is not what is behind.
const MISSES_CONFIRMED: usize = 10;

#[derive(Debug, thiserror::Error)]
#[error("{}", self.describe())]
pub struct Failure {
    pub resource: Resource,
    pub namespace: Option<String>,
    pub error: ApiError,
}

impl Failure {
    fn describe(&self) -> String {
        let Self { resource, namespace, error } = self;
        let place = namespace.as_ref().map_or("all namespaces".into(), |namespace| format!("namespace {namespace}"));
        let fix = match namespace {
            _ if error.is(StatusCode::UNAUTHORIZED) => {
                "; it did not accept the credentials, so log in again or renew the token"
            }
            _ if !error.is(StatusCode::FORBIDDEN) => "",
            Some(_) => "; grant list and watch on cronjobs and jobs (API group batch) there with a Role",
            None => {
                "; grant list and watch on cronjobs and jobs (API group batch) with a ClusterRole, or name your namespaces with -n"
            }
        };
        format!("cannot read {resource} in {place}: {error}{fix}")
    }
}

pub(super) struct Feed {
    pub query: Query,
    /// The newest revision seen, or 0.
    pub position: u64,
    /// How to list before watching, if a list is needed.
    pub relist: Option<Freshness>,
}

impl Feed {
    pub fn new(query: Query, position: u64) -> Self {
        Self { query, position, relist: Some(Freshness::Cached { at_least: position }) }
    }

    pub fn expire(&mut self) {
        self.relist.get_or_insert(Freshness::Cached { at_least: self.position });
    }

    fn failure(&self, error: ApiError) -> Failure {
        Failure { resource: self.query.resource, namespace: self.query.namespace.clone(), error }
    }
}

pub struct Follower {
    pub(super) api: Arc<Api>,
    pub(super) monitor: Arc<Monitor>,
    pub(super) scope: Scope,
    converter: Arc<Converter>,
    selector: String,
    last_probe: Mutex<Option<Probe>>,
}

struct Feeds {
    cronjobs: Feed,
    jobs: Feed,
    /// Counts the times that the cluster's history may have been replaced.
    epoch: u64,
}

impl Follower {
    pub fn new(
        api: Arc<Api>,
        monitor: Arc<Monitor>,
        scope: Scope,
        converter: Arc<Converter>,
        selector: String,
    ) -> Self {
        Self { api, monitor, scope, converter, selector, last_probe: Mutex::new(None) }
    }

    /// Whether the API server answers at all, even with a refusal.
    pub async fn is_reachable(&self) -> bool {
        self.api.reconnect().await;
        self.feeds().jobs.query.probe(&self.api).await.map_or_else(|error| error.is(StatusCode::FORBIDDEN), |_| true)
    }

    /// Reads the cluster once, for a command.
    pub async fn read_once(&self) -> Result<(), Failure> {
        let (mut feeds, mut explainers) = (self.feeds(), Explainers::new(self.monitor.namespace(self.scope)));
        let mut backoff = Backoff::default();
        for _ in 0..2 {
            match self.sync(&mut feeds, Some(&mut explainers)).await {
                Err(Failure { error: ApiError::Stale | ApiError::Rewound, .. }) => {}
                Err(Failure { error, .. }) if error.is(StatusCode::TOO_MANY_REQUESTS) => backoff.wait(&error).await,
                done => return done,
            }
        }
        self.sync(&mut feeds, Some(&mut explainers)).await
    }

    pub async fn follow(self) {
        let (mut feeds, mut explainers) = (self.feeds(), Explainers::new(self.monitor.namespace(self.scope)));
        let mut backoff = Backoff::default();
        while let Err(failure) = self.sync(&mut feeds, Some(&mut explainers)).await {
            self.recover(&failure, &mut feeds, &mut backoff).await;
        }
        let (sight, watching_sight) = watch::channel(Some(feeds.epoch));
        let rounds = async {
            backoff.reset();
            loop {
                let result = if feeds.cronjobs.relist.or(feeds.jobs.relist).is_some() {
                    self.sync(&mut feeds, None).await
                } else {
                    // Only a whole round ends the backoff, or watches that always fail would mean a list a second.
                    self.round(&mut feeds, if backoff.is_reset() { ROUND } else { SHORT_ROUND }).await.inspect(|()| {
                        if !std::mem::take(&mut backoff).is_reset() {
                            info!(namespace = feeds.jobs.query.namespace, "sight has returned");
                        }
                    })
                };
                let state = result.is_ok().then_some(feeds.epoch);
                sight.send_if_modified(|old| std::mem::replace(old, state) != state);
                if let Err(failure) = result {
                    self.recover(&failure, &mut feeds, &mut backoff).await;
                }
            }
        };
        tokio::join!(rounds, explainers.follow(&self, watching_sight));
    }

    fn feeds(&self) -> Feeds {
        let query = |resource| Query::new(resource, self.monitor.namespace(self.scope));
        let cronjobs = Feed::new(Query { labels: self.selector.clone(), ..query(Resource::CronJobs) }, 0);
        Feeds { cronjobs, jobs: Feed::new(query(Resource::Jobs), self.monitor.position(self.scope)), epoch: 0 }
    }

    async fn recover(&self, failure: &Failure, feeds: &mut Feeds, backoff: &mut Backoff) {
        let Failure { resource, error, .. } = failure;
        self.monitor.note_failure(self.scope, *resource, error.is(StatusCode::FORBIDDEN));
        if error.is(StatusCode::GONE) {
            info!(resource = resource.name(), "the watch position has expired; listing again");
            if *resource == Resource::Jobs { feeds.jobs.expire() } else { feeds.cronjobs.expire() }
        } else {
            warn!("{failure}");
        }
        backoff.wait(error).await;
        self.api.reconnect().await;
        // After so long etcd may have been restored, and a revision may no longer mean what it did.
        if self.monitor.trail(self.scope).is_some_and(|trail| trail > BLIND_AFTER) {
            feeds.cronjobs.expire();
            feeds.jobs.expire();
            feeds.epoch += 1;
        }
    }

    /// Lists both resources. One that is still current is listed too, since its watch has been closed for a while.
    async fn sync(&self, feeds: &mut Feeds, explainers: Option<&mut Explainers>) -> Result<(), Failure> {
        // A server that cannot answer a probe is spared the lists.
        let probe = self.probe(&feeds.jobs.query).await.map_err(|error| feeds.jobs.failure(error))?;
        feeds.check_not_rewound(feeds.newest(), probe)?;
        let unseen_after = feeds.jobs.position;
        tokio::try_join!(self.relist(&feeds.cronjobs), self.relist(&feeds.jobs)).map(|positions| {
            (feeds.cronjobs.position, feeds.jobs.position) = positions;
        })?;
        let replay = async {
            if unseen_after == 0 || unseen_after >= feeds.jobs.position {
                return Ok(());
            }
            feeds
                .jobs
                .query
                .replay_deletions(&self.api, unseen_after, feeds.jobs.position, |job| self.observe(&job, true))
                .await
        };
        let explain = async {
            if let Some(explainers) = explainers {
                explainers.list(self).await;
            }
        };
        if let (Err(error), ()) = tokio::join!(replay, explain) {
            feeds.jobs.position = unseen_after;
            return Err(feeds.jobs.failure(error));
        }
        (feeds.cronjobs.relist, feeds.jobs.relist) = (None, None);
        self.monitor.note_position(self.scope, feeds.jobs.position, true);
        let confirmed =
            self.read_new_misses(&feeds.cronjobs.query, probe).await.map_err(|error| feeds.cronjobs.failure(error))?;
        self.advance(feeds, probe, &confirmed)
    }

    async fn relist(&self, feed: &Feed) -> Result<u64, Failure> {
        let freshness = feed.relist.unwrap_or(Freshness::Cached { at_least: feed.position });
        self.list(&feed.query, freshness).await.map_err(|error| feed.failure(error))
    }

    pub(super) async fn list(&self, query: &Query, freshness: Freshness) -> Result<u64, ApiError> {
        self.monitor.update(|ledger| ledger.begin_list(self.scope, query.resource));
        let revision = query.list(&self.api, freshness, |object| self.observe(&object, false)).await?;
        self.monitor.update(|ledger| ledger.end_list(self.scope, query.resource));
        Ok(revision)
    }

    async fn round(&self, feeds: &mut Feeds, duration: Duration) -> Result<(), Failure> {
        let newest = feeds.newest();
        let (cronjobs, jobs) = (feeds.cronjobs.query.clone(), feeds.jobs.query.clone());
        let check = async {
            tokio::time::sleep(duration - DRAIN).await;
            let check = async {
                let probe = self.probe(&jobs).await?;
                Ok((probe, self.read_new_misses(&cronjobs, probe).await?))
            };
            check.await.map_err(|error| Failure { resource: jobs.resource, namespace: jobs.namespace.clone(), error })
        };
        let (_, _, (probe, confirmed)) =
            tokio::try_join!(self.watch(&mut feeds.cronjobs, duration), self.watch(&mut feeds.jobs, duration), check)?;
        feeds.check_not_rewound(newest, probe)?;
        self.monitor.note_position(self.scope, feeds.jobs.position, false);
        self.advance(feeds, probe, &confirmed)
    }

    async fn watch(&self, feed: &mut Feed, duration: Duration) -> Result<(), Failure> {
        let changed = |object, deleted| {
            self.observe(&object, deleted);
            if let Object::Job(job) = object {
                self.monitor.note_position(self.scope, job.metadata.revision(), true);
            }
        };
        feed.query.watch(&self.api, &mut feed.position, duration, changed).await.map_err(|error| feed.failure(error))
    }

    async fn probe(&self, jobs: &Query) -> Result<Probe, ApiError> {
        jobs.probe(&self.api).await.inspect(|&probe| *self.last_probe.lock() = Some(probe))
    }

    /// The API server's time, rounded up. This machine's own clock is never used.
    pub(super) fn server_time(&self) -> Time {
        self.last_probe.lock().map_or(Time::EPOCH, |probe| probe.time + 1 + probe.sent.elapsed().as_secs() as i64)
    }

    pub(super) fn observe(&self, object: &Object, deleted: bool) {
        let at = self.server_time();
        if let Some(observation) = self.converter.observation(object, deleted, at) {
            self.monitor.update(|ledger| ledger.observe(self.scope, observation, at));
        }
    }

    /// Reads from storage some CronJobs that are about to miss, for their true revision. None means that it is gone.
    async fn read_new_misses(&self, cronjobs: &Query, probe: Probe) -> Result<Vec<(Doubt, Option<u64>)>, ApiError> {
        let suspects = self.monitor.update(|ledger| ledger.doubts(self.scope, probe.time));
        let suspects = suspects.into_iter().filter(|doubt| doubt.first_miss);
        let mut read = Vec::new();
        for cronjob in fastrand::choose_multiple(suspects, MISSES_CONFIRMED) {
            let by_name = cronjobs.with_fields(&format!("metadata.name={}", cronjob.name.name));
            let stored =
                Query { namespace: Some(cronjob.name.namespace.to_string()), ..by_name }.fetch(&self.api).await?;
            read.push((cronjob, stored.first().map(|object| object.metadata().revision())));
        }
        Ok(read)
    }

    fn advance(&self, feeds: &mut Feeds, probe: Probe, confirmed: &[(Doubt, Option<u64>)]) -> Result<(), Failure> {
        let behind = |(cronjob, stored): &(Doubt, Option<u64>)| {
            let seen = self.monitor.update(|ledger| ledger.revision(self.scope, cronjob.uid));
            seen.is_some_and(|seen| stored.is_none_or(|stored| stored > seen))
        };
        if confirmed.iter().any(behind) {
            return Err(feeds.distrust(ApiError::Stale));
        }
        self.monitor.advance(self.scope, probe.time, probe.sent);
        Ok(())
    }
}

impl Feeds {
    fn newest(&self) -> u64 {
        self.cronjobs.position.max(self.jobs.position)
    }

    /// A watch from a revision in the future stays open and says nothing. `seen` must date from before the probe.
    fn check_not_rewound(&mut self, seen: u64, probe: Probe) -> Result<(), Failure> {
        if probe.revision >= seen {
            return Ok(());
        }
        // The first revision, so that all deletions since the restore are replayed.
        (self.cronjobs.position, self.jobs.position) = (0, 1);
        Err(self.distrust(ApiError::Rewound))
    }

    fn distrust(&mut self, error: ApiError) -> Failure {
        (self.cronjobs.relist, self.jobs.relist) = (Some(Freshness::Consistent), Some(Freshness::Consistent));
        self.epoch += 1;
        self.cronjobs.failure(error)
    }
}
