//! Reads one try's log and blobs.

use std::path::Path;

use crate::blobs::BlobReader;
use crate::chain::ChainReader;
use crate::{BLOBS_FILE, Blob, EVENTS_FILE, Event, EvidenceError, Record, Setup};

/// The read end of a try's evidence. It checks each link and digest as it reads, in bounded memory.
pub struct Reader {
    log: ChainReader<Record>,
    blobs: BlobReader,
}

impl Reader {
    pub fn open(dir: &Path) -> Result<Self, EvidenceError> {
        Ok(Self {
            log: ChainReader::open(&dir.join(EVENTS_FILE))?,
            blobs: BlobReader::open(&dir.join(BLOBS_FILE))?,
        })
    }

    /// Reads the first record, so it must be called before any other.
    pub fn setup(&mut self) -> Result<Setup, EvidenceError> {
        match self.next_record()? {
            Some(Record { event: Event::Started(setup), .. }) => Ok(*setup),
            _ => Err(EvidenceError::changed(self.log.path(), "it does not begin with the try's setup")),
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, EvidenceError> {
        self.log.next().transpose()
    }

    pub fn blob(&mut self, blob: &Blob) -> Result<Vec<u8>, EvidenceError> {
        self.blobs.get(blob)
    }
}
