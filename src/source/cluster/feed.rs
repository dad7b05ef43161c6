//! One resource in one scope: lists it, and hands its objects to the monitor.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use hyper::StatusCode;
use tokio::sync::watch;
use tokio::time::Instant;
use tracing::{debug, warn};

use super::query::Freshness;
use super::replay::Replay;
use super::stream::RawObject;
use super::{Cluster, Query};
use crate::client::ApiError;
use crate::ledger::Scope;
use crate::model::{Observation, Resource, Uid};

/// Stands for skipped objects that are too broken to tell apart.
const UNIDENTIFIED: Uid = Uid(0);

/// How far a feed has come.
#[derive(Clone, Copy, Default)]
pub(super) struct Progress {
    /// Every change up to this revision has been delivered.
    pub position: u64,
    /// When the newest list ended. None while one is needed.
    pub listed: Option<Instant>,
    /// What happened before this instant has been delivered, unless the server's cache is behind.
    pub delivered: Option<Instant>,
    /// A watch is open, and has had time for its backlog.
    pub streaming: bool,
    /// The newest attempt was refused for lack of rights.
    pub forbidden: bool,
}

pub(super) struct Feed<'a> {
    pub cluster: &'a Cluster,
    pub scope: Scope,
    pub query: Query,
    pub progress: watch::Sender<Progress>,
    /// The next list must come from storage.
    distrusts_cache: Cell<bool>,
    /// The objects that exist and are being skipped.
    skipped: RefCell<HashSet<Uid>>,
}

/// A list that is given up halfway must not leave the ledger waiting for its end.
struct OpenList<'a>(&'a Feed<'a>);

impl Drop for OpenList<'_> {
    fn drop(&mut self) {
        let Self(feed) = self;
        feed.cluster.monitor.abandon_list(feed.scope, feed.query.resource);
    }
}

impl<'a> Feed<'a> {
    pub fn new(cluster: &'a Cluster, scope: Scope, query: Query) -> Self {
        let position = if query.resource == Resource::Jobs { cluster.monitor.position(scope) } else { 0 };
        cluster.prober.note_revision(position);
        Self {
            cluster,
            scope,
            query,
            progress: watch::Sender::new(Progress { position, ..Progress::default() }),
            distrusts_cache: Cell::new(false),
            skipped: RefCell::default(),
        }
    }

    pub fn progress(&self) -> Progress {
        *self.progress.borrow()
    }

    pub async fn wait_for(&self, condition: impl FnMut(&Progress) -> bool) {
        self.progress.subscribe().wait_for(condition).await.expect("the feed holds the sender");
    }

    /// The position cannot be watched from any more.
    pub fn expire(&self) {
        self.progress.send_modify(|progress| progress.listed = None);
    }

    pub fn distrust_cache(&self) {
        self.distrusts_cache.set(true);
        self.expire();
    }

    /// Storage has gone back. From the first revision, all deletions since the restore are replayed.
    pub fn start_over(&self) {
        self.set_position(1);
        self.distrust_cache();
    }

    pub fn set_position(&self, position: u64) {
        self.progress.send_modify(|progress| progress.position = position);
    }

    /// Moves the position on, where a checkpoint and the probe can see it too.
    pub fn reach(&self, position: u64, changed: bool) {
        self.set_position(position);
        if self.query.resource == Resource::Jobs {
            self.cluster.monitor.note_position(self.scope, position, changed);
            self.cluster.prober.note_revision(position);
        }
    }

    /// If it fails or is cancelled the position stays, so that the next list replays from the same place.
    pub async fn list(&self) -> Result<(), ApiError> {
        let (before, started) = (self.progress().position, Instant::now());
        let revision = self.list_objects(before).await?;
        if self.query.resource == Resource::Jobs && before > 0 {
            self.replay(before, revision).await;
        }
        self.distrusts_cache.set(false);
        self.reach(revision, true);
        self.progress.send_modify(|progress| {
            (progress.listed, progress.delivered) = (Some(Instant::now()), Some(started));
        });
        Ok(())
    }

    async fn list_objects(&self, at_least: u64) -> Result<u64, ApiError> {
        let (cluster, resource) = (self.cluster, self.query.resource);
        // Events have no cache, and only a consistent list of them comes in pages.
        let consistent = self.distrusts_cache.get() || resource == Resource::Events;
        let freshness = if consistent { Freshness::Consistent } else { Freshness::Cached { at_least } };
        let _turn = cluster.lists.acquire().await;
        cluster.monitor.begin_list(self.scope, resource);
        let open = OpenList(self);
        self.skipped.take();
        let revision = self.query.list(&cluster.api, freshness, |object| self.deliver(&object)).await?;
        // Any object that seems to be gone may be the one that could not be identified.
        if !self.skipped.borrow().contains(&UNIDENTIFIED) {
            std::mem::forget(open);
            cluster.monitor.end_list(self.scope, resource);
        }
        Ok(revision)
    }

    async fn replay(&self, after: u64, through: u64) {
        let (cluster, namespace) = (self.cluster, self.query.namespace.as_deref());
        match (Replay { after, through }).run(&cluster.api, &self.query, |job| self.deliver(&job)).await {
            Ok(()) => debug!(namespace, after, through, "replayed the deletions of Jobs"),
            Err(why) => {
                cluster.monitor.count_replay_failure();
                warn!(
                    namespace,
                    "cannot replay all Jobs that were deleted after revision {after}, so their outcomes may be unknown: {why}"
                );
            }
        }
    }

    /// A Role in a namespace can allow `get` on that Namespace, and never `list` or `watch`.
    pub async fn get_own_namespace(&self) -> Result<(), ApiError> {
        let Some(name) = self.cluster.monitor.namespace(self.scope) else { return Ok(()) };
        match self.cluster.api.get_bytes(&format!("/api/v1/namespaces/{name}")).await {
            Ok(bytes) => self.deliver(&RawObject::json(bytes)),
            Err(error) if error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::NOT_FOUND) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// One unusable object must not hide all the others.
    pub fn deliver(&self, raw: &RawObject) {
        let Cluster { monitor, converter, prober, .. } = self.cluster;
        // The clock rounds down, and nothing is seen before it has happened.
        let at = prober.time_at(Instant::now()) + 1;
        let observation = match raw.decode(self.query.resource) {
            Ok(object) => {
                if self.is_skipping() {
                    self.skipped.borrow_mut().remove(&Uid::of(&object.metadata().uid));
                }
                converter.observation(&object, raw.deleted, at)
            }
            Err(why) => self.skip(raw, why),
        };
        if let Some(observation) = observation {
            monitor.observe(self.scope, observation, at);
        }
    }

    fn skip(&self, raw: &RawObject, why: &str) -> Option<Observation> {
        let uid = raw.identity().map(|identity| identity.uid);
        if self.skipped.borrow_mut().insert(uid.unwrap_or(UNIDENTIFIED)) {
            warn!(resource = self.query.resource.name(), namespace = self.query.namespace, "skipped an object: {why}");
        }
        if raw.deleted {
            // Only a list can tell the ledger that it is gone.
            self.expire();
        }
        uid.map(Observation::Unreadable)
    }

    pub fn is_skipping(&self) -> bool {
        !self.skipped.borrow().is_empty()
    }
}
