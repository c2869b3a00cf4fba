//! The deduplicating, compressed store for bodies.
//!
//! The pack is one stream of bytes, kept as zstd frames of [`FRAME`] bytes each. A blob is cut into
//! content-defined chunks, and only chunks that the stream lacks are added. A blob is then a list of
//! extents of the stream. A long list is itself stored as a blob, so a conversation that is resent at
//! each step costs about its new text alone.

mod pieces;
mod reader;
mod resent;
mod writer;

use serde::{Deserialize, Serialize};

pub(crate) use reader::BlobReader;
pub(crate) use writer::BlobWriter;

const FRAME: usize = 1 << 20;

/// The largest blob. The gateway's and the tap's own caps are lower.
pub const LARGEST_BLOB: usize = 256 << 20;

/// Where a body lies in the pack, and what it must hash to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub size: u64,
    /// BLAKE3 of the body, in hex.
    pub digest: String,
    /// Offsets and lengths in the stream.
    extents: Vec<Extent>,
    /// How many times the extents' bytes are a further list of extents: pairs of little-endian `u64`.
    #[serde(default, skip_serializing_if = "is_zero")]
    depth: u8,
}

type Extent = (u64, u64);

fn is_zero(depth: &u8) -> bool {
    *depth == 0
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::EvidenceError;

    fn noise(random: &mut ChaCha8Rng, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        random.fill_bytes(&mut bytes);
        bytes
    }

    #[test]
    fn bodies_spliced_from_earlier_ones_come_back_whole_even_from_an_unfinished_pack() {
        for seed in 0..4 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut writer = BlobWriter::create(file.path()).unwrap();
            let mut bodies = vec![Vec::new(), noise(&mut random, FRAME), noise(&mut random, 300_000)];
            for _ in 0..20 {
                let mut body = Vec::new();
                for _ in 0..random.random_range(1..12) {
                    let source = &bodies[random.random_range(1..3)];
                    let start = random.random_range(0..source.len() - 50_000);
                    body.extend(&source[start..start + random.random_range(0..50_000)]);
                    let fresh = random.random_range(0..20_000);
                    body.extend(noise(&mut random, fresh));
                }
                bodies.push(body);
            }
            let blobs: Vec<_> = bodies.iter().map(|body| writer.put(body).unwrap()).collect();
            assert!(blobs.iter().any(|blob| blob.depth > 0));
            if seed % 2 == 0 {
                writer.finish().unwrap();
            }
            let mut reader = BlobReader::open(file.path()).unwrap();
            for (blob, body) in blobs.iter().zip(&bodies).rev() {
                assert!(reader.get(blob).unwrap() == *body, "seed {seed}");
            }
        }
    }

    #[test]
    fn conversations_that_grow_shrink_and_change_side_by_side_come_back_whole() {
        let mut random = ChaCha8Rng::seed_from_u64(3);
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = BlobWriter::create(file.path()).unwrap();
        let mut conversations = vec![noise(&mut random, 60_000); 3];
        let step = |_| {
            let body = &mut conversations[random.random_range(0..3)];
            let place = random.random_range(0..body.len());
            match random.random_range(0..4) {
                0 => body[place] ^= 1,
                1 => body.truncate(place.max(40_000)),
                _ => body.extend(noise(&mut random, 5000)),
            }
            (writer.put(body).unwrap(), body.clone())
        };
        let stored: Vec<_> = (0..200).map(step).collect();
        let mut reader = BlobReader::open(file.path()).unwrap();
        assert!(stored.iter().all(|(blob, body)| reader.get(blob).unwrap() == *body));
    }

    #[test]
    fn a_resent_conversation_costs_about_its_new_text() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = BlobWriter::create(file.path()).unwrap();
        let tools = noise(&mut random, 20_000);
        let mut history = Vec::new();
        for _ in 0..200 {
            history.extend(noise(&mut random, 1600));
            let blob = writer.put(&[history.as_slice(), &tools].concat()).unwrap();
            assert!(serde_json::to_string(&blob).unwrap().len() < 200);
        }
        writer.finish().unwrap();
        let stored = file.as_file().metadata().unwrap().len() as usize;
        assert!(stored < (history.len() + tools.len()) * 3 / 2, "{stored}");
    }

    #[test]
    fn a_conversation_spread_over_many_frames_is_not_decoded_again() {
        let mut random = ChaCha8Rng::seed_from_u64(2);
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = BlobWriter::create(file.path()).unwrap();
        let mut history = Vec::new();
        let steps = (0..20).map(|_| {
            writer.put(&noise(&mut random, FRAME)).unwrap();
            history.extend(noise(&mut random, 10_000));
            writer.put(&history).unwrap()
        });
        let last = Vec::from_iter(steps).pop().unwrap();
        let mut reader = BlobReader::open(file.path()).unwrap();
        assert!(reader.get(&last).unwrap() == history);
        file.as_file().set_len(0).unwrap();
        assert!(reader.get(&last).unwrap() == history);
    }

    #[test]
    fn a_reference_that_lies_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = BlobWriter::create(file.path()).unwrap();
        let blob = writer.put(&[7; 64]).unwrap();
        writer.finish().unwrap();
        let mut reader = BlobReader::open(file.path()).unwrap();
        for wrong in [
            Blob { extents: vec![(1, 63)], ..blob.clone() },
            Blob { extents: vec![(u64::MAX, 64)], ..blob.clone() },
            Blob { extents: vec![(0, u64::MAX)], ..blob.clone() },
            Blob { depth: 200, ..blob.clone() },
        ] {
            assert!(matches!(reader.get(&wrong), Err(EvidenceError::Changed { .. })), "{wrong:?}");
        }
        assert_eq!(reader.get(&blob).unwrap(), [7; 64]);
    }
}
