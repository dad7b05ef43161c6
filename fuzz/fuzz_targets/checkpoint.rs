#![no_main]

use std::io::Write;

use cronjob_exporter::checkpoint::format::{Encoder, decode};
use cronjob_exporter::ledger::{Ledger, Scope};
use cronjob_exporter::source::{Converter, files};
use flate2::Compression;
use flate2::write::GzEncoder;

const NOW: i64 = 1_799_749_800;
const CRONJOB: &[u8] = include_bytes!("../../tests/data/checkpoint-v1.cronjob.yaml");

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // With a valid checksum too, or nothing would get past gzip.
    let mut wrapped = GzEncoder::new(b"cronjob-exporter checkpoint 1\n".to_vec(), Compression::none());
    wrapped.write_all(bytes).unwrap();
    let Ok(contents) = decode(bytes).or(decode(&wrapped.finish().unwrap())) else { return };
    assert_eq!(
        decode(&Encoder::new(&contents.positions).with(contents.cronjobs.clone()).finish()).as_ref(),
        Ok(&contents)
    );

    let (mut ledger, mut objects) = (Ledger::new(1, None), Vec::new());
    files::read_stream(CRONJOB, &mut objects).unwrap();
    for _ in 0..2 {
        contents.cronjobs.iter().for_each(|saved| ledger.merge(saved.clone()));
        ledger.observe(Scope(0), Converter::default().observation(&objects[0], false, NOW).unwrap(), NOW);
        ledger.advance(Scope(0), NOW);
    }
});
