//! Format 2. After its first line, a part is gzipped postcard: a header, and in a bucket the records.
//!
//! postcard stores no names, so the order of every field and variant under this module is part of the format.

mod alerts;
mod codes;
mod cronjob;
mod delta;
mod history;
mod runs;
mod values;

use std::io::{Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

pub use self::delta::{Delta, Fingerprint, Piece};
use super::{Contents, Positions, Record, first_line, put_in_order};

/// Bounds the memory that reading a part can take.
const MAX_INFLATED_BYTES: usize = 64 << 20;
const IN_MEMORY: &str = "a Vec takes any write";

/// Names a record in the journal. Its remainder by the number of buckets is the record's bucket.
pub type RecordId = u32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub id: RecordId,
    pub delta: Delta,
}

impl Change {
    pub fn size(&self) -> usize {
        to_bytes(self).len()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// Differs in every write, since the API server ignores one that changes nothing.
    pub serial: u32,
    /// The turn of the bucket that is to be rewritten next.
    pub next_turn: u32,
    /// The time of the writer's view, in seconds since 1970.
    pub saved_at: i64,
    pub positions: Positions,
    /// Since a bucket was last rewritten, oldest first.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BucketHeader {
    /// Counts the rewrites. Its remainder by the number of buckets is the bucket.
    pub turn: u32,
    pub next_turn: u32,
    /// By how many steps its records were shortened to fit.
    pub shortening: u8,
    /// To other buckets' records, between the rewrite before and this one.
    pub changes: Vec<Change>,
}

#[derive(Serialize, Deserialize)]
enum Header<H, B> {
    Head(H),
    Bucket(B),
}

/// A bucket's records, which are taken apart one at a time. An item is None where the bytes make no sense.
#[derive(Debug)]
pub struct BucketRecords {
    bytes: Vec<u8>,
    offset: usize,
}

impl Iterator for BucketRecords {
    type Item = Option<(RecordId, Vec<Piece>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.bytes.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let taken = postcard::take_from_bytes::<(RecordId, Vec<&[u8]>)>(rest).ok();
        self.offset = self.bytes.len() - taken.as_ref().map_or(0, |(_, rest)| rest.len());
        Some(taken.map(|((id, pieces), _)| (id, pieces.into_iter().map(Vec::from).collect())))
    }
}

pub(super) fn decode(compressed: &[u8]) -> Option<Contents> {
    let mut bytes = Vec::new();
    GzDecoder::new(compressed).take(MAX_INFLATED_BYTES as u64 + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() > MAX_INFLATED_BYTES {
        return None;
    }
    let (header, rest) = postcard::take_from_bytes(&bytes).ok()?;
    let offset = bytes.len() - rest.len();
    Some(match header {
        Header::Head(head) => Contents::Head(head),
        Header::Bucket(header) => Contents::Bucket(header, BucketRecords { bytes, offset }),
    })
}

pub struct Encoder {
    gzip: GzEncoder<Vec<u8>>,
    inflated: usize,
}

impl Encoder {
    pub fn head(head: &Head) -> Vec<u8> {
        Self::new(&Header::Head(head)).finish()
    }

    pub fn bucket(header: &BucketHeader) -> Self {
        Self::new(&Header::Bucket(header))
    }

    fn new(header: &Header<&Head, &BucketHeader>) -> Self {
        let mut encoder = Self { gzip: GzEncoder::new(first_line().into(), Compression::default()), inflated: 0 };
        encoder.write(header);
        encoder
    }

    pub fn add(&mut self, id: RecordId, pieces: &[Piece]) {
        self.write(&(id, pieces));
    }

    fn write(&mut self, value: &impl Serialize) {
        let bytes = to_bytes(value);
        self.inflated += bytes.len();
        self.gzip.write_all(&bytes).expect(IN_MEMORY);
    }

    /// Whether it is already certain to be larger than this, or than a reader takes.
    pub fn exceeds(&self, max_bytes: usize) -> bool {
        self.gzip.get_ref().len() > max_bytes || self.inflated > MAX_INFLATED_BYTES
    }

    pub fn finish(self) -> Vec<u8> {
        self.gzip.finish().expect(IN_MEMORY)
    }
}

/// A record's first piece starts with its kind.
#[derive(Serialize, Deserialize)]
enum FirstPiece {
    CronJob(cronjob::Subject),
    Alerts(alerts::Alerts),
}

pub fn to_pieces(record: &Record) -> Vec<Piece> {
    match record {
        Record::CronJob(snapshot) => {
            let mut pieces = vec![to_bytes(&FirstPiece::CronJob(cronjob::Subject::new(snapshot)))];
            pieces.extend(cronjob::facts(snapshot).iter().map(to_bytes));
            pieces
        }
        Record::Alerts(snapshot) => vec![to_bytes(&FirstPiece::Alerts(alerts::Alerts::new(snapshot)))],
    }
}

pub fn from_pieces(pieces: &[Piece]) -> Option<Record> {
    let (first, rest) = pieces.split_first()?;
    Some(match postcard::from_bytes(first).ok()? {
        FirstPiece::CronJob(subject) => {
            let facts = rest.iter().map(|piece| postcard::from_bytes(piece).ok());
            Record::CronJob(Box::new(put_in_order(cronjob::snapshot(subject, facts)?)))
        }
        FirstPiece::Alerts(alerts) => Record::Alerts(Box::new(alerts.get()?)),
    })
}

fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, Vec::with_capacity(32)).expect(IN_MEMORY)
}
