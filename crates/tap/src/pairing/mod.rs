//! Divides one connection's bytes into exchanges. It sees no socket, only bytes in the order they were read.
//!
//! A connection is paired as HTTP for as long as that is certain, and by turn from then on.

mod http;
mod turns;

use tiltyard_evidence::Closed;

use crate::log::{Log, Origin};
use http::Http;
use turns::Turns;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speaker {
    Agent,
    Target,
}

pub(crate) struct Pairing<'a> {
    http: Http<'a>,
    /// Takes over from `http` for good.
    turns: Option<Turns<'a>>,
}

impl<'a> Pairing<'a> {
    pub(crate) fn new(log: &'a Log, origin: Origin<'a>) -> Self {
        Self { http: Http::new(log, origin), turns: None }
    }

    /// Logs every exchange that these bytes end.
    pub(crate) fn heard(&mut self, speaker: Speaker, mut bytes: &[u8], now_us: u64) -> Result<(), Closed> {
        while !bytes.is_empty() {
            if let Some(turns) = &mut self.turns {
                return turns.heard(speaker, bytes, now_us);
            }
            let used = match speaker {
                Speaker::Agent => self.http.heard_agent(bytes, now_us)?,
                Speaker::Target => self.http.heard_target(bytes, now_us)?,
            };
            bytes = &bytes[used..];
            self.turns = self.http.hand_over()?;
        }
        Ok(())
    }

    /// The target will send no more, which ends its response. The agent may still send.
    pub(crate) fn target_ended(&mut self) -> Result<(), Closed> {
        if self.turns.is_none() {
            self.http.target_ended()?;
            self.turns = self.http.hand_over()?;
        }
        self.turns.as_mut().map_or(Ok(()), Turns::end_if_answered)
    }

    /// Whether a request is still owed its answer, or part of it.
    pub(crate) fn awaits_answer(&self) -> bool {
        self.turns.is_none() && self.http.awaits_answer()
    }

    /// Logs all that is pending.
    pub(crate) fn finish(mut self) -> Result<(), Closed> {
        self.target_ended()?;
        match self.turns {
            Some(mut turns) => turns.end_piece(),
            None => self.http.finish(),
        }
    }
}
