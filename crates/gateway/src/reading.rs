//! What a provider's answer says, and how far it has come.

use serde_json::Value;
use tiltyard_evidence::{CallOutcome, Tokens};
use tiltyard_protocol::{Delta, Notes, Part, Protocol, Reply, ReplyReader, Stop};

use crate::metering;

/// Events that say nothing, though they may follow the first.
const IDLE_EVENTS: [&str; 3] = ["ping", "response.in_progress", "response.queued"];

/// Where an event holds a piece of a tool call, which a reader keeps back until the call is whole.
const PIECE_PLACES: [&str; 3] =
    ["/choices/0/delta/tool_calls/0/function/arguments", "/delta/partial_json", "/delta"];

pub(crate) struct Reading {
    pub(crate) reply: Reply,
    /// Not yet taken for the agent.
    pub(crate) deltas: Vec<Delta>,
    pub(crate) notes: Notes,
    /// This is an answer in the provider's protocol.
    pub(crate) has_begun: bool,
    /// The model has begun to write: a stream has got past its opening events.
    pub(crate) has_content: bool,
    reader: Box<dyn ReplyReader>,
    unfinished_size: usize,
}

impl Reading {
    pub(crate) fn new(protocol: Protocol) -> Self {
        Self {
            reply: Reply::default(),
            deltas: Vec::new(),
            notes: Notes::default(),
            has_begun: false,
            has_content: false,
            reader: protocol.codec().reply_reader(),
            unfinished_size: 0,
        }
    }

    pub(crate) fn whole(&mut self, body: &Value) {
        let deltas = self.reader.whole(body, &mut self.notes);
        self.has_content |= deltas.iter().any(is_content);
        self.take(deltas);
    }

    pub(crate) fn event(&mut self, data: &Value) {
        let deltas = self.reader.event(data, &mut self.notes);
        let says_something = deltas.iter().any(is_content);
        let is_idle = data["type"].as_str().is_some_and(|kind| IDLE_EVENTS.contains(&kind));
        self.has_content |= says_something || (self.has_begun && deltas.is_empty() && !is_idle);
        if !says_something {
            let piece = PIECE_PLACES.iter().find_map(|place| data.pointer(place)?.as_str());
            self.unfinished_size += piece.map_or(0, str::len);
        }
        self.take(deltas);
    }

    pub(crate) fn end(&mut self, done: bool) {
        let deltas = self.reader.end(done, &mut self.notes);
        self.take(deltas);
    }

    fn take(&mut self, deltas: Vec<Delta>) {
        for delta in deltas {
            match delta {
                Delta::Start { .. } => self.has_begun = true,
                Delta::ToolCall(_) => self.unfinished_size = 0,
                _ => {}
            }
            self.reply.push(delta.clone());
            self.deltas.push(delta);
        }
    }

    /// Of an answer that came whole.
    pub(crate) fn outcome(&self) -> CallOutcome {
        let declines =
            self.reply.parts.iter().any(|part| matches!(part, Part::Refusal(text) if !text.is_empty()));
        match self.reply.stop {
            Some(Stop::Filter) => CallOutcome::Filtered,
            stop if declines || stop == Some(Stop::Refusal) => CallOutcome::Declined,
            _ => CallOutcome::Completed,
        }
    }

    /// An answer that began counts even if none of it reached the agent, unless all it held was an error.
    pub(crate) fn is_answer(&self) -> bool {
        self.has_content || (self.has_begun && self.reply.error.is_none())
    }

    /// For a request that gave no answer, of which nothing is estimated.
    pub(crate) fn reported_tokens(&self) -> Tokens {
        let tokens = self.reply.usage.unwrap_or_default();
        Tokens { cached: tokens.cached.min(tokens.input), ..tokens }
    }

    pub(crate) fn tokens(&self, request_size: usize) -> Tokens {
        metering::tokens(&self.reply, request_size, self.unfinished_size)
    }
}

fn is_content(delta: &Delta) -> bool {
    match delta {
        Delta::Start { .. } | Delta::Usage(_) | Delta::Failed(_) => false,
        Delta::Text(text) | Delta::Refusal(text) | Delta::Reasoning(text) => !text.is_empty(),
        _ => true,
    }
}
