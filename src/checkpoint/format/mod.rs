//! The bytes of one part of a checkpoint: a plain line with the format, and then gzip, whose checksum reveals damage.
//!
//! Each format has types of its own, and one conversion between those and the [`Record`]s of today.

mod v1;
pub mod v2;

use std::collections::BTreeMap;
use std::io::BufRead;

use crate::alerting;
use crate::ledger::Snapshot;

const VERSION: u64 = 2;
const SIGNATURE: &str = "cronjob-exporter checkpoint ";

/// How far the Job watch of each namespace had come.
pub type Positions = BTreeMap<String, u64>;

/// What is saved and restored as a whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    CronJob(Box<Snapshot>),
    Alerts(Box<alerting::Snapshot>),
}

#[derive(Debug)]
pub enum Contents {
    Format1(Positions, Vec<Snapshot>),
    Head(v2::Head),
    Bucket(v2::BucketHeader, v2::BucketRecords),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is damaged")]
    Damaged,
    #[error("it has format {0}, from a newer release, and is left as it is")]
    Newer(u64),
}

/// That of the format which is written.
pub fn first_line() -> String {
    format!("{SIGNATURE}{VERSION}\n")
}

/// Gives a snapshot the order that the ledger relies on, whatever was read. One that a ledger made has it already.
fn put_in_order(mut snapshot: Snapshot) -> Snapshot {
    let Snapshot { timing, slots, open_runs, .. } = &mut snapshot;
    timing.past.iter_mut().for_each(|period| period.until = period.until.min(timing.owed_since));
    timing.past.sort_by_key(|period| period.until);
    slots.newest_started = open_runs.iter().filter_map(|run| run.slot).chain(slots.newest_started).max();
    snapshot
}

pub fn decode(mut bytes: &[u8]) -> Result<Contents, Unreadable> {
    let mut line = String::new();
    bytes.read_line(&mut line).or(Err(Unreadable::Damaged))?;
    let contents = match line.strip_prefix(SIGNATURE).and_then(|version| version.trim_end().parse().ok()) {
        Some(1) => v1::decode(bytes),
        Some(VERSION) => v2::decode(bytes),
        Some(version) if version > VERSION => return Err(Unreadable::Newer(version)),
        _ => None,
    };
    contents.ok_or(Unreadable::Damaged)
}
