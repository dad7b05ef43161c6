//! Keeps what cannot be read back from the cluster, across restarts and between replicas.

mod configmap;
mod file;
pub mod format;
mod store;

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use tokio::sync::watch;
use tokio::task::yield_now;
use tracing::{debug, info, warn};

use self::format::{Encoder, Positions, Unreadable};
pub use self::store::{BUCKETS, Store, bucket_uids};
use self::store::{Part, Stored, Version};
use crate::ledger::Snapshot;
use crate::model::Uid;
use crate::monitor::Monitor;

const SAVE_INTERVAL: Duration = Duration::from_secs(25);
/// Until a first save, a crash leaves no position to replay from.
const FIRST_SAVE_AFTER: Duration = Duration::from_secs(5);
const LAST_SAVE_TIMEOUT: Duration = Duration::from_secs(20);
const PARALLEL_READS: usize = 4;
const WRITE_ATTEMPTS: usize = 5;

pub struct Checkpoint {
    store: Store,
    monitor: Arc<Monitor>,
    /// What is known to be in the store, for each part.
    known: Vec<Option<Known>>,
    /// The CronJobs that were loaded, until the first sync has shown whose they are.
    loaded: Vec<Uid>,
    saved_positions: Positions,
}

#[derive(Clone)]
struct Known {
    version: Version,
    fingerprint: u64,
}

impl Checkpoint {
    pub fn new(store: Store, monitor: Arc<Monitor>) -> Self {
        Self {
            known: vec![None; store.parts().len()],
            store,
            monitor,
            loaded: Vec::new(),
            saved_positions: Positions::new(),
        }
    }

    /// Writes nothing. A damaged part is left out, and set aside by the first save.
    pub async fn load(&mut self) -> Result<()> {
        // The positions are read first, so that they are never newer than the rest.
        let parts = self.store.parts().into_iter().enumerate().rev();
        let store = &self.store;
        let mut reads = stream::iter(parts).map(|(index, part)| async move { (index, store.read(&part).await, part) });
        let head = reads.next().await;
        let mut reads =
            stream::iter(futures_util::future::OptionFuture::from(head).await).chain(reads.buffered(PARALLEL_READS));
        while let Some((index, stored, part)) = reads.next().await {
            let place = || format!("cannot load the checkpoint in {}", store.describe(&part));
            let Stored { bytes, version } = stored.with_context(place)?;
            match bytes.as_deref().map(format::decode).transpose().map(Option::unwrap_or_default) {
                Ok(contents) => {
                    self.monitor.restore_positions(&contents.positions);
                    self.loaded.extend(contents.cronjobs.iter().map(|saved| saved.uid));
                    self.known[index] = Some(absorb(&self.monitor, contents.cronjobs, version));
                }
                Err(unreadable) => warn!("{}: {unreadable}", place()),
            }
        }
        Ok(())
    }

    /// Saves what has changed until `stop` does, and once more then.
    pub async fn keep(mut self, mut stop: watch::Receiver<()>) {
        let mut failing = false;
        let mut stopping = false;
        let mut wait = FIRST_SAVE_AFTER;
        while !stopping {
            stopping = tokio::time::timeout(wait, stop.changed()).await.is_ok();
            if !self.monitor.health().ready {
                continue;
            }
            let started = Instant::now();
            let patience = if stopping { LAST_SAVE_TIMEOUT } else { Duration::MAX };
            let saved =
                tokio::time::timeout(patience, self.save(stopping)).await.unwrap_or_else(|late| Err(late.into()));
            match (&saved, std::mem::replace(&mut failing, saved.is_err())) {
                (Err(error), false) => warn!("{error:#}"),
                (Ok(()), true) => info!("the checkpoint is being saved again"),
                _ => {}
            }
            self.monitor.note_checkpoint(failing);
            wait = SAVE_INTERVAL.saturating_sub(started.elapsed()).max(FIRST_SAVE_AFTER);
        }
    }

    async fn save(&mut self, last: bool) -> Result<()> {
        let started = Instant::now();
        self.set_aside_if_foreign().await.context("cannot set the checkpoint aside")?;
        // Taken before the rest, which then covers at least all that came before them.
        let (positions, last_changes) = self.monitor.positions();
        let moved = last && positions != self.saved_positions;
        let parts = self.store.parts();
        let place = |store: &Store, part| format!("cannot save the checkpoint in {}", store.describe(part));
        // No part is written while any might be a newer release's.
        for (index, part) in parts.iter().enumerate() {
            self.learn(index, part).await.with_context(|| place(&self.store, part))?;
        }
        let mut bytes = 0;
        for (index, part) in parts.iter().enumerate() {
            let positions = part.has_positions.then_some((&positions, (moved, &last_changes[..])));
            bytes += self.save_part(index, part, positions).await.with_context(|| place(&self.store, part))?;
        }
        if bytes > 0 {
            self.saved_positions = positions;
            debug!(bytes, milliseconds = started.elapsed().as_millis() as u64, "saved the checkpoint");
        }
        Ok(())
    }

