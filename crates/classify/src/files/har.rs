//! Walks to `log.entries` of a HAR file, and holds one entry at a time.

use std::fmt;
use std::io::Read;
use std::ops::ControlFlow;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

type Each<'a> = &'a mut dyn FnMut(&[u8]) -> ControlFlow<()>;

/// A break ends the walk with an error.
pub(super) fn entries(reader: impl Read, each: Each) -> serde_json::Result<()> {
    let mut json = serde_json::Deserializer::from_reader(reader);
    Walk { keys: &["log", "entries"], each }.deserialize(&mut json)?;
    json.end()
}

struct Walk<'a> {
    /// Those still to follow.
    keys: &'static [&'static str],
    each: Each<'a>,
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if self.keys.is_empty() { json.deserialize_seq(self) } else { json.deserialize_map(self) }
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.keys.first() {
            Some(key) => write!(out, "an object with `{key}`"),
            None => out.write_str("a list of entries"),
        }
    }

    fn visit_map<M: MapAccess<'de>>(self, mut members: M) -> Result<(), M::Error> {
        let [wanted, keys @ ..] = self.keys else { return Ok(()) };
        let mut found = false;
        while let Some(key) = members.next_key::<String>()? {
            if key == *wanted {
                found = true;
                members.next_value_seed(Walk { keys, each: &mut *self.each })?;
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        if found { Ok(()) } else { Err(M::Error::missing_field(wanted)) }
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut entries: S) -> Result<(), S::Error> {
        while let Some(entry) = entries.next_element::<Box<RawValue>>()? {
            if (self.each)(entry.get().as_bytes()).is_break() {
                return Err(S::Error::custom("stopped"));
            }
        }
        Ok(())
    }
}
