//! Undoes URL, HTML and backslash escapes, in any mixture and among any other bytes.
//!
//! Only escapes of ASCII are undone: secrets and the encodings that wrap them use nothing else.

/// The named references that can be part of another encoding. Any other one is just a separator.
const NAMES: [(&[u8], u8); 11] = [
    (b"amp", b'&'),
    (b"AMP", b'&'),
    (b"num", b'#'),
    (b"semi", b';'),
    (b"percnt", b'%'),
    (b"bsol", b'\\'),
    (b"plus", b'+'),
    (b"sol", b'/'),
    (b"lowbar", b'_'),
    (b"equals", b'='),
    (b"NewLine", b'\n'),
];
const LONGEST_NAME: usize = 8;
const MOST_DIGITS: usize = 8;

/// One layer. `None` when the text holds no escape.
pub(super) fn undo(text: &[u8]) -> Option<Vec<u8>> {
    let (mut plain, mut copied) = (Vec::new(), 0);
    for at in memchr::memchr3_iter(b'%', b'&', b'\\', text) {
        if at >= copied
            && let Some((byte, rest)) = escape(&text[at..])
        {
            plain.extend_from_slice(&text[copied..at]);
            plain.push(byte);
            copied = text.len() - rest.len();
        }
    }
    (copied > 0).then(|| {
        plain.extend_from_slice(&text[copied..]);
        plain
    })
}

/// The byte that an escape at the start of the text stands for, and the text after it.
fn escape(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [b'\\', b'u' | b'x', b'{', rest @ ..] => closed(number(rest, 16, MOST_DIGITS), b"}"),
        [b'%' | b'\\', b'u', rest @ ..] => number(rest, 16, 4),
        [b'\\', b'U', rest @ ..] => number(rest, 16, 8),
        [b'%', rest @ ..] | [b'\\', b'x', rest @ ..] => number(rest, 16, 2),
        [b'\\', b'0'..=b'7', ..] => number(&text[1..], 8, 3),
        [b'\\', b'n', rest @ ..] => Some((b'\n', rest)),
        [b'\\', b'r', rest @ ..] => Some((b'\r', rest)),
        [b'\\', b't', rest @ ..] => Some((b'\t', rest)),
        [b'\\', byte @ (b'\\' | b'/'), rest @ ..] => Some((*byte, rest)),
        [b'&', b'#', b'x' | b'X', rest @ ..] => closed(number(rest, 16, MOST_DIGITS), b";"),
        [b'&', b'#', rest @ ..] => closed(number(rest, 10, MOST_DIGITS), b";"),
        [b'&', rest @ ..] => named(rest),
        _ => None,
    }
}

fn number(text: &[u8], radix: u32, most_digits: usize) -> Option<(u8, &[u8])> {
    let digits = text.iter().take(most_digits).take_while(|&&byte| char::from(byte).is_digit(radix)).count();
    let (digits, rest) = text.split_at(digits);
    let byte = u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()?;
    byte.is_ascii().then_some((byte, rest))
}

/// Takes the closing mark too, if it is there.
fn closed<'a>(escape: Option<(u8, &'a [u8])>, mark: &[u8]) -> Option<(u8, &'a [u8])> {
    escape.map(|(byte, rest)| (byte, rest.strip_prefix(mark).unwrap_or(rest)))
}

fn named(text: &[u8]) -> Option<(u8, &[u8])> {
    let length = text.iter().take(LONGEST_NAME).take_while(|byte| byte.is_ascii_alphabetic()).count();
    let (name, rest) = text.split_at(length);
    let rest = rest.strip_prefix(b";")?;
    Some((NAMES.iter().find(|(known, _)| *known == name).map_or(b' ', |(_, byte)| *byte), rest))
}
