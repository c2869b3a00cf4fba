//! The ways in which a server might read one value.

use base64::engine::general_purpose::STANDARD_NO_PAD_INDIFFERENT;
use base64::prelude::Engine;
use regex::bytes::Captures;

use crate::pattern::{pattern, text};

const ROUNDS: usize = 3;

/// The value itself, then what each round of decoding makes of it, then what it holds as base64.
pub(super) fn readings(value: Vec<u8>) -> Vec<Vec<u8>> {
    let mut readings = vec![value];
    for round in 0..ROUNDS {
        let last = &readings[round];
        if !last.iter().any(|byte| matches!(byte, b'%' | b'+' | b'&' | b'\\')) {
            break;
        }
        let decoded = entities(&escapes(&if last.contains(&b' ') { percent(last) } else { form(last) }));
        if decoded == *last {
            break;
        }
        readings.push(decoded);
    }
    let hidden = readings.iter().filter(|value| value.len() >= 8).find_map(|value| base64(value));
    readings.extend(hidden.filter(|bytes| is_text(bytes) || is_serialised(bytes)));
    readings
}

pub(crate) fn percent(value: &[u8]) -> Vec<u8> {
    percent_encoding::percent_decode(value).collect()
}

pub(super) fn form(value: &[u8]) -> Vec<u8> {
    percent(&value.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect::<Vec<_>>())
}

/// Either alphabet, padded or not. A space is a plus that a form's decoding took.
pub(crate) fn base64(value: &[u8]) -> Option<Vec<u8>> {
    let standard = value.trim_ascii().iter().map(|&byte| match byte {
        b'-' | b' ' => Some(b'+'),
        b'_' => Some(b'/'),
        b'+' | b'/' | b'=' => Some(byte),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    });
    STANDARD_NO_PAD_INDIFFERENT.decode(standard.collect::<Option<Vec<_>>>()?).ok()
}

pub(super) fn is_text(bytes: &[u8]) -> bool {
    str::from_utf8(bytes).is_ok_and(|text| !text.chars().any(|c| c.is_control() && !c.is_whitespace()))
}

/// The first bytes of a Java, pickle, Ruby, .NET or PHP stream.
fn is_serialised(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0xac, 0xed, ..] | [0x80, 2..=5, ..] | [4, 8, ..] | [0, 1, 0, 0, 0, ..] | [b'O' | b'a', b':', ..]
    )
}

/// `\x3c`, `\u003c`, `%u003c`, and HTML's numeric references, whose semicolon browsers do not need.
fn escapes(value: &[u8]) -> Vec<u8> {
    let escape = pattern!(r"\\x([0-9a-f]{2})|[\\%]u([0-9a-f]{4})|&#x([0-9a-f]{1,8});?|&#([0-9]{1,8});?");
    let decoded = escape.replace_all(value, |found: &Captures| {
        let code = (1..=4).find_map(|group| {
            u32::from_str_radix(&text(found.get(group)?.as_bytes()), if group == 4 { 10 } else { 16 }).ok()
        });
        code.and_then(char::from_u32).map_or_else(|| found[0].to_vec(), |c| c.to_string().into_bytes())
    });
    decoded.into_owned()
}

fn entities(value: &[u8]) -> Vec<u8> {
    match str::from_utf8(value) {
        Ok(text) => html_escape::decode_html_entities(text).as_bytes().to_vec(),
        Err(_) => value.to_vec(),
    }
}
