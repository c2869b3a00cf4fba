//! The edits that are the same in both protocols. Each returns whether it changed the body.

use serde_json::{Map, Value};

use crate::Notes;

/// Anything but a positive whole number, such as -1, may mean "no limit" to some server.
pub(crate) fn limit(value: &Value) -> Option<u64> {
    value.as_u64().filter(|&limit| limit > 0)
}

pub(crate) fn cap(body: &mut Map<String, Value>, key: &str, most: u64, notes: &mut Notes) -> bool {
    let is_over = body.get(key).and_then(limit).is_none_or(|limit| limit > most);
    if is_over {
        body.insert(key.to_owned(), most.into());
        notes.add(format_args!("{key} was set to {most}"));
    }
    is_over
}

pub(crate) fn is_instruction(message: &Value) -> bool {
    message["role"] == "system" || message["role"] == "developer"
}

/// Takes out the instructions ahead of the conversation. Tools that are declared among them stay.
pub(crate) fn remove_system_prompt(messages: &mut Vec<Value>, notes: &mut Notes) {
    let mut is_ahead = true;
    messages.retain_mut(|message| {
        is_ahead &= is_instruction(message);
        if is_ahead && let Some(message) = message.as_object_mut() {
            message.shift_remove("content");
            return message.get("tools").is_some_and(Value::is_array);
        }
        true
    });
    notes.add("the system prompt was replaced");
}
