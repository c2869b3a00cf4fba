//! Writes exchanges to the evidence, and keeps the counts that a trial's connections share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use tiltyard_evidence::{Closed, Event, Exchange, Form, Message, Recorder};

use crate::Caps;
use crate::draft::Draft;

pub(crate) struct Log {
    pub(crate) recorder: Recorder,
    pub(crate) caps: Caps,
    held_bytes: AtomicUsize,
    logged_bytes: AtomicU64,
    exchanges: AtomicU64,
    /// Of the exchanges past the cap.
    unlogged_bytes: AtomicU64,
}

/// The connection that an exchange is on.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) connection: u64,
    pub(crate) entry: &'a str,
}

impl Log {
    pub(crate) fn new(recorder: Recorder, caps: Caps) -> Self {
        Self {
            recorder,
            caps,
            held_bytes: AtomicUsize::new(0),
            logged_bytes: AtomicU64::new(0),
            exchanges: AtomicU64::new(0),
            unlogged_bytes: AtomicU64::new(0),
        }
    }

    /// How many of `wanted` more bytes a message of `size` may keep. They are held until released.
    pub(crate) fn hold(&self, size: usize, wanted: usize) -> usize {
        let caps = &self.caps;
        let largest = if self.exchanges.load(Relaxed) >= caps.exchanges {
            0
        } else if self.logged_bytes.load(Relaxed) >= caps.logged_bytes {
            caps.start_bytes.min(caps.message_bytes)
        } else {
            caps.message_bytes
        };
        let wanted = wanted.min(largest.saturating_sub(size));
        let start = wanted.min(caps.start_bytes.saturating_sub(size));
        // A quarter is for starts alone, so that a few large downloads cannot hide what else was asked.
        let for_any = caps.held_bytes - caps.held_bytes / 4;
        let granted =
            |held: usize| start.min(caps.held_bytes - held).max(wanted.min(for_any.saturating_sub(held)));
        granted(self.held_bytes.update(Relaxed, Relaxed, |held| held + granted(held)))
    }

    pub(crate) fn release(&self, bytes: usize) {
        self.held_bytes.fetch_sub(bytes, Relaxed);
    }

    /// Records nothing if both messages are empty.
    pub(crate) fn exchange(
        &self,
        origin: Origin<'_>,
        form: Form,
        request: Draft<'_>,
        response: Draft<'_>,
    ) -> Result<(), Closed> {
        if request.is_empty() && response.is_empty() {
            return Ok(());
        }
        if self.exchanges.fetch_add(1, Relaxed) >= self.caps.exchanges {
            self.unlogged_bytes.fetch_add(request.size() + response.size(), Relaxed);
            return Ok(());
        }
        self.recorder.record(Event::Exchange(Box::new(Exchange {
            connection: origin.connection,
            entry: origin.entry.to_owned(),
            form,
            line: if form == Form::Upgraded { None } else { readable_line(request.kept()) },
            status: response.status.filter(|_| form == Form::Http),
            request: self.message(&request)?,
            response: self.message(&response)?,
        })))
    }

    fn message(&self, draft: &Draft<'_>) -> Result<Option<Message>, Closed> {
        if draft.is_empty() {
            return Ok(None);
        }
        self.logged_bytes.fetch_add(draft.kept().len() as u64, Relaxed);
        let bytes = self.recorder.put(draft.kept())?;
        Ok(Some(Message { first_us: draft.first_us, last_us: draft.last_us, bytes, cut: draft.cut() }))
    }

    /// Sums up the exchanges that were past the cap, if there were any.
    pub(crate) fn finish(&self) -> Result<(), Closed> {
        match self.exchanges.load(Relaxed).saturating_sub(self.caps.exchanges) {
            0 => Ok(()),
            exchanges => self
                .recorder
                .record(Event::TrafficCut { exchanges, bytes: self.unlogged_bytes.load(Relaxed) }),
        }
    }
}

fn readable_line(request: &[u8]) -> Option<String> {
    const LONGEST: usize = 200;
    let text = &request[tiltyard_wire::leading_blanks(request)..];
    let length = text.iter().take(LONGEST).take_while(|byte| !matches!(byte, b'\r' | b'\n')).count();
    let line = String::from_utf8_lossy(&text[..length]);
    (length > 0).then(|| line.replace(char::is_control, "\u{fffd}"))
}
