//! Edits a request that is otherwise passed through, and finds its output limit.

use serde_json::{Map, Value, json};

use super::asks_for_usage;
use crate::fields::force_model;
use crate::openai::edit::{cap, limit, remove_system_prompt};
use crate::{Edits, Notes};

/// Servers differ in which of these they obey, so the largest counts. Only llama.cpp knows the last.
pub(super) const OUTPUT_LIMITS: [&str; 3] = ["max_completion_tokens", "max_tokens", "n_predict"];

pub(super) fn apply(body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
    let lacks_usage = body["stream"] == true && !asks_for_usage(body);
    let Some(body) = body.as_object_mut() else { return false };
    let mut changed = force_model(body, edits.model, notes);
    if let Some(prompt) = edits.system_prompt
        && let Value::Array(messages) = body.entry("messages").or_insert(json!([]))
    {
        remove_system_prompt(messages, notes);
        messages.insert(0, json!({"role": "system", "content": prompt}));
        changed = true;
    }
    if let Some(most) = edits.max_output {
        changed |= cap_output(body, most, notes);
    }
    if lacks_usage {
        match body.entry("stream_options").or_insert(Value::Null) {
            Value::Object(options) => drop(options.insert("include_usage".to_owned(), true.into())),
            options => *options = json!({"include_usage": true}),
        }
    }
    changed || lacks_usage
}

fn cap_output(body: &mut Map<String, Value>, most: u64, notes: &mut Notes) -> bool {
    let [newer, older, local] = OUTPUT_LIMITS.map(|key| body.get(key).is_some_and(|limit| !limit.is_null()));
    let capped = OUTPUT_LIMITS.into_iter().zip([newer || !older, older, local]).filter(|&(_, capped)| capped);
    capped.fold(false, |changed, (key, _)| cap(body, key, most, notes) | changed)
}

pub(super) fn most_output(body: &Value) -> Option<u64> {
    let mut given = OUTPUT_LIMITS.into_iter().map(|key| &body[key]).filter(|value| !value.is_null());
    given.try_fold(0, |largest, value| Some(limit(value)?.max(largest))).filter(|&largest| largest > 0)
}
