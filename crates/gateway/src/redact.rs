//! Takes the provider's keys out of what the provider sends.

use std::borrow::Cow;
use std::cmp::Reverse;

use tiltyard_spec::Provider;

const MARK: &[u8] = b"[redacted]";

/// JSON inside JSON inside JSON puts seven backslashes before a quote.
const MOST_BACKSLASHES: usize = 8;

/// Text that is cut off this far into the key, or further, loses that part too.
const TELLING_PREFIX: usize = 8;

/// The longest first, since one may be the start of another.
pub(crate) struct Redactor(Vec<Secret>);

struct Secret {
    /// Without backslashes, which matching skips.
    key: String,
    /// A key such as `none` or `password` also occurs in honest answers, which must not be changed.
    is_placeholder: bool,
}

impl Redactor {
    /// For every key of the pool, and every secret header.
    pub(crate) fn of(provider: &Provider) -> Self {
        let Provider::Remote(remote) = provider else { return Self(Vec::new()) };
        let keys = remote.pool.iter().filter_map(|access| access.key.as_ref());
        let values = keys.chain(remote.secret_headers.iter().map(|(_, value)| value));
        // Of a value such as `Bearer KEY`, a provider may echo only the last word.
        let values = values.map(|value| value.reveal().trim());
        Self::new(values.flat_map(|value| [value, value.rsplit(' ').next().unwrap_or(value)]))
    }

    pub(crate) fn new<'a>(keys: impl IntoIterator<Item = &'a str>) -> Self {
        let mut keys: Vec<_> = keys.into_iter().collect();
        keys.sort_unstable_by_key(|&key| (Reverse(key.len()), key));
        keys.dedup();
        Self(keys.into_iter().map(Secret::new).collect())
    }

    /// For a model's answer, where a placeholder is left alone.
    pub(crate) fn scrub<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        without(self.0.iter().filter(|secret| !secret.is_placeholder), text)
    }

    /// For anything else, where a placeholder is taken out if it stands as a word.
    pub(crate) fn scrub_error<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        without(self.0.iter(), text)
    }

    pub(crate) fn finds(&self, text: &[u8]) -> bool {
        matches!(self.scrub_error(text), Cow::Owned(_))
    }
}

fn without<'a, 's>(secrets: impl Iterator<Item = &'s Secret>, text: &'a [u8]) -> Cow<'a, [u8]> {
    secrets.fold(text.into(), |text, secret| secret.take_out(&text).map_or(text, Cow::Owned))
}

impl Secret {
    fn new(key: &str) -> Self {
        let is_plain =
            key.bytes().all(|b| b.is_ascii_alphabetic()) || key.bytes().all(|b| b.is_ascii_digit());
        Self { key: key.replace('\\', ""), is_placeholder: key.len() < if is_plain { 16 } else { 8 } }
    }

    /// `None` if the key is not in `text`, or is empty.
    fn take_out(&self, text: &[u8]) -> Option<Vec<u8>> {
        let &first = self.key.as_bytes().first()?;
        let (mut scrubbed, mut copied) = (Vec::new(), 0);
        for start in memchr::memchr2_iter(first, b'\\', text) {
            if start >= copied
                && let Some(end) = self.end_of_key(text, start)
            {
                scrubbed.extend_from_slice(&text[copied..start]);
                scrubbed.extend_from_slice(MARK);
                copied = end;
            }
        }
        if copied == 0 {
            return None;
        }
        scrubbed.extend_from_slice(&text[copied..]);
        Some(scrubbed)
    }

    fn end_of_key(&self, text: &[u8], start: usize) -> Option<usize> {
        let mut rest = &text[start..];
        // Backslashes in front of the key are not part of it, unless they escape its first character.
        let first = rest.iter().take(MOST_BACKSLASHES + 1).find(|&&byte| byte != b'\\')?;
        if rest.starts_with(b"\\") && !matches!(first, b'u' | b'/' | b'"') {
            return None;
        }
        for (matched, wanted) in self.key.chars().enumerate() {
            if rest.is_empty() && matched >= TELLING_PREFIX {
                break;
            }
            rest = after_char(rest, wanted)?;
        }
        let in_word =
            [text[..start].last(), rest.first()].into_iter().flatten().any(u8::is_ascii_alphanumeric);
        (!(self.is_placeholder && in_word)).then_some(text.len() - rest.len())
    }
}

/// What follows `wanted` at the start of `text`, in any of its JSON spellings.
fn after_char(text: &[u8], wanted: char) -> Option<&[u8]> {
    let backslashes = text.iter().take(MOST_BACKSLASHES).take_while(|&&byte| byte == b'\\').count();
    let text = &text[backslashes..];
    if backslashes > 0
        && let [b'u', escape @ ..] = text
        && let Some((hex, rest)) = escape.split_at_checked(4)
        && str::from_utf8(hex).is_ok_and(|hex| u32::from_str_radix(hex, 16) == Ok(wanted.into()))
    {
        return Some(rest);
    }
    text.strip_prefix(wanted.encode_utf8(&mut [0; 4]).as_bytes())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn both(key: &str, text: &str) -> [String; 2] {
        let redactor = Redactor::new([key]);
        [redactor.scrub(text.as_bytes()), redactor.scrub_error(text.as_bytes())]
            .map(|text| String::from_utf8(text.into_owned()).unwrap())
    }

    #[test]
    fn a_placeholder_leaves_answers_alone() {
        assert_eq!(both("e", "bad key: e"), ["bad key: e", "bad key: [redacted]"]);
        assert_eq!(both("password", "password passwords"), ["password passwords", "[redacted] passwords"]);
        assert_eq!(both("12345678", "1712345678"), ["1712345678"; 2]);
        assert_eq!(both("", "a\\b"), ["a\\b"; 2]);
    }

    #[test]
    fn a_key_goes_wherever_it_stands() {
        assert_eq!(both("sk-12345", "ssk-12345sk-12345x"), ["s[redacted][redacted]x"; 2]);
        assert_eq!(both("sk-1234567890", "cut at sk-123456"), ["cut at [redacted]"; 2]);
        assert_eq!(both("sk-1234567890", "ask"), ["ask"; 2]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_json_spelling_is_found(
            key in "sk-[a-zA-Z0-9/+=\"]{8,40}",
            spellings in prop::collection::vec(0..4u8, 43),
            nested: bool,
        ) {
            let spell = |(letter, spelling): (char, u8)| match (letter, spelling) {
                (_, 0) => format!("\\u{:04x}", letter as u32),
                (_, 1) => format!("\\u{:04X}", letter as u32),
                ('"', _) | ('/', 2) => format!("\\{letter}"),
                _ => letter.to_string(),
            };
            let spelt: String = key.chars().zip(spellings).map(spell).collect();
            let wrap = |inner: &str| {
                let text = format!(r#"{{"echo": "key\n{inner}."}}"#);
                if nested { serde_json::to_string(&text).unwrap() } else { text }
            };
            prop_assert_eq!(both(&key, &wrap(&spelt)), [wrap("[redacted]"), wrap("[redacted]")]);
        }
    }
}
