//! Values that several kinds of piece hold. Whatever their bytes, they read as something that is safe to reckon with.

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::codes::Code;
use crate::model::{self, Cause};
use crate::time::{END_OF_TIME, Seconds, Time};

pub(super) type Labels = Box<[(CompactString, CompactString)]>;

/// Eight bytes, since a hash would take more as a varint.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Hash([u8; 8]);

impl Hash {
    pub fn new(hash: u64) -> Self {
        Self(hash.to_le_bytes())
    }

    pub fn get(self) -> u64 {
        u64::from_le_bytes(self.0)
    }

    pub fn uid(self) -> model::Uid {
        model::Uid(self.get())
    }
}

/// Seconds since 1970.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Instant(i64);

/// Seconds from the [`Instant`] of the same piece, which mostly takes one byte and not five.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Offset(i64);

impl Instant {
    pub fn new(time: Time) -> Self {
        Self(time.unix())
    }

    pub fn get(self) -> Time {
        Time::from_unix(self.0)
    }

    pub fn offset_to(self, time: Time) -> Offset {
        Offset(time.unix() - self.0)
    }

    pub fn plus(self, offset: Offset) -> Time {
        Time::from_unix(self.0.saturating_add(offset.0))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Length(u64);

impl Length {
    pub fn new(seconds: Seconds) -> Self {
        Self(seconds.max(0) as u64)
    }

    pub fn get(self) -> Seconds {
        self.0.min(END_OF_TIME.unix() as u64) as Seconds
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Name {
    namespace: CompactString,
    name: CompactString,
}

impl Name {
    pub fn new(name: &model::Name) -> Self {
        Self { namespace: name.namespace.clone(), name: name.name.clone() }
    }

    pub fn get(self) -> model::Name {
        model::Name { namespace: self.namespace, name: self.name }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Fault {
    cause: Code<Cause>,
    exit_code: Option<i32>,
    container: Option<CompactString>,
    node: Option<CompactString>,
}

impl Fault {
    pub fn new(fault: &model::Fault) -> Self {
        let model::Fault { cause, exit_code, container, node } = fault.clone();
        let [container, node] = [container, node].map(|name| name.as_deref().map(Into::into));
        Self { cause: Code(cause), exit_code, container, node }
    }

    pub fn get(self) -> model::Fault {
        let [container, node] = [self.container, self.node].map(|name| name.as_deref().map(Into::into));
        model::Fault { cause: self.cause.0, exit_code: self.exit_code, container, node }
    }
}
