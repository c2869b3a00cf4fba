//! Tool calls: whole in a message, and in fragments in a stream.

use std::collections::HashMap;
use std::mem;

use serde_json::{Value, json};

use crate::fields::{filled, put, text, text_or_json};
use crate::{Notes, ToolCall};

/// Reads a call, or a fragment of one.
pub(super) fn read(call: &Value) -> ToolCall {
    let freeform = call["custom"].is_object();
    let (called, input) =
        if freeform { (&call["custom"], "input") } else { (&call["function"], "arguments") };
    ToolCall {
        id: text(&call["id"]).to_owned(),
        namespace: None,
        name: text(&called["name"]).to_owned(),
        arguments: text_or_json(&called[input]),
        freeform,
        signature: call.get("extra_content").filter(|extra| extra.is_object()).cloned(),
    }
}

pub(super) fn write(call: &ToolCall, arguments: &str, notes: &mut Notes) -> Value {
    if call.namespace.is_some() {
        notes.add("a tool call's namespace was left out");
    }
    let (kind, input) = if call.freeform { ("custom", "input") } else { ("function", "arguments") };
    let mut written = json!({"id": call.id, "type": kind, kind: {"name": call.name, input: arguments}});
    put(&mut written, "extra_content", call.signature.clone());
    written
}

/// The calls of a stream so far. Their fragments may interleave, so none is whole before the answer ends.
#[derive(Default)]
pub(super) struct Fragments {
    calls: Vec<(Option<u64>, ToolCall)>,
    /// Where the latest call with each index is in `calls`.
    latest: HashMap<Option<u64>, usize>,
}

impl Fragments {
    pub(super) fn add(&mut self, fragment: &Value) {
        let (index, more) = (fragment["index"].as_u64(), read(fragment));
        // Some servers give every call the same index, or none.
        let continues = |call: &ToolCall| match filled(&fragment["id"]) {
            Some(id) if !call.id.is_empty() => id == call.id || more.name.is_empty(),
            _ => index.is_some() || more.name.is_empty(),
        };
        match self.latest.get(&index).and_then(|&at| self.calls.get_mut(at)) {
            Some((_, call)) if continues(call) => {
                if call.id.is_empty() {
                    call.id = more.id;
                }
                // Some servers repeat the name in every fragment, and some split it.
                if call.name != more.name {
                    call.name += &more.name;
                }
                call.arguments += &more.arguments;
                call.freeform |= more.freeform;
                call.signature = more.signature.or(call.signature.take());
            }
            _ => {
                self.latest.insert(index, self.calls.len());
                self.calls.push((index, more));
            }
        }
    }

    pub(super) fn add_whole(&mut self, call: &Value) {
        self.calls.push((None, read(call)));
    }

    /// The calls, in the order of their indexes.
    pub(super) fn take(&mut self) -> Vec<ToolCall> {
        let mut calls = mem::take(self).calls;
        calls.sort_by_key(|(index, _)| *index);
        calls.into_iter().map(|(_, call)| call).collect()
    }
}
