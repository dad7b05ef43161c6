//! Keeps what cannot be read back from the cluster, across restarts and between replicas.
//!
//! [`Checkpoint`] decides when to read and to write. `reader` and `writer` know how the records are laid out in a
//! [`Store`], and `format` knows their bytes.

mod foreign;
pub mod format;
mod index;
mod reader;
mod records;
mod shortening;
mod store;
#[cfg(test)]
mod tests;
mod writer;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tracing::{debug, info, warn};

use self::foreign::Origin;
use self::format::{Contents, Positions};
use self::reader::Layout;
pub use self::store::Store;
use self::store::{Conflict, Part};
use self::writer::{Progress, Writer};
use crate::ledger::Ledger;
use crate::monitor::Monitor;

const SAVE_INTERVAL: Duration = Duration::from_secs(25);
/// Until a first save, a crash leaves no position to replay from.
const FIRST_SAVE_AFTER: Duration = Duration::from_secs(5);
const LAST_SAVE_TIMEOUT: Duration = Duration::from_secs(20);
/// How long a replica leaves the saving to another one that is at it, before it takes in what that one knows.
/// Shorter than an alert waits, so that a run which only the other saw raises none.
const STANDBY_LIMIT: Duration = Duration::from_secs(2 * 60);
const WRITE_ATTEMPTS: usize = 5;

pub struct Checkpoint {
    store: Store,
    monitor: Arc<Monitor>,
    /// None while the store has to be read before it can be written.
    writer: Option<Writer>,
    /// When the store last held nothing that this process had not taken in.
    caught_up_at: Option<Instant>,
    /// That of the head, as last read or written.
    seen_serial: u32,
    /// What was loaded, until the first sync has shown whose it is.
    origin: Option<Origin>,
    /// Something has changed since the last save that succeeded.
    is_behind: bool,
    saved_positions: Positions,
}

impl Checkpoint {
    pub fn new(store: Store, monitor: Arc<Monitor>) -> Self {
        Self {
            store,
            monitor,
            writer: None,
            caught_up_at: None,
            seen_serial: 0,
            origin: None,
            is_behind: true,
            saved_positions: Positions::new(),
        }
    }

    /// Writes nothing. A damaged part is left out, and set aside by the first save.
    pub async fn load(&mut self) -> Result<()> {
        let mut origin = Origin::default();
        let read = reader::read(&self.store, |record| {
            origin.note(&record);
            records::merge(&self.monitor, record);
        });
        let layout = match read.await {
            Err(error) if error.is::<format::Unreadable>() => {
                warn!("{error:#}");
                return Ok(());
            }
            layout => layout?,
        };
        for &part in &layout.damaged {
            warn!("cannot load the checkpoint in {}: {}", self.store.describe(part), format::Unreadable::Damaged);
        }
        self.monitor.restore_positions(&layout.head.positions);
        self.origin = Some(origin.saved_at(layout.head.saved_at));
        if layout.damaged.is_empty() {
            self.note_caught_up(&layout);
            self.writer = Some(Writer::new(layout));
        }
        Ok(())
    }

    /// Saves what has changed until `stop` does, and once more then.
    pub async fn keep(mut self, mut stop: watch::Receiver<()>) {
        let mut was_failing = false;
        let mut stopping = false;
        let mut wait = FIRST_SAVE_AFTER;
        while !stopping {
            stopping = timeout(wait, stop.changed()).await.is_ok();
            if !self.monitor.health().ready {
                continue;
            }
            let started = Instant::now();
            let limit = if stopping { LAST_SAVE_TIMEOUT } else { Duration::MAX };
            let saved = timeout(limit, self.save(stopping)).await.unwrap_or_else(|late| Err(late.into()));
            match &saved {
                Err(error) if !was_failing => warn!("{error:#}"),
                Ok(()) if was_failing => info!("the checkpoint is being saved again"),
                _ => {}
            }
            was_failing = saved.is_err();
            self.monitor.note_checkpoint(was_failing);
            wait = SAVE_INTERVAL.saturating_sub(started.elapsed()).max(FIRST_SAVE_AFTER);
        }
    }

    async fn save(&mut self, is_last: bool) -> Result<()> {
        self.set_aside_if_foreign().await.context("cannot set the checkpoint aside")?;
        let mut attempts = 1;
        loop {
            match self.try_save(is_last).await {
                Err(error) if error.is::<Conflict>() && attempts < WRITE_ATTEMPTS => attempts += 1,
                saved => return saved,
            }
        }
    }

