//! Follows Pods and Events. They only explain, so no trouble with them holds up the verdicts.

use std::time::Duration;

use hyper::StatusCode;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::feed::Freshness;
use super::follower::{DRAIN, Feed, ROUND};
use super::{ApiError, Backoff, Follower, Query};
use crate::model::Resource;
use crate::time::Time;

/// How long readiness waits for the first lists.
const FIRST_LIST_PATIENCE: Duration = Duration::from_secs(5);
const RETRY_FORBIDDEN: Duration = Duration::from_secs(40);
/// The API server has no cache of Events, so each new watch of them is work for etcd.
const EVENTS_ROUND: Duration = Duration::from_secs(300);

const UNFINISHED: &str = "status.phase!=Succeeded";
/// A Pod can fail and be marked as disrupted in one write, which a watch of unfinished Pods would not show.
const NOT_SUCCEEDED: &str = "status.phase!=Succeeded";
const REFUSALS: &str = "reason=FailedCreate,involvedObject.kind=CronJob";

pub(super) struct Explainers {
    pods: Explainer,
    events: Explainer,
}

struct Explainer {
    feed: Feed,
    watched: Query,
    round: Duration,
    /// What is lost without the right to read it.
    loss: &'static str,
    forbidden: bool,
}

impl Explainers {
    pub fn new(namespace: Option<String>) -> Self {
        let pods = Query::job_pods(namespace.clone());
        let events = Query::new(Resource::Events, namespace).with_fields(REFUSALS);
        let explainer = |listed, watched, round, loss| Explainer {
            feed: Feed::new(listed, 0),
            watched,
            round,
            loss,
            forbidden: false,
        };
        let pods_loss =
            "a Pod that cannot start shows as overrunning, not stuck, and disruptions and orphans go unseen";
        Self {
            pods: explainer(pods.with_fields(UNFINISHED), pods.with_fields(NOT_SUCCEEDED), ROUND, pods_loss),
            events: explainer(events.clone(), events, EVENTS_ROUND, "a Job that a quota refuses shows as NotStarted"),
        }
    }

    pub async fn list(&mut self, follower: &Follower) {
        let list = async |explainer: &mut Explainer| {
            if let Err(error) =
                timeout(FIRST_LIST_PATIENCE, explainer.list(follower)).await.unwrap_or(Err(ApiError::Timeout))
            {
                explainer.note_failure(follower, &error);
            }
        };
        tokio::join!(list(&mut self.pods), list(&mut self.events));
    }

    /// `sight` is the follower's epoch, or nothing while it is blind.
    pub async fn follow(self, follower: &Follower, sight: watch::Receiver<Option<u64>>) {
        tokio::join!(self.pods.follow(follower, sight.clone()), self.events.follow(follower, sight));
    }
}

impl Explainer {
    async fn follow(mut self, follower: &Follower, mut sight: watch::Receiver<Option<u64>>) {
        let mut backoff = Backoff::default();
        let mut known_epoch = *sight.borrow();
        // While the API server is in trouble, it is left alone.
        while let Ok(epoch) = sight.wait_for(Option::is_some).await.map(|epoch| *epoch) {
            if std::mem::replace(&mut known_epoch, epoch) != epoch {
                self.feed = Feed::new(self.feed.query, 0);
            }
            if self.forbidden && self.feed.relist.is_some() {
                sleep(RETRY_FORBIDDEN).await;
            }
            let result = tokio::select! {
                result = self.round(follower) => result,
                _ = sight.changed() => continue,
            };
            match result {
                Ok(()) => backoff.reset(),
                Err(error) => {
                    self.note_failure(follower, &error);
                    if !self.forbidden {
                        backoff.wait(&error).await;
                    }
                }
            }
        }
    }

    async fn list(&mut self, follower: &Follower) -> Result<(), ApiError> {
        if let Some(freshness) = self.feed.relist {
            let freshness = if self.watched.resource == Resource::Events { Freshness::Consistent } else { freshness };
            self.feed.position = follower.list(&self.feed.query, freshness).await?;
            self.feed.relist = None;
            self.note_current(follower, follower.server_time());
        }
        Ok(())
    }

    async fn round(&mut self, follower: &Follower) -> Result<(), ApiError> {
        self.list(follower).await?;
        let changed = |object, deleted| follower.observe(&object, deleted);
        self.watched.watch(&follower.api, &mut self.feed.position, self.round, changed).await?;
        if std::mem::take(&mut self.forbidden) {
            info!(namespace = self.watched.namespace, "{} can be read now", self.watched.resource);
        }
        self.note_current(follower, follower.server_time() - DRAIN.as_secs() as i64);
        Ok(())
    }

    fn note_current(&self, follower: &Follower, now: Time) {
        if self.watched.resource == Resource::Pods {
            follower.monitor.update(|ledger| ledger.advance_pods(follower.scope, now));
        }
    }

    fn note_failure(&mut self, follower: &Follower, error: &ApiError) {
        let (resource, namespace) = (self.watched.resource, self.watched.namespace.as_deref());
        if error.is(StatusCode::GONE) {
            return self.feed.expire();
        }
        follower.monitor.watch_errors.with_label_values(&[resource.name()]).inc();
        if !error.is(StatusCode::FORBIDDEN) {
            warn!(namespace, "cannot read {resource}: {error}");
        } else if !std::mem::replace(&mut self.forbidden, true) {
            warn!(namespace, "no right to list and watch {resource}, so {}; everything else works", self.loss);
        }
        if self.forbidden {
            self.feed.expire();
            follower.monitor.update(|ledger| {
                ledger.begin_list(follower.scope, resource);
                ledger.end_list(follower.scope, resource);
            });
        }
    }
}
