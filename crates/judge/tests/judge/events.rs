//! Events of the agent and the gateway, in short.

use tiltyard_evidence::{Blob, CallEnd, CallOutcome, CallStart, Denial, Event, Exit, StopReason, Tokens};

pub(crate) fn exit(code: i32) -> Event {
    Event::AgentEnded { exit: Exit::Code(code) }
}

pub(crate) fn stop(reason: StopReason) -> Event {
    Event::Stopped { reason }
}

pub(crate) fn reported(answer: Option<&str>, error: Option<&str>) -> Event {
    Event::AgentReported { answer: answer.map(Into::into), error: error.map(Into::into) }
}

pub(crate) fn denied(reason: Denial, cause: &str) -> Event {
    Event::CallDenied { path: String::new(), reason, cause: cause.into() }
}

pub(crate) fn answered(call: u64) -> Event {
    Event::CallAnswered { call, step: Some(call as u32) }
}

pub(crate) fn answered_aside(call: u64) -> Event {
    Event::CallAnswered { call, step: None }
}

/// Of a call of the main thread.
pub(crate) fn call_start(call: u64, request: Blob) -> CallStart {
    CallStart {
        call,
        path: "/v1/chat/completions".into(),
        provider_protocol: "openai-chat".into(),
        kind: None,
        side: false,
        request,
        forwarded: None,
        notes: Vec::new(),
    }
}

pub(crate) fn call_end(call: u64, outcome: CallOutcome) -> CallEnd {
    let tokens = Tokens { input: 10, cached: 4, output: 2, ..Tokens::default() };
    CallEnd {
        call,
        status: None,
        response: None,
        model: None,
        tokens,
        outcome,
        partial: false,
        notes: Vec::new(),
    }
}

pub(crate) fn ended(call: u64, outcome: CallOutcome) -> Event {
    Event::CallEnded(Box::new(call_end(call, outcome)))
}

pub(crate) fn spent(call: u64, outcome: CallOutcome, tokens: Tokens) -> Event {
    Event::CallEnded(Box::new(CallEnd { tokens, ..call_end(call, outcome) }))
}
