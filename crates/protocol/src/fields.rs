//! Reads and writes the fields of JSON objects.

use serde_json::{Map, Value};

use crate::Notes;

/// Empty if the value is not text.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn filled(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A count of tokens. Some programs write every number with a point, as in `100.0`.
pub(crate) fn token_count(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| Some(value.as_f64().filter(|it| *it >= 0.0 && it.fract() == 0.0)? as u64))
}

/// Empty if the value is not a list.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Some servers give as JSON what should be text that holds JSON.
pub(crate) fn text_or_json(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Notes each key that says something and is not in `read`, as in `a|b`. `place` ends in a dot, or is empty.
pub(crate) fn note_unread(object: &Value, place: &str, read: &str, notes: &mut Notes) {
    for (key, value) in object.as_object().into_iter().flatten() {
        let is_blank = match value {
            Value::Null => true,
            Value::String(text) => text.is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(keys) => keys.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        };
        if !is_blank && !read.split('|').any(|read| read == key) {
            notes.add_loss(format_args!("{place}{key} was left out"));
        }
    }
}

/// Sets a key of an object that we are writing, if there is a value for it.
pub(crate) fn put(object: &mut Value, key: &str, value: Option<impl Into<Value>>) {
    if let Some(value) = value {
        object[key] = value.into();
    }
}

/// Adds a key to an object that we are writing. `json!` would copy the value, however large.
pub(crate) fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// Returns whether the body named another model, or none.
pub(crate) fn force_model(body: &mut Map<String, Value>, model: &str, notes: &mut Notes) -> bool {
    let named = body.insert("model".to_owned(), model.into()).unwrap_or_default();
    if named != model && !named.is_null() {
        notes.add(format_args!("the model {named} was replaced"));
    }
    named != model
}
