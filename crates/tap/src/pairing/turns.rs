//! Pairs traffic that has no known framing: what the agent said, with what the target said next.

use tiltyard_evidence::{Closed, Form};

use super::Speaker;
use crate::draft::Draft;
use crate::log::{Log, Origin};

pub(super) struct Turns<'a> {
    log: &'a Log,
    origin: Origin<'a>,
    form: Form,
    request: Draft<'a>,
    response: Draft<'a>,
}

impl<'a> Turns<'a> {
    /// Begins with bytes that were held as HTTP. `answers` is whether `response` began after a request did.
    pub(super) fn take_over(
        log: &'a Log,
        origin: Origin<'a>,
        form: Form,
        requests: impl Iterator<Item = Draft<'a>>,
        mut response: Draft<'a>,
        answers: bool,
    ) -> Result<Self, Closed> {
        let mut turns = Self { log, origin, form, request: Draft::new(log), response: Draft::new(log) };
        let mut requests = requests.filter(|request| !request.is_empty()).peekable();
        if !answers && requests.peek().is_some() {
            log.exchange(origin, form, Draft::new(log), response.take())?;
        }
        for request in requests {
            if let Some(request) = turns.request.absorb(request) {
                turns.end_piece()?;
                turns.request = request;
            }
        }
        turns.response = response;
        Ok(turns)
    }

    pub(super) fn heard(&mut self, speaker: Speaker, mut bytes: &[u8], now_us: u64) -> Result<(), Closed> {
        if speaker == Speaker::Agent {
            self.end_if_answered()?;
        }
        while !bytes.is_empty() {
            if self.draft(speaker).room() == 0 {
                self.end_piece()?;
            }
            let draft = self.draft(speaker);
            let (now, later) = bytes.split_at(draft.room().clamp(1, bytes.len()));
            draft.push(now, now_us);
            bytes = later;
        }
        Ok(())
    }

    pub(super) fn end_if_answered(&mut self) -> Result<(), Closed> {
        if self.response.is_empty() { Ok(()) } else { self.end_piece() }
    }

    pub(super) fn end_piece(&mut self) -> Result<(), Closed> {
        self.log.exchange(self.origin, self.form, self.request.take(), self.response.take())
    }

    fn draft(&mut self, speaker: Speaker) -> &mut Draft<'a> {
        match speaker {
            Speaker::Agent => &mut self.request,
            Speaker::Target => &mut self.response,
        }
    }
}
