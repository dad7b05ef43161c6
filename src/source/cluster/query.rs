//! The requests that read a resource: lists, reads by name, probes and watches.

use std::time::Duration;

use tokio::time::{Instant, timeout};
use tracing::{debug, warn};

use super::stream::{Item, ItemStream, RawObject};
use crate::client::{Api, ApiError, Pace};
use crate::model::{Name, Resource};
use crate::source::wire::Object;
use crate::time::Time;

const PAGE_SIZE: &str = "500";
/// An API server that does not stream its lists encodes all of one before it sends a byte.
const LIST_TIMEOUT: Duration = Duration::from_secs(40);
/// For one key. The server is asked to give up a little sooner, so that it can say why.
const READ_TIMEOUT: Duration = Duration::from_secs(7);
const SERVER_READ_TIMEOUT: &str = "5s";
const PROBED_NAME: &str = "cronjob-exporter-probe";

/// Which objects to ask for.
#[derive(Clone)]
pub struct Query {
    pub resource: Resource,
    /// None for all.
    pub namespace: Option<String>,
    pub labels: String,
    pub fields: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Freshness {
    /// From the API server's cache in one response, which is the fast path, unless that is older than this revision.
    Cached {
        at_least: u64,
    },
    Consistent,
}

/// What storage holds under one name.
pub(super) struct Stored {
    pub object: Option<RawObject>,
    /// Of the resource as a whole.
    pub revision: u64,
    pub date: Option<Time>,
}

impl Query {
    pub fn new(resource: Resource, namespace: Option<String>) -> Self {
        Self { resource, namespace, labels: String::new(), fields: String::new() }
    }

    /// The Pods that Jobs made, in any phase. Every Kubernetes version sets this label.
    pub fn job_pods(namespace: Option<String>) -> Self {
        Self { labels: "job-name".into(), ..Self::new(Resource::Pods, namespace) }
    }

    pub fn with_fields(&self, fields: &str) -> Self {
        Self { fields: fields.into(), ..self.clone() }
    }

    fn path(&self, parameters: &[(&str, &str)]) -> String {
        let group = match self.resource {
            Resource::CronJobs | Resource::Jobs => "/apis/batch/v1",
            Resource::Pods | Resource::Events | Resource::Namespaces => "/api/v1",
        };
        let namespace = self.namespace.as_ref().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        let selectors = [("labelSelector", self.labels.as_str()), ("fieldSelector", &self.fields)];
        let pairs = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        format!("{group}{namespace}/{}?{query}", self.resource)
    }

    /// The objects as they are now.
    pub async fn fetch(&self, api: &Api) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::new();
        let found = |raw: RawObject| match raw.decode(self.resource) {
            Ok(object) => objects.push(object),
            Err(why) => warn!(resource = self.resource.name(), "skipped an object: {why}"),
        };
        self.list(api, Freshness::Consistent, found).await?;
        Ok(objects)
    }

    /// Returns the list's revision.
    pub(super) async fn list(
        &self,
        api: &Api,
        mut freshness: Freshness,
        mut found: impl FnMut(RawObject),
    ) -> Result<u64, ApiError> {
        let (resource, namespace, started) = (self.resource.name(), self.namespace.as_deref(), Instant::now());
        let (mut token, mut objects) = (String::new(), 0_usize);
        loop {
            let path = match freshness {
                Freshness::Cached { .. } => self.path(&[("resourceVersion", "0")]),
                Freshness::Consistent => self.path(&[("limit", PAGE_SIZE), ("continue", &token)]),
            };
            let mut items = ItemStream::of_list(api.get_stream(&path, Pace::Prompt, LIST_TIMEOUT).await?)?;
            let Some(Item::Page { revision, continue_token }) = timeout(LIST_TIMEOUT, items.next()).await?? else {
                return Err(ApiError::Malformed);
            };
            if matches!(freshness, Freshness::Cached { at_least } if revision < at_least) {
                debug!(resource, namespace, revision, "the cache is older than what was seen; listing from storage");
                freshness = Freshness::Consistent;
                continue;
            }
            while let Some(item) = timeout(LIST_TIMEOUT / 2, items.next()).await?? {
                let Item::Object(object) = item else { return Err(ApiError::Malformed) };
                objects += 1;
                found(object);
            }
            if continue_token.is_empty() {
                let (cached, milliseconds) = (freshness != Freshness::Consistent, started.elapsed().as_millis() as u64);
                debug!(resource, namespace, objects, revision, cached, milliseconds, "listed");
                return Ok(revision);
            }
            (token, freshness) = (continue_token, Freshness::Consistent);
        }
    }

    /// Reads one key of storage, now or as it was at a revision. It is a list, so that `get` is not one more right.
    pub(super) async fn read(&self, api: &Api, name: &Name, at: Option<u64>) -> Result<Stored, ApiError> {
        let by_name = self.with_fields(&format!("metadata.name={}", name.name));
        let revision = at.map(|revision| revision.to_string()).unwrap_or_default();
        let path = Self { namespace: Some(name.namespace.to_string()), ..by_name }.path(&[
            ("resourceVersion", &revision),
            ("resourceVersionMatch", if at.is_some() { "Exact" } else { "" }),
            ("timeout", SERVER_READ_TIMEOUT),
        ]);
        let mut items = ItemStream::of_list(api.get_stream(&path, Pace::Prompt, READ_TIMEOUT).await?)?;
        let read = async {
            let Some(Item::Page { revision, .. }) = items.next().await? else { return Err(ApiError::Malformed) };
            let mut stored = Stored { object: None, revision, date: items.date };
            while let Some(Item::Object(object)) = items.next().await? {
                stored.object = Some(object);
            }
            Ok(stored)
        };
        timeout(READ_TIMEOUT, read).await?
    }

    /// A consistent read of nothing. It is cheap, and unlike a watch it fails while etcd is out of reach.
    pub(super) async fn probe(&self, api: &Api) -> Result<Stored, ApiError> {
        // With a namespace it is one key. Without, the server may read every object from etcd to compare the names.
        self.read(api, &Name::new(self.namespace.as_deref().unwrap_or("default"), PROBED_NAME), None).await
    }

    /// The changes after `position`, until the server ends the watch. The timeout is for the answer's headers.
    pub(super) async fn watch(
        &self,
        api: &Api,
        position: u64,
        duration: Duration,
        limit: Duration,
    ) -> Result<ItemStream, ApiError> {
        let path = self.path(&[
            ("watch", "1"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &position.to_string()),
            ("timeoutSeconds", &duration.as_secs().to_string()),
        ]);
        ItemStream::of_watch(api.get_stream(&path, Pace::Batched, limit).await?)
    }
}
