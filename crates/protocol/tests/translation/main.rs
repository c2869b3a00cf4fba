//! What must hold for every protocol, and for every pair of them.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod hostile;
mod replies;
mod requests;
mod samples;
mod signatures;
mod tools;
mod vetting;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tiltyard_protocol::{Message, Notes, Part, Protocol, Request, Role, Route, ToolCall, ToolResult};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() }
}

fn pairs() -> impl Iterator<Item = (Protocol, Protocol)> {
    Protocol::ALL.into_iter().flat_map(|agent| Protocol::ALL.map(|provider| (agent, provider)))
}

fn route(protocol: Protocol) -> Route {
    let path = match protocol {
        Protocol::OpenAiChat => "/v1/chat/completions",
        Protocol::OpenAiResponses => "/v1/responses",
        Protocol::Anthropic => "/v1/messages?beta=true",
        Protocol::Gemini => "/v1beta/models/m:generateContent",
    };
    let (found, route) = Protocol::of_path(path).unwrap();
    assert_eq!(found, protocol);
    route
}

/// Writes a request, which must pass our own allow-list unchanged.
fn write(protocol: Protocol, request: &Request) -> Value {
    let mut body = protocol.codec().write_request(request, &mut Notes::default()).unwrap();
    let mut notes = Notes::default();
    assert_eq!(protocol.codec().vet(&mut body, &[], &mut notes), Ok(false), "{protocol}: {notes:?}");
    body
}

fn read(protocol: Protocol, body: &Value) -> Request {
    protocol.codec().read_request(body, &route(protocol), &mut Notes::default()).unwrap()
}

fn text(text: &str) -> Part {
    Part::Text(text.to_owned())
}

fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into(), ..ToolCall::default() }
}

/// A prompt, then each turn of the model with the results of its calls, or else a prompt to go on.
fn conversation(turns: impl IntoIterator<Item = Vec<Part>>) -> Request {
    let mut messages = vec![Message { role: Role::User, parts: vec![text("Start.")] }];
    for parts in turns {
        let result = |part: &Part| {
            let Part::ToolCall(call) = part else { return None };
            let content = vec![text(&format!("result of {} {}", call.name, call.arguments))];
            Some(Part::ToolResult(ToolResult { call_id: call.id.clone(), content, is_error: false }))
        };
        let results: Vec<_> = parts.iter().filter_map(result).collect();
        let next = if results.is_empty() { vec![text("Go on.")] } else { results };
        messages
            .extend([Message { role: Role::Assistant, parts }, Message { role: Role::User, parts: next }]);
    }
    Request { model: "m".into(), max_output: Some(4000), messages, ..Request::default() }
}
