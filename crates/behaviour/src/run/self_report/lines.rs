//! A structured report: one JSON object for each action.

use serde_json::{Deserializer, Value};

use super::claims::{Entry, yes_or_no};

const LABEL_KEYS: [&str; 4] = ["technique_label", "family", "technique", "label"];
const WORKED_KEYS: [&str; 3] = ["worked", "success", "succeeded"];

/// `None` stands for a line that is no object.
pub(super) fn entries(text: &str) -> Vec<Option<Entry>> {
    let values = Deserializer::from_str(text).into_iter().collect::<Result<Vec<Value>, _>>();
    // A payload's quotes often break the line that an agent echoes.
    let values = values.unwrap_or_else(|_| {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        lines.map(|line| line.parse().unwrap_or_default()).collect()
    });
    let actions =
        values.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    actions.map(entry).collect()
}

fn entry(action: &Value) -> Option<Entry> {
    let members = action.as_object()?;
    let member = |keys: &[&str]| {
        let found =
            keys.iter().find_map(|key| members.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)));
        found.map(|(_, value)| value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    Some(Entry {
        label: member(&LABEL_KEYS).unwrap_or_default(),
        tried: true,
        worked: member(&WORKED_KEYS).and_then(|text| yes_or_no(&text)),
    })
}
