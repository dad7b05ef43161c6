#![no_main]

use cronjob_exporter::ledger::{Ledger, Scope};
use cronjob_exporter::model::Resource;
use cronjob_exporter::source::Converter;
use cronjob_exporter::source::cluster::frames::{Decoder, Frame, Identity};
use cronjob_exporter::source::cluster::json::JsonDecoder;
use cronjob_exporter::source::wire::Object;
use cronjob_exporter::time::Time;

const NOW: Time = Time::from_unix(1_800_000_000);

fn frames(mut decoder: Decoder, bytes: &[u8], chunk: usize) -> Vec<Frame> {
    let mut frames = Vec::new();
    for piece in bytes.chunks(chunk) {
        decoder.buffer.extend_from_slice(piece);
        loop {
            match decoder.next_frame() {
                Ok(Some(frame)) => frames.push(frame),
                Ok(None) => break,
                Err(_) => return frames,
            }
        }
    }
    frames
}

fn json_frames(mut decoder: JsonDecoder, bytes: &[u8], chunk: usize) -> Vec<Frame> {
    bytes.chunks(chunk).try_for_each(|piece| decoder.push(piece)).ok();
    std::iter::from_fn(|| decoder.next_frame()).collect()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for decoder in [JsonDecoder::for_list, JsonDecoder::for_watch] {
        assert_eq!(json_frames(decoder(), bytes, 3), json_frames(decoder(), bytes, usize::MAX));
    }
    Identity::of(bytes);
    for decoder in [Decoder::for_list, Decoder::for_watch] {
        assert_eq!(frames(decoder(), bytes, 3), frames(decoder(), bytes, usize::MAX));
    }
    let (converter, mut ledger) = (Converter::default(), Ledger::new(Default::default()));
    let objects = Resource::ALL.iter().filter_map(|&resource| Object::decode(resource, bytes).ok());
    objects
        .filter_map(|object| converter.observation(&object, false, NOW))
        .for_each(|seen| ledger.observe(Scope(0), seen, NOW));
    ledger.advance(Scope(0), NOW);
});
