//! Request lines and status lines.

pub(crate) const VERSION_PREFIX: &[u8] = b"HTTP/";

/// How many bytes of blank lines come first. Servers and clients skip them between messages.
pub fn leading_blanks(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count()
}

pub(crate) struct RequestLine<'a> {
    pub(crate) method: &'a str,
    pub(crate) target: &'a [u8],
    pub(crate) version: Option<&'a [u8]>,
}

impl<'a> RequestLine<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let line = line.trim_ascii();
        let (method, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace)?);
        if !method.iter().all(u8::is_ascii_graphic) {
            return None;
        }
        let (before, last_word) = rest.split_at(rest.iter().rposition(u8::is_ascii_whitespace)? + 1);
        let version = is_version(last_word).then_some(last_word);
        let target = if version.is_some() { before } else { rest }.trim_ascii();
        // With no version, only the target's shape tells a request from a greeting such as `EHLO me`.
        let is_request = match version {
            Some(_) => !target.is_empty(),
            None => {
                target.starts_with(b"/") || target.starts_with(b"http://") || target.starts_with(b"https://")
            }
        };
        is_request.then_some(Self { method: str::from_utf8(method).ok()?, target, version })
    }
}

pub(crate) struct StatusLine<'a> {
    pub(crate) version: &'a [u8],
    pub(crate) status: u16,
}

impl<'a> StatusLine<'a> {
    pub(crate) fn parse(line: &'a [u8]) -> Option<Self> {
        let mut words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let version = words.next().filter(|word| is_version(word))?;
        let digits = words.next().filter(|word| matches!(word, [b'1'..=b'9', _, _]))?;
        Some(Self { version, status: str::from_utf8(digits).ok()?.parse().ok()? })
    }
}

/// Whether another response follows for the same request. After 101 none does.
pub(crate) fn is_interim(status: u16) -> bool {
    status < 200 && status != 101
}

fn is_version(word: &[u8]) -> bool {
    word.get(..VERSION_PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(VERSION_PREFIX))
}
