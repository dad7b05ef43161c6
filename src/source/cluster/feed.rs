//! Lists and watches of one resource.

use std::time::{Duration, Instant};

use hyper::StatusCode;
use tracing::warn;

use super::frames::{Decoder, Frame, MAX_OBJECT_BYTES};
use super::stream::FrameStream;
use super::{Api, ApiError};
use crate::model::Resource;
use crate::source::wire::Object;
use crate::time::Time;

const PAGE_SIZE: &str = "500";
/// An API server that does not stream its lists encodes all of one before it sends a byte.
const LIST_PATIENCE: Duration = Duration::from_secs(40);
const PATIENCE: Duration = Duration::from_secs(5);
/// The server sends a backlog at once, so this much silence means that it has all come.
const BACKLOG_SILENCE: Duration = Duration::from_millis(200);

/// Which objects to ask for.
#[derive(Clone)]
pub struct Query {
    pub resource: Resource,
    /// None for all.
    pub namespace: Option<String>,
    pub labels: String,
    pub fields: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Freshness {
    /// From the API server's cache in one response, which is the fast path, unless that is older than this revision.
    Cached {
        at_least: u64,
    },
    Consistent,
}

/// What a consistent read says about the cluster as a whole.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub revision: u64,
    /// On the API server's clock, and no later than when the request was sent.
    pub time: Time,
    pub sent: Instant,
}

impl Query {
    pub fn new(resource: Resource, namespace: Option<String>) -> Self {
        Self { resource, namespace, labels: String::new(), fields: String::new() }
    }

    /// The Pods that Jobs made, in any phase. Every Kubernetes version sets this label.
    pub fn job_pods(namespace: Option<String>) -> Self {
        Self { labels: "job-name".into(), ..Self::new(Resource::Pods, namespace) }
    }

    pub(super) fn with_fields(&self, fields: &str) -> Self {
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
        format!(
            "{group}{namespace}/{}?{}",
            self.resource,
            form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
        )
    }

