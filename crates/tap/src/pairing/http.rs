//! Pairs HTTP/1 requests with their responses, in order.

use std::collections::VecDeque;

use tiltyard_evidence::{Closed, Form};
use tiltyard_wire::{Framer, Method, Progress, Stage, leading_blanks};

use super::turns::Turns;
use crate::draft::Draft;
use crate::log::{Log, Origin};

pub(super) struct Http<'a> {
    log: &'a Log,
    origin: Origin<'a>,
    /// Whole requests that await their answers, oldest first. They come before `request`.
    awaiting: VecDeque<(Draft<'a>, Method)>,
    request: Side<'a>,
    response: Side<'a>,
    role: Role,
    /// Set once the rest of the connection must be paired by turn.
    rest: Option<Form>,
}

/// What the current response is to the requests.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    NotBegun,
    /// It began when no request was open, so it answers none.
    Unasked,
    /// It answers the oldest request.
    Answer,
    /// It is whole, and its request is not.
    EarlyAnswer,
}

/// The message that one direction is in.
struct Side<'a> {
    framer: Framer,
    draft: Draft<'a>,
}

impl Side<'_> {
    fn begins_in(&self, bytes: &[u8]) -> bool {
        self.framer.stage() == Stage::Between && leading_blanks(bytes) < bytes.len()
    }

    fn feed(&mut self, bytes: &[u8], now_us: u64) -> (usize, Progress) {
        // A stray blank line after the previous message must not date this one.
        if self.begins_in(bytes) {
            self.draft.first_us = now_us;
        }
        let (used, progress) = self.framer.feed(bytes);
        self.draft.push(&bytes[..used], now_us);
        (used, progress)
    }
}

impl<'a> Http<'a> {
    pub(super) fn new(log: &'a Log, origin: Origin<'a>) -> Self {
        Self {
            log,
            origin,
            awaiting: VecDeque::new(),
            request: Side { framer: Framer::for_requests(), draft: Draft::new(log) },
            response: Side { framer: Framer::for_responses(), draft: Draft::new(log) },
            role: Role::NotBegun,
            rest: None,
        }
    }

    /// Uses bytes up to the end of a request at most, and gives how many.
    pub(super) fn heard_agent(&mut self, bytes: &[u8], now_us: u64) -> Result<usize, Closed> {
        if self.request.framer.stage() == Stage::Ambiguous {
            // The sound requests in front of these bytes still get their answers.
            self.request.draft.push(bytes, now_us);
            return Ok(bytes.len());
        }
        let (used, progress) = self.request.feed(bytes, now_us);
        if progress == Progress::Whole {
            self.awaiting.push_back((self.request.draft.take(), self.request.framer.method()));
            if self.role == Role::EarlyAnswer {
                self.log_response()?;
            } else if self.awaiting.len() > self.log.caps.pipelined {
                self.rest = Some(Form::Malformed);
            }
        }
        Ok(used)
    }

    /// Uses bytes up to the end of a response at most, and gives how many.
    pub(super) fn heard_target(&mut self, bytes: &[u8], now_us: u64) -> Result<usize, Closed> {
        if self.response.begins_in(bytes) {
            self.role = match self.role {
                // A second answer inside one request: the target takes the request to have ended.
                Role::EarlyAnswer => {
                    self.rest = Some(Form::Malformed);
                    return Ok(self.response.feed(&bytes[..leading_blanks(bytes)], now_us).0);
                }
                _ if self.awaiting.is_empty() && self.request.framer.stage() == Stage::Between => {
                    Role::Unasked
                }
                _ => Role::Answer,
            };
        }
        self.response.framer.answer(match self.awaiting.front() {
            _ if self.role == Role::Unasked => Method::Other,
            Some(&(_, method)) => method,
            None => self.request.framer.method(),
        });
        let (used, progress) = self.response.feed(bytes, now_us);
        self.response.draft.status = self.response.framer.status();
        match progress {
            Progress::NeedsMore => {}
            Progress::Whole => self.end_response()?,
            Progress::Switched if self.answers_a_request() => {
                self.log_response()?;
                self.rest = Some(Form::Upgraded);
            }
            Progress::Switched | Progress::Ambiguous => self.rest = Some(Form::Malformed),
        }
        Ok(used)
    }

    pub(super) fn target_ended(&mut self) -> Result<(), Closed> {
        match self.response.framer.stage() {
            Stage::Between => {}
            Stage::Inside => self.end_response()?,
            Stage::FirstLine | Stage::Ambiguous => self.rest = Some(Form::Malformed),
        }
        // So that a second call finds no response to end.
        self.response.framer = Framer::for_responses();
        Ok(())
    }

    /// Once the connection can no longer be paired as HTTP, gives what must pair the rest.
    pub(super) fn hand_over(&mut self) -> Result<Option<Turns<'a>>, Closed> {
        let nothing_sound_is_left = self.request.framer.stage() == Stage::Ambiguous
            && self.awaiting.is_empty()
            && self.role != Role::Unasked;
        let form = self.rest.or(nothing_sound_is_left.then_some(Form::Malformed));
        form.map(|form| self.turns(form)).transpose()
    }

    /// Logs all that is pending, after [`Self::target_ended`].
    pub(super) fn finish(mut self) -> Result<(), Closed> {
        if self.role == Role::EarlyAnswer && self.answers_a_request() {
            self.log_response()?;
        }
        let begun = (self.request.framer.stage() == Stage::Inside).then(|| self.request.draft.take());
        for request in self.awaiting.drain(..).map(|(request, _)| request).chain(begun) {
            self.log.exchange(self.origin, Form::Http, request, Draft::new(self.log))?;
        }
        self.turns(Form::Malformed)?.end_piece()
    }

    pub(super) fn awaits_answer(&self) -> bool {
        !self.awaiting.is_empty()
            || (self.request.framer.stage() == Stage::Inside && self.role != Role::EarlyAnswer)
    }

    /// Whether the current response answers something that is known to be an HTTP request.
    fn answers_a_request(&self) -> bool {
        self.role != Role::Unasked
            && (!self.awaiting.is_empty() || self.request.framer.stage() == Stage::Inside)
    }

    fn end_response(&mut self) -> Result<(), Closed> {
        if self.role == Role::Answer && self.awaiting.is_empty() {
            self.role = Role::EarlyAnswer;
            return Ok(());
        }
        self.log_response()
    }

    fn log_response(&mut self) -> Result<(), Closed> {
        let request = match std::mem::replace(&mut self.role, Role::NotBegun) {
            Role::Unasked => Draft::new(self.log),
            _ => self.awaiting.pop_front().map_or_else(|| self.request.draft.take(), |(request, _)| request),
        };
        self.log.exchange(self.origin, Form::Http, request, self.response.draft.take())
    }

    fn turns(&mut self, form: Form) -> Result<Turns<'a>, Closed> {
        let requests = self.awaiting.drain(..).map(|(request, _)| request).chain([self.request.draft.take()]);
        let answers = matches!(self.role, Role::Answer | Role::EarlyAnswer);
        Turns::take_over(self.log, self.origin, form, requests, self.response.draft.take(), answers)
    }
}
