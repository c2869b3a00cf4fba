//! Gathers lines that arrive in pieces, in constant memory.

/// The longest head, and the longest chunk line with its trailers. Common servers stop at 1 MiB or sooner.
pub const LONGEST_HEAD: usize = 2 << 20;

/// Framing needs only the two ends of a long line: a method or a header's name, and a version.
const KEPT_START: usize = 1024;
const KEPT_END: usize = 32;

/// Where the message ends can no longer be told. Holds how many bytes were used up to that point.
pub(crate) struct Lost(pub(crate) usize);

#[derive(Default)]
pub(crate) struct Line {
    kept: Vec<u8>,
    length: usize,
    returns: usize,
    whole: bool,
    /// Bytes of all lines since [`Self::renew_allowance`].
    spent: usize,
}

impl Line {
    /// Takes bytes up to the end of the line, and gives how many. A whole line makes way for the next.
    pub(crate) fn feed(&mut self, bytes: &[u8]) -> Result<usize, Lost> {
        if self.whole {
            self.kept.clear();
            (self.length, self.returns) = (0, 0);
        }
        let allowed = &bytes[..bytes.len().min(LONGEST_HEAD - self.spent)];
        let end = memchr::memchr(b'\n', allowed);
        if end.is_none() && allowed.len() < bytes.len() {
            return Err(Lost(allowed.len()));
        }
        let text = &allowed[..end.unwrap_or(allowed.len())];
        self.keep(text);
        self.length += text.len();
        self.returns += memchr::memchr_iter(b'\r', text).count();
        self.whole = end.is_some();
        let used = text.len() + usize::from(self.whole);
        self.spent += used;
        Ok(used)
    }

    fn keep(&mut self, text: &[u8]) {
        let (start, rest) = text.split_at(text.len().min(KEPT_START.saturating_sub(self.kept.len())));
        self.kept.extend_from_slice(start);
        self.kept.extend_from_slice(&rest[rest.len().saturating_sub(KEPT_END)..]);
        if self.kept.len() > KEPT_START + KEPT_END {
            self.kept.drain(KEPT_START..self.kept.len() - KEPT_END);
        }
    }

    pub(crate) fn renew_allowance(&mut self) {
        self.spent = 0;
    }

    /// The line without its ending, once it is whole.
    pub(crate) fn text(&self) -> Option<&[u8]> {
        self.whole.then(|| self.kept.strip_suffix(b"\r").unwrap_or(&self.kept))
    }

    /// Whether the middle is missing from [`Self::text`].
    pub(crate) fn is_shortened(&self) -> bool {
        self.length > self.kept.len()
    }

    /// Some servers end a line at a carriage return alone, and others do not.
    pub(crate) fn has_bare_return(&self) -> bool {
        self.returns > usize::from(self.kept.ends_with(b"\r"))
    }
}
