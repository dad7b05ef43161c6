//! Writes what has changed.
//!
//! Changes gather in the head. Once writing them again and again has cost as much as a bucket, the next bucket in
//! turn is rewritten, and takes them over. The changes that it held before are no longer needed by then, since every
//! other bucket has been rewritten since.
//!
//! Invariants, which hold after every single write:
//! - A bucket's records, with the changes in all newer buckets and in the head, give each record as a ledger had it.
//! - The positions move only with the last write of a save, so they are never newer than a record.
//! - A writer writes nothing but the head and the next bucket, each by compare-and-swap. So once it has written both,
//!   every other replica's next write fails, and its own index is exactly what the store holds.

use anyhow::{Context, Result, bail};

use super::format::Positions;
use super::format::v2::{self, BucketHeader, Change, Delta, Encoder, Fingerprint, Piece, RecordId};
use super::index::{Entry, bucket_of};
use super::reader::{BucketState, Layout};
use super::records::{Key, Pacer, Records};
use super::shortening::Shortening;
use super::store::{BUCKETS, Part, Store};
use crate::model::CronJobRef;
use crate::time::Time;

/// Before compression. A bucket needs room for this much beside its records.
const MAX_HEAD_CHANGE_BYTES: usize = 128 << 10;
/// A smaller bucket is reckoned at this, for the metadata that its rewrite and the head's then take.
const MIN_REWRITE_COST: usize = 2 << 10;
/// So many new records, as in a first save, go straight to their buckets and not through the journal.
const MANY_NEW_RECORDS: usize = 256;

/// After an error it no longer knows what the store holds, and must be dropped.
pub(super) struct Writer {
    layout: Layout,
    /// The records have been compared with what was read. From then on, only those that changed are.
    has_compared: bool,
    /// It has written the head and the next bucket.
    is_owner: bool,
    /// The bytes of the head's writes since a bucket was rewritten.
    spent_on_head: usize,
}

/// What the records are complete up to. It must have been taken before them.
#[derive(Default)]
pub(super) struct Progress {
    pub positions: Positions,
    /// Older positions than these are worth a write even if no record has changed.
    pub least_positions: Positions,
    pub time: Time,
}

impl Progress {
    pub fn is_ahead_of(&self, stored: &Positions) -> bool {
        self.least_positions.iter().any(|(scope, &least)| stored.get(scope).copied().unwrap_or(0) < least)
    }
}

/// A bucket that fits, and the records in it.
struct Rewritten<'a> {
    bytes: Vec<u8>,
    entries: Vec<(&'a Key, Entry)>,
}

