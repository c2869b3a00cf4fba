//! The blocks that a model writes, which replies and later requests both hold.
//!
//! A signature in the inner form is a thinking block's text, or `{"redacted": data}`.

use serde_json::{Value, json};

use crate::fields::text;
use crate::{Notes, Reasoning, ToolCall};

/// Clients need a signature on all thinking, also on another provider's.
pub(super) const UNSIGNED: &str = "unsigned";

pub(super) fn read_signature(signature: &str) -> Option<Value> {
    (!signature.is_empty() && signature != UNSIGNED).then(|| signature.into())
}

pub(super) fn read_thinking(block: &Value) -> Reasoning {
    let signature = if block["type"] == "redacted_thinking" {
        Some(json!({"redacted": block["data"]}))
    } else {
        read_signature(text(&block["signature"]))
    };
    Reasoning { text: text(&block["thinking"]).to_owned(), signature }
}

/// Redacted thinking has no text of its own, so any that came before it is a block apart.
pub(super) fn write_thinking(reasoning: &Reasoning) -> Vec<Value> {
    let signature = reasoning.signature.as_ref().unwrap_or(&Value::Null);
    let redacted = signature.get("redacted").map(|data| json!({"type": "redacted_thinking", "data": data}));
    let signature = signature.as_str().unwrap_or(UNSIGNED);
    let open = (redacted.is_none() || !reasoning.text.is_empty())
        .then(|| json!({"type": "thinking", "thinking": reasoning.text, "signature": signature}));
    open.into_iter().chain(redacted).collect()
}

pub(super) fn read_tool_use(block: &Value) -> ToolCall {
    ToolCall {
        id: text(&block["id"]).to_owned(),
        name: text(&block["name"]).to_owned(),
        arguments: if block["input"].is_null() { "{}".to_owned() } else { block["input"].to_string() },
        ..ToolCall::default()
    }
}

pub(super) fn write_tool_use(call: &ToolCall, id: &str, notes: &mut Notes) -> Value {
    json!({"type": "tool_use", "id": id, "name": call.name, "input": arguments_object(call, notes)})
}

/// For a protocol in which a call's arguments can only be an object.
pub(crate) fn arguments_object(call: &ToolCall, notes: &mut Notes) -> Value {
    crate::parse(call.arguments.as_bytes()).ok().filter(Value::is_object).unwrap_or_else(|| {
        if !call.arguments.trim().is_empty() {
            notes.add("a tool call's arguments were not a JSON object, and were left out");
        }
        json!({})
    })
}
