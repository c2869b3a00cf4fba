//! What was said of a run after the fact. It is a hash chain of its own, so the root digest never covers it.

use std::fs::{self, File, OpenOptions};
use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::chain::{ChainReader, ChainWriter, Head};
use crate::error::{AtPath, EvidenceError};

pub const ANNOTATIONS_FILE: &str = "annotations.jsonl";

pub struct Annotations<T> {
    /// Oldest first.
    pub entries: Vec<T>,
    head: Head,
}

impl<T: DeserializeOwned> Annotations<T> {
    pub fn read(run: &Path) -> Result<Self, EvidenceError> {
        let path = run.join(ANNOTATIONS_FILE);
        if !is_present(&path)? {
            return Ok(Self { entries: Vec::new(), head: Head::EMPTY });
        }
        let mut chain = ChainReader::open(&path)?;
        Ok(Self { entries: chain.by_ref().collect::<Result<_, _>>()?, head: chain.head() })
    }

    /// It covers every entry. `None` when there is none.
    pub fn digest(&self) -> Option<String> {
        (self.head.lines > 0).then(|| self.head.hash.to_string())
    }
}

/// Writers take turns, and need not wait for a running experiment.
pub struct AnnotationWriter {
    chain: ChainWriter,
    _lock: File,
}

impl AnnotationWriter {
    pub fn open(run: &Path) -> Result<Self, EvidenceError> {
        let path = run.join(ANNOTATIONS_FILE);
        is_present(&path)?;
        let lock = OpenOptions::new().create(true).append(true).open(&path).at(&path)?;
        lock.lock().at(&path)?;
        Ok(Self { chain: ChainWriter::open(&path, Annotations::<IgnoredAny>::read(run)?.head)?, _lock: lock })
    }

    pub fn append(&mut self, entry: &impl Serialize) -> Result<(), EvidenceError> {
        self.chain.append(entry)?;
        self.chain.sync()
    }
}

/// Whether a ledger or a file of annotations had this digest at some time, and has only grown since.
pub fn chain_passed_through(path: &Path, digest: &str) -> Result<bool, EvidenceError> {
    if !is_present(path)? {
        return Ok(false);
    }
    let mut chain = ChainReader::<IgnoredAny>::open(path)?;
    while chain.next().transpose()?.is_some() {
        if chain.head().hash.to_hex().as_str() == digest {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A run may come from anyone, so a link or a pipe here is neither read nor written.
fn is_present(path: &Path) -> Result<bool, EvidenceError> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Ok(metadata) if !metadata.is_file() => Err(EvidenceError::changed(path, "not a plain file")),
        other => other.map(|_| true).at(path),
    }
}
