//! A file of JSON lines in which each line's hash covers every line before it.
//!
//! A line is `{"hash":"HEX","entry":ENTRY}`, where the hash is BLAKE3 of the previous hash (32 zero bytes
//! at first) and the exact bytes of `ENTRY`.

use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use blake3::Hash;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{AtPath, EvidenceError};
use crate::seal::open_plain;

/// Far above the longest line, which is the plan of the largest experiment.
const LONGEST_LINE: u64 = 1 << 30;
const OPEN: &[u8] = b"{\"hash\":\"";
const MIDDLE: &[u8] = b"\",\"entry\":";

/// The end of a chain's whole lines.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Head {
    pub(crate) hash: Hash,
    pub(crate) lines: u64,
    length: u64,
}

impl Head {
    pub(crate) const EMPTY: Self = Self { hash: Hash::from_bytes([0; 32]), lines: 0, length: 0 };

    fn link(&self, entry: &[u8]) -> Hash {
        blake3::Hasher::new().update(self.hash.as_bytes()).update(entry).finalize()
    }

    /// The entry and hash of a line without its newline, if it is the next link.
    fn check<'a>(&self, line: &'a [u8]) -> Option<(&'a [u8], Hash)> {
        let (stated, rest) = line.strip_prefix(OPEN)?.split_at_checked(64)?;
        let entry = rest.strip_prefix(MIDDLE)?.strip_suffix(b"}")?;
        let hash = self.link(entry);
        (hash.to_hex().as_bytes() == stated).then_some((entry, hash))
    }

    fn advance(&mut self, hash: Hash, line: &[u8]) {
        *self = Self { hash, lines: self.lines + 1, length: self.length + line.len() as u64 };
    }
}

pub(crate) struct ChainWriter {
    file: File,
    path: PathBuf,
    head: Head,
}

impl ChainWriter {
    /// Continues after `head`, dropping a line that a crash tore.
    pub(crate) fn open(path: &Path, head: Head) -> Result<Self, EvidenceError> {
        let file = OpenOptions::new().create(true).append(true).open(path).at(path)?;
        if file.metadata().at(path)?.len() != head.length {
            file.set_len(head.length).at(path)?;
        }
        Ok(Self { file, path: path.to_owned(), head })
    }

    pub(crate) fn head(&self) -> Head {
        self.head
    }

    pub(crate) fn append(&mut self, entry: &impl Serialize) -> Result<(), EvidenceError> {
        let entry = serde_json::to_vec(entry).at(&self.path)?;
        let hash = self.head.link(&entry);
        let line = [OPEN, hash.to_hex().as_bytes(), MIDDLE, &entry, b"}\n"].concat();
        if let Err(error) = self.file.write_all(&line) {
            // A later line must not follow a part of this one.
            self.file.set_len(self.head.length).at(&self.path)?;
            return Err(error).at(&self.path);
        }
        self.head.advance(hash, &line);
        Ok(())
    }

    pub(crate) fn sync(&self) -> Result<(), EvidenceError> {
        self.file.sync_data().at(&self.path)
    }
}

/// Yields each entry after checking its link, and stops at the first error.
pub(crate) struct ChainReader<T> {
    file: BufReader<File>,
    path: PathBuf,
    head: Head,
    done: bool,
    entry: PhantomData<T>,
}

impl<T: DeserializeOwned> ChainReader<T> {
    pub(crate) fn open(path: &Path) -> Result<Self, EvidenceError> {
        let file = BufReader::new(open_plain(path)?);
        Ok(Self { file, path: path.to_owned(), head: Head::EMPTY, done: false, entry: PhantomData })
    }

    pub(crate) fn head(&self) -> Head {
        self.head
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Stands after the last whole line again, in a file that has grown since.
    pub(crate) fn go_on(&mut self) -> Result<(), EvidenceError> {
        self.done = false;
        self.file.seek(SeekFrom::Start(self.head.length)).map(drop).at(&self.path)
    }

    pub(crate) fn read<E>(
        &mut self,
        parse: impl FnOnce(&[u8]) -> serde_json::Result<E>,
    ) -> Result<Option<E>, EvidenceError> {
        let mut line = Vec::new();
        (&mut self.file).take(LONGEST_LINE).read_until(b'\n', &mut line).at(&self.path)?;
        let Some((&last, rest)) = line.split_last() else { return Ok(None) };
        let number = self.head.lines + 1;
        match (self.head.check(rest), last) {
            (Some((entry, hash)), b'\n') => {
                let entry = parse(entry)
                    .map_err(|error| EvidenceError::changed(&self.path, format!("line {number}: {error}")))?;
                self.head.advance(hash, &line);
                Ok(Some(entry))
            }
            // A crash leaves the start of a line. A whole line with another ending is a change.
            (None, last) if last != b'\n' && (line.len() as u64) < LONGEST_LINE => Ok(None),
            _ => Err(EvidenceError::changed(&self.path, format!("line {number} breaks the hash chain"))),
        }
    }
}

impl<T: DeserializeOwned> Iterator for ChainReader<T> {
    type Item = Result<T, EvidenceError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.done {
            return None;
        }
        let next = self.read(|entry| serde_json::from_slice(entry)).transpose();
        self.done = !matches!(next, Some(Ok(_)));
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(path: &Path) -> Vec<u8> {
        let mut writer = ChainWriter::open(path, Head::EMPTY).unwrap();
        for entry in ["one", "two\nlines", "three"] {
            writer.append(&entry).unwrap();
        }
        std::fs::read(path).unwrap()
    }

    fn read(path: &Path) -> Result<Vec<String>, EvidenceError> {
        ChainReader::open(path)?.collect()
    }

    #[test]
    fn every_flipped_bit_is_found() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes = written(file.path());
        assert_eq!(read(file.path()).unwrap(), ["one", "two\nlines", "three"]);
        for bit in 0..bytes.len() * 8 {
            let mut changed = bytes.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            std::fs::write(file.path(), changed).unwrap();
            assert!(matches!(read(file.path()), Err(EvidenceError::Changed { .. })), "bit {bit}");
        }
    }

    #[test]
    fn a_chain_torn_at_any_byte_keeps_its_whole_lines_and_goes_on() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let bytes = written(file.path());
        for length in 0..bytes.len() {
            std::fs::write(file.path(), &bytes[..length]).unwrap();
            let whole = bytes[..length].iter().filter(|&&byte| byte == b'\n').count();
            let mut reader = ChainReader::<String>::open(file.path()).unwrap();
            assert_eq!(reader.by_ref().map(Result::unwrap).count(), whole);
            ChainWriter::open(file.path(), reader.head()).unwrap().append(&"next").unwrap();
            assert_eq!(read(file.path()).unwrap()[whole..], ["next"]);
        }
    }
}
