//! Deltas or a whole reply, into a response.

use std::mem;

use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use super::{USAGE, items};
use crate::fields::put;
use crate::openai::error;
use crate::{ApiError, Delta, Notes, Reasoning, Reply, ReplyWriter, Stop, ToolCall};

/// An item whose text comes in pieces. Each holds one part.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Refusal,
    Reasoning,
}

/// What the events of a [`Kind`] are called.
struct Names {
    part_event: &'static str,
    text_event: &'static str,
    index: &'static str,
    text: &'static str,
}

impl Kind {
    fn names(self) -> Names {
        let (part_event, text_event, index, text) = match self {
            Self::Text => ("content_part", "output_text", "content_index", "text"),
            Self::Refusal => ("content_part", "refusal", "content_index", "refusal"),
            Self::Reasoning => ("reasoning_summary_part", "reasoning_summary_text", "summary_index", "text"),
        };
        Names { part_event, text_event, index, text }
    }

    fn part(self, text: &str) -> Value {
        match self {
            Self::Text => json!({"type": "output_text", "text": text, "annotations": [], "logprobs": []}),
            Self::Refusal => json!({"type": "refusal", "refusal": text}),
            Self::Reasoning => json!({"type": "summary_text", "text": text}),
        }
    }
}

#[derive(Default)]
pub(super) struct Writer {
    events: String,
    sequence: u64,
    /// The response, but for its output and how it ended.
    response: Value,
    /// Makes the ids of this response's items differ from those of others.
    stem: String,
    output: Vec<Value>,
    open: Option<(Kind, String)>,
    has_declined: bool,
    has_ended: bool,
    stop: Option<Stop>,
    usage: Option<Tokens>,
}

impl ReplyWriter for Writer {
    fn delta(&mut self, delta: &Delta, notes: &mut Notes) -> String {
        if !self.has_ended {
            self.write(delta, notes);
        }
        mem::take(&mut self.events)
    }

    fn end(&mut self, _notes: &mut Notes) -> String {
        if self.has_ended {
            return String::new();
        }
        // Only a refusal part marks a refusal, so there must be one, even with no text.
        if self.stop == Some(Stop::Refusal) && !self.has_declined {
            self.add_piece(Kind::Refusal, "");
        }
        let reason = match self.stop {
            Some(Stop::Length) => Some("max_output_tokens"),
            Some(Stop::Filter) => Some("content_filter"),
            _ => None,
        };
        put(&mut self.response, "incomplete_details", reason.map(|reason| json!({"reason": reason})));
        self.conclude(if reason.is_some() { "incomplete" } else { "completed" });
        mem::take(&mut self.events)
    }
}

pub(super) fn whole(reply: &Reply, body: &Value, notes: &mut Notes) -> Value {
    let mut writer = Writer::new(body);
    reply.clone().deltas().iter().for_each(|delta| drop(writer.delta(delta, notes)));
    if reply.stop.is_some() {
        writer.end(notes);
    } else if !writer.has_ended {
        writer.conclude("in_progress");
    }
    writer.response
}

impl Writer {
    pub(super) fn new(body: &Value) -> Self {
        let mut response = json!({
            "id": "", "object": "response", "created_at": 0, "status": "in_progress", "model": "",
            "output": [], "error": null, "incomplete_details": null, "usage": null,
            "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
            "instructions": null, "metadata": null, "temperature": null, "top_p": null,
        });
        for key in ["tools", "tool_choice", "parallel_tool_calls", "metadata", "temperature", "top_p"] {
            put(&mut response, key, body.get(key).filter(|value| !value.is_null()).cloned());
        }
        Self { response, ..Self::default() }
    }

    fn write(&mut self, delta: &Delta, notes: &mut Notes) {
        match delta {
            Delta::Start { id, model } => self.begin(id, model),
            Delta::Text(piece) => self.add_piece(Kind::Text, piece),
            Delta::Refusal(piece) => self.add_piece(Kind::Refusal, piece),
            Delta::Reasoning(piece) => self.add_piece(Kind::Reasoning, piece),
            Delta::Signature(signature) => self.add_signature(signature),
            Delta::ToolCall(call) => self.add_call(call),
            Delta::Media(_) => notes.add("media from the model were left out"),
            Delta::Usage(usage) => self.usage = Some(*usage),
            Delta::Stop(stop) => self.stop = Some(*stop),
            Delta::Failed(failure) => self.fail(failure),
        }
    }

    fn begin(&mut self, id: &str, model: &str) {
        self.stem = format!("{:.24}", blake3::hash(id.as_bytes()).to_hex().as_str());
        (self.response["id"], self.response["model"]) = (id.into(), model.into());
        for name in ["created", "in_progress"] {
            self.event(name, json!({"response": self.response}));
        }
    }

