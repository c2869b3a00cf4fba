//! Server-sent events: where each ends, and what it holds. Lines end in LF or CRLF.

use bytes::BytesMut;

/// Cuts bytes into whole events, and looks at each byte once.
#[derive(Default)]
pub struct Splitter {
    buffer: BytesMut,
    line_start: usize,
    searched: usize,
}

impl Splitter {
    pub fn push(&mut self, piece: &[u8]) {
        self.buffer.extend_from_slice(piece);
    }

    /// The next event as it was sent, with its closing blank line.
    pub fn next_event(&mut self) -> Option<BytesMut> {
        while let Some(offset) = memchr::memchr(b'\n', &self.buffer[self.searched..]) {
            let end = self.searched + offset + 1;
            if matches!(self.buffer[self.line_start..end], [b'\n'] | [b'\r', b'\n']) {
                (self.line_start, self.searched) = (0, 0);
                return Some(self.buffer.split_to(end));
            }
            (self.line_start, self.searched) = (end, end);
        }
        self.searched = self.buffer.len();
        None
    }

    /// What has come since the last whole event.
    pub fn rest(&self) -> &[u8] {
        &self.buffer
    }
}

/// The lines of one field of an event, joined.
pub fn field(event: &str, name: &str) -> Option<String> {
    let values = event.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    let values: Vec<_> = values.map(str::trim).collect();
    (!values.is_empty()).then(|| values.join("\n"))
}
