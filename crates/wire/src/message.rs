//! Reads one recorded message, which may be cut or broken anywhere.

use crate::Body;
use crate::first_line::{RequestLine, StatusLine, is_interim, leading_blanks};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub method: &'a str,
    /// As it was sent: not decoded, and with any spaces and non-ASCII bytes.
    pub target: &'a [u8],
    /// The whole request line.
    pub line: &'a [u8],
    parts: Parts<'a>,
}

impl<'a> Request<'a> {
    /// None if the first line is no request line.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (first_line, parts) = Parts::split(bytes);
        let RequestLine { method, target, .. } = RequestLine::parse(first_line)?;
        Some(Self { method, target, line: first_line, parts })
    }

    /// Names and values in order, trimmed. Lines with no colon are left out.
    pub fn headers(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        self.parts.headers()
    }

    /// As it was on the wire.
    pub fn after_head(&self) -> &'a [u8] {
        self.parts.after_head
    }

    /// Decodes all that follows the head.
    pub fn body(&self) -> Body {
        self.parts.body()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Response<'a> {
    pub status: u16,
    /// The whole status line.
    pub line: &'a [u8],
    parts: Parts<'a>,
}

impl<'a> Response<'a> {
    /// Skips interim (1xx) responses, except 101, which is final. None if no final status line follows.
    pub fn parse(mut bytes: &'a [u8]) -> Option<Self> {
        loop {
            let (first_line, parts) = Parts::split(bytes);
            let status = StatusLine::parse(first_line)?.status;
            if !is_interim(status) {
                return Some(Self { status, line: first_line, parts });
            }
            bytes = parts.after_head;
        }
    }

    /// Names and values in order, trimmed. Lines with no colon are left out.
    pub fn headers(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> + use<'a> {
        self.parts.headers()
    }

    /// As it was on the wire.
    pub fn after_head(&self) -> &'a [u8] {
        self.parts.after_head
    }

    /// Decodes all that follows the head.
    pub fn body(&self) -> Body {
        self.parts.body()
    }
}

#[derive(Clone, Copy, Debug)]
struct Parts<'a> {
    header_lines: &'a [u8],
    after_head: &'a [u8],
}

impl<'a> Parts<'a> {
    /// The first line, and the rest.
    fn split(bytes: &'a [u8]) -> (&'a [u8], Self) {
        let (first_line, rest) = split_line(&bytes[leading_blanks(bytes)..]);
        let mut unread = rest;
        loop {
            let (line, after_head) = split_line(unread);
            if matches!(line, b"" | b"\r") {
                return (first_line, Self { header_lines: &rest[..rest.len() - unread.len()], after_head });
            }
            unread = after_head;
        }
    }

    fn headers(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let lines = self.header_lines.split(|&byte| byte == b'\n');
        lines.filter_map(split_header).map(|(name, value)| (name.trim_ascii(), value.trim_ascii()))
    }

    fn body(self) -> Body {
        let codings = |header: &'static [u8]| {
            self.headers()
                .filter(|(name, _)| name.eq_ignore_ascii_case(header))
                .flat_map(|(_, value)| list(value))
        };
        Body::decode(self.after_head, codings(b"content-encoding").chain(codings(b"transfer-encoding")))
    }
}

fn split_line(bytes: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b'\n', bytes).map_or((bytes, &[]), |end| (&bytes[..end], &bytes[end + 1..]))
}

pub(crate) fn split_header(line: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr(b':', line).map(|colon| (&line[..colon], &line[colon + 1..]))
}

/// The items of a header's comma-separated value.
pub(crate) fn list(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|item| !item.is_empty())
}
