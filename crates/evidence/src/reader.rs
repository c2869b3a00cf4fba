//! Reads one try's log and blobs.

use std::path::Path;

use crate::blobs::BlobReader;
use crate::chain::ChainReader;
use crate::{BLOBS_FILE, Blob, EVENTS_FILE, EvidenceError, Record};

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

    pub fn next_record(&mut self) -> Result<Option<Record>, EvidenceError> {
        self.log.next().transpose()
    }

    pub fn blob(&mut self, blob: &Blob) -> Result<Vec<u8>, EvidenceError> {
        self.blobs.get(blob)
    }
}
