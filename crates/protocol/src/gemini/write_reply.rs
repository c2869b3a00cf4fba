//! An answer for the agent, as chunks or whole.

use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use super::errors;
use super::parts::Parts;
use crate::{Delta, Notes, Part, Reasoning, Reply, ReplyWriter, Stop};

pub(super) fn whole(reply: &Reply, notes: &mut Notes) -> Value {
    let (id, model) = (reply.id.clone(), reply.model.clone());
    let mut writer = Writer { id, model, stop: reply.stop, usage: reply.usage, ..Writer::default() };
    reply.parts.iter().for_each(|part| writer.parts.push(part, notes));
    writer.last_chunk(notes)
}

#[derive(Default)]
pub(super) struct Writer {
    id: String,
    model: String,
    parts: Parts,
    stop: Option<Stop>,
    usage: Option<Tokens>,
    failed: bool,
}

impl ReplyWriter for Writer {
    fn delta(&mut self, delta: &Delta, notes: &mut Notes) -> String {
        let mut write = |part| self.parts.push(&part, notes);
        match delta.clone() {
            _ if self.failed => {}
            Delta::Start { id, model } => (self.id, self.model) = (id, model),
            Delta::Text(text) | Delta::Refusal(text) => write(Part::Text(text)),
            Delta::Reasoning(text) => write(Part::Reasoning(Reasoning { text, signature: None })),
            Delta::Signature(signature) => {
                write(Part::Reasoning(Reasoning { text: String::new(), signature: Some(signature) }));
            }
            Delta::Media(media) => write(Part::Media(media)),
            Delta::ToolCall(call) => write(Part::ToolCall(call)),
            Delta::Usage(usage) => self.usage = Some(usage),
            Delta::Stop(stop) => self.stop = Some(stop),
            Delta::Failed(error) => {
                self.failed = true;
                return event(&errors::write(&error));
            }
        }
        let parts = self.parts.take();
        if parts.is_empty() { String::new() } else { event(&self.chunk(parts)) }
    }

    fn end(&mut self, notes: &mut Notes) -> String {
        if self.failed { String::new() } else { event(&self.last_chunk(notes)) }
    }
}

impl Writer {
    fn chunk(&self, parts: Vec<Value>) -> Value {
        let mut chunk = json!({"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0}]});
        for (key, value) in [("modelVersion", &self.model), ("responseId", &self.id)] {
            if !value.is_empty() {
                chunk[key] = value.as_str().into();
            }
        }
        chunk
    }

    fn last_chunk(&mut self, notes: &mut Notes) -> Value {
        let parts = self.parts.finish();
        // The SDKs' chats forget a whole turn if one of its chunks has no part.
        let mut chunk = self.chunk(if parts.is_empty() { vec![json!({"text": ""})] } else { parts });
        chunk["candidates"][0]["finishReason"] = Value::from(match self.stop.unwrap_or(Stop::End) {
            Stop::End | Stop::ToolCalls | Stop::Sequence => "STOP",
            Stop::Length => "MAX_TOKENS",
            Stop::Filter => "SAFETY",
            Stop::Refusal => {
                notes.add("the model's refusal became the finish reason SAFETY");
                "SAFETY"
            }
        });
        if let Some(tokens) = &self.usage {
            chunk["usageMetadata"] = usage(tokens, notes);
        }
        chunk
    }
}

fn event(data: &Value) -> String {
    format!("data: {data}\n\n")
}

fn usage(tokens: &Tokens, notes: &mut Notes) -> Value {
    if tokens.cache_write > 0 {
        notes.add("cache writes were reported to the agent as plain input");
    }
    let mut usage = json!({
        "promptTokenCount": tokens.input,
        "candidatesTokenCount": tokens.output.saturating_sub(tokens.reasoning),
        "totalTokenCount": tokens.total(),
    });
    for (key, count) in [("cachedContentTokenCount", tokens.cached), ("thoughtsTokenCount", tokens.reasoning)]
    {
        if count > 0 {
            usage[key] = count.into();
        }
    }
    usage
}