impl Writer {
    pub fn new(layout: Layout) -> Self {
        Self { layout, has_compared: false, is_owner: false, spent_on_head: 0 }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Returns the bytes written.
    pub async fn save(
        &mut self,
        store: &Store,
        records: &impl Records,
        changed: Vec<Key>,
        progress: &Progress,
    ) -> Result<usize> {
        let must_write = !self.layout.outdated.is_empty() || progress.is_ahead_of(&self.layout.head.positions);
        let mut unsaved = self.queue(records, changed);
        let mut bytes = 0;
        if !self.is_owner {
            unsaved = self.differing(records, unsaved).await;
            if unsaved.is_empty() && !must_write {
                return Ok(0);
            }
            bytes += self.write_head(store).await?;
        }
        loop {
            let changes_before = self.layout.head.changes.len();
            if !self.must_bypass_journal(&unsaved) {
                self.add_to_head(records, &mut unsaved).await;
            }
            let has_news = !unsaved.is_empty() || self.layout.head.changes.len() > changes_before;
            if bytes == 0 && !has_news && !must_write {
                return Ok(0);
            }
            if !unsaved.is_empty() || self.is_rewrite_due() {
                bytes += self.rewrite_next_bucket(store, records, &mut unsaved).await?;
            }
            let is_done = unsaved.is_empty() && self.layout.outdated.is_empty();
            if is_done {
                self.layout.head.positions.clone_from(&progress.positions);
                self.layout.head.saved_at = progress.time.unix();
            }
            bytes += self.write_head(store).await?;
            if is_done {
                store.finish().await.with_context(|| failure(store, Part::Head))?;
                return Ok(bytes);
            }
        }
    }

    /// The keys to look at, which are taken from the end. UIDs come first, since a CronJob of format 1 must be there
    /// under its name before it is removed under its UID.
    fn queue(&mut self, records: &impl Records, mut keys: Vec<Key>) -> Vec<Key> {
        if !self.has_compared {
            keys.extend(records.keys());
            self.has_compared = true;
        }
        keys.sort_unstable();
        keys.dedup();
        keys.sort_by_key(|key| !matches!(key, Key::CronJob(CronJobRef::Uid(_))));
        keys
    }

    /// Those whose records are not what the store has.
    async fn differing(&mut self, records: &impl Records, keys: Vec<Key>) -> Vec<Key> {
        let (mut differing, mut pacer) = (Vec::new(), Pacer::default());
        for key in keys {
            differing.extend(self.difference(records, &key).map(|_| key));
            pacer.step().await;
        }
        differing
    }

    /// A record's new entry and its change, unless it is what the store has.
    fn difference(&mut self, records: &impl Records, key: &Key) -> Option<(Entry, Change)> {
        let id = self.id_of(records, key)?;
        let pieces = pieces(records, key, self.layout.shortening(bucket_of(id)));
        let (stored, fingerprint) = (&self.layout.index.get(key)?.fingerprint, Fingerprint::of(&pieces));
        if *stored == fingerprint {
            return None;
        }
        let delta = Delta::between(stored, &fingerprint, pieces);
        Some((Entry { id, fingerprint }, Change { id, delta }))
    }

    /// Places a new record. None if there is no such record, nor was.
    fn id_of(&mut self, records: &impl Records, key: &Key) -> Option<RecordId> {
        match self.layout.index.get(key) {
            Some(entry) => Some(entry.id),
            None => Some(self.layout.index.place(key, &records.get(key)?)),
        }
    }

    /// A bucket of format 1 takes no changes, since its records have no ids.
    fn must_bypass_journal(&self, unsaved: &[Key]) -> bool {
        let is_new = |key: &&Key| self.layout.index.get(key).is_none_or(|entry| entry.fingerprint.is_empty());
        !self.layout.outdated.is_empty() || unsaved.iter().filter(is_new).count() >= MANY_NEW_RECORDS
    }

    /// Takes as many of the keys as there is room for.
    async fn add_to_head(&mut self, records: &impl Records, unsaved: &mut Vec<Key>) {
        let mut size: usize = self.layout.head.changes.iter().map(Change::size).sum();
        let mut pacer = Pacer::default();
        while size < MAX_HEAD_CHANGE_BYTES {
            let Some(key) = unsaved.pop() else { break };
            pacer.step().await;
            let Some((entry, change)) = self.difference(records, &key) else { continue };
            size += change.size();
            self.layout.head.changes.push(change);
            if entry.fingerprint.is_empty() {
                self.layout.index.remove(&key);
            } else {
                self.layout.index.insert(&key, entry);
            }
        }
    }

    /// Rewriting once the head has cost as much as the bucket will gives the fewest bytes in the long run.
    fn is_rewrite_due(&self) -> bool {
        if !self.is_owner || !self.layout.outdated.is_empty() {
            return true;
        }
        let bucket = self.layout.buckets[self.next_bucket()].unwrap_or_default();
        let head_bytes = || Encoder::head(&self.layout.head).len();
        !self.layout.head.changes.is_empty() && self.spent_on_head + head_bytes() >= bucket.bytes.max(MIN_REWRITE_COST)
    }

    fn next_bucket(&self) -> usize {
        self.layout.head.next_turn as usize % BUCKETS
    }

    async fn write_head(&mut self, store: &Store) -> Result<usize> {
        self.layout.head.serial = self.layout.head.serial.wrapping_add(1);
        let bytes = write(store, Part::Head, Encoder::head(&self.layout.head)).await?;
        self.layout.outdated.retain(|&part| part != Part::Head);
        self.spent_on_head += bytes;
        Ok(bytes)
    }

    async fn rewrite_next_bucket(
        &mut self,
        store: &Store,
        records: &impl Records,
        unsaved: &mut Vec<Key>,
    ) -> Result<usize> {
        let (turn, bucket) = (self.layout.head.next_turn, self.next_bucket());
        let part = Part::Bucket(bucket);
        let with_id = |key| Some((self.id_of(records, &key).filter(|&id| bucket_of(id) == bucket)?, key));
        let members: Vec<(RecordId, Key)> = records.keys().into_iter().filter_map(with_id).collect();
        let mut changes = std::mem::take(&mut self.layout.head.changes);
        changes.retain(|change| bucket_of(change.id) != bucket);
        let mut header = BucketHeader { turn, next_turn: self.turn_after(turn), shortening: 0, changes };

        for shortening in self.layout.shortening(bucket).candidates() {
            header.shortening = shortening.steps();
            let Some(rewritten) = encode_bucket(&header, records, &members, store.max_bytes()).await else { continue };
            let bytes = write(store, part, rewritten.bytes).await?;
            let index = &mut self.layout.index;
            unsaved.retain(|key| index.get(key).is_some_and(|entry| bucket_of(entry.id) != bucket));
            index.clear_bucket(bucket);
            rewritten.entries.into_iter().for_each(|(key, entry)| index.insert(key, entry));
            self.layout.buckets[bucket] = Some(BucketState { bytes, shortening });
            self.layout.outdated.retain(|&other| other != part);
            self.layout.head.next_turn = header.next_turn;
            (self.is_owner, self.spent_on_head) = (true, 0);
            return Ok(bytes);
        }
        bail!("{}: it is too large; use more shards", failure(store, part))
    }

    /// Passes over buckets that have never had a record, so that a small cluster has few ConfigMaps.
    fn turn_after(&self, turn: u32) -> u32 {
        let is_in_use = |turn: &u32| {
            let bucket = *turn as usize % BUCKETS;
            self.layout.buckets[bucket].is_some() || self.layout.index.uses_bucket(bucket)
        };
        let same_bucket = turn.wrapping_add(BUCKETS as u32);
        (1..BUCKETS as u32).map(|step| turn.wrapping_add(step)).find(is_in_use).unwrap_or(same_bucket)
    }
}

/// None if it does not fit.
async fn encode_bucket<'a>(
    header: &BucketHeader,
    records: &impl Records,
    members: &'a [(RecordId, Key)],
    max_bytes: usize,
) -> Option<Rewritten<'a>> {
    let (mut encoder, mut entries, mut pacer) = (Encoder::bucket(header), Vec::new(), Pacer::default());
    for (id, key) in members {
        let pieces = pieces(records, key, Shortening::new(header.shortening));
        if !pieces.is_empty() {
            encoder.add(*id, &pieces);
            entries.push((key, Entry { id: *id, fingerprint: Fingerprint::of(&pieces) }));
        }
        if encoder.exceeds(max_bytes) {
            return None;
        }
        pacer.step().await;
    }
    Some(Rewritten { bytes: encoder.finish(), entries }).filter(|rewritten| rewritten.bytes.len() <= max_bytes)
}

/// No pieces if there is nothing to keep.
fn pieces(records: &impl Records, key: &Key, shortening: Shortening) -> Vec<Piece> {
    let record = records.get(key).and_then(|record| shortening.apply(record));
    record.as_ref().map(v2::to_pieces).unwrap_or_default()
}

async fn write(store: &Store, part: Part, bytes: Vec<u8>) -> Result<usize> {
    let length = bytes.len();
    store.write(part, bytes).await.with_context(|| failure(store, part))?;
    Ok(length)
}

fn failure(store: &Store, part: Part) -> String {
    format!("cannot save the checkpoint in {}", store.describe(part))
}
