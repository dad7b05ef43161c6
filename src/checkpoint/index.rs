//! Which records the store holds, and in which version: enough to tell what has changed, at a tenth of their size.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use super::format::Record;
use super::format::v2::{Fingerprint, RecordId};
use super::records::Key;
use super::store::BUCKETS;
use crate::model::stable_hash;

#[derive(Default)]
pub(super) struct Index {
    /// By the hash of the key, which takes less room than a name.
    entries: HashMap<u64, Entry>,
    hasher: RandomState,
    /// How many ids each bucket has given out.
    ids_used: [RecordId; BUCKETS],
}

pub(super) struct Entry {
    pub id: RecordId,
    /// Empty until the record has been written.
    pub fingerprint: Fingerprint,
}

pub(super) fn bucket_of(id: RecordId) -> usize {
    id as usize % BUCKETS
}

impl Index {
    pub fn get(&self, key: &Key) -> Option<&Entry> {
        self.entries.get(&self.hasher.hash_one(key))
    }

    pub fn insert(&mut self, key: &Key, entry: Entry) {
        let used = &mut self.ids_used[bucket_of(entry.id)];
        *used = (*used).max(entry.id / BUCKETS as RecordId + 1);
        self.entries.insert(self.hasher.hash_one(key), entry);
    }

    pub fn remove(&mut self, key: &Key) {
        self.entries.remove(&self.hasher.hash_one(key));
    }

    /// Gives a new record its id, and with that the bucket that it stays in even if its CronJob is made anew.
    pub fn place(&mut self, key: &Key, record: &Record) -> RecordId {
        // Format 1 divided by UID too, so rewriting one of its buckets replaces exactly the CronJobs that it held.
        let hash = match record {
            Record::CronJob(snapshot) => snapshot.uid.0,
            Record::Alerts(snapshot) => stable_hash(&snapshot.name.to_string()),
        };
        let bucket = (hash >> (u64::BITS - BUCKETS.ilog2())) as usize;
        let id = self.ids_used[bucket].wrapping_mul(BUCKETS as RecordId) + bucket as RecordId;
        self.insert(key, Entry { id, fingerprint: Fingerprint::default() });
        id
    }

    pub fn clear_bucket(&mut self, bucket: usize) {
        self.entries.retain(|_, entry| bucket_of(entry.id) != bucket);
    }

    pub fn uses_bucket(&self, bucket: usize) -> bool {
        self.ids_used[bucket] > 0
    }
}
