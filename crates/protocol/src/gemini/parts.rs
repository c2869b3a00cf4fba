//! The parts that replies and requests both hold.
//!
//! Any part may bear a `thoughtSignature`, but in the inner form only reasoning and calls do. There it is plain
//! text. One from any other part becomes reasoning just ahead of it, as `{"next": signature}`, or as
//! `{"alone": signature}` if its part was empty.

use serde_json::{Value, json};

use super::fields::Fields;
use crate::anthropic::arguments_object;
use crate::{Media, Notes, Part, Reasoning, ToolCall};

/// What the API documents for a call that the model did not sign.
pub(super) const UNSIGNED: &str = "skip_thought_signature_validator";

/// Reads all but a function response. `place` ends in a dot.
pub(super) fn read(part: &Value, place: &str, notes: &mut Notes) -> Vec<Part> {
    let read = ["text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData"];
    part.note_unread(place, &read, notes);
    let signature = part.field("thoughtSignature").as_str().filter(|it| !it.is_empty() && *it != UNSIGNED);
    let (text, call, media) = (part["text"].text(), part.field("functionCall"), part.field("inlineData"));
    if call.is_object() {
        call.note_unread(&format!("{place}functionCall."), &["id", "name", "args"], notes);
        let call = ToolCall {
            id: call["id"].text().to_owned(),
            name: call["name"].text().to_owned(),
            arguments: if call["args"].is_null() { "{}".to_owned() } else { call["args"].to_string() },
            signature: signature.map(Value::from),
            ..ToolCall::default()
        };
        let said = (!text.is_empty()).then(|| Part::Text(text.to_owned()));
        return said.into_iter().chain([Part::ToolCall(call)]).collect();
    }
    let content = if media.is_object() {
        media.note_unread(&format!("{place}inlineData."), &["mimeType", "data"], notes);
        // The Python SDK sends the URL-safe alphabet, which other providers reject.
        let base64 = media["data"].text().replace('-', "+").replace('_', "/");
        Some(Part::Media(Media { mime_type: media.field("mimeType").text().to_owned(), base64 }))
    } else if part["thought"] == true {
        let reasoning = Reasoning { text: text.to_owned(), signature: signature.map(Value::from) };
        return (reasoning != Reasoning::default())
            .then_some(Part::Reasoning(reasoning))
            .into_iter()
            .collect();
    } else {
        (!text.is_empty()).then(|| Part::Text(text.to_owned()))
    };
    let home = if content.is_some() { "next" } else { "alone" };
    let signed = signature.map(|it| Reasoning { text: String::new(), signature: Some(json!({home: it})) });
    signed.map(Part::Reasoning).into_iter().chain(content).collect()
}

/// Writes parts in order, each signature on the part that it came with.
#[derive(Default)]
pub(super) struct Parts {
    written: Vec<Value>,
    for_next: Option<Value>,
}

impl Parts {
    /// Writes all but a tool result.
    pub(super) fn push(&mut self, part: &Part, notes: &mut Notes) {
        match part {
            Part::Text(text) | Part::Refusal(text) if text.is_empty() => {}
            Part::Text(text) | Part::Refusal(text) => self.content(json!({"text": text})),
            Part::Media(media) => self.content(inline(media)),
            Part::Reasoning(Reasoning { text, signature }) => {
                self.settle();
                let signature = signature.as_ref().unwrap_or(&Value::Null);
                let own = signature.is_string().then(|| signature.clone());
                if !text.is_empty() || own.is_some() {
                    self.signed(json!({"text": text, "thought": true}), own);
                }
                if let Some(alone) = signature.get("alone") {
                    self.signed(json!({"text": ""}), Some(alone.clone()));
                }
                self.for_next = signature.get("next").cloned();
            }
            Part::ToolCall(call) => {
                self.settle();
                let mut written = json!({"name": call.name, "args": arguments_object(call, notes)});
                if !call.id.is_empty() {
                    written["id"] = call.id.as_str().into();
                }
                self.signed(json!({"functionCall": written}), call.signature.clone());
            }
            Part::ToolResult(_) => notes.add("a tool result in the model's turn was left out"),
        }
    }

    /// The parts so far. A signature may still wait for its part.
    pub(super) fn take(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.written)
    }

    pub(super) fn finish(&mut self) -> Vec<Value> {
        self.settle();
        self.take()
    }

    /// A signature whose part did not come goes on an empty one.
    fn settle(&mut self) {
        if self.for_next.is_some() {
            self.content(json!({"text": ""}));
        }
    }

    fn content(&mut self, part: Value) {
        let signature = self.for_next.take();
        self.signed(part, signature);
    }

    fn signed(&mut self, mut part: Value, signature: Option<Value>) {
        if let Some(signature) = signature {
            part["thoughtSignature"] = signature;
        }
        self.written.push(part);
    }
}

pub(super) fn inline(media: &Media) -> Value {
    json!({"inlineData": {"mimeType": media.mime_type, "data": media.base64}})
}
