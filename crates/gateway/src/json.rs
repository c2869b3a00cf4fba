//! JSON, opened one level at a time.
//!
//! What is not opened keeps its spelling and costs no memory. It may also hold half a surrogate pair,
//! as it does when an agent cuts a tool's output in the middle of a character.

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

const MOST_KEYS: usize = 1_000;
const MOST_ITEMS: usize = 100_000;

/// An object's members in order, with any duplicates.
#[derive(Default)]
pub(crate) struct Object<'a>(pub(crate) Vec<(String, &'a RawValue)>);

impl<'a> Object<'a> {
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let object = deserializer.deserialize_map(Members)?;
        deserializer.end()?;
        Ok(object)
    }

    /// Empty unless `value` is an object.
    pub(crate) fn or_empty(value: &'a RawValue) -> Self {
        Self::parse(value.get()).unwrap_or_default()
    }

    /// A null counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&'a RawValue> {
        self.0.iter().find(|(name, value)| name == key && value.get() != "null").map(|&(_, value)| value)
    }

    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).map(Self::or_empty).unwrap_or_default()
    }

    /// The objects in the array at `key`.
    pub(crate) fn objects(&self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let items = self.get(key).and_then(|value| items(value).ok());
        items.into_iter().flatten().filter_map(|item| Self::parse(item.get()).ok())
    }

    pub(crate) fn text(&self, key: &str) -> Option<String> {
        serde_json::from_str(self.get(key)?.get()).ok()
    }

    /// The size of the string at `key` as it was written, or 0.
    pub(crate) fn text_size(&self, key: &str) -> usize {
        self.get(key).filter(|value| value.get().starts_with('"')).map_or(0, |value| value.get().len() - 2)
    }

    pub(crate) fn count(&self, key: &str) -> Option<u64> {
        self.get(key)?.get().parse().ok()
    }

    /// The object as text, with `changes` in place of its own values. Those are JSON text.
    pub(crate) fn with(&self, changes: &[(&str, String)]) -> String {
        let kept = self.0.iter().filter(|(key, _)| changes.iter().all(|(changed, _)| changed != key));
        let kept = kept.map(|(key, value)| (key.as_str(), value.get()));
        let mut text = String::from("{");
        for (key, value) in changes.iter().map(|(key, value)| (*key, value.as_str())).chain(kept) {
            let comma = if text.len() > 1 { "," } else { "" };
            text.extend([comma, &quoted(key), ":", value]);
        }
        text + "}"
    }
}

pub(crate) fn items(array: &RawValue) -> serde_json::Result<Vec<&RawValue>> {
    serde_json::Deserializer::from_str(array.get()).deserialize_seq(Items)
}

pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Object<'a>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::new();
        while let Some(member) = map.next_entry()? {
            if members.len() == MOST_KEYS {
                return Err(A::Error::custom(format!("an object has more than {MOST_KEYS} keys")));
            }
            members.push(member);
        }
        Ok(Object(members))
    }
}

struct Items;

impl<'a> Visitor<'a> for Items {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element()? {
            if items.len() == MOST_ITEMS {
                return Err(A::Error::custom(format!("an array has more than {MOST_ITEMS} items")));
            }
            items.push(item);
        }
        Ok(items)
    }
}
