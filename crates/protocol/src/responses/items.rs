//! The items that are the same in a request's input and in an answer's output.

use serde_json::{Value, json};

use crate::fields::{filled, list, put, text, text_or_json};
use crate::{Reasoning, ToolCall};

/// Between the paragraphs of one reasoning item.
pub(super) const BREAK: &str = "\n\n";

/// Each kind of call that the agent runs, with the keys that may hold its input.
const CALLS: [(&str, &[&str]); 7] = [
    ("function_call", &["arguments"]),
    ("custom_tool_call", &["input"]),
    ("tool_search_call", &["arguments"]),
    ("local_shell_call", &["action"]),
    ("shell_call", &["action"]),
    ("apply_patch_call", &["operation"]),
    ("computer_call", &["action", "actions"]),
];

/// A tool that the protocol defines has no name of its own, and goes by its type, as `local_shell` does.
pub(super) fn read_call(item: &Value) -> Option<ToolCall> {
    let (kind, keys) = CALLS.into_iter().find(|(kind, _)| item["type"] == *kind)?;
    let input = keys.iter().map(|&key| &item[key]).find(|input| !input.is_null());
    (item["execution"] != "server").then(|| ToolCall {
        id: call_id(item),
        namespace: filled(&item["namespace"]).map(str::to_owned),
        name: item["name"].as_str().unwrap_or(kind.trim_end_matches("_call")).to_owned(),
        arguments: input.map(text_or_json).unwrap_or_default(),
        freeform: kind == "custom_tool_call",
        signature: None,
    })
}

pub(super) fn is_result(item: &Value) -> bool {
    let called = text(&item["type"]).strip_suffix("_output").map(|called| called.trim_end_matches("_call"));
    item["execution"] != "server" && CALLS.iter().any(|(kind, _)| kind.strip_suffix("_call") == called)
}

pub(super) fn call_id(item: &Value) -> String {
    text(item.get("call_id").unwrap_or(&item["id"])).to_owned()
}

/// The type of a call's item, and the key of its input.
pub(super) fn call_names(call: &ToolCall) -> (&'static str, &'static str) {
    if call.freeform { ("custom_tool_call", "input") } else { ("function_call", "arguments") }
}

pub(super) fn write_call(call: &ToolCall, arguments: &str) -> Value {
    let (kind, input) = call_names(call);
    let mut item = json!({"type": kind, "call_id": call.id, "name": call.name, input: arguments});
    put(&mut item, "namespace", call.namespace.as_deref());
    item
}

/// OpenAI gives summaries, and servers of open models give the reasoning itself.
pub(super) fn paragraphs(item: &Value) -> impl Iterator<Item = &str> {
    list(&item["content"]).iter().chain(list(&item["summary"])).filter_map(|part| filled(&part["text"]))
}

pub(super) fn signature(item: &Value) -> Option<Value> {
    filled(&item["encrypted_content"]).map(Value::from)
}

pub(super) fn write_reasoning(reasoning: &Reasoning) -> Value {
    let summary =
        (!reasoning.text.is_empty()).then(|| json!({"type": "summary_text", "text": reasoning.text}));
    let mut item = json!({"type": "reasoning", "summary": Vec::from_iter(summary)});
    put(&mut item, "encrypted_content", reasoning.signature.clone());
    item
}
