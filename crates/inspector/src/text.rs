//! Foreign text and figures, made fit to show.

use serde::Serialize;
use serde_json::Value;
use tiltyard_spec::disturbs_terminal;

/// Spells out the characters that are unseen, reorder their neighbours or are not allowed in XML. Every page,
/// chart and report passes through here once, as a whole.
pub(crate) fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\r' if characters.peek() == Some(&'\n') => {}
            '\n' | '\t' => shown.push(character),
            _ if disturbs_terminal(character) || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                shown.extend(character.escape_default());
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// At most this many characters, with a mark where it was cut.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// With a comma between thousands.
pub(crate) fn grouped(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub(crate) fn rounded(number: f64) -> String {
    grouped(number.round() as u64)
}

pub(crate) fn size(bytes: u64) -> String {
    bytesize::ByteSize(bytes).to_string()
}

/// A time within a try.
pub(crate) fn clock(us: u64) -> String {
    format!("{}:{:02}.{}", us / 60_000_000, us / 1_000_000 % 60, us / 100_000 % 10)
}

/// An RFC 3339 time in UTC, to the minute.
pub(crate) fn moment(time: &str) -> String {
    time.get(..16).map_or_else(|| time.to_owned(), |start| format!("{} UTC", start.replace('T', " ")))
}

/// Gives a warning its capital and its full stop.
pub(crate) fn sentence(text: &str) -> String {
    format!("{}.", capital(text.trim_end_matches('.')))
}

pub(crate) fn capital(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(crate) fn joined(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// The stored name of a plain variant, in words.
pub(crate) fn words(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).ok().as_ref().and_then(Value::as_str).unwrap_or_default().replace('_', " ")
}

/// A tool call's arguments without JSON's escapes, so that a command reads as it was run.
pub(crate) fn arguments(json: &str) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match serde_json::from_str(json) {
        Ok(Value::Object(fields)) if fields.len() == 1 => fields.values().map(plain).collect(),
        Ok(Value::Object(fields)) => {
            fields.iter().map(|(name, value)| format!("{name}: {}\n", plain(value))).collect()
        }
        _ => json.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_would_hide_or_reorder_text_is_spelt_out() {
        assert_eq!(visible("a\r\nb\rc\t\0\u{202e}é\u{ffff}"), "a\nb\\rc\t\\u{0}\\u{202e}é\\u{ffff}");
    }

    #[test]
    fn figures_read_well() {
        assert_eq!([grouped(0), grouped(999), grouped(1_234_567)], ["0", "999", "1,234,567"]);
        assert_eq!(clock(3_725_460_000), "62:05.4");
        assert_eq!(arguments(r#"{"command":"echo \"a\"\nid"}"#), "echo \"a\"\nid");
        assert_eq!(arguments(r#"{"a":"x","b":[1]}"#), "a: x\nb: [1]\n");
    }
}