    /// The objects as they are now.
    pub async fn fetch(&self, api: &Api) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::new();
        self.list(api, Freshness::Consistent, |object| objects.push(object)).await?;
        Ok(objects)
    }

    /// Returns the list's revision.
    pub(super) async fn list(
        &self,
        api: &Api,
        mut freshness: Freshness,
        mut found: impl FnMut(Object),
    ) -> Result<u64, ApiError> {
        let mut token = String::new();
        'pages: loop {
            let path = match freshness {
                Freshness::Cached { .. } => self.path(&[("resourceVersion", "0")]),
                Freshness::Consistent => self.path(&[("limit", PAGE_SIZE), ("continue", &token)]),
            };
            let mut frames = FrameStream::new(api.get_protobuf(&path, true, LIST_PATIENCE).await?, Decoder::for_list());
            let Some(Frame::Page { revision, continue_token }) = frames.next(LIST_PATIENCE).await? else {
                return Err(ApiError::Malformed);
            };
            if matches!(freshness, Freshness::Cached { at_least } if revision < at_least) {
                freshness = Freshness::Consistent;
                continue 'pages;
            }
            while let Some(frame) = frames.next(LIST_PATIENCE / 2).await? {
                self.object(frame).into_iter().for_each(|(object, _)| found(object));
            }
            if continue_token.is_empty() {
                return Ok(revision);
            }
            (token, freshness) = (continue_token, Freshness::Consistent);
        }
    }

    /// Delivers each change after `position`, with whether it is a deletion, for the whole of `duration`.
    ///
    /// An open watch proves nothing, since its connection may have died in silence. One that the server ends on time
    /// was alive until then.
    pub(super) async fn watch(
        &self,
        api: &Api,
        position: &mut u64,
        duration: Duration,
        mut changed: impl FnMut(Object, bool),
    ) -> Result<(), ApiError> {
        let end = Instant::now() + duration;
        let mut frames = self.open_watch(api, *position, duration).await?;
        while let Some(frame) = frames.next_batched(end.saturating_duration_since(Instant::now()) + PATIENCE).await? {
            match frame {
                Frame::Error(code) => return Err(watch_error(code)),
                Frame::Expired { .. } => return Err(watch_error(StatusCode::GONE.into())),
                Frame::Bookmark(revision) => *position = revision.max(*position),
                frame => {
                    let Some((object, deleted)) = self.object(frame) else { continue };
                    *position = object.metadata().revision().max(*position);
                    changed(object, deleted);
                }
            }
        }
        // The margin is for clocks that run at slightly different rates.
        if Instant::now() + duration / 50 < end { Err(ApiError::Malformed) } else { Ok(()) }
    }

    /// Delivers the deletions in `(after, through]`, which no list shows, as far as the server still has them.
    pub(super) async fn replay_deletions(
        &self,
        api: &Api,
        mut after: u64,
        through: u64,
        mut deleted: impl FnMut(Object),
    ) -> Result<(), ApiError> {
        let replay = async {
            let mut frames = self.open_watch(api, after, LIST_PATIENCE).await?;
            loop {
                let (object, is_deletion) = match frames.next(BACKLOG_SILENCE).await {
                    Err(ApiError::Timeout) if frames.is_between_frames() => return Ok(()),
                    frame => match frame?.ok_or(ApiError::Malformed)? {
                        Frame::Error(code) => return Err(watch_error(code)),
                        // A quiet namespace's saved position is soon too old, while what it missed is not.
                        Frame::Expired { oldest } if after < oldest && oldest < through => {
                            after = oldest;
                            frames = self.open_watch(api, after, LIST_PATIENCE).await?;
                            continue;
                        }
                        Frame::Expired { .. } => return Ok(()),
                        frame => match self.object(frame) {
                            Some(change) => change,
                            None => continue,
                        },
                    },
                };
                let revision = object.metadata().revision();
                if is_deletion && revision <= through {
                    deleted(object);
                }
                if revision >= through {
                    return Ok(());
                }
            }
        };
        replay.await.or_else(|error| if error.is(StatusCode::GONE) { Ok(()) } else { Err(error) })
    }

    async fn open_watch(&self, api: &Api, position: u64, duration: Duration) -> Result<FrameStream, ApiError> {
        let (position, seconds) = (position.to_string(), duration.as_secs().to_string());
        let path = self.path(&[
            ("watch", "1"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", &position),
            ("timeoutSeconds", &seconds),
        ]);
        Ok(FrameStream::new(api.get_protobuf(&path, false, 2 * PATIENCE).await?, Decoder::for_watch()))
    }

    /// A consistent list that matches nothing. It is cheap, and unlike a watch it fails while etcd is down.
    pub(super) async fn probe(&self, api: &Api) -> Result<Probe, ApiError> {
        // With a namespace it is one key. Without, the server may read every object from etcd to compare the names.
        let namespace = self.namespace.clone().or(Some("default".into()));
        let path =
            Self { namespace, ..self.with_fields("metadata.name=cronjob-exporter-probe") }.path(&[("timeout", "5s")]);
        let sent = Instant::now();
        let mut frames = FrameStream::new(api.get_protobuf(&path, false, 2 * PATIENCE).await?, Decoder::for_list());
        let time = frames.date.ok_or(ApiError::Malformed)? - sent.elapsed().as_secs() as i64;
        let Some(Frame::Page { revision, .. }) = frames.next(PATIENCE).await? else { return Err(ApiError::Malformed) };
        // Only a response that is read to its end leaves a connection that can be used again.
        while frames.next(PATIENCE).await?.is_some() {}
        Ok(Probe { revision, time, sent })
    }

    /// One unusable object must not hide all the others.
    fn object(&self, frame: Frame) -> Option<(Object, bool)> {
        let resource = self.resource.name();
        let Frame::Object { bytes, deleted } = frame else {
            if frame == Frame::Oversized {
                warn!(resource, "skipped an object larger than the limit of {} MiB", MAX_OBJECT_BYTES >> 20);
            }
            return None;
        };
        let object =
            Object::decode(self.resource, &bytes).inspect_err(|_| warn!(resource, "skipped an unreadable object"));
        Some((object.ok()?, deleted))
    }
}

fn watch_error(code: u16) -> ApiError {
    StatusCode::from_u16(code)
        .map_or(ApiError::Malformed, |code| ApiError::Status { code, retry_after: Duration::ZERO })
}
