//! Reads JSON as loosely as the API does: keys in camelCase or snake_case, one item in place of a list, and
//! numbers as text.

use std::slice;

use serde_json::Value;

use crate::Notes;

/// Whether `key` is `name`, which is in camelCase, in either spelling.
pub(super) fn spells(key: &str, name: &str) -> bool {
    let snake = name.chars().flat_map(|letter| {
        letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    });
    key == name || key.chars().eq(snake)
}

pub(super) trait Fields {
    /// `null` if there is none.
    fn field(&self, name: &str) -> &Value;
    fn field_mut(&mut self, name: &str) -> Option<&mut Value>;
    /// Returns whether there was such a field.
    fn remove_field(&mut self, name: &str) -> bool;
    fn items(&self) -> &[Value];
    fn text(&self) -> &str;
    fn number(&self) -> Option<f64>;
    /// A count above zero. The API takes zero as not set.
    fn positive(&self) -> Option<u64>;
    /// Notes each key that is not in `read`. `place` is empty or ends in a dot.
    fn note_unread(&self, place: &str, read: &[&str], notes: &mut Notes);
}

impl Fields for Value {
    fn field(&self, name: &str) -> &Value {
        let found = self.as_object().into_iter().flatten().find(|(key, _)| spells(key, name));
        found.map_or(&Value::Null, |(_, value)| value)
    }

    fn field_mut(&mut self, name: &str) -> Option<&mut Value> {
        self.as_object_mut()?.iter_mut().find(|(key, _)| spells(key, name)).map(|(_, value)| value)
    }

    fn remove_field(&mut self, name: &str) -> bool {
        let Some(object) = self.as_object_mut() else { return false };
        let before = object.len();
        object.retain(|key, _| !spells(key, name));
        object.len() < before
    }

    fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) => items,
            Value::Null => &[],
            one => slice::from_ref(one),
        }
    }

    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn number(&self) -> Option<f64> {
        self.as_f64().or_else(|| self.as_str()?.parse().ok())
    }

    fn positive(&self) -> Option<u64> {
        self.as_u64().or_else(|| Some(self.number()? as u64)).filter(|&count| count > 0)
    }

    fn note_unread(&self, place: &str, read: &[&str], notes: &mut Notes) {
        for (key, value) in self.as_object().into_iter().flatten() {
            if !value.is_null() && !read.iter().any(|name| spells(key, name)) {
                notes.add_loss(format_args!("{place}{key} was left out"));
            }
        }
    }
}
