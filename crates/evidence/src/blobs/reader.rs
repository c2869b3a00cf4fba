//! Reads blobs back from a pack, holding a few frames at a time.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::pieces::Pieces;
use super::{Blob, Extent, FRAME, LARGEST_BLOB};
use crate::error::EvidenceError;
use crate::seal::open_plain;

const CACHED_FRAMES: usize = 16;

/// Each level shortens a list at least thirtyfold, so no real blob comes near this.
const DEEPEST: u8 = 8;

pub(crate) struct BlobReader {
    file: BufReader<File>,
    path: PathBuf,
    /// Where each frame found so far starts in the file.
    starts: Vec<u64>,
    cache: VecDeque<(usize, Vec<u8>)>,
    pieces: Pieces,
}

impl BlobReader {
    pub(crate) fn open(path: &Path) -> Result<Self, EvidenceError> {
        let file = BufReader::new(open_plain(path)?);
        let (cache, pieces) = Default::default();
        Ok(Self { file, path: path.to_owned(), starts: vec![0], cache, pieces })
    }

    pub(crate) fn get(&mut self, blob: &Blob) -> Result<Vec<u8>, EvidenceError> {
        self.fetch(blob).map_err(|error| match error.raw_os_error() {
            Some(_) => EvidenceError::Io { path: self.path.clone(), error },
            None => EvidenceError::changed(&self.path, error),
        })
    }

    fn fetch(&mut self, blob: &Blob) -> io::Result<Vec<u8>> {
        if blob.depth > DEEPEST {
            return Err(io::Error::other("a blob's extents nest too deeply"));
        }
        let is_scattered = blob.depth > 0;
        let mut bytes = self.gather(&blob.extents, is_scattered)?;
        for _ in 0..blob.depth {
            let (numbers, _) = bytes.as_chunks::<8>();
            let (pairs, _) = numbers.as_chunks::<2>();
            let extents: Vec<Extent> = pairs.iter().map(|pair| pair.map(u64::from_le_bytes).into()).collect();
            bytes = self.gather(&extents, is_scattered)?;
        }
        if blake3::hash(&bytes).to_hex().as_str() != blob.digest {
            return Err(io::Error::other("a blob does not match its digest"));
        }
        Ok(bytes)
    }

    fn gather(&mut self, extents: &[Extent], is_scattered: bool) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for &extent in extents {
            let gathered = bytes.len();
            if extent.1 > (LARGEST_BLOB - gathered) as u64 {
                return Err(io::Error::other("a blob is larger than any that is stored"));
            }
            if !is_scattered {
                self.copy(extent, &mut bytes)?;
            } else if !self.pieces.recall(extent, &mut bytes) {
                self.copy(extent, &mut bytes)?;
                self.pieces.keep(extent, &bytes[gathered..]);
            }
        }
        Ok(bytes)
    }

    fn copy(&mut self, (mut offset, mut length): Extent, bytes: &mut Vec<u8>) -> io::Result<()> {
        while length > 0 {
            let start = (offset % FRAME as u64) as usize;
            let end = FRAME.min(start + length as usize);
            let part = self
                .frame((offset / FRAME as u64) as usize, end)?
                .get(start..end)
                .ok_or_else(past_the_end)?;
            bytes.extend_from_slice(part);
            offset += part.len() as u64;
            length -= part.len() as u64;
        }
        Ok(())
    }

    /// A running try's last frame grows, so a cached one that is shorter than `needed` is read again.
    fn frame(&mut self, index: usize, needed: usize) -> io::Result<&[u8]> {
        let cached = self.cache.iter().position(|(cached, _)| *cached == index);
        let entry = match cached
            .and_then(|place| self.cache.remove(place))
            .filter(|(_, bytes)| bytes.len() >= needed)
        {
            Some(entry) => entry,
            None => {
                while self.starts.len() <= index {
                    let known = self.starts.len();
                    self.decode(known - 1)?;
                    if self.starts.len() == known {
                        return Err(past_the_end());
                    }
                }
                (index, self.decode(index)?)
            }
        };
        self.cache.truncate(CACHED_FRAMES - 1);
        self.cache.push_front(entry);
        Ok(&self.cache[0].1)
    }

    fn decode(&mut self, index: usize) -> io::Result<Vec<u8>> {
        self.file.seek(SeekFrom::Start(self.starts[index]))?;
        // Left to grow, it would double just as it was full.
        let mut bytes = Vec::with_capacity(FRAME + 1);
        let frame = zstd::Decoder::with_buffer(&mut self.file)?.single_frame();
        match frame.take(FRAME as u64 + 1).read_to_end(&mut bytes) {
            // A try that was interrupted leaves its last frame open.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(bytes),
            read => read?,
        };
        if bytes.len() >= FRAME && self.starts.len() == index + 1 {
            self.starts.push(self.file.stream_position()?);
        }
        Ok(bytes)
    }
}

fn past_the_end() -> io::Error {
    io::Error::other("a blob lies past the end of the pack")
}