    /// UIDs are unique to a cluster, so a checkpoint that shares none with this one is of no use here.
    async fn set_aside_if_foreign(&mut self) -> Result<()> {
        let any_known = || self.loaded.iter().any(|&uid| self.monitor.knows(uid));
        if !self.loaded.is_empty() && self.monitor.health().synced && !any_known() {
            for (index, part) in self.store.parts().iter().enumerate() {
                let stored = self.store.read(part).await?;
                // Another replica may have been here first.
                if self.known[index].take().is_some_and(|known| known.version == stored.version) {
                    self.store.set_aside(part, &stored).await?;
                }
            }
            self.monitor.count_checkpoint_error();
            warn!("set the checkpoint aside: it is from another cluster, or none of its CronJobs is left");
        }
        self.loaded = Vec::new();
        Ok(())
    }

    /// Reads the part unless it is known, and takes in what another replica may have written.
    async fn learn(&mut self, index: usize, part: &Part) -> Result<Known> {
        loop {
            if let Some(known) = &self.known[index] {
                return Ok(known.clone());
            }
            let stored = self.store.read(part).await?;
            match stored.bytes.as_deref().map(format::decode).transpose().map(Option::unwrap_or_default) {
                Ok(contents) => self.known[index] = Some(absorb(&self.monitor, contents.cronjobs, stored.version)),
                Err(Unreadable::Damaged) => {
                    self.store.set_aside(part, &stored).await?;
                    self.monitor.count_checkpoint_error();
                    warn!("set aside the damaged checkpoint in {}", self.store.describe(part));
                }
                Err(newer) => return Err(newer.into()),
            }
        }
    }

    /// With the positions comes whatever else should cause a write when it changes. Returns the bytes written.
    async fn save_part(
        &mut self,
        index: usize,
        part: &Part,
        positions: Option<(&Positions, impl Hash)>,
    ) -> Result<usize> {
        for _ in 0..WRITE_ATTEMPTS {
            let known = self.learn(index, part).await?;
            let mut fingerprint = Fingerprint::default();
            for bucket in part.buckets.clone() {
                fingerprint = fingerprint.with(self.cronjobs(bucket).await);
            }
            let fingerprint = fingerprint.with(positions.as_ref().map(|(_, changes)| changes)).0.finish();
            if fingerprint == known.fingerprint {
                return Ok(0);
            }
            let bytes =
                self.encode(part, positions.as_ref().map_or(&Positions::new(), |(positions, _)| positions)).await?;
            let version = self.store.write(part, &bytes, &known.version).await?;
            self.known[index] = version.map(|version| Known { version, fingerprint });
            if self.known[index].is_some() {
                return Ok(bytes.len());
            }
        }
        bail!("others keep writing it at the same time")
    }

    /// A bucket at a time, so that the ledger is never copied whole and a scrape never waits for long.
    async fn cronjobs(&self, bucket: u64) -> Vec<Snapshot> {
        yield_now().await;
        self.monitor.snapshots(bucket_uids(bucket))
    }

    async fn encode(&self, part: &Part, positions: &Positions) -> Result<Vec<u8>> {
        let mut encoder = Encoder::new(positions);
        for bucket in part.buckets.clone() {
            encoder = encoder.with(self.cronjobs(bucket).await);
        }
        let bytes = encoder.finish();
        if bytes.len() <= self.store.max_bytes() {
            return Ok(bytes);
        }
        bail!("it is too large; use more shards")
    }
}

fn absorb(monitor: &Monitor, cronjobs: Vec<Snapshot>, version: Version) -> Known {
    let known = Known { version, fingerprint: Fingerprint::default().with(&cronjobs).0.finish() };
    monitor.merge(cronjobs);
    known
}

/// Tells whether a part needs to be written.
#[derive(Default)]
struct Fingerprint(twox_hash::XxHash3_64);

impl Fingerprint {
    fn with(mut self, items: impl IntoIterator<Item = impl Hash>) -> Self {
        items.into_iter().for_each(|item| item.hash(&mut self.0));
        self
    }
}
