#![no_main]

use std::io::Write;

use cronjob_exporter::checkpoint::format::v2::{Change, Piece, from_pieces, to_pieces};
use cronjob_exporter::checkpoint::format::{Contents, Record, decode};
use cronjob_exporter::ledger::{Ledger, Scope};
use cronjob_exporter::source::{Converter, files};
use cronjob_exporter::time::Time;
use flate2::Compression;
use flate2::write::GzEncoder;

const NOW: Time = Time::from_unix(1_799_749_800);
const CRONJOB: &[u8] = include_bytes!("../../tests/data/checkpoint-v1.cronjob.yaml");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a valid checksum too, or nothing would get past gzip.
    let records: Vec<Record> =
        [bytes, &wrapped(1, bytes), &wrapped(2, bytes)].into_iter().flat_map(records_of).collect();
    for record in &records {
        assert_eq!(from_pieces(&to_pieces(record)).as_ref(), Some(record));
    }

    let (mut ledger, mut objects) = (Ledger::new(Default::default()), Vec::new());
    files::read_stream(CRONJOB, &mut objects).unwrap();
    for _ in 0..2 {
        for record in &records {
            if let Record::CronJob(snapshot) = record.clone() {
                ledger.merge(*snapshot);
            }
        }
        ledger.observe(Scope(0), Converter::default().observation(&objects[0], false, NOW).unwrap(), NOW);
        ledger.advance(Scope(0), NOW);
    }
});

fn wrapped(format: u8, bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(format!("cronjob-exporter checkpoint {format}\n").into_bytes(), Compression::none());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// A bucket's changes are to other buckets' records, and are tried on its own here.
fn records_of(part: &[u8]) -> Vec<Record> {
    let changed = |mut pieces: Vec<Piece>, changes: &[Change]| {
        changes.iter().for_each(|change| change.delta.clone().apply(&mut pieces));
        from_pieces(&pieces)
    };
    match decode(part) {
        Ok(Contents::Format1(_, snapshots)) => snapshots.into_iter().map(Box::new).map(Record::CronJob).collect(),
        Ok(Contents::Head(head)) => changed(Vec::new(), &head.changes).into_iter().collect(),
        Ok(Contents::Bucket(header, records)) => {
            records.flatten().filter_map(|(_, pieces)| changed(pieces, &header.changes)).collect()
        }
        Err(_) => Vec::new(),
    }
}
