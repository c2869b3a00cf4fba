//! Appends to one try's log and blob store.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use tokio::sync::watch;

use crate::blobs::{BlobReader, BlobWriter};
use crate::chain::{ChainReader, ChainWriter, Head};
use crate::error::{AtPath, EvidenceError};
use crate::{BLOBS_FILE, Blob, EVENTS_FILE, Event, Record, Setup, StopReason};

/// Nothing more is recorded: a write failed, or the try is over. Nothing unrecorded may be passed on.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the try's evidence is closed")]
pub struct Closed;

/// The write end of a try's evidence. Clones share one log.
#[derive(Clone)]
pub struct Recorder(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    began: Instant,
    log: Mutex<Option<ChainWriter>>,
    blobs: Mutex<Option<BlobWriter>>,
    failure: Mutex<Option<EvidenceError>>,
    failed: watch::Sender<bool>,
}

impl Recorder {
    /// Creates `dir`, and records `setup` first.
    pub fn create(dir: &Path, setup: Setup) -> Result<Self, EvidenceError> {
        fs::create_dir_all(dir).at(dir)?;
        let blobs = BlobWriter::create(&dir.join(BLOBS_FILE))?;
        let mut log = ChainWriter::open(&dir.join(EVENTS_FILE), Head::EMPTY)?;
        log.append(&Record { seq: 0, at_us: 0, event: Event::Started(Box::new(setup)) })?;
        Ok(Self(Arc::new(Shared {
            dir: dir.to_owned(),
            began: Instant::now(),
            log: Mutex::new(Some(log)),
            blobs: Mutex::new(Some(blobs)),
            failure: Mutex::new(None),
            failed: watch::Sender::new(false),
        })))
    }

    /// Ends the log of a try whose process died before finishing it. Returns false if it lacks even its setup.
    pub fn mark_interrupted(dir: &Path) -> Result<bool, EvidenceError> {
        let path = dir.join(EVENTS_FILE);
        if !path.try_exists().at(&path)? {
            return Ok(false);
        }
        let mut reader = ChainReader::<Record>::open(&path)?;
        let pack = dir.join(BLOBS_FILE);
        if !pack.try_exists().at(&pack)? {
            BlobWriter::create(&pack)?;
        }
        let mut blobs = BlobReader::open(&pack)?;
        // After a power cut, an unsealed log may end in anything, or cite bodies that never reached the disk.
        // It is kept up to there.
        let mut last = None;
        while let Some(record) = reader.next() {
            let whole = record.and_then(|record| {
                record.event.blobs().into_iter().try_for_each(|blob| blobs.get(blob).map(drop))?;
                Ok(record)
            });
            match whole {
                Ok(record) => last = Some((record, reader.head())),
                Err(EvidenceError::Changed { .. }) => break,
                Err(error) => return Err(error),
            }
        }
        let Some((last, head)) = last else { return Ok(false) };
        if last.event == Event::Finished {
            return Ok(true);
        }
        let event = Event::Stopped { reason: StopReason::Interrupted };
        ChainWriter::open(&path, head)?.append(&Record { seq: last.seq + 1, event, ..last })?;
        Ok(true)
    }

    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    /// Microseconds since the try began.
    pub fn now_us(&self) -> u64 {
        self.0.began.elapsed().as_micros() as u64
    }

    pub fn record(&self, event: Event) -> Result<(), Closed> {
        self.write(&self.0.log, |log| {
            log.append(&Record { seq: log.head().lines, at_us: self.now_us(), event })
        })
    }

    /// For a try that took place earlier, on another clock.
    pub fn record_at(&self, at_us: u64, event: Event) -> Result<(), Closed> {
        self.write(&self.0.log, |log| log.append(&Record { seq: log.head().lines, at_us, event }))
    }

    /// Stores a body of at most [`crate::LARGEST_BLOB`] bytes, for an event to cite.
    pub fn put(&self, body: &[u8]) -> Result<Blob, Closed> {
        self.write(&self.0.blobs, |blobs| blobs.put(body))
    }

    /// Marks the evidence as incomplete. Writers of the try's other files report their errors here.
    pub fn fail(&self, error: EvidenceError) {
        lock(&self.0.failure).get_or_insert(error);
        self.0.failed.send_replace(true);
    }

    /// Resolves once a write has failed.
    pub async fn failed(&self) {
        // The sender lives as long as `self`, so waiting cannot fail.
        let _ = self.0.failed.subscribe().wait_for(|failed| *failed).await;
    }

    /// Closes the evidence for every clone, and gives the first failure if there was one.
    pub fn finish(&self) -> Result<(), EvidenceError> {
        lock(&self.0.log).take();
        let blobs = lock(&self.0.blobs).take();
        match lock(&self.0.failure).take() {
            Some(error) => Err(error),
            None => blobs.map_or(Ok(()), |mut blobs| blobs.finish()),
        }
    }

    fn write<W, T>(
        &self,
        writer: &Mutex<Option<W>>,
        write: impl FnOnce(&mut W) -> Result<T, EvidenceError>,
    ) -> Result<T, Closed> {
        let mut writer = lock(writer);
        let open = writer.as_mut().filter(|_| !*self.0.failed.borrow()).ok_or(Closed)?;
        write(open).map_err(|error| {
            self.fail(error);
            Closed
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
