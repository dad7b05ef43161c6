//! Cuts protobuf lists and watches into objects as their bytes arrive, so that no response is ever held whole.

use bytes::{Buf, Bytes, BytesMut};
use prost::Message;

pub use crate::client::MAX_OBJECT_BYTES;
use crate::model::Uid;

/// Enough of an oversized object to tell which it is.
const HEAD_BYTES: usize = 4096;
const MAGIC: &[u8] = b"k8s\0";
const LENGTH_DELIMITED: u64 = 2;
const MAX_HEADER_BYTES: usize = 20;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not the answer of a Kubernetes API server")]
pub struct Malformed;

impl From<prost::DecodeError> for Malformed {
    fn from(_: prost::DecodeError) -> Self {
        Self
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Frame {
    /// Comes before a list's items.
    Page {
        revision: u64,
        continue_token: String,
    },
    Object {
        bytes: Bytes,
        deleted: bool,
    },
    Oversized {
        identity: Option<Identity>,
        deleted: bool,
    },
    Bookmark(u64),
    /// An HTTP status, delivered inside a watch.
    Error(u16),
    /// A 410 that names the oldest revision from which the server can still deliver.
    Expired {
        oldest: u64,
    },
}

/// Which object it is, and which version of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity {
    pub uid: Uid,
    pub revision: u64,
}

impl Identity {
    /// It needs only the object's first bytes, and the rest may be anything.
    pub fn of(object: &[u8]) -> Option<Self> {
        let metadata = field(object, 1)?;
        let text = |tag| str::from_utf8(field(metadata, tag)?).ok();
        Some(Self { uid: Uid::of(text(5)?), revision: text(6)?.parse().ok()? })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Magic,
    Envelope,
    /// With the bytes of the list that are yet to be read.
    Items(usize),
    Watch,
}

pub struct Decoder {
    pub buffer: BytesMut,
    state: State,
    to_skip: usize,
}

impl Decoder {
    pub fn for_list() -> Self {
        Self { buffer: BytesMut::new(), state: State::Magic, to_skip: 0 }
    }

    pub fn for_watch() -> Self {
        Self { state: State::Watch, ..Self::for_list() }
    }

    /// Whether the response may end here.
    pub fn is_complete(&self) -> bool {
        self.to_skip == 0 && (self.state == State::Items(0) || self.state == State::Watch && self.buffer.is_empty())
    }

    /// The next frame, or nothing until more is put in `buffer`.
    pub fn next_frame(&mut self) -> Result<Option<Frame>, Malformed> {
        loop {
            let skipped = self.to_skip.min(self.buffer.len());
            self.buffer.advance(skipped);
            self.to_skip -= skipped;
            match self.state {
                _ if self.buffer.len() < MAGIC.len() && self.state == State::Magic || self.buffer.is_empty() => {
                    return Ok(None);
                }
                State::Magic if self.buffer.split_to(MAGIC.len()) == MAGIC => self.state = State::Envelope,
                State::Magic => return Err(Malformed),
                State::Items(0) => self.buffer.clear(),
                State::Envelope => {
                    let Some((tag, header, length)) = field_header(&self.buffer)? else { return Ok(None) };
                    self.buffer.advance(header);
                    if tag == 2 { self.state = State::Items(length) } else { self.to_skip = length }
                }
                State::Items(left) => {
                    let Some((tag, header, length)) = field_header(&self.buffer)? else { return Ok(None) };
                    let left = left.checked_sub(header).and_then(|left| left.checked_sub(length)).ok_or(Malformed)?;
                    let frame = self.take(header, length, |bytes| list_frame(tag, bytes))?;
                    if frame.is_some() {
                        self.state = State::Items(left);
                    }
                    return Ok(frame);
                }
                State::Watch => {
                    let Some(&length) = self.buffer.first_chunk() else { return Ok(None) };
                    return self.take(length.len(), u32::from_be_bytes(length) as usize, watch_frame);
                }
            }
        }
    }

