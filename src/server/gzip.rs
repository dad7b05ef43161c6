//! gzip for responses that come in chunks.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use flate2::write::GzEncoder;
use flate2::{Compress, Compression, Crc, FlushCompress};
use parking_lot::Mutex;
use twox_hash::XxHash3_64;

pub(super) type Chunks = Box<dyn Iterator<Item = Vec<u8>> + Send>;

/// Deflate, with no name or time.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];

pub(super) fn compress(mut chunks: Chunks) -> Chunks {
    const IN_MEMORY: &str = "a Vec takes any write";
    let mut encoder = Some(GzEncoder::new(Vec::new(), Compression::fast()));
    Box::new(std::iter::from_fn(move || {
        let Some(chunk) = chunks.next() else { return Some(encoder.take()?.finish().expect(IN_MEMORY)) };
        let encoder = encoder.as_mut()?;
        encoder.write_all(&chunk).expect(IN_MEMORY);
        Some(std::mem::take(encoder.get_mut()))
    }))
}

/// Compresses only the chunks that the last whole response did not have. Most of a scrape is as it was the time before,
/// and compressing is most of its cost.
#[derive(Clone)]
pub(super) struct Cache {
    /// By the hash of their text.
    blocks: Arc<Mutex<HashMap<u64, Arc<Block>>>>,
    /// Random, so that no label can be made to collide.
    seed: u64,
}

/// One chunk, deflated with no reference to any other and ending on a byte, so that blocks can be laid end to end.
struct Block {
    deflated: Box<[u8]>,
    checksum: Crc,
}

impl Block {
    fn new(text: &[u8], deflater: &mut Compress) -> Self {
        // More than deflate's worst case, so that one call takes all of it.
        let (mut deflated, mut checksum) = (Vec::with_capacity(text.len() + text.len() / 4 + 64), Crc::new());
        deflater.reset();
        deflater.compress_vec(text, &mut deflated, FlushCompress::Sync).expect("any bytes can be deflated");
        debug_assert!(deflater.total_in() == text.len() as u64 && deflated.len() < deflated.capacity());
        checksum.update(text);
        Self { deflated: deflated.as_slice().into(), checksum }
    }
}

impl Cache {
    pub fn new() -> Self {
        Self { blocks: Arc::default(), seed: fastrand::u64(..) }
    }

    pub fn compress(&self, mut chunks: Chunks) -> Chunks {
        let (cache, mut deflater) = (self.clone(), Compress::new(Compression::fast(), false));
        let (mut used, mut checksum) = (Some(HashMap::new()), Crc::new());
        let blocks = std::iter::from_fn(move || {
            let Some(text) = chunks.next() else {
                *cache.blocks.lock() = used.take()?;
                let trailer = [checksum.sum(), checksum.amount()].map(u32::to_le_bytes);
                return Some([&EMPTY_LAST_BLOCK, trailer.as_flattened()].concat());
            };
            let key = XxHash3_64::oneshot_with_seed(cache.seed, &text);
            let known = cache.blocks.lock().get(&key).cloned();
            let block = known.unwrap_or_else(|| Arc::new(Block::new(&text, &mut deflater)));
            checksum.combine(&block.checksum);
            used.as_mut()?.insert(key, block.clone());
            Some(block.deflated.to_vec())
        });
        Box::new([HEADER.to_vec()].into_iter().chain(blocks))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    use super::*;

    #[test]
    fn new_and_known_chunks_make_one_gzip_stream_and_only_the_last_response_is_kept() {
        let cache = Cache::new();
        let noise: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(100_000).collect();
        let (steady, before, after) = (b"steady 1\n".repeat(5000), b"moving 1\n".to_vec(), b"moving 2\n".to_vec());
        for chunks in [vec![], vec![steady.clone(), noise, before], vec![after, Vec::new(), steady.clone(), steady]] {
            let body: Vec<u8> = cache.compress(Box::new(chunks.clone().into_iter())).flatten().collect();
            let mut text = Vec::new();
            flate2::read::GzDecoder::new(&body[..]).read_to_end(&mut text).unwrap();
            assert!(text == chunks.concat());
        }
        assert_eq!(cache.blocks.lock().len(), 3);
    }
}
