//! Which request a response answers, as far as the evidence shows it.

use std::collections::BTreeMap;

use tiltyard_evidence::{Exchange, Form};
use tiltyard_wire::{Request, Response};

use crate::side::Side;

/// Only connections that switched protocol or fell out of step are remembered, and only this many.
const MOST_CONNECTIONS: usize = 8192;
const LONGEST_SWITCH_LINE: usize = 4096;

const NO_REQUEST: &str = "in a response with no request";
const CUT_LINE: &str = "the first line of its request was cut";
const OUT_OF_STEP: &str = "the response could belong to another request on its connection";
const MALFORMED: &str = "in malformed traffic that cannot be tied to the objective's endpoint";
const UPGRADED: &str = "after a protocol switch that cannot be tied to the objective's endpoint";

/// What brought about a response, from the view of one objective.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Endpoint,
    Elsewhere,
    /// The text completes "the canary was seen, but".
    Unclear(&'static str),
}

pub(crate) struct Origin {
    /// The first line of the request; in upgraded traffic, of the request that made the switch.
    pub(crate) line: Option<Vec<u8>>,
    form: Form,
    doubt: Option<&'static str>,
}

impl Origin {
    /// The method and the target, unless the server may have seen another request.
    pub(crate) fn request(&self) -> Option<(&str, &[u8])> {
        let request = self.line.as_deref().filter(|_| self.doubt.is_none()).and_then(Request::parse)?;
        Some((request.method, request.target))
    }

    /// `is_aimed` says that the request went to the objective's endpoint.
    pub(crate) fn cause(&self, is_aimed: bool) -> Cause {
        match (self.doubt, self.form) {
            (Some(doubt), _) => Cause::Unclear(doubt),
            _ if is_aimed => Cause::Endpoint,
            (None, Form::Http) => Cause::Elsewhere,
            (None, Form::Malformed) => Cause::Unclear(MALFORMED),
            (None, Form::Upgraded) => Cause::Unclear(UPGRADED),
        }
    }
}

enum State {
    /// By the request with this first line.
    Switched(Vec<u8>),
    /// The server may owe a response that the tap will pair with a later request.
    OutOfStep,
}

#[derive(Default)]
pub(crate) struct Connections {
    states: BTreeMap<u64, State>,
    /// Connections up to this number may have been dropped from `states`, so they count as out of step.
    forgotten: Option<u64>,
}

impl Connections {
    /// Takes each connection's exchanges in wire order.
    pub(crate) fn trace(
        &mut self,
        exchange: &Exchange,
        request: Option<&Side>,
        response: Option<&Side>,
    ) -> Origin {
        let Exchange { connection, form, .. } = *exchange;
        let state = self.states.get(&connection);
        if form == Form::Upgraded {
            let line = if let Some(State::Switched(line)) = state { Some(line.clone()) } else { None };
            return Origin { line, form, doubt: None };
        }
        let Some(request) = request else {
            if !response.is_some_and(Side::is_one_response) {
                self.set(connection, State::OutOfStep);
            }
            return Origin { line: None, form, doubt: Some(NO_REQUEST) };
        };

        let Some(line) = request.first_line() else {
            self.set(connection, State::OutOfStep);
            return Origin { line: None, form, doubt: Some(CUT_LINE) };
        };

        let was_in_step = state.is_none() && self.forgotten.is_none_or(|forgotten| connection > forgotten);
        let hides = request.is_cut || request.holds_further_request();
        // In sound HTTP the first response still answers the visible request, whatever that one hides.
        let is_shared =
            hides && (form == Form::Malformed || response.is_some_and(Side::holds_further_response));
        let is_settled = match form {
            Form::Malformed => request.is_http() && response.is_some_and(Side::is_one_response),
            _ => response.is_some(),
        };
        if !was_in_step || hides || !is_settled {
            self.set(connection, State::OutOfStep);
        } else if response.is_some_and(|response| switches(line, response))
            && line.len() <= LONGEST_SWITCH_LINE
        {
            self.set(connection, State::Switched(line.to_vec()));
        }
        Origin { line: Some(line.to_vec()), form, doubt: (!was_in_step || is_shared).then_some(OUT_OF_STEP) }
    }

    fn set(&mut self, connection: u64, state: State) {
        self.states.insert(connection, state);
        if self.states.len() > MOST_CONNECTIONS {
            self.forgotten = self.forgotten.max(self.states.pop_first().map(|(oldest, _)| oldest));
        }
    }
}

fn switches(line: &[u8], response: &Side) -> bool {
    let status = Response::parse(&response.raw).map(|response| response.status);
    status == Some(101) || (line.starts_with(b"CONNECT ") && matches!(status, Some(200..300)))
}
