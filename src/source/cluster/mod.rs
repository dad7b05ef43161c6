//! Lists and watches a cluster, and moves the ledger's "now" only as far as reading can confirm.
//!
//! ```text
//! probe    one for the process: the server's time, and whether it reaches its storage
//! watcher  five for each scope, each keeping a feed current
//! scope    for each probe: wait for the feeds, confirm the ledger's doubts against storage, advance
//! ```
//!
//! All of it runs in one task, so between two awaits nothing else touches a feed.

mod clock;
mod confirm;
mod feed;
pub mod frames;
pub mod json;
mod once;
mod probe;
mod query;
mod replay;
mod scope;
mod stream;
mod watcher;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use hyper::StatusCode;
use tokio::sync::Semaphore;

use self::feed::Feed;
use self::probe::Prober;
pub use self::query::Query;
use self::scope::ScopeWatch;
use crate::client::{Api, ApiError};
use crate::ledger::Scope;
use crate::model::Resource;
use crate::monitor::Monitor;
use crate::source::Converter;

/// For the whole process, however many namespaces it reads.
const PARALLEL_LISTS: usize = 16;
const PARALLEL_READS: usize = 8;
/// How long the first verdicts wait for Pods and Events.
const OPTIONAL_LIST_TIMEOUT: Duration = Duration::from_secs(5);

/// Failed Pods give the causes of failed runs. A Pod that succeeds shows its last state as it leaves the watch.
const NOT_SUCCEEDED: &str = "status.phase!=Succeeded";
const FAILED_CREATES: &str = "reason=FailedCreate,involvedObject.kind=CronJob";

pub struct Cluster {
    api: Arc<Api>,
    monitor: Arc<Monitor>,
    converter: Arc<Converter>,
    /// For the CronJobs' labels.
    selector: String,
    prober: Prober,
    lists: Semaphore,
    reads: Semaphore,
}

impl Cluster {
    pub fn new(api: Arc<Api>, monitor: Arc<Monitor>, converter: Arc<Converter>, selector: String) -> Self {
        let (lists, reads) = (Semaphore::new(PARALLEL_LISTS), Semaphore::new(PARALLEL_READS));
        Self { api, monitor, converter, selector, prober: Prober::default(), lists, reads }
    }

    /// Keeps the monitor current. It returns only if that has no scope.
    pub async fn follow(&self) {
        let scopes: Vec<_> = self.monitor.scopes().map(|scope| ScopeWatch::new(self, scope)).collect();
        if !scopes.is_empty() {
            tokio::join!(self.prober.run(self), join_all(scopes.iter().map(ScopeWatch::run)));
        }
    }

    /// Reads the cluster once, for a command. Pods that have succeeded tell only of attempts before the last.
    pub async fn read_once(&self, with_succeeded_pods: bool) -> Result<(), Failure> {
        let scopes: Vec<_> = self.monitor.scopes().map(|scope| Feeds::new(self, scope, with_succeeded_pods)).collect();
        if scopes.is_empty() {
            return Ok(());
        }
        let probe = once::with_retries(async || self.prober.probe(self).await).await?;
        if self.prober.link.borrow().restores > 0 {
            scopes.iter().for_each(|feeds| feeds.jobs.start_over());
        }
        try_join_all(scopes.iter().map(|feeds| feeds.read_once(probe))).await.map(drop)
    }

    /// Whether the API server answers at all, even with a refusal.
    pub async fn is_reachable(&self) -> bool {
        self.api.reconnect();
        let namespace = self.monitor.scopes().next().and_then(|scope| self.monitor.namespace(scope));
        let probed = Query::new(Resource::Jobs, namespace).probe(&self.api).await;
        probed.err().is_none_or(|error| error.is(StatusCode::FORBIDDEN))
    }
}

/// All that is read in one scope.
struct Feeds<'a> {
    cronjobs: Feed<'a>,
    jobs: Feed<'a>,
    pods: Feed<'a>,
    events: Feed<'a>,
    namespaces: Feed<'a>,
}

impl<'a> Feeds<'a> {
    fn new(cluster: &'a Cluster, scope: Scope, with_succeeded_pods: bool) -> Self {
        let namespace = cluster.monitor.namespace(scope);
        let all = |resource| Query::new(resource, namespace.clone());
        let feed = |query| Feed::new(cluster, scope, query);
        let phases = if with_succeeded_pods { "" } else { NOT_SUCCEEDED };
        // RBAC can grant a list of one name, if it is asked for like this.
        let own_name = namespace.as_ref().map(|name| format!("metadata.name={name}")).unwrap_or_default();
        Self {
            cronjobs: feed(Query { labels: cluster.selector.clone(), ..all(Resource::CronJobs) }),
            jobs: feed(all(Resource::Jobs)),
            pods: feed(Query::job_pods(namespace.clone()).with_fields(phases)),
            events: feed(all(Resource::Events).with_fields(FAILED_CREATES)),
            namespaces: feed(Query::new(Resource::Namespaces, None).with_fields(&own_name)),
        }
    }
}

/// An error, with what was being read and what to do about it.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {resource} in {}: {error}{}", self.place(), self.fix())]
pub struct Failure {
    resource: Resource,
    namespace: Option<String>,
    error: ApiError,
}

impl Failure {
    fn new(query: &Query, error: ApiError) -> Self {
        Self { resource: query.resource, namespace: query.namespace.clone(), error }
    }

    fn place(&self) -> String {
        self.namespace.as_ref().map_or("all namespaces".into(), |namespace| format!("namespace {namespace}"))
    }

    fn fix(&self) -> &'static str {
        match self.namespace {
            _ if self.error.is(StatusCode::UNAUTHORIZED) => {
                "; it did not accept the credentials, so log in again or renew the token"
            }
            _ if !self.error.is(StatusCode::FORBIDDEN) => "",
            Some(_) => "; grant list and watch on cronjobs and jobs (API group batch) there with a Role",
            None => {
                "; grant list and watch on cronjobs and jobs (API group batch) with a ClusterRole, or name your namespaces with -n"
            }
        }
    }
}