    fn take(
        &mut self,
        header: usize,
        length: usize,
        read: impl Fn(Bytes) -> Result<Frame, Malformed>,
    ) -> Result<Option<Frame>, Malformed> {
        if length > MAX_OBJECT_BYTES {
            let Some(head) = self.buffer.get(header..header + HEAD_BYTES) else { return Ok(None) };
            let frame = if self.state == State::Watch { oversized_event(head) } else { oversized(Some(head), false) };
            self.buffer.advance(header);
            self.to_skip = length;
            return Ok(Some(frame));
        }
        if self.buffer.len() < header + length {
            return Ok(None);
        }
        self.buffer.advance(header);
        read(self.buffer.split_to(length).freeze()).map(Some)
    }
}

/// A field's tag, and the sizes of its header and its content.
fn field_header(bytes: &[u8]) -> Result<Option<(u64, usize, usize)>, Malformed> {
    let mut rest = bytes;
    let mut varint = || prost::decode_length_delimiter(&mut rest);
    match varint().and_then(|key| Ok((key as u64, varint()?))) {
        Ok((key, length)) if key & 7 == LENGTH_DELIMITED => Ok(Some((key >> 3, bytes.len() - rest.len(), length))),
        Err(_) if bytes.len() < MAX_HEADER_BYTES => Ok(None),
        _ => Err(Malformed),
    }
}

/// As much of a field's content as is there.
fn field(mut message: &[u8], wanted: u64) -> Option<&[u8]> {
    loop {
        let (tag, header, length) = field_header(message).ok()??;
        let rest = &message[header..];
        if tag == wanted {
            return Some(&rest[..length.min(rest.len())]);
        }
        message = rest.get(length..)?;
    }
}

fn oversized(head: Option<&[u8]>, deleted: bool) -> Frame {
    Frame::Oversized { identity: head.and_then(Identity::of), deleted }
}

fn oversized_event(head: &[u8]) -> Frame {
    let object = || field(field(field(head, 2)?, 1)?.strip_prefix(MAGIC)?, 2);
    oversized(object(), field(head, 1) == Some(b"DELETED"))
}

fn list_frame(tag: u64, bytes: Bytes) -> Result<Frame, Malformed> {
    match tag {
        1 => {
            let ListMetadata { resource_version, continue_token } = Message::decode(bytes)?;
            Ok(Frame::Page { revision: resource_version.parse().or(Err(Malformed))?, continue_token })
        }
        2 => Ok(Frame::Object { bytes, deleted: false }),
        _ => Err(Malformed),
    }
}

fn watch_frame(bytes: Bytes) -> Result<Frame, Malformed> {
    let WatchEvent { kind, object: Extension { mut raw } } = Message::decode(bytes)?;
    if !raw.starts_with(MAGIC) {
        return Err(Malformed);
    }
    let Envelope { raw: bytes } = Message::decode(raw.split_off(MAGIC.len()))?;
    match &kind[..] {
        b"ADDED" | b"MODIFIED" => Ok(Frame::Object { bytes, deleted: false }),
        b"DELETED" => Ok(Frame::Object { bytes, deleted: true }),
        b"BOOKMARK" => Ok(Frame::Bookmark(Bookmark::decode(bytes)?.metadata.revision())),
        b"ERROR" => {
            let Status { message, code } = Message::decode(bytes)?;
            error_frame(&message, code.into())
        }
        _ => Err(Malformed),
    }
}

pub(super) fn error_frame(message: &str, code: i64) -> Result<Frame, Malformed> {
    let revisions = message.strip_prefix("too old resource version: ").and_then(|rest| rest.strip_suffix(')'));
    match revisions.and_then(|revisions| revisions.split_once('(')?.1.parse().ok()) {
        Some(oldest) => Ok(Frame::Expired { oldest }),
        None => Ok(Frame::Error(code.try_into().or(Err(Malformed))?)),
    }
}

#[derive(Message)]
struct ListMetadata {
    #[prost(string, tag = 2)]
    resource_version: String,
    #[prost(string, tag = 3)]
    continue_token: String,
}

#[derive(Message)]
struct WatchEvent {
    #[prost(bytes = "bytes", tag = 1)]
    kind: Bytes,
    #[prost(message, required, tag = 2)]
    object: Extension,
}

#[derive(Message)]
struct Extension {
    #[prost(bytes = "bytes", tag = 1)]
    raw: Bytes,
}

#[derive(Message)]
struct Envelope {
    #[prost(bytes = "bytes", tag = 2)]
    raw: Bytes,
}

#[derive(Message)]
struct Bookmark {
    #[prost(message, required, tag = 1)]
    metadata: crate::source::wire::Metadata,
}

#[derive(Message)]
struct Status {
    #[prost(string, tag = 3)]
    message: String,
    #[prost(int32, tag = 6)]
    code: i32,
}