    async fn try_save(&mut self, is_last: bool) -> Result<()> {
        let started = Instant::now();
        // Taken before the records, which then cover at least all that came before.
        let progress = self.progress(is_last);
        let mut changed = records::take_changed(&self.monitor);
        self.is_behind |= !changed.is_empty() || progress.is_ahead_of(&self.saved_positions);
        if !self.is_behind {
            return Ok(());
        }
        let Some(mut writer) = self.take_writer(is_last).await? else { return Ok(()) };
        // With what a merge has just changed, which would otherwise be a reason for one more save.
        changed.extend(records::take_changed(&self.monitor));
        let bytes = writer.save(&self.store, &*self.monitor, changed, &progress).await?;
        if bytes > 0 {
            debug!(bytes, milliseconds = started.elapsed().as_millis() as u64, "saved the checkpoint");
            self.note_caught_up(writer.layout());
        }
        (self.writer, self.is_behind, self.saved_positions) = (Some(writer), false, progress.positions);
        Ok(())
    }

    /// A position that only a bookmark has moved is not worth a write, unless it is the last.
    fn progress(&self, is_last: bool) -> Progress {
        let (positions, last_changes) = self.monitor.positions();
        let least_positions = if is_last { positions.clone() } else { last_changes };
        Progress { positions, least_positions, time: self.monitor.health().now.unwrap_or_default() }
    }

    /// None if the saving is left to another replica for now. A new writer compares every record.
    async fn take_writer(&mut self, is_last: bool) -> Result<Option<Writer>> {
        if let Some(writer) = self.writer.take() {
            return Ok(Some(writer));
        }
        let may_stand_by = !is_last && self.caught_up_at.is_some_and(|time| time.elapsed() < STANDBY_LIMIT);
        if may_stand_by && self.is_another_saving().await? {
            return Ok(None);
        }
        let writer = Writer::new(self.catch_up().await?);
        self.note_caught_up(writer.layout());
        Ok(Some(writer))
    }

    /// Whether the head has been written since the last look. Replicas see the same things, so one is enough to save.
    async fn is_another_saving(&mut self) -> Result<bool> {
        let head = reader::read_part(&self.store, Part::Head).await?;
        let Some(Ok(Contents::Head(head))) = head.as_deref().map(format::decode) else { return Ok(false) };
        let has_moved = head.serial != self.seen_serial;
        self.seen_serial = head.serial;
        Ok(has_moved)
    }

    /// Takes in all that the store holds, and sets aside what is damaged.
    async fn catch_up(&mut self) -> Result<Layout> {
        let layout = reader::read(&self.store, |record| records::merge(&self.monitor, record)).await?;
        if layout.damaged.is_empty() {
            return Ok(layout);
        }
        for &part in &layout.damaged {
            let place = self.store.describe(part);
            self.store.set_aside(part).await.with_context(|| format!("cannot set aside the checkpoint in {place}"))?;
            self.monitor.count_checkpoint_error();
            warn!("set aside the damaged checkpoint in {place}");
        }
        // The store has changed, and is read again by the next attempt.
        self.caught_up_at = None;
        Err(Conflict.into())
    }

    fn note_caught_up(&mut self, layout: &Layout) {
        (self.caught_up_at, self.seen_serial) = (Some(Instant::now()), layout.head.serial);
        self.monitor.note_checkpoint_overflow(layout.most_shortening().overflow());
    }

    async fn set_aside_if_foreign(&mut self) -> Result<()> {
        if self.origin.as_ref().is_some_and(|origin| origin.is_foreign_to(&self.monitor)) {
            (self.writer, self.caught_up_at) = (None, None);
            for part in Part::all() {
                self.store.set_aside(part).await?;
            }
            self.monitor.forget_deleted();
            self.monitor.count_checkpoint_error();
            warn!("set the checkpoint aside: it is from another cluster, or none of its CronJobs is left");
        }
        self.origin = None;
        Ok(())
    }
}

/// Saves a ledger that no server runs, such as one that was driven through made-up weeks. The store must be empty.
pub async fn write_new(store: Store, ledger: &Ledger) -> Result<()> {
    ensure!(reader::read_part(&store, Part::Head).await?.is_none(), "{} is there already", store.describe(Part::Head));
    Writer::new(Layout::default()).save(&store, ledger, Vec::new(), &Progress::default()).await.map(drop)
}

/// As [`write_new`], for a program with no runtime.
pub fn write_file(path: &Path, ledger: &Ledger) -> Result<()> {
    tokio::runtime::Builder::new_current_thread().build()?.block_on(write_new(Store::file(path.into()), ledger))
}
