//! Reads one try's log and blobs.

use std::path::Path;

use crate::blobs::BlobReader;
use crate::chain::ChainReader;
use crate::{BLOBS_FILE, Blob, EVENTS_FILE, Event, EvidenceError, Record, Setup};

/// The read end of a try's evidence. It checks each link and digest as it reads, in bounded memory.
pub struct Reader {
    log: ChainReader<Record>,
    blobs: BlobReader,
    skips_traffic: bool,
}

impl Reader {
    pub fn open(dir: &Path) -> Result<Self, EvidenceError> {
        Ok(Self {
            log: ChainReader::open(&dir.join(EVENTS_FILE))?,
            blobs: BlobReader::open(&dir.join(BLOBS_FILE))?,
            skips_traffic: false,
        })
    }

    /// Exchanges, which are most of a long log, are then checked but neither parsed nor given.
    pub fn without_traffic(self) -> Self {
        Self { skips_traffic: true, ..self }
    }

    /// Reads the first record, so it must be called before any other.
    pub fn setup(&mut self) -> Result<Setup, EvidenceError> {
        match self.next_record()? {
            Some(Record { event: Event::Started(setup), .. }) => Ok(*setup),
            _ => Err(EvidenceError::changed(self.log.path(), "it does not begin with the try's setup")),
        }
    }

    pub fn next_record(&mut self) -> Result<Option<Record>, EvidenceError> {
        if !self.skips_traffic {
            return self.log.next().transpose();
        }
        let parse = |entry: &[u8]| (!is_exchange(entry)).then(|| serde_json::from_slice(entry)).transpose();
        std::iter::from_fn(|| self.log.read(parse).transpose()).find_map(Result::transpose).transpose()
    }

    /// Passes over the records before this one. It checks their links, but spends no time on what they say.
    pub fn skip_to(&mut self, seq: u64) -> Result<(), EvidenceError> {
        while self.log.head().lines < seq && self.log.read(|_| Ok(()))?.is_some() {}
        Ok(())
    }

    /// After the last record of a try that is still running, makes the later ones readable.
    pub fn go_on(&mut self) -> Result<(), EvidenceError> {
        self.log.go_on()
    }

    pub fn blob(&mut self, blob: &Blob) -> Result<Vec<u8>, EvidenceError> {
        self.blobs.get(blob)
    }
}

/// A record is written with its `seq`, its time and then its kind.
fn is_exchange(entry: &[u8]) -> bool {
    entry.split(|&byte| byte == b',').nth(2) == Some(br#""event":"exchange""#)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Exchange, Form, Recorder};

    #[test]
    fn a_growing_log_is_followed_across_frames() {
        let dir = tempfile::tempdir().unwrap();
        let log = Recorder::create(dir.path(), Setup::default()).unwrap();
        let mut reader = Reader::open(dir.path()).unwrap();
        reader.setup().unwrap();
        for seed in 0..8_u8 {
            let mut bytes = vec![0; 300_000];
            blake3::Hasher::new().update(&[seed]).finalize_xof().fill(&mut bytes);
            let blob = log.put(&bytes).unwrap();
            assert_eq!(reader.next_record().unwrap(), None);
            log.record(Event::AgentStarted).unwrap();
            reader.go_on().unwrap();
            assert_eq!(reader.next_record().unwrap().unwrap().seq, u64::from(seed) + 1);
            assert!(reader.blob(&blob).unwrap() == bytes);
        }
    }

    #[test]
    fn records_can_be_passed_over() {
        let dir = tempfile::tempdir().unwrap();
        let log = Recorder::create(dir.path(), Setup::default()).unwrap();
        let (entry, form) = ("app:80".into(), Form::Http);
        let exchange =
            Exchange { connection: 0, entry, form, line: None, status: None, request: None, response: None };
        let exchange = Event::Exchange(exchange.into());
        for event in [exchange.clone(), Event::AgentStarted, exchange.clone(), exchange, Event::Finished] {
            log.record(event).unwrap();
        }
        let read = |mut reader: Reader, from| {
            reader.skip_to(from).unwrap();
            Vec::from_iter(std::iter::from_fn(|| Some(reader.next_record().unwrap()?.seq)))
        };
        let open = || Reader::open(dir.path()).unwrap();
        assert_eq!(read(open().without_traffic(), 0), [0, 2, 5]);
        assert_eq!(read(open(), 3), [3, 4, 5]);
        assert!(read(open(), u64::MAX).is_empty());
    }
}
