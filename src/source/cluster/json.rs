//! Cuts JSON lists and watches into objects as their bytes arrive, for proxies that do not pass protobuf on.

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::Value;

use super::frames::{Frame, Identity, MAX_OBJECT_BYTES, Malformed, error_frame};
use crate::model::Uid;

/// Longer than the keys that matter.
const LONGEST_KEY: usize = 16;

#[derive(Default)]
pub struct JsonDecoder {
    is_watch: bool,
    /// How many braces and brackets are open.
    depth: usize,
    in_string: bool,
    escaped: bool,
    /// The newest string in the list's own object. When a value opens, that is its key.
    key: Vec<u8>,
    capture: Option<Capture>,
    /// Items wait here for the list's metadata, which a proxy that sorts keys puts last.
    frames: VecDeque<Frame>,
    has_page: bool,
}

/// The object that is being cut out.
struct Capture {
    depth: usize,
    /// Stops growing just past the limit.
    bytes: Vec<u8>,
}

impl JsonDecoder {
    pub fn for_list() -> Self {
        Self::default()
    }

    pub fn for_watch() -> Self {
        Self { is_watch: true, ..Self::default() }
    }

    /// Whether the response may end here.
    pub fn is_complete(&self) -> bool {
        self.depth == 0 && (self.is_watch || self.has_page)
    }

    /// The next frame, or nothing until more is pushed.
    pub fn next_frame(&mut self) -> Option<Frame> {
        if self.is_watch || self.has_page { self.frames.pop_front() } else { None }
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        bytes.iter().try_for_each(|&byte| self.step(byte))
    }

    fn step(&mut self, byte: u8) -> Result<(), Malformed> {
        if !self.in_string && byte == b'{' && self.capture.is_none() && self.is_wanted() {
            self.capture = Some(Capture { depth: self.depth, bytes: Vec::new() });
        }
        if let Some(capture) = self.capture.as_mut().filter(|capture| capture.bytes.len() <= MAX_OBJECT_BYTES) {
            capture.bytes.push(byte);
        }
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            if self.in_string && self.depth == 1 && self.key.len() < LONGEST_KEY {
                self.key.push(byte);
            }
            return Ok(());
        }
        match byte {
            b'{' => self.depth += 1,
            _ if self.depth == 0 && !byte.is_ascii_whitespace() => return Err(Malformed),
            b'[' => self.depth += 1,
            b'}' | b']' => return self.close(),
            b'"' => {
                self.in_string = true;
                if self.depth == 1 {
                    self.key.clear();
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn is_wanted(&self) -> bool {
        self.is_watch || matches!((self.depth, &self.key[..]), (1, b"metadata") | (2, b"items"))
    }

    fn close(&mut self) -> Result<(), Malformed> {
        self.depth -= 1;
        let Some(Capture { depth, bytes }) = self.capture.take_if(|capture| capture.depth == self.depth) else {
            return Ok(());
        };
        if bytes.len() > MAX_OBJECT_BYTES {
            self.frames.push_back(Frame::Oversized { identity: None, deleted: false });
        } else if self.is_watch {
            self.frames.push_back(watch_frame(&bytes)?);
        } else if depth == 1 {
            let metadata: Metadata = serde_json::from_slice(&bytes).or(Err(Malformed))?;
            let revision = metadata.resource_version.parse().or(Err(Malformed))?;
            self.frames.push_front(Frame::Page { revision, continue_token: metadata.r#continue.unwrap_or_default() });
            self.has_page = true;
        } else {
            self.frames.push_back(Frame::Object { bytes: bytes.into(), deleted: false });
        }
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: String,
    uid: Option<String>,
    r#continue: Option<String>,
}

pub(super) fn identity(object: &[u8]) -> Option<Identity> {
    #[derive(Deserialize)]
    struct Object {
        metadata: Metadata,
    }
    let Object { metadata } = serde_json::from_slice(object).ok()?;
    Some(Identity { uid: Uid::of(&metadata.uid?), revision: metadata.resource_version.parse().ok()? })
}

fn watch_frame(bytes: &[u8]) -> Result<Frame, Malformed> {
    let event: Value = serde_json::from_slice(bytes).or(Err(Malformed))?;
    let object = &event["object"];
    match event["type"].as_str() {
        Some(kind @ ("ADDED" | "MODIFIED" | "DELETED")) => {
            Ok(Frame::Object { bytes: object.to_string().into(), deleted: kind == "DELETED" })
        }
        Some("BOOKMARK") => {
            let revision = object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok());
            revision.map(Frame::Bookmark).ok_or(Malformed)
        }
        Some("ERROR") => {
            error_frame(object["message"].as_str().unwrap_or_default(), object["code"].as_i64().ok_or(Malformed)?)
        }
        _ => Err(Malformed),
    }
}
