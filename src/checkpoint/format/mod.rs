//! The checkpoint's bytes: a plain line with the version, then gzipped JSON lines. The first holds the watch
//! positions and each other one a CronJob. gzip's checksum reveals damage.

mod v1;

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use crate::ledger::Snapshot;

pub const VERSION: u64 = 1;
const SIGNATURE: &str = "cronjob-exporter checkpoint ";
const MAX_LINE_BYTES: u64 = 4 << 20;
/// Real checkpoints shrink about tenfold.
const MAX_EXPANSION: u64 = 200;
const IN_MEMORY: &str = "a Vec takes any write";

pub type Positions = BTreeMap<String, u64>;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub positions: Positions,
    pub cronjobs: Vec<Snapshot>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is damaged")]
    Damaged,
    #[error("it has format {0}, from a newer release, and is left as it is")]
    Newer(u64),
}

pub struct Encoder(BufWriter<GzEncoder<Vec<u8>>>);

impl Encoder {
    pub fn new(positions: &Positions) -> Self {
        let first_line = format!("{SIGNATURE}{VERSION}\n").into_bytes();
        let mut lines = BufWriter::new(GzEncoder::new(first_line, Compression::new(2)));
        serde_json::to_writer(&mut lines, positions).expect(IN_MEMORY);
        Self(lines)
    }

    pub fn with(mut self, cronjobs: impl IntoIterator<Item = Snapshot>) -> Self {
        for saved in cronjobs {
            self.0.write_all(b"\n").expect(IN_MEMORY);
            serde_json::to_writer(&mut self.0, &v1::line(&saved)).expect(IN_MEMORY);
        }
        self
    }

    pub fn finish(self) -> Vec<u8> {
        self.0.into_inner().map_err(io::Error::from).and_then(GzEncoder::finish).expect(IN_MEMORY)
    }
}

pub fn decode(mut bytes: &[u8]) -> Result<Contents, Unreadable> {
    let mut first_line = String::new();
    bytes.read_line(&mut first_line).or(Err(Unreadable::Damaged))?;
    match first_line.strip_prefix(SIGNATURE).and_then(|version| version.trim_end().parse().ok()) {
        Some(VERSION) => decode_lines(bytes).ok_or(Unreadable::Damaged),
        Some(version) if version > VERSION => Err(Unreadable::Newer(version)),
        _ => Err(Unreadable::Damaged),
    }
}

fn decode_lines(bytes: &[u8]) -> Option<Contents> {
    let mut lines = BufReader::new(GzDecoder::new(bytes)).take(MAX_LINE_BYTES + bytes.len() as u64 * MAX_EXPANSION);
    let mut line = Vec::new();
    lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    let mut contents = Contents { positions: serde_json::from_slice(&line).ok()?, cronjobs: Vec::new() };
    loop {
        line.clear();
        if lines.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()? == 0 {
            return (lines.limit() > 0).then_some(contents);
        }
        contents.cronjobs.push(serde_json::from_slice::<v1::Line>(&line).ok()?.into());
    }
}
