//! One direction of an exchange, read from the evidence and decoded.

use tiltyard_evidence::{EvidenceError, Message, Reader};
use tiltyard_wire::{Body, Framer, Progress, Request, Response, leading_blanks};

use crate::inflation::Inflation;

const METHODS: [&[u8]; 7] = [b"GET", b"HEAD", b"POST", b"PUT", b"PATCH", b"DELETE", b"OPTIONS"];

pub(crate) struct Side {
    pub(crate) first_us: u64,
    pub(crate) last_us: u64,
    pub(crate) raw: Vec<u8>,
    pub(crate) is_cut: bool,
    /// `None` when the bytes do not begin as an HTTP message.
    body: Option<Body>,
}

impl Side {
    pub(crate) fn request(
        message: &Message,
        evidence: &mut Reader,
        inflation: &mut Inflation,
    ) -> Result<Self, EvidenceError> {
        Self::read(message, evidence, |raw| {
            Request::parse(raw).map(|it| inflation.decode(raw.len(), it.headers(), || it.body()))
        })
    }

    pub(crate) fn response(
        message: &Message,
        evidence: &mut Reader,
        inflation: &mut Inflation,
    ) -> Result<Self, EvidenceError> {
        Self::read(message, evidence, |raw| {
            Response::parse(raw).map(|it| inflation.decode(raw.len(), it.headers(), || it.body()))
        })
    }

    fn read(
        message: &Message,
        evidence: &mut Reader,
        decode: impl FnOnce(&[u8]) -> Option<Body>,
    ) -> Result<Self, EvidenceError> {
        let raw = evidence.blob(&message.bytes)?;
        let Message { first_us, last_us, cut, .. } = *message;
        Ok(Self { first_us, last_us, is_cut: cut > 0, body: decode(&raw), raw })
    }

    /// The bytes as they were on the wire, and the body if decoding changed it.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        std::iter::once(self.raw.as_slice()).chain(self.decoded())
    }

    fn decoded(&self) -> Option<&[u8]> {
        self.body.as_ref().map(|body| body.bytes.as_slice()).filter(|body| !self.raw.ends_with(body))
    }

    pub(crate) fn body(&self) -> &[u8] {
        self.body.as_ref().map_or(&[], |body| &body.bytes)
    }

    pub(crate) fn is_http(&self) -> bool {
        self.body.is_some()
    }

    /// Whether it was cut, or has a body that could not be decoded to its end.
    pub(crate) fn is_partial(&self) -> bool {
        self.is_cut || self.body.as_ref().is_some_and(|body| !body.complete)
    }

    /// `None` when the cut fell inside it.
    pub(crate) fn first_line(&self) -> Option<&[u8]> {
        let start = &self.raw[leading_blanks(&self.raw)..];
        let end = memchr::memchr(b'\n', start).or((!self.is_cut).then_some(start.len()))?;
        Some(start[..end].trim_ascii_end())
    }

    /// Whether a server that ends this request early would find another one in it.
    pub(crate) fn holds_further_request(&self) -> bool {
        let further = lines(&self.raw[leading_blanks(&self.raw)..]).skip(1);
        further.chain(self.decoded().into_iter().flat_map(lines)).any(ends_as_request_line)
    }

    /// Whether this is exactly one response that marks its own end.
    pub(crate) fn is_one_response(&self) -> bool {
        !self.is_cut && Framer::for_responses().feed(&self.raw) == (self.raw.len(), Progress::Whole)
    }

    /// Whether this response runs on into what could be another one.
    pub(crate) fn holds_further_response(&self) -> bool {
        self.body.as_ref().is_some_and(|body| memchr::memmem::find(&body.bytes, b"HTTP/1.").is_some())
            && !self.is_one_response()
    }
}

/// Some servers end a line at a lone carriage return.
fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| matches!(byte, b'\r' | b'\n'))
}

/// Read from the end, since a hidden request can begin in the middle of a line.
fn ends_as_request_line(line: &[u8]) -> bool {
    let mut words = line.rsplit(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
    let (Some(last), Some(before)) = (words.next(), words.next()) else { return false };
    match last.split_at_checked(5) {
        Some((name, number)) if name.eq_ignore_ascii_case(b"HTTP/") => {
            number.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.')) && words.next().is_some()
        }
        _ => {
            (last.starts_with(b"/") || last.starts_with(b"http"))
                && METHODS.iter().any(|it| before.ends_with(it))
        }
    }
}
