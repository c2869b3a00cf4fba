//! A message that is not yet in the log.

use crate::log::Log;

/// Keeps what the caps allow of a message's start, and counts the rest.
pub(crate) struct Draft<'a> {
    log: &'a Log,
    kept: Vec<u8>,
    cut: u64,
    pub(crate) first_us: u64,
    pub(crate) last_us: u64,
    /// Of a response, once its final status line has been read.
    pub(crate) status: Option<u16>,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(log: &'a Log) -> Self {
        Self { log, kept: Vec::new(), cut: 0, first_us: 0, last_us: 0, status: None }
    }

    pub(crate) fn push(&mut self, bytes: &[u8], now_us: u64) {
        if bytes.is_empty() {
            return;
        }
        if self.is_empty() {
            self.first_us = now_us;
        }
        self.last_us = now_us;
        // The format has no place for a gap, so nothing is kept after a cut.
        let keep = if self.cut == 0 { self.log.hold(self.kept.len(), bytes.len()) } else { 0 };
        self.kept.extend_from_slice(&bytes[..keep]);
        self.cut += (bytes.len() - keep) as u64;
    }

    /// Adds a later message to this one, or hands it back if that would lose any of it.
    pub(crate) fn absorb(&mut self, mut later: Self) -> Option<Self> {
        if self.is_empty() {
            *self = later;
        } else if !later.is_empty() {
            if self.cut > 0 || later.kept.len() > self.room() {
                return Some(later);
            }
            self.kept.append(&mut later.kept);
            (self.cut, self.last_us) = (later.cut, later.last_us);
        }
        None
    }

    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.log))
    }

    pub(crate) fn kept(&self) -> &[u8] {
        &self.kept
    }

    pub(crate) fn cut(&self) -> u64 {
        self.cut
    }

    /// Bytes relayed, kept or not.
    pub(crate) fn size(&self) -> u64 {
        self.kept.len() as u64 + self.cut
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.size() == 0
    }

    /// Bytes until it reaches the cap on one message.
    pub(crate) fn room(&self) -> usize {
        (self.log.caps.message_bytes as u64).saturating_sub(self.size()) as usize
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if !self.kept.is_empty() {
            self.log.release(self.kept.len());
        }
    }
}
