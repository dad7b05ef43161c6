//! Where a checkpoint is kept: a head and 32 buckets, each read and written as a whole.

mod configmap;
mod file;
#[cfg(test)]
pub(super) mod memory;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use self::configmap::ConfigMaps;
use self::file::StateFile;
use crate::client::Api;
use crate::model::Name;

/// Part of the format, and of the chart's RBAC.
pub(super) const BUCKETS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Bucket(usize),
    Head,
}

impl Part {
    /// The head comes last.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..BUCKETS).map(Self::Bucket).chain([Self::Head])
    }
}

/// The part is no longer as this process last read or wrote it.
#[derive(Debug, thiserror::Error)]
#[error("others keep writing it at the same time")]
pub(super) struct Conflict;

pub struct Store(Backend);

enum Backend {
    File(StateFile),
    ConfigMaps(ConfigMaps),
    #[cfg(test)]
    Memory(memory::Client),
}

macro_rules! on_backend {
    ($store:ident, $backend:ident => $call:expr) => {
        match &$store.0 {
            Backend::File($backend) => $call,
            Backend::ConfigMaps($backend) => $call,
            #[cfg(test)]
            Backend::Memory($backend) => $call,
        }
    };
}

impl Store {
    pub fn file(path: PathBuf) -> Self {
        Self(Backend::File(StateFile::new(path)))
    }

    /// `name` is the head's.
    pub fn config_maps(api: Arc<Api>, name: Name) -> Self {
        Self(Backend::ConfigMaps(ConfigMaps::new(api, name)))
    }

    /// Of one part.
    pub(super) fn max_bytes(&self) -> usize {
        on_backend!(self, backend => backend.max_bytes())
    }

    pub(super) fn describe(&self, part: Part) -> String {
        on_backend!(self, backend => backend.describe(part))
    }

    /// The head must be read before the buckets. None if the part is not there.
    pub(super) async fn read(&self, part: Part) -> Result<Option<Vec<u8>>> {
        on_backend!(self, backend => backend.read(part).await)
    }

    /// A compare-and-swap, which fails with [`Conflict`].
    pub(super) async fn write(&self, part: Part, bytes: Vec<u8>) -> Result<()> {
        on_backend!(self, backend => backend.write(part, bytes).await)
    }

    /// Ends a series of writes, the last of which was the head's. A file takes them all at once, and only now.
    pub(super) async fn finish(&self) -> Result<()> {
        match &self.0 {
            Backend::File(file) => file.finish().await,
            _ => Ok(()),
        }
    }

    /// Leaves the part alone if it has changed since it was read, since another replica has then been there first.
    /// A file is set aside as a whole.
    pub(super) async fn set_aside(&self, part: Part) -> Result<()> {
        on_backend!(self, backend => backend.set_aside(part).await)
    }
}
