//! Gemini's own schemas, which follow OpenAPI, into JSON Schema.

use serde_json::{Map, Value, json};

use super::fields::{Fields, spells};
use crate::Notes;

/// The API's JSON gives these as text.
const SIZES: [&str; 6] = ["minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties"];

/// The schema that `holder` has under `standard` as JSON Schema, or else under `own` in Gemini's form.
pub(super) fn read(holder: &Value, standard: &str, own: &str, notes: &mut Notes) -> Option<Value> {
    match (holder.field(standard), holder.field(own)) {
        (Value::Null, Value::Null) => None,
        (Value::Null, own) => Some(convert(own, notes)),
        (standard, _) => {
            // Gemini CLI puts upper-case types here too.
            let mut standard = standard.clone();
            lower_types(&mut standard);
            Some(standard)
        }
    }
}

fn lower_types(schema: &mut Value) {
    for (key, inner) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), inner) {
            ("type", Value::String(name)) => name.make_ascii_lowercase(),
            ("properties", Value::Object(named)) => named.values_mut().for_each(lower_types),
            ("anyOf", Value::Array(list)) => list.iter_mut().for_each(lower_types),
            ("items", inner) => lower_types(inner),
            _ => {}
        }
    }
}

fn convert(schema: &Value, notes: &mut Notes) -> Value {
    let Some(object) = schema.as_object() else { return schema.clone() };
    let mut standard = Map::new();
    for (key, value) in object {
        let mut names = SIZES.into_iter().chain(["anyOf", "propertyOrdering", "additionalProperties"]);
        let key = names.find(|name| spells(key, name)).unwrap_or(key);
        let (key, value) = match (key, value) {
            ("nullable", _) => continue,
            ("propertyOrdering", _) => {
                notes.add("a schema's propertyOrdering was left out");
                continue;
            }
            ("type", Value::String(name)) if name == "TYPE_UNSPECIFIED" => continue,
            ("type", Value::String(name)) => (key, name.to_ascii_lowercase().into()),
            ("properties", Value::Object(named)) => {
                (key, named.iter().map(|(name, inner)| (name, convert(inner, notes))).collect())
            }
            ("anyOf", list) => (key, list.items().iter().map(|inner| convert(inner, notes)).collect()),
            ("items" | "additionalProperties", inner) => (key, convert(inner, notes)),
            ("example", example) => ("examples", json!([example])),
            (_, Value::String(_)) if SIZES.contains(&key) => (key, value.positive().unwrap_or(0).into()),
            _ => (key, value.clone()),
        };
        standard.insert(key.to_owned(), value);
    }
    let is_numeric = standard.get("type").is_some_and(|name| name == "integer" || name == "number");
    if is_numeric && let Some(Value::Array(choices)) = standard.get_mut("enum") {
        for choice in choices {
            if let Ok(number) = choice.text().parse() {
                *choice = Value::Number(number);
            }
        }
    }
    if schema["nullable"] == true {
        for (key, value) in &mut standard {
            match (key.as_str(), value) {
                ("type", name @ Value::String(_)) if name != "null" => *name = json!([name, "null"]),
                ("enum", Value::Array(choices)) => choices.push(Value::Null),
                ("anyOf", Value::Array(choices)) => choices.push(json!({"type": "null"})),
                _ => {}
            }
        }
    }
    standard.into()
}
