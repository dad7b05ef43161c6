//! Where a checkpoint is kept, and how it is divided there.

use std::io;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::configmap::{self, ConfigMap};
use super::file;
use crate::client::Api;
use crate::model::{Name, Uid};

/// Part of the format, and of the chart's RBAC.
pub const BUCKETS: u64 = 32;

pub fn bucket_uids(bucket: u64) -> RangeInclusive<Uid> {
    let width = u64::MAX / BUCKETS + 1;
    Uid(bucket * width)..=Uid(bucket * width + (width - 1))
}

pub enum Store {
    File(PathBuf),
    ConfigMaps(Arc<Api>, Name),
}

/// What is read and written as one.
#[derive(Clone)]
pub(super) struct Part {
    pub buckets: Range<u64>,
    pub has_positions: bool,
}

/// Differs after every write. None if nothing is there.
pub(super) type Version = Option<String>;

#[derive(Default)]
pub(super) struct Stored {
    pub bytes: Option<Vec<u8>>,
    pub version: Version,
}

impl Store {
    /// The positions come last: they vouch for all the other parts.
    pub(super) fn parts(&self) -> Vec<Part> {
        match self {
            Self::File(_) => vec![Part { buckets: 0..BUCKETS, has_positions: true }],
            Self::ConfigMaps(..) => {
                let buckets = (0..BUCKETS).map(|bucket| Part { buckets: bucket..bucket + 1, has_positions: false });
                buckets.chain([Part { buckets: 0..0, has_positions: true }]).collect()
            }
        }
    }

    pub(super) fn max_bytes(&self) -> usize {
        match self {
            Self::File(_) => usize::MAX,
            Self::ConfigMaps(..) => configmap::MAX_BYTES,
        }
    }

    pub(super) fn describe(&self, part: &Part) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::ConfigMaps(api, name) => format!("ConfigMap {}/{}", name.namespace, config_map(api, name, part).name),
        }
    }

    pub(super) async fn read(&self, part: &Part) -> Result<Stored> {
        Ok(match self {
            Self::File(path) => on_disk(path, file::read).await?,
            Self::ConfigMaps(api, name) => config_map(api, name, part).read().await?,
        })
    }

    /// Returns the new version, or nothing if the part must be read again first.
    pub(super) async fn write(&self, part: &Part, bytes: &[u8], expected: &Version) -> Result<Option<Version>> {
        Ok(match self {
            Self::File(path) => {
                let (bytes, expected) = (bytes.to_vec(), expected.clone());
                on_disk(path, move |path| file::write(path, &bytes, &expected)).await?
            }
            Self::ConfigMaps(api, name) => config_map(api, name, part).write(bytes, expected).await?,
        })
    }

    pub(super) async fn set_aside(&self, part: &Part, stored: &Stored) -> Result<()> {
        match (self, &stored.bytes) {
            (_, None) => {}
            (Self::File(path), _) => on_disk(path, file::set_aside).await?,
            (Self::ConfigMaps(api, name), Some(bytes)) => {
                config_map(api, name, part).set_aside(bytes, &stored.version).await?
            }
        }
        Ok(())
    }
}

/// A disk that hangs must not stop the serving.
async fn on_disk<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T> {
    let path = path.to_owned();
    Ok(spawn_blocking(move || work(&path)).await??)
}

fn config_map<'a>(api: &'a Api, name: &'a Name, part: &Part) -> ConfigMap<'a> {
    let suffix = if part.has_positions { String::new() } else { format!("-{}", part.buckets.start) };
    ConfigMap { api, namespace: &name.namespace, name: format!("{}{suffix}", name.name) }
}
