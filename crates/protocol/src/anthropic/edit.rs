//! The gateway's changes to a request that is otherwise passed through.

use serde_json::Value;

use crate::fields::{force_model, list, text};
use crate::{Edits, Notes};

pub(super) const LEAST_THINKING: u64 = 1024;

pub(super) fn edit(body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
    let Some(object) = body.as_object_mut() else { return false };
    let mut changed = force_model(object, edits.model, notes);
    if let Some(prompt) = edits.system_prompt {
        let leading = list(&body["messages"]).iter().take_while(|entry| entry["role"] == "system").count();
        if let Some(Value::Array(messages)) = body.get_mut("messages") {
            messages.drain(..leading);
        }
        body["system"] = prompt.into();
        notes.add("the system prompt was replaced");
        changed = true;
    }
    if let Some(most) = edits.max_output
        && body["max_tokens"].as_u64().is_none_or(|asked| asked > most)
    {
        body["max_tokens"] = most.into();
        notes.add(format_args!("max_tokens was capped at {most}"));
        fit_thinking(body, most, notes);
        changed = true;
    }
    changed
}

/// A thinking budget must lie below `max_tokens`. One that does not is cut to half, to leave room for an answer.
pub(super) fn fit_thinking(body: &mut Value, max_tokens: u64, notes: &mut Notes) {
    if body["thinking"]["budget_tokens"].as_u64().is_none_or(|budget| budget < max_tokens) {
        return;
    }
    if max_tokens > LEAST_THINKING {
        body["thinking"]["budget_tokens"] = (max_tokens / 2).max(LEAST_THINKING).into();
        notes.add("thinking.budget_tokens was lowered to fit max_tokens");
        return;
    }
    body["thinking"] = serde_json::json!({"type": "disabled"});
    notes.add("thinking was turned off, since max_tokens leaves no room for it");
    // The API rejects this edit when thinking is off.
    if let Some(Value::Array(edits)) = body.pointer_mut("/context_management/edits") {
        edits.retain(|edit| !text(&edit["type"]).starts_with("clear_thinking"));
    }
}
