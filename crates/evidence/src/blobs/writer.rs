//! Adds blobs to a pack.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::mem;
use std::path::{Path, PathBuf};

use fastcdc::v2020::FastCDC;

use super::resent::Resent;
use super::{Blob, Extent, FRAME, LARGEST_BLOB};
use crate::error::{AtPath, EvidenceError};

const INLINE_EXTENTS: usize = 4;

/// Two generations of this many chunks are remembered, so memory does not grow with the try.
const REMEMBERED_CHUNKS: usize = 32_768;

pub(crate) struct BlobWriter {
    file: File,
    path: PathBuf,
    frame: Option<zstd::Encoder<'static, File>>,
    length: u64,
    recent: HashMap<blake3::Hash, u64>,
    older: HashMap<blake3::Hash, u64>,
    resent: Resent,
}

impl BlobWriter {
    pub(crate) fn create(path: &Path) -> Result<Self, EvidenceError> {
        let file = File::create(path).at(path)?;
        let (recent, older, resent) = Default::default();
        Ok(Self { file, path: path.to_owned(), frame: None, length: 0, recent, older, resent })
    }

    /// The blob is in the file on return, so a record that cites it survives a crash.
    pub(crate) fn put(&mut self, body: &[u8]) -> Result<Blob, EvidenceError> {
        self.store(body).at(&self.path)
    }

    pub(crate) fn finish(&mut self) -> Result<(), EvidenceError> {
        self.end_frame().at(&self.path)
    }

    fn store(&mut self, body: &[u8]) -> io::Result<Blob> {
        if body.len() > LARGEST_BLOB {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let known = self.resent.recall(body);
        let chunks = self.chunks_of(body, known)?;
        let mut extents = joined(&chunks);
        self.resent.keep(body, chunks);
        let mut depth = 0;
        while extents.len() > INLINE_EXTENTS {
            let numbers = extents.iter().flat_map(|&(offset, length)| [offset, length]);
            extents =
                joined(&self.chunks_of(&Vec::from_iter(numbers.flat_map(u64::to_le_bytes)), Vec::new())?);
            depth += 1;
        }
        if let Some(frame) = &mut self.frame {
            frame.flush()?;
        }
        Ok(Blob { size: body.len() as u64, digest: blake3::hash(body).to_string(), extents, depth })
    }

    /// Goes on after `chunks`, which are those of the start of `bytes`.
    fn chunks_of(&mut self, bytes: &[u8], mut chunks: Vec<Extent>) -> io::Result<Vec<Extent>> {
        let rest = &bytes[chunks.iter().map(|&(_, length)| length as usize).sum()..];
        for chunk in FastCDC::new(rest, 512, 2048, 8192) {
            chunks.push((self.offset_of(&rest[chunk.offset..][..chunk.length])?, chunk.length as u64));
        }
        Ok(chunks)
    }

    fn offset_of(&mut self, chunk: &[u8]) -> io::Result<u64> {
        let hash = blake3::hash(chunk);
        if let Some(&offset) = self.recent.get(&hash) {
            return Ok(offset);
        }
        let offset = match self.older.get(&hash) {
            Some(&offset) => offset,
            None => self.append(chunk)?,
        };
        if self.recent.len() == REMEMBERED_CHUNKS {
            // Both tables are kept, since freed ones stay in the heap of whichever thread made them.
            mem::swap(&mut self.older, &mut self.recent);
            self.recent.clear();
        }
        self.recent.insert(hash, offset);
        Ok(offset)
    }

    fn append(&mut self, mut chunk: &[u8]) -> io::Result<u64> {
        let offset = self.length;
        while !chunk.is_empty() {
            let room = FRAME - (self.length % FRAME as u64) as usize;
            let (part, rest) = chunk.split_at(room.min(chunk.len()));
            let frame = match &mut self.frame {
                Some(frame) => frame,
                empty => {
                    let mut frame = zstd::Encoder::new(self.file.try_clone()?, 3)?;
                    frame.window_log(FRAME.ilog2())?;
                    empty.insert(frame)
                }
            };
            frame.write_all(part)?;
            self.length += part.len() as u64;
            if part.len() == room {
                self.end_frame()?;
            }
            chunk = rest;
        }
        Ok(offset)
    }

    fn end_frame(&mut self) -> io::Result<()> {
        self.frame.take().map_or(Ok(()), |frame| frame.finish().map(drop))
    }
}

/// Neighbours in the stream become one extent.
fn joined(chunks: &[Extent]) -> Vec<Extent> {
    let runs = chunks.chunk_by(|&(offset, length), &(next, _)| offset + length == next);
    runs.map(|run| (run[0].0, run.iter().map(|&(_, length)| length).sum())).collect()
}