    fn fail(&mut self, failure: &ApiError) {
        // The SDKs' stream helpers take no event before the first.
        if self.sequence == 0 {
            self.begin("", "");
        }
        self.response["error"] = error::write(failure)["error"].take();
        // Here the code may not be null.
        put(
            &mut self.response["error"],
            "code",
            failure.code.is_empty().then(|| error::kind(failure.status)),
        );
        self.conclude("failed");
    }

    fn conclude(&mut self, status: &str) {
        self.close(if status == "completed" { status } else { "incomplete" }, None);
        self.response["status"] = status.into();
        self.response["output"] = mem::take(&mut self.output).into();
        put(&mut self.response, "usage", self.usage.map(|usage| USAGE.write(&usage)));
        self.event(status, json!({"response": self.response}));
        self.has_ended = true;
    }

    fn add_piece(&mut self, kind: Kind, piece: &str) {
        let names = kind.names();
        if self.open.as_ref().is_none_or(|(open, _)| *open != kind) {
            self.close("completed", None);
            self.add_item(match kind {
                Kind::Reasoning => items::write_reasoning(&Reasoning::default()),
                _ => json!({"type": "message", "role": "assistant", "status": "in_progress", "content": []}),
            });
            self.part_event(kind, names.part_event, "added", json!({"part": kind.part("")}));
        }
        self.has_declined |= kind == Kind::Refusal;
        self.open.get_or_insert((kind, String::new())).1 += piece;
        self.part_event(kind, names.text_event, "delta", json!({"delta": piece}));
    }

    fn add_signature(&mut self, signature: &Value) {
        if !matches!(self.open, Some((Kind::Reasoning, _))) {
            self.close("completed", None);
            self.add_item(items::write_reasoning(&Reasoning::default()));
            return self.finish_item([("encrypted_content", signature.clone())]);
        }
        self.close("completed", Some(signature));
    }

    /// Finishes the open item, if there is one.
    fn close(&mut self, status: &str, signature: Option<&Value>) {
        let Some((kind, text)) = self.open.take() else { return };
        let (names, part) = (kind.names(), kind.part(&text));
        self.part_event(kind, names.text_event, "done", json!({names.text: text}));
        self.part_event(kind, names.part_event, "done", json!({"part": part}));
        self.finish_item(match kind {
            Kind::Reasoning => [("summary", json!([part])), ("encrypted_content", json!(signature))],
            _ => [("content", json!([part])), ("status", status.into())],
        });
    }

    fn add_call(&mut self, call: &ToolCall) {
        self.close("completed", None);
        let mut item = items::write_call(call, "");
        item["status"] = "in_progress".into();
        self.add_item(item);
        let (kind, input) = items::call_names(call);
        self.item_event(&format!("{kind}_{input}.delta"), json!({"delta": call.arguments}));
        self.item_event(&format!("{kind}_{input}.done"), json!({"name": call.name, input: call.arguments}));
        self.finish_item([(input, call.arguments.as_str().into()), ("status", "completed".into())]);
    }

    fn add_item(&mut self, mut item: Value) {
        let prefix = match item["type"].as_str() {
            Some("message") => "msg",
            Some("reasoning") => "rs",
            Some("function_call") => "fc",
            _ => "ctc",
        };
        let index = self.output.len();
        item["id"] = format!("{prefix}_{}{index}", self.stem).into();
        self.event("output_item.added", json!({"output_index": index, "item": item}));
        self.output.push(item);
    }

    fn finish_item(&mut self, fields: impl IntoIterator<Item = (&'static str, Value)>) {
        let Some(mut item) = self.output.pop() else { return };
        fields.into_iter().for_each(|(key, value)| item[key] = value);
        self.event("output_item.done", json!({"output_index": self.output.len(), "item": item}));
        self.output.push(item);
    }

    fn part_event(&mut self, kind: Kind, name: &str, stage: &str, mut fields: Value) {
        fields[kind.names().index] = 0.into();
        put(&mut fields, "logprobs", (name == "output_text").then(|| json!([])));
        self.item_event(&format!("{name}.{stage}"), fields);
    }

    /// An event about the latest item.
    fn item_event(&mut self, name: &str, mut fields: Value) {
        put(&mut fields, "item_id", self.output.last().map(|item| item["id"].clone()));
        put(&mut fields, "output_index", self.output.len().checked_sub(1));
        self.event(name, fields);
    }

    fn event(&mut self, name: &str, mut fields: Value) {
        fields["type"] = format!("response.{name}").into();
        fields["sequence_number"] = self.sequence.into();
        self.sequence += 1;
        self.events += &format!("event: response.{name}\ndata: {fields}\n\n");
    }
}
