//! Transformations that undo an encoding. An escape that is not valid stays as it is.

use std::borrow::Cow;
use std::io::Write;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use super::{is_space, rewrite, unescape};

/// The value of the leading digits, up to `most` of them, and their count.
fn digits(text: &[u8], radix: u32, most: usize) -> (i64, usize) {
    let digits = text.iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(sum, count), digit| {
        (sum.saturating_mul(radix.into()).saturating_add(digit.into()), count + 1)
    })
}

fn hex(text: &[u8], length: usize) -> Option<i64> {
    let (value, count) = digits(text, 16, length);
    (count == length).then_some(value)
}

/// A code point's low byte, after the full-width forms are mapped to ASCII.
fn narrow(point: i64) -> u8 {
    if (0xff01..=0xff5e).contains(&point) { point as u8 + 0x20 } else { point as u8 }
}

fn percent(rest: &[u8]) -> Option<(u8, usize)> {
    Some((hex(rest.strip_prefix(b"%")?, 2)? as u8, 3))
}

fn percent_or_plus(rest: &[u8]) -> Option<(u8, usize)> {
    if rest.starts_with(b"+") { Some((b' ', 1)) } else { percent(rest) }
}

pub(crate) fn percent_decode(value: &[u8]) -> Cow<'_, [u8]> {
    if value.contains(&b'%') { unescape(value, percent).into() } else { value.into() }
}

pub(crate) fn url_decode(value: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr2(b'%', b'+', value).is_some() {
        unescape(value, percent_or_plus).into()
    } else {
        value.into()
    }
}

pub(super) fn url_with_unicode(value: &[u8]) -> Vec<u8> {
    unescape(value, |rest| match rest {
        [b'%', b'u' | b'U', after @ ..] => Some((narrow(hex(after, 4)?), 6)),
        _ => percent_or_plus(rest),
    })
}

pub(super) fn utf8_to_unicode(value: &[u8]) -> Vec<u8> {
    rewrite(value, |rest, out| {
        let length = match rest[0] {
            0 => return Some(1),
            0xc0..=0xdf => 2,
            0xe0..=0xef => 3,
            0xf0..=0xf7 => 4,
            _ => return None,
        };
        let Some(tail) = rest.get(1..length).filter(|tail| tail.iter().all(|byte| byte & 0xc0 == 0x80))
        else {
            return Some(1);
        };
        let lead = u32::from(rest[0]) & (0x7f >> length);
        let point = tail.iter().fold(lead, |point, byte| point << 6 | u32::from(byte & 0x3f));
        write!(out, "%u{point:04x}").ok()?;
        Some(length)
    })
}

pub(super) fn html_entities(value: &[u8]) -> Vec<u8> {
    const NAMED: [(&[u8], u8); 5] =
        [(b"quot", b'"'), (b"amp", b'&'), (b"lt", b'<'), (b"gt", b'>'), (b"nbsp", 0xa0)];
    unescape(value, |rest| {
        let number = |start: usize, radix| match digits(&rest[start..], radix, usize::MAX) {
            (_, 0) => None,
            (value, count) => Some((value as u8, start + count)),
        };
        let (byte, used) = match rest {
            [b'&', b'#', b'x' | b'X', ..] => number(3, 16)?,
            [b'&', b'#', ..] => number(2, 10)?,
            [b'&', after @ ..] => {
                let name = &after[..after.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()];
                (NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?.1, 1 + name.len())
            }
            _ => return None,
        };
        Some((byte, used + usize::from(rest.get(used) == Some(&b';'))))
    })
}

fn control(letter: u8) -> u8 {
    b"abtnvfr".iter().zip(7..).find(|(known, _)| **known == letter).map_or(letter, |(_, byte)| byte)
}

pub(super) fn javascript(value: &[u8]) -> Vec<u8> {
    unescape(value, |rest| {
        let after = rest.strip_prefix(b"\\")?;
        let (&first, tail) = after.split_first()?;
        let numeric = match first {
            b'u' => hex(tail, 4).map(|point| (narrow(point), 6)),
            b'x' => hex(tail, 2).map(|byte| (byte as u8, 4)),
            b'0'..=b'7' => {
                let (byte, count) = digits(after, 8, if first > b'3' { 2 } else { 3 });
                Some((byte as u8, 1 + count))
            }
            _ => None,
        };
        numeric.or(Some((control(first), 2)))
    })
}

pub(super) fn escape_sequences(value: &[u8]) -> Vec<u8> {
    unescape(value, |rest| {
        let after = rest.strip_prefix(b"\\")?;
        let (&first, tail) = after.split_first()?;
        let numeric = match (first, digits(after, 8, 3)) {
            (b'x' | b'X', _) => hex(tail, 2).map(|byte| (byte as u8, 4)),
            (_, (byte, count @ 1..)) => Some((byte as u8, 1 + count)),
            _ => None,
        };
        numeric.or(Some((control(first), 2)))
    })
}

pub(super) fn css(value: &[u8]) -> Vec<u8> {
    rewrite(value, |rest, out| {
        let after = rest.strip_prefix(b"\\")?;
        Some(match (digits(after, 16, 6), after.first()) {
            (_, None) => 1,
            (_, Some(b'\n')) => 2,
            ((_, 0), Some(&byte)) => {
                out.push(byte);
                2
            }
            ((point, count), _) => {
                out.push(narrow(point));
                1 + count + usize::from(after.get(count).is_some_and(|&byte| is_space(byte)))
            }
        })
    })
}

/// What is not base64 becomes empty, and an unfinished last group is dropped.
pub(super) fn base64(value: &[u8]) -> Vec<u8> {
    const ENGINE: GeneralPurpose = GeneralPurpose::new(
        &base64::alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
    );
    let text: Vec<_> =
        value.iter().copied().take_while(|&byte| byte != 0).filter(|it| !b"\r\n".contains(it)).collect();
    let (whole, last) = text.split_at(text.len() / 4 * 4);
    let valid = last.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    ENGINE.decode(whole).ok().filter(|_| valid).unwrap_or_default()
}
