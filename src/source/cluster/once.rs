//! Reads a scope once, for a command. With no watch to wait for, a cache that is behind is passed over.

use hyper::StatusCode;
use tokio::time::timeout;
use tracing::{debug, warn};

use super::confirm::{Check, Confirmation};
use super::feed::Feed;
use super::probe::Probe;
use super::watcher::missing_right;
use super::{Failure, Feeds, OPTIONAL_LIST_TIMEOUT};
use crate::client::{ApiError, Backoff};

const ATTEMPTS: usize = 3;

/// Tries again where the server has asked for that.
pub(super) async fn with_retries<T>(attempt: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
    let mut backoff = Backoff::default();
    for _ in 1..ATTEMPTS {
        match attempt().await {
            Err(Failure { error, .. }) if error.is(StatusCode::TOO_MANY_REQUESTS) => backoff.wait(&error).await,
            done => return done,
        }
    }
    attempt().await
}

impl Feeds<'_> {
    pub async fn read_once(&self, probe: Probe) -> Result<(), Failure> {
        let Feed { cluster, scope, .. } = self.jobs;
        let (listed, ()) = tokio::join!(self.list_required(), self.list_namespaces());
        listed?;
        tokio::join!(list_optional(&self.pods), list_optional(&self.events));
        if self.pods.progress().listed.is_some() {
            cluster.monitor.advance_pods(scope, probe.time);
        }
        if with_retries(async || self.is_behind(probe).await).await? {
            debug!(namespace = self.jobs.query.namespace, "the cache is behind its storage; listing from storage");
            [&self.cronjobs, &self.jobs].into_iter().for_each(Feed::distrust_cache);
            self.list_required().await?;
        }
        cluster.monitor.advance(scope, probe.time, probe.sent);
        Ok(())
    }

    async fn list_required(&self) -> Result<(), Failure> {
        let list = async |feed: &Feed| {
            with_retries(async || feed.list().await.map_err(|error| Failure::new(&feed.query, error))).await
        };
        tokio::try_join!(list(&self.cronjobs), list(&self.jobs)).map(drop)
    }

    async fn list_namespaces(&self) {
        let feed = &self.namespaces;
        let listed = match feed.list().await {
            Err(error) if error.is(StatusCode::FORBIDDEN) => feed.get_own_namespace().await,
            listed => listed,
        };
        if let Err(error) = listed {
            warn!("{}", Failure::new(&feed.query, error));
        }
    }

    /// Whether storage held, at the time of the probe, something that the lists did not show.
    async fn is_behind(&self, probe: Probe) -> Result<bool, Failure> {
        let Feed { cluster, scope, .. } = self.jobs;
        let checks = Check::for_doubts(&cluster.monitor.doubts(scope, probe.time), true);
        let mut confirmation = Confirmation::new(&self.cronjobs, &self.jobs);
        confirmation.read(&checks).await?;
        Ok(confirmation.unmet(&checks).any(|(resource, finding)| {
            let list_is_older = confirmation.feed(resource).progress().position < probe.revision;
            list_is_older && (finding.gone || finding.revision <= probe.revision)
        }))
    }
}

async fn list_optional(feed: &Feed<'_>) {
    match timeout(OPTIONAL_LIST_TIMEOUT, feed.list()).await.unwrap_or(Err(ApiError::Timeout)) {
        Ok(()) => {}
        Err(error) if error.is(StatusCode::FORBIDDEN) => warn!("{}", missing_right(&feed.query)),
        Err(error) => warn!("{}", Failure::new(&feed.query, error)),
    }
}
