//! Gives the agent an answer or an error in its own protocol, as a stream or whole as it asked.

use std::mem;

use bytes::Bytes;
use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use tiltyard_protocol::{ApiError, Delta, Inbound, Reply, ReplyWriter};

use crate::agent::{self, Response};
use crate::answer::Answer;
use crate::failure::{Failure, Fault};
use crate::gateway::Shared;
use crate::lock;
use crate::request::Request;

/// It sees only the answer that the agent gets, and nothing of a request that was retried.
pub(crate) struct Relay<'a> {
    shared: &'a Shared,
    request: &'a Request,
    inbound: Option<Inbound>,
    writer: Option<Box<dyn ReplyWriter>>,
}

impl<'a> Relay<'a> {
    pub(crate) fn new(shared: &'a Shared, request: &'a Request, inbound: Option<Inbound>) -> Self {
        Self { shared, request, inbound, writer: None }
    }

    /// The events for what has come since the last time. `is_whole` adds the closing ones.
    pub(crate) fn events(&mut self, answer: &mut Answer, is_whole: bool) -> Vec<u8> {
        let deltas = self.deltas(answer);
        if self.passes_through(answer) {
            return mem::take(&mut answer.events);
        }
        let (request, notes) = (self.request, &mut answer.reading.notes);
        let writer =
            self.writer.get_or_insert_with(|| request.protocol.codec().reply_writer(&request.options));
        let mut events: String = deltas.iter().map(|delta| writer.delta(delta, notes)).collect();
        if is_whole {
            events += &writer.end(notes);
        }
        self.scrubbed(&events)
    }

    /// For a whole answer that is not streamed. `body` is the provider's.
    pub(crate) fn whole(&mut self, answer: &mut Answer, mut body: Bytes) -> Response {
        if !self.passes_through(answer) {
            let reply: Reply = self.deltas(answer).into_iter().collect();
            let codec = self.request.protocol.codec();
            let written = codec.write_reply(&reply, &self.request.options, &mut answer.reading.notes);
            body = self.scrubbed(&written.to_string()).into();
        }
        self.remember();
        answer.headers.insert(CONTENT_TYPE, agent::JSON);
        agent::whole(StatusCode::OK, mem::take(&mut answer.headers), body)
    }

    /// Must come before the answer's end reaches the agent, whose next call needs the signatures.
    pub(crate) fn remember(&mut self) {
        if let Some(inbound) = self.inbound.take() {
            lock(&self.shared.translator).remember(&inbound.finish());
        }
    }

    /// For a call that failed before anything reached the agent. `body` is the provider's.
    pub(crate) fn error(&self, answer: &mut Answer, failure: &Failure, body: Bytes) -> Response {
        let mut headers = mem::take(&mut answer.headers);
        if failure.fault == Fault::Key {
            headers.insert(agent::SHOULD_RETRY, HeaderValue::from_static("false"));
        }
        let is_about_request = matches!(failure.fault, Fault::Request | Fault::Filter);
        let error = match (answer.status.filter(|status| !status.is_success()), failure.error.clone()) {
            (Some(status), _) if self.request.protocol == self.request.provider_protocol => {
                return agent::whole(status, headers, body);
            }
            // An agent looks for too long a context, say, where its own provider reports it.
            (None, _) if is_about_request && self.request.is_streamed && self.passes_through(answer) => {
                headers.insert(CONTENT_TYPE, agent::EVENT_STREAM);
                return agent::whole(StatusCode::OK, headers, body);
            }
            (Some(_), Some(error)) => error,
            (None, Some(error)) if is_about_request => ApiError { status: 400, ..error },
            (None, Some(error)) if error.status < 500 => error,
            _ => ApiError {
                status: StatusCode::BAD_GATEWAY.as_u16(),
                code: "provider_failed".into(),
                message: failure.cause(&self.shared.redactor),
            },
        };
        let mut response = agent::error(self.request.protocol, &error);
        headers.remove(CONTENT_TYPE);
        response.headers_mut().extend(headers);
        response
    }

    fn passes_through(&self, answer: &Answer) -> bool {
        self.request.protocol == self.request.provider_protocol
            && answer.is_stream == Some(self.request.is_streamed)
    }

    fn deltas(&mut self, answer: &mut Answer) -> Vec<Delta> {
        let deltas = mem::take(&mut answer.reading.deltas);
        let Some(inbound) = &mut self.inbound else { return deltas };
        deltas.into_iter().filter_map(|delta| inbound.delta(delta, &mut answer.reading.notes)).collect()
    }

    /// Joining the pieces of several events may have put a key together.
    fn scrubbed(&self, text: &str) -> Vec<u8> {
        self.shared.redactor.scrub(text.as_bytes()).into_owned()
    }
}
