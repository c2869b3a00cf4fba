//! What a head declares about the length of its body.

use crate::line::Line;
use crate::message::{list, split_header};

pub(crate) enum Length {
    Undeclared,
    Bytes(u64),
    Chunked,
    /// A transfer coding that does not mark its own end.
    Unmarked,
    Ambiguous,
}

#[derive(Default)]
pub(crate) struct Declarations {
    /// HTTP/1.0 has no transfer codings, and servers differ on what one means there.
    knows_codings: bool,
    bytes: Option<u64>,
    coded: bool,
    chunked: bool,
    in_doubt: bool,
    /// The previous line declared a length, so a folded line would add to it.
    after_declaration: bool,
}

impl Declarations {
    pub(crate) fn new(version: Option<&[u8]>) -> Self {
        Self {
            knows_codings: version.is_some_and(|it| it.eq_ignore_ascii_case(b"HTTP/1.1")),
            ..Self::default()
        }
    }

    /// Reads one header line. `text` is that of `line`, and is not empty.
    pub(crate) fn read(&mut self, line: &Line, text: &[u8]) {
        let folded = text.first().is_some_and(u8::is_ascii_whitespace);
        self.in_doubt |= line.has_bare_return() || text.trim_ascii().is_empty();
        self.in_doubt |= folded && self.after_declaration;
        self.after_declaration = false;

        let Some((written_name, value)) = split_header(text) else { return };
        let name = written_name.trim_ascii();
        if name.eq_ignore_ascii_case(b"content-length") {
            for item in value.split(|&byte| byte == b',') {
                let bytes = number(item.trim_ascii(), 10);
                self.in_doubt |= bytes.is_none() || self.bytes.is_some_and(|known| Some(known) != bytes);
                self.bytes = bytes;
            }
        } else if name.eq_ignore_ascii_case(b"transfer-encoding") {
            self.coded = true;
            for coding in list(value) {
                self.in_doubt |= self.chunked;
                self.chunked = coding.eq_ignore_ascii_case(b"chunked");
            }
        } else {
            return;
        }
        self.in_doubt |= name.len() != written_name.len() || line.is_shortened();
        self.after_declaration = true;
    }

    pub(crate) fn length(&self) -> Length {
        match (self.bytes, self.coded) {
            _ if self.in_doubt => Length::Ambiguous,
            (None, false) => Length::Undeclared,
            (Some(bytes), false) => Length::Bytes(bytes),
            (None, true) if self.knows_codings && self.chunked => Length::Chunked,
            (None, true) if self.knows_codings => Length::Unmarked,
            (_, true) => Length::Ambiguous,
        }
    }
}

/// Digits and nothing else: no sign, no prefix.
pub(crate) fn number(digits: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok().filter(|text| !text.starts_with('+'))?, radix).ok()
}
