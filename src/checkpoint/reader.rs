//! Reads a store: each bucket's records, with the changes that the journal has for them.
//!
//! The buckets are read from the newest back to the oldest. All changes to a bucket's records are then known by the
//! time that it is read, and nothing but those changes has to be held.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};

use super::format::v2::{self, BucketHeader, Change, Delta, Fingerprint, Head, Piece, RecordId};
use super::format::{self, Contents, Record, Unreadable};
use super::index::{Entry, Index, bucket_of};
use super::records::{Key, Pacer};
use super::shortening::Shortening;
use super::store::{BUCKETS, Conflict, Part, Store};
use crate::ledger::Snapshot;

const PARALLEL_READS: usize = 4;
/// A lost head takes three, and each bucket that is rewritten meanwhile one more.
const MAX_PASSES: usize = 8;

/// What a store holds, short of the records themselves.
#[derive(Default)]
pub(super) struct Layout {
    pub head: Head,
    pub buckets: [Option<BucketState>; BUCKETS],
    pub index: Index,
    pub damaged: Vec<Part>,
    /// The parts that have format 1.
    pub outdated: Vec<Part>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct BucketState {
    pub bytes: usize,
    pub shortening: Shortening,
}

impl Layout {
    pub fn shortening(&self, bucket: usize) -> Shortening {
        self.buckets[bucket].unwrap_or_default().shortening
    }

    pub fn most_shortening(&self) -> Shortening {
        (0..BUCKETS).map(|bucket| self.shortening(bucket)).max().unwrap_or_default()
    }
}

/// Writes nothing. Where it has to start over, `take` gets a record again, in the same or a newer version.
pub(super) async fn read(store: &Store, mut take: impl FnMut(Record)) -> Result<Layout> {
    // The head has the positions, and is read first so that they are never newer than the records.
    let (mut head, mut damaged, mut outdated) = (Head::default(), Vec::new(), Vec::new());
    match read_part(store, Part::Head).await?.map(|bytes| decode(store, Part::Head, &bytes)).transpose()? {
        None => {}
        Some(Some(Contents::Head(stored))) => head = stored,
        Some(Some(Contents::Format1(positions, snapshots))) => {
            head.positions = positions;
            outdated.push(Part::Head);
            take_all(snapshots, &mut take).await;
        }
        Some(_) => damaged.push(Part::Head),
    }
    for _ in 0..MAX_PASSES {
        let layout = Layout { head, damaged: damaged.clone(), outdated: outdated.clone(), ..Layout::default() };
        let mut pass = Pass { layout, journal: Default::default(), take: &mut take };
        let Some(newer) = pass.read_buckets(store).await? else { return Ok(pass.layout) };
        // The head was lost, or its writer was killed before it, or is at work. That bucket has the head's changes.
        head = Head { next_turn: newer.next_turn, changes: Vec::new(), ..pass.layout.head };
    }
    bail!(Conflict)
}

pub(super) async fn read_part(store: &Store, part: Part) -> Result<Option<Vec<u8>>> {
    store.read(part).await.with_context(|| failure(store, part))
}

/// None if it is damaged.
fn decode(store: &Store, part: Part, bytes: &[u8]) -> Result<Option<Contents>> {
    match format::decode(bytes) {
        Err(Unreadable::Damaged) => Ok(None),
        contents => contents.map(Some).with_context(|| failure(store, part)),
    }
}

fn failure(store: &Store, part: Part) -> String {
    format!("cannot load the checkpoint in {}", store.describe(part))
}

async fn take_all(snapshots: Vec<Snapshot>, take: &mut impl FnMut(Record)) {
    let mut pacer = Pacer::default();
    for snapshot in snapshots {
        take(Record::CronJob(Box::new(snapshot)));
        pacer.step().await;
    }
}

/// One reading of all the buckets.
struct Pass<F> {
    layout: Layout,
    /// For each bucket that is still to be read, the changes to each record, newest first.
    journal: [BTreeMap<RecordId, Vec<Delta>>; BUCKETS],
    take: F,
}

impl<F: FnMut(Record)> Pass<F> {
    /// Stops at a bucket that is newer than the head, and returns its header.
    async fn read_buckets(&mut self, store: &Store) -> Result<Option<BucketHeader>> {
        let next_turn = self.layout.head.next_turn;
        let newest_first: Vec<usize> = (0..BUCKETS).rev().map(|age| (next_turn as usize + age) % BUCKETS).collect();
        self.note(self.layout.head.changes.clone(), &newest_first);
        let reads = stream::iter(newest_first.clone()).map(|bucket| read_part(store, Part::Bucket(bucket)));
        let mut reads = reads.buffered(PARALLEL_READS).enumerate();
        while let Some((place, bytes)) = reads.next().await {
            let (bucket, older) = (newest_first[place], &newest_first[place + 1..]);
            let part = Part::Bucket(bucket);
            let Some(bytes) = bytes? else {
                self.take_records(bucket, [].into_iter()).await;
                continue;
            };
            let mut state = BucketState { bytes: bytes.len(), ..BucketState::default() };
            let is_whole = match decode(store, part, &bytes)? {
                Some(Contents::Bucket(header, records)) if is_sound(&header, bucket) => {
                    if header.turn >= next_turn {
                        return Ok(Some(header));
                    }
                    // One that was restored from a backup has changes that the others have long taken in.
                    if next_turn - header.turn <= BUCKETS as u32 {
                        self.note(header.changes, older);
                    }
                    state.shortening = Shortening::new(header.shortening);
                    self.take_records(bucket, records).await
                }
                Some(Contents::Format1(_, snapshots)) => {
                    self.layout.outdated.push(part);
                    take_all(snapshots, &mut self.take).await;
                    self.take_records(bucket, [].into_iter()).await
                }
                _ => self.take_records(bucket, [None].into_iter()).await,
            };
            self.layout.buckets[bucket] = Some(state);
            if !is_whole {
                self.layout.damaged.push(part);
            }
        }
        Ok(None)
    }

