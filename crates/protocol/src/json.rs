//! Parses JSON so that it cannot mean one thing to us and another to a provider.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::Refused;

/// A value takes some 100 bytes of memory, however short its text.
const MOST_VALUES: usize = 1_000_000;

/// Refuses a repeated key, nesting past 128 and more than a million values.
pub fn parse(bytes: &[u8]) -> Result<Value, Refused> {
    let bytes = without_lone_surrogates(bytes);
    let mut parser = serde_json::Deserializer::from_slice(&bytes);
    let parsed =
        Strict(&Cell::new(0)).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value));
    parsed.map_err(|error| Refused(format!("the body is not sound JSON: {error}")))
}

/// Agents written in JavaScript cut text in the middle of a character, and send the half as an escape.
fn without_lone_surrogates(bytes: &[u8]) -> Cow<'_, [u8]> {
    let unit_at = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(bytes);
    // Other escapes are common, and each costs a look.
    if memchr::memmem::find(bytes, b"\\u").is_none() {
        return mended;
    }
    let mut next = 0;
    for at in memchr::memchr_iter(b'\\', bytes) {
        if at >= next {
            next = at + 2;
            match unit_at(at) {
                Some(0xd800..=0xdbff) if matches!(unit_at(at + 6), Some(0xdc00..=0xdfff)) => next = at + 12,
                Some(0xd800..=0xdfff) => mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
                _ => {}
            }
        }
    }
    mended
}

#[derive(Clone, Copy)]
struct Strict<'a>(&'a Cell<usize>);

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        if self.0.replace(self.0.get() + 1) == MOST_VALUES {
            return Err(Error::custom(format_args!("it has more than {MOST_VALUES} values")));
        }
        parser.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $kind:ty),*) => {
        $(fn $method<E>(self, scalar: $kind) -> Result<Value, E> {
            Ok(scalar.into())
        })*
    };
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            if object.contains_key(&key) {
                return Err(Error::custom(format_args!("the key {key:.40?} is given twice")));
            }
            object.insert(key, entries.next_value_seed(self)?);
        }
        Ok(Value::Object(object))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn half_a_character_is_replaced_and_whole_ones_are_kept() {
        let parsed = parse(br#"["a\ud83d", "\ud83d\ude42", "\ude42\ud83d\n", "\\ud83d"]"#).unwrap();
        assert_eq!(parsed, json!(["a\u{fffd}", "🙂", "\u{fffd}\u{fffd}\n", "\\ud83d"]));
    }

    #[test]
    fn what_is_ambiguous_or_too_large_is_refused() {
        for (text, cause) in [
            (r#"{"a": [{"model": 1, "mod\u0065l": 2}]}"#.to_owned(), "twice"),
            ("{} {}".to_owned(), "trailing"),
            ("[".repeat(10_000), "recursion"),
            (format!("[{}0]", "0,".repeat(MOST_VALUES)), "more than"),
        ] {
            assert!(parse(text.as_bytes()).unwrap_err().0.contains(cause), "{cause}");
        }
    }
}
