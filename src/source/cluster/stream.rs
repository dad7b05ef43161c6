//! The objects of one response, read as they arrive.

use std::io::Write;

use bytes::Bytes;
use flate2::write::GzDecoder;
use http_body_util::BodyExt;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, DATE};
use hyper::{Response, StatusCode};

use super::frames::{Decoder, Frame, Identity, Malformed};
use super::json::{self, JsonDecoder};
use crate::client::{ApiError, Body};
use crate::model::Resource;
use crate::source::wire::Object;
use crate::time::Time;

/// Lists compress thirtyfold, so only this much is inflated at a time.
const INFLATE_STEP: usize = 2048;

impl From<Malformed> for ApiError {
    fn from(_: Malformed) -> Self {
        Self::Malformed
    }
}

pub(super) enum Item {
    /// Comes before a list's objects.
    Page {
        revision: u64,
        continue_token: String,
    },
    Object(RawObject),
    Bookmark(u64),
    /// The watch began before the oldest revision from which the server can still deliver.
    Expired {
        oldest: u64,
    },
}

/// An object that has not been decoded, since often its identity is all that is wanted.
pub(super) struct RawObject {
    content: Content,
    pub deleted: bool,
}

enum Content {
    Protobuf(Bytes),
    Json(Bytes),
    Oversized(Option<Identity>),
}

impl RawObject {
    pub fn json(bytes: Bytes) -> Self {
        Self { content: Content::Json(bytes), deleted: false }
    }

    pub fn identity(&self) -> Option<Identity> {
        match &self.content {
            Content::Protobuf(bytes) => Identity::of(bytes),
            Content::Json(bytes) => json::identity(bytes),
            Content::Oversized(identity) => *identity,
        }
    }

    /// The error says what is wrong with the object, and never quotes it.
    pub fn decode(&self, resource: Resource) -> Result<Object, &'static str> {
        match &self.content {
            Content::Protobuf(bytes) => Object::decode(resource, bytes).or(Err("it is unreadable")),
            Content::Json(bytes) => from_json(resource, bytes).or(Err("it is unreadable")),
            Content::Oversized(_) => Err("it is larger than the limit of 4 MiB"),
        }
    }
}

fn from_json(resource: Resource, bytes: &[u8]) -> serde_json::Result<Object> {
    Ok(match resource {
        Resource::CronJobs => Object::CronJob(serde_json::from_slice(bytes)?),
        Resource::Jobs => Object::Job(serde_json::from_slice(bytes)?),
        Resource::Pods => Object::Pod(serde_json::from_slice(bytes)?),
        Resource::Events => Object::Event(serde_json::from_slice(bytes)?),
        Resource::Namespaces => Object::Namespace(serde_json::from_slice(bytes)?),
    })
}

enum Format {
    Protobuf(Decoder),
    Json(JsonDecoder),
}

impl Format {
    fn push(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        match self {
            Self::Protobuf(decoder) => decoder.buffer.extend_from_slice(bytes),
            Self::Json(decoder) => decoder.push(bytes)?,
        }
        Ok(())
    }

    fn next_item(&mut self) -> Result<Option<Item>, ApiError> {
        let (frame, content): (_, fn(Bytes) -> Content) = match self {
            Self::Protobuf(decoder) => (decoder.next_frame()?, Content::Protobuf),
            Self::Json(decoder) => (decoder.next_frame(), Content::Json),
        };
        let Some(frame) = frame else { return Ok(None) };
        Ok(Some(match frame {
            Frame::Page { revision, continue_token } => Item::Page { revision, continue_token },
            Frame::Object { bytes, deleted } => Item::Object(RawObject { content: content(bytes), deleted }),
            Frame::Oversized { identity, deleted } => {
                Item::Object(RawObject { content: Content::Oversized(identity), deleted })
            }
            Frame::Bookmark(revision) => Item::Bookmark(revision),
            Frame::Expired { oldest } => Item::Expired { oldest },
            Frame::Error(code) => return Err(StatusCode::from_u16(code).map_or(ApiError::Malformed, ApiError::status)),
        }))
    }

    fn is_complete(&self) -> bool {
        match self {
            Self::Protobuf(decoder) => decoder.is_complete(),
            Self::Json(decoder) => decoder.is_complete(),
        }
    }
}

pub(super) struct ItemStream {
    body: Body,
    format: Format,
    inflater: Option<GzDecoder<Vec<u8>>>,
    unread: Bytes,
    /// The API server's clock when it answered.
    pub date: Option<Time>,
}

impl ItemStream {
    pub fn of_list(response: Response<Body>) -> Result<Self, ApiError> {
        Self::new(response, Decoder::for_list(), JsonDecoder::for_list())
    }

    pub fn of_watch(response: Response<Body>) -> Result<Self, ApiError> {
        Self::new(response, Decoder::for_watch(), JsonDecoder::for_watch())
    }

    fn new(response: Response<Body>, protobuf: Decoder, json: JsonDecoder) -> Result<Self, ApiError> {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let format = match header(CONTENT_TYPE).and_then(|value| value.split(';').next()).unwrap_or_default() {
            kind if kind.contains("json") => Format::Json(json),
            kind if kind.starts_with("text/") => return Err(ApiError::Foreign(format!("{kind:.40}"))),
            _ => Format::Protobuf(protobuf),
        };
        let date = header(DATE).and_then(|date| jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(date).ok());
        let inflater = (header(CONTENT_ENCODING) == Some("gzip")).then(|| GzDecoder::new(Vec::new()));
        let date = date.map(|date| Time::from_unix(date.as_second()));
        Ok(Self { body: response.into_body(), format, inflater, unread: Bytes::new(), date })
    }

    /// Nothing means a clean end. It has no timeout of its own, and may be cancelled without loss.
    pub async fn next(&mut self) -> Result<Option<Item>, ApiError> {
        loop {
            if let Some(item) = self.format.next_item()? {
                return Ok(Some(item));
            }
            if self.unread.is_empty() {
                let Some(chunk) = self.body.frame().await else {
                    return if self.format.is_complete() { Ok(None) } else { Err(ApiError::Malformed) };
                };
                self.unread = chunk.map_err(|error| ApiError::transport(&error))?.into_data().unwrap_or_default();
            }
            match &mut self.inflater {
                None => self.format.push(&std::mem::take(&mut self.unread))?,
                Some(inflater) => {
                    let step = self.unread.split_to(self.unread.len().min(INFLATE_STEP));
                    inflater.write_all(&step).and_then(|()| inflater.flush()).or(Err(ApiError::Malformed))?;
                    self.format.push(inflater.get_ref())?;
                    inflater.get_mut().clear();
                }
            }
        }
    }
}
