//! Against ConfigMaps in memory, on tokio's paused clock.

mod fleet;
mod layout;
mod records;
mod replicas;

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::format::Record;
use super::reader::{self, Layout};
use super::records::{Key, Records};
use super::store::Store;
use super::store::memory::Server;
use super::writer::{Progress, Writer};
use crate::time::Time;

/// 2027-01-12 00:00 UTC.
const T: Time = Time::from_unix(1_799_712_000);

type Shared = Arc<Mutex<Server>>;
type Plain = BTreeMap<Key, Record>;

impl Records for Plain {
    fn keys(&self) -> Vec<Key> {
        self.keys().cloned().collect()
    }

    fn get(&self, key: &Key) -> Option<Record> {
        self.get(key).cloned()
    }
}

fn plain(records: impl IntoIterator<Item = Record>) -> Plain {
    records.into_iter().map(|record| (Key::of(&record), record)).collect()
}

async fn load(store: &Store) -> (Plain, Layout) {
    let mut records = Plain::new();
    let layout = reader::read(store, |record| drop(records.insert(Key::of(&record), record))).await.unwrap();
    (records, layout)
}

/// As a process that has just started would.
async fn save(store: &Store, records: &Plain) -> anyhow::Result<Writer> {
    let mut writer = Writer::new(load(store).await.1);
    writer.save(store, records, Vec::new(), &at_position(1)).await?;
    Ok(writer)
}

fn at_position(position: u64) -> Progress {
    let positions = BTreeMap::from([("*".into(), position)]);
    Progress { least_positions: positions.clone(), positions, time: T }
}