    /// Notes changes that are older than all those noted so far, as far as they are to these buckets.
    fn note(&mut self, changes: Vec<Change>, buckets: &[usize]) {
        for Change { id, delta } in changes.into_iter().rev().filter(|change| buckets.contains(&bucket_of(change.id))) {
            self.journal[bucket_of(id)].entry(id).or_default().push(delta);
        }
    }

    /// Takes these, and those of the bucket that only the journal has. False if any of these makes no sense.
    async fn take_records(
        &mut self,
        bucket: usize,
        records: impl Iterator<Item = Option<(RecordId, Vec<Piece>)>>,
    ) -> bool {
        let (mut changes, mut pacer) = (std::mem::take(&mut self.journal[bucket]), Pacer::default());
        let mut is_whole = true;
        for record in records {
            is_whole &= match record.filter(|&(id, _)| bucket_of(id) == bucket) {
                Some((id, pieces)) => self.take_record(id, pieces, changes.remove(&id).unwrap_or_default()),
                None => false,
            };
            pacer.step().await;
        }
        for (id, deltas) in changes {
            self.take_record(id, Vec::new(), deltas);
            pacer.step().await;
        }
        is_whole
    }

    fn take_record(&mut self, id: RecordId, mut pieces: Vec<Piece>, newest_first: Vec<Delta>) -> bool {
        newest_first.into_iter().rev().for_each(|delta| delta.apply(&mut pieces));
        let Some(record) = v2::from_pieces(&pieces) else { return pieces.is_empty() };
        self.layout.index.insert(&Key::of(&record), Entry { id, fingerprint: Fingerprint::of(&pieces) });
        (self.take)(record);
        true
    }
}

fn is_sound(header: &BucketHeader, bucket: usize) -> bool {
    let step = header.next_turn.saturating_sub(header.turn) as usize;
    header.turn as usize % BUCKETS == bucket && (1..=BUCKETS).contains(&step)
}
