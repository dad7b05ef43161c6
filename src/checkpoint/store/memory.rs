//! ConfigMaps in memory, for tests: counts what is written, and can end its client before any write.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use tokio::task::yield_now;

use super::{Backend, Conflict, Part, Store, configmap};

/// What etcd stores beside the data: its key, the object's type, name and label, and two entries in `managedFields`.
/// `tests/servers/checkpoint.rs` checks that a real one takes no more.
const METADATA_BYTES: usize = 700;

#[derive(Clone, Default)]
pub struct Server {
    /// Each with its version.
    pub parts: BTreeMap<Part, (usize, Vec<u8>)>,
    pub set_aside: Vec<Part>,
    pub reads: usize,
    pub writes: usize,
    pub written_bytes: usize,
    /// Writes fail once there have been this many.
    pub write_limit: Option<usize>,
    /// In place of a ConfigMap's.
    pub max_bytes: Option<usize>,
}

pub struct Client {
    server: Arc<Mutex<Server>>,
    versions: Mutex<BTreeMap<Part, Option<usize>>>,
}

impl Store {
    pub(in crate::checkpoint) fn memory(server: &Arc<Mutex<Server>>) -> Self {
        Self(Backend::Memory(Client { server: server.clone(), versions: Mutex::default() }))
    }
}

impl Server {
    fn version(&self, part: Part) -> Option<usize> {
        self.parts.get(&part).map(|&(version, _)| version)
    }
}

impl Client {
    pub fn max_bytes(&self) -> usize {
        self.server.lock().max_bytes.unwrap_or(configmap::MAX_BYTES)
    }

    pub fn describe(&self, part: Part) -> String {
        format!("{part:?}")
    }

    pub async fn read(&self, part: Part) -> Result<Option<Vec<u8>>> {
        yield_now().await;
        let mut server = self.server.lock();
        server.reads += 1;
        self.versions.lock().insert(part, server.version(part));
        Ok(server.parts.get(&part).map(|(_, bytes)| bytes.clone()))
    }

    pub async fn write(&self, part: Part, bytes: Vec<u8>) -> Result<()> {
        yield_now().await;
        let mut server = self.server.lock();
        ensure!(server.write_limit.is_none_or(|limit| server.writes < limit), "the limit of writes is reached");
        ensure!(self.knows(&server, part), Conflict);
        server.writes += 1;
        server.written_bytes += bytes.len() + METADATA_BYTES;
        let version = server.writes;
        server.parts.insert(part, (version, bytes));
        self.versions.lock().insert(part, Some(version));
        Ok(())
    }

    pub async fn set_aside(&self, part: Part) -> Result<()> {
        let mut server = self.server.lock();
        if self.knows(&server, part) && server.parts.remove(&part).is_some() {
            server.set_aside.push(part);
        }
        Ok(())
    }

    fn knows(&self, server: &Server, part: Part) -> bool {
        self.versions.lock().get(&part).copied().flatten() == server.version(part)
    }
}
