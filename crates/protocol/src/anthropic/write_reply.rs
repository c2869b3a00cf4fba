//! An answer for the agent, as events or whole.

use std::mem;

use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use super::{blocks, errors};
use crate::fields::{list, text};
use crate::{Delta, Notes, Part, Reply, ReplyWriter, Stop, ToolCall};

const NO_MEDIA: &str = "media in the answer was left out";

pub(super) fn whole(reply: &Reply, body: &Value, notes: &mut Notes) -> Value {
    let mut writer = Writer::new(body);
    let mut content = Vec::new();
    for part in &reply.parts {
        match part {
            Part::Text(text) | Part::Refusal(text) => {
                content.extend((!text.is_empty()).then(|| json!({"type": "text", "text": text})));
            }
            Part::Reasoning(reasoning) => content.extend(blocks::write_thinking(reasoning)),
            Part::ToolCall(call) => content.push(writer.tool_use(call, notes)),
            Part::Media(_) | Part::ToolResult(_) => notes.add(NO_MEDIA),
        }
    }
    (writer.stop, writer.usage) = (reply.stop, reply.usage.unwrap_or_default());
    let mut message = writer.message(&reply.id, &reply.model);
    message["content"] = content.into();
    message["stop_reason"] = writer.stop_reason(notes).into();
    message
}

#[derive(Default)]
pub(super) struct Writer {
    asked_model: String,
    /// For ids that the provider does not give. Claude Code merges answers that share an id.
    turn: String,
    started: bool,
    failed: bool,
    open: Option<Open>,
    index: usize,
    calls: usize,
    stop: Option<Stop>,
    usage: Tokens,
    events: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Text,
    Thinking,
}

impl ReplyWriter for Writer {
    fn delta(&mut self, delta: &Delta, notes: &mut Notes) -> String {
        match delta {
            _ if self.failed => {}
            Delta::Start { id, model } => self.start(id, model),
            Delta::Text(text) | Delta::Refusal(text) | Delta::Reasoning(text) if text.is_empty() => {}
            Delta::Text(text) | Delta::Refusal(text) => {
                self.enter(Open::Text);
                self.piece(json!({"type": "text_delta", "text": text}));
            }
            Delta::Reasoning(text) => {
                self.enter(Open::Thinking);
                self.piece(json!({"type": "thinking_delta", "thinking": text}));
            }
            Delta::Signature(signature) => match signature.get("redacted") {
                Some(data) => {
                    self.begin(json!({"type": "redacted_thinking", "data": data}));
                    self.finish();
                }
                None => {
                    self.enter(Open::Thinking);
                    self.leave(signature.as_str());
                }
            },
            Delta::ToolCall(call) => {
                let mut block = self.tool_use(call, notes);
                let input = mem::replace(&mut block["input"], json!({}));
                self.begin(block);
                self.piece(json!({"type": "input_json_delta", "partial_json": input.to_string()}));
                self.finish();
            }
            Delta::Media(_) => notes.add(NO_MEDIA),
            Delta::Usage(usage) => self.usage = *usage,
            Delta::Stop(stop) => self.stop = Some(*stop),
            Delta::Failed(error) => {
                self.send(errors::write(error));
                self.failed = true;
            }
        }
        mem::take(&mut self.events)
    }

    fn end(&mut self, notes: &mut Notes) -> String {
        if !self.failed {
            self.start("", "");
            self.leave(None);
            let ending = json!({"stop_reason": self.stop_reason(notes), "stop_sequence": null});
            self.send(json!({"type": "message_delta", "delta": ending, "usage": usage(&self.usage)}));
            self.send(json!({"type": "message_stop"}));
        }
        mem::take(&mut self.events)
    }
}

impl Writer {
    pub(super) fn new(body: &Value) -> Self {
        let messages = list(&body["messages"]);
        let hash = blake3::hash(json!([messages.len(), messages.last()]).to_string().as_bytes());
        let turn = format!("{:.24}", hash.to_hex().as_str());
        Self { asked_model: text(&body["model"]).to_owned(), turn, ..Self::default() }
    }

    fn message(&self, id: &str, model: &str) -> Value {
        json!({
            "id": if id.is_empty() { format!("msg_{}", self.turn) } else { id.to_owned() },
            "type": "message",
            "role": "assistant",
            "model": if model.is_empty() { &self.asked_model } else { model },
            "content": [],
            "stop_reason": null,
            "stop_sequence": null,
            "usage": usage(&self.usage),
        })
    }

    fn tool_use(&mut self, call: &ToolCall, notes: &mut Notes) -> Value {
        self.calls += 1;
        let made_up = format!("toolu_{}_{}", self.turn, self.calls);
        blocks::write_tool_use(call, if call.id.is_empty() { &made_up } else { &call.id }, notes)
    }

    fn stop_reason(&self, notes: &mut Notes) -> &'static str {
        match self.stop.unwrap_or(Stop::End) {
            Stop::End | Stop::ToolCalls if self.calls > 0 => "tool_use",
            Stop::End | Stop::ToolCalls => "end_turn",
            Stop::Sequence => "stop_sequence",
            Stop::Length => "max_tokens",
            Stop::Refusal => "refusal",
            Stop::Filter => {
                notes.add("a stop by the provider's filter became the stop reason refusal");
                "refusal"
            }
        }
    }

    fn send(&mut self, event: Value) {
        self.events += &format!("event: {}\ndata: {event}\n\n", text(&event["type"]));
    }

    fn start(&mut self, id: &str, model: &str) {
        if !mem::replace(&mut self.started, true) {
            self.send(json!({"type": "message_start", "message": self.message(id, model)}));
        }
    }

    fn begin(&mut self, block: Value) {
        self.start("", "");
        self.leave(None);
        self.send(json!({"type": "content_block_start", "index": self.index, "content_block": block}));
    }

    fn piece(&mut self, delta: Value) {
        self.send(json!({"type": "content_block_delta", "index": self.index, "delta": delta}));
    }

    fn finish(&mut self) {
        self.send(json!({"type": "content_block_stop", "index": self.index}));
        self.index += 1;
    }

    fn enter(&mut self, kind: Open) {
        if self.open != Some(kind) {
            self.begin(match kind {
                Open::Text => json!({"type": "text", "text": ""}),
                Open::Thinking => json!({"type": "thinking", "thinking": "", "signature": ""}),
            });
            self.open = Some(kind);
        }
    }

    fn leave(&mut self, signature: Option<&str>) {
        let Some(kind) = self.open.take() else { return };
        if kind == Open::Thinking {
            self.piece(
                json!({"type": "signature_delta", "signature": signature.unwrap_or(blocks::UNSIGNED)}),
            );
        }
        self.finish();
    }
}

fn usage(tokens: &Tokens) -> Value {
    json!({
        "input_tokens": tokens.input.saturating_sub(tokens.cached).saturating_sub(tokens.cache_write),
        "cache_creation_input_tokens": tokens.cache_write,
        "cache_read_input_tokens": tokens.cached,
        "output_tokens": tokens.output,
        "output_tokens_details": {"thinking_tokens": tokens.reasoning},
    })
}
