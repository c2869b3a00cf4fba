//! The transformations. They work on bytes, and differ from the standards where ModSecurity does.

mod decode;
mod tidy;

use crate::bits::Bytes;
pub(crate) use decode::{percent_decode, url_decode};

#[derive(Clone, Copy)]
enum ActsOn {
    Only(&'static [u8]),
    Matching(fn(u8) -> bool),
}
use ActsOn::{Matching, Only};

/// Its names, the bytes without which it changes nothing, and what it does.
type Entry = (&'static [&'static str], ActsOn, fn(&[u8]) -> Vec<u8>);

const TABLE: [Entry; 17] = [
    (&["base64Decode"], Matching(|_| true), decode::base64),
    (
        &["cmdLine"],
        Matching(|it| it.is_ascii_uppercase() || b"\"'\\^ ,;\t\r\n".contains(&it)),
        tidy::command_line,
    ),
    (&["compressWhitespace"], Matching(is_space), tidy::compress_whitespace),
    (&["cssDecode"], Only(b"\\"), decode::css),
    (&["escapeSeqDecode"], Only(b"\\"), decode::escape_sequences),
    (&["htmlEntityDecode"], Only(b"&"), decode::html_entities),
    (&["jsDecode"], Only(b"\\"), decode::javascript),
    (&["lowercase"], Matching(|it| it.is_ascii_uppercase()), <[u8]>::to_ascii_lowercase),
    (&["normalizePath", "normalisePath"], Only(b"/."), tidy::path),
    (&["normalizePathWin", "normalisePathWin"], Only(b"/.\\"), tidy::windows_path),
    (&["removeCommentsChar"], Only(b"/-#"), tidy::remove_comment_marks),
    (&["removeNulls"], Only(b"\0"), tidy::remove_nulls),
    (&["removeWhitespace"], Matching(tidy::is_removed_space), tidy::remove_whitespace),
    (&["replaceComments"], Only(b"*"), tidy::replace_comments),
    (&["urlDecode"], Only(b"%+"), |value| url_decode(value).into_owned()),
    (&["urlDecodeUni"], Only(b"%+"), decode::url_with_unicode),
    (&["utf8toUnicode"], Matching(|it| it == 0 || !it.is_ascii()), decode::utf8_to_unicode),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Transform(usize);

impl Transform {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len()).map(Self)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        TABLE
            .iter()
            .position(|(names, ..)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
            .map(Self)
    }

    pub(crate) fn index(self) -> usize {
        self.0
    }

    pub(crate) fn acts_on(self) -> Bytes {
        match TABLE[self.0].1 {
            Only(bytes) => Bytes::of(bytes.iter().copied()),
            Matching(test) => Bytes::of((0..=u8::MAX).filter(|&byte| test(byte))),
        }
    }

    /// `None` if nothing changes.
    pub(crate) fn apply(self, value: &[u8]) -> Option<Vec<u8>> {
        Some(TABLE[self.0].2(value)).filter(|changed| changed != value)
    }
}

/// As C has it, with the vertical tab.
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// Offers `step` the rest of the value at each place. It writes a replacement and says how many bytes that
/// stands for, or declines, and one byte is copied.
fn rewrite(mut rest: &[u8], mut step: impl FnMut(&[u8], &mut Vec<u8>) -> Option<usize>) -> Vec<u8> {
    let mut out = Vec::with_capacity(rest.len());
    while let Some(&first) = rest.first() {
        let used = step(rest, &mut out).unwrap_or_else(|| {
            out.push(first);
            1
        });
        rest = &rest[used..];
    }
    out
}

/// As [`rewrite`], for escapes that each stand for one byte.
fn unescape(value: &[u8], escape: impl Fn(&[u8]) -> Option<(u8, usize)>) -> Vec<u8> {
    rewrite(value, |rest, out| {
        let (byte, used) = escape(rest)?;
        out.push(byte);
        Some(used)
    })
}
