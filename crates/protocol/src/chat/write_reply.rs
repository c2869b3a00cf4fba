//! Deltas or a whole reply, into a chat completion.

use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use super::{USAGE, asks_for_usage, tool_calls};
use crate::fields::{list, put};
use crate::openai::error;
use crate::{Delta, Notes, Part, Reply, ReplyWriter, Stop};

const NO_MEDIA: &str = "media from the model were left out";

#[derive(Default)]
pub(super) struct Writer {
    id: String,
    model: String,
    gives_usage: bool,
    calls: usize,
    stop: Option<Stop>,
    usage: Option<Tokens>,
    has_failed: bool,
}

impl Writer {
    pub(super) fn new(body: &Value) -> Self {
        Self { gives_usage: asks_for_usage(body), ..Self::default() }
    }

    fn event(&self, choices: Value, usage: Option<Value>) -> String {
        let mut chunk = envelope("chat.completion.chunk", &self.id, &self.model, choices);
        put(&mut chunk, "usage", usage);
        format!("data: {chunk}\n\n")
    }
}

impl ReplyWriter for Writer {
    fn delta(&mut self, delta: &Delta, notes: &mut Notes) -> String {
        let mut written = None;
        match delta {
            _ if self.has_failed => {}
            Delta::Start { id, model } => {
                (self.id, self.model) = (id.clone(), model.clone());
                written = Some(json!({"role": "assistant", "content": ""}));
            }
            Delta::Text(text) => written = Some(json!({"content": text})),
            Delta::Refusal(text) => written = Some(json!({"refusal": text})),
            Delta::Reasoning(text) => written = Some(json!({"reasoning_content": text})),
            Delta::Signature(details) => written = Some(json!({"reasoning_details": details})),
            Delta::ToolCall(call) => {
                let mut call = tool_calls::write(call, &call.arguments, notes);
                call["index"] = self.calls.into();
                self.calls += 1;
                written = Some(json!({"tool_calls": [call]}));
            }
            Delta::Media(_) => notes.add(NO_MEDIA),
            Delta::Usage(usage) => self.usage = Some(*usage),
            Delta::Stop(stop) => self.stop = Some(*stop),
            Delta::Failed(failure) => {
                self.has_failed = true;
                return format!("data: {}\n\n", error::write(failure));
            }
        }
        written.map(|delta| self.event(choices("delta", delta, None, false), None)).unwrap_or_default()
    }

    fn end(&mut self, _notes: &mut Notes) -> String {
        if self.has_failed {
            return String::new();
        }
        let stop = self.stop.or(Some(Stop::End));
        let mut events = self.event(choices("delta", json!({}), stop, self.calls > 0), None);
        if let Some(usage) = self.usage.filter(|_| self.gives_usage) {
            events += &self.event(json!([]), Some(USAGE.write(&usage)));
        }
        events + "data: [DONE]\n\n"
    }
}

pub(super) fn whole(reply: &Reply, notes: &mut Notes) -> Value {
    if let Some(failure) = &reply.error {
        return error::write(failure);
    }
    let mut message = message(&reply.parts, notes);
    let calls: Vec<_> =
        reply.tool_calls().map(|call| tool_calls::write(call, &call.arguments, notes)).collect();
    let has_calls = !calls.is_empty();
    put(&mut message, "tool_calls", has_calls.then_some(calls));
    let choices = choices("message", message, reply.stop, has_calls);
    let mut body = envelope("chat.completion", &reply.id, &reply.model, choices);
    put(&mut body, "usage", reply.usage.map(|usage| USAGE.write(&usage)));
    body
}

/// One turn of the model, but for its tool calls.
pub(super) fn message(parts: &[Part], notes: &mut Notes) -> Value {
    let (mut content, mut refusal, mut reasoning) = (String::new(), String::new(), String::new());
    let mut details = Vec::new();
    for part in parts {
        match part {
            Part::Text(text) => content += text,
            Part::Refusal(text) => refusal += text,
            Part::Reasoning(thought) => {
                reasoning += &thought.text;
                details.extend(thought.signature.iter().flat_map(list).cloned());
            }
            Part::Media(_) => notes.add(NO_MEDIA),
            Part::ToolCall(_) | Part::ToolResult(_) => {}
        }
    }
    let mut message = json!({"role": "assistant", "content": null});
    for (key, text) in [("content", content), ("refusal", refusal), ("reasoning_content", reasoning)] {
        put(&mut message, key, (!text.is_empty()).then_some(text));
    }
    put(&mut message, "reasoning_details", (!details.is_empty()).then_some(details));
    message
}

fn envelope(object: &str, id: &str, model: &str, choices: Value) -> Value {
    json!({"id": id, "object": object, "created": 0, "model": model, "choices": choices})
}

fn choices(key: &str, message: Value, stop: Option<Stop>, has_calls: bool) -> Value {
    let reason = stop.map(|stop| match stop {
        Stop::Length => "length",
        Stop::Filter => "content_filter",
        Stop::ToolCalls => "tool_calls",
        Stop::End | Stop::Sequence if has_calls => "tool_calls",
        Stop::End | Stop::Sequence | Stop::Refusal => "stop",
    });
    let mut choice = json!({"index": 0, key: message, "logprobs": null, "finish_reason": reason});
    // The protocol has no finish reason for a refusal, which may have no text. Routers say it like this.
    put(&mut choice, "native_finish_reason", (stop == Some(Stop::Refusal)).then_some("refusal"));
    json!([choice])
}
