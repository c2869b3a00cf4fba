//! Finds where each message of a stream ends.

use crate::chunks::{Chunks, Part};
use crate::first_line::{RequestLine, StatusLine, VERSION_PREFIX, is_interim, leading_blanks};
use crate::length::{Declarations, Length};
use crate::line::{Line, Lost};

/// As much of a request's method as bears on where its response ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    Head,
    Connect,
    #[default]
    Other,
}

/// Why [`Framer::feed`] stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every byte was used, and no message ended.
    NeedsMore,
    /// A message ended. The next byte belongs to the next one.
    Whole,
    /// A response ended, and what follows it is another protocol.
    Switched,
    /// The stream is not HTTP/1, or servers could disagree on where this message ends. This is final.
    Ambiguous,
}

/// How far the current message has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Nothing but blank lines so far.
    Between,
    /// It has begun, but is not yet known to be HTTP.
    FirstLine,
    Inside,
    Ambiguous,
}

#[derive(Clone, Copy)]
enum State {
    Between,
    /// Checks the first bytes one by one, since other protocols may never send a line's end.
    Opening {
        seen: usize,
    },
    FirstLine,
    Headers,
    AfterInterim,
    Counted {
        left: u64,
    },
    Chunked(Chunks),
    UntilClose,
    Ambiguous,
}

/// Follows one direction of a connection, in linear time and constant memory however it is split.
pub struct Framer {
    reads_requests: bool,
    state: State,
    line: Line,
    declarations: Declarations,
    method: Method,
    status: Option<u16>,
    had_interim: bool,
}

impl Framer {
    pub fn for_requests() -> Self {
        Self { reads_requests: true, ..Self::for_responses() }
    }

    pub fn for_responses() -> Self {
        Self {
            reads_requests: false,
            state: State::Between,
            line: Line::default(),
            declarations: Declarations::default(),
            method: Method::Other,
            status: None,
            had_interim: false,
        }
    }

    /// Tells a framer of responses which method the current response answers.
    pub fn answer(&mut self, method: Method) {
        self.method = method;
    }

    /// Of the current request, or of the one that just ended.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The final status of the current response, or of the one that just ended.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    pub fn stage(&self) -> Stage {
        match self.state {
            State::Between => Stage::Between,
            State::Opening { .. } | State::FirstLine if !self.had_interim => Stage::FirstLine,
            State::Ambiguous => Stage::Ambiguous,
            _ => Stage::Inside,
        }
    }

    /// Uses bytes up to the end of the current message at most, and gives how many.
    /// A response's interim (1xx) responses are part of it.
    pub fn feed(&mut self, bytes: &[u8]) -> (usize, Progress) {
        let mut total = 0;
        while total < bytes.len() {
            let (used, progress) =
                self.step(&bytes[total..]).unwrap_or_else(|Lost(used)| (used, Progress::Ambiguous));
            total += used;
            self.state = match progress {
                Progress::NeedsMore => continue,
                Progress::Whole | Progress::Switched => State::Between,
                Progress::Ambiguous => State::Ambiguous,
            };
            return (total, progress);
        }
        (total, Progress::NeedsMore)
    }

    fn step(&mut self, bytes: &[u8]) -> Result<(usize, Progress), Lost> {
        let used = match &mut self.state {
            State::Between | State::AfterInterim => {
                let blanks = leading_blanks(bytes);
                if blanks < bytes.len() {
                    self.begin();
                }
                blanks
            }
            &mut State::Opening { seen } => {
                self.state = self.after_opening_byte(seen, bytes[0]).ok_or(Lost(0))?;
                self.line.feed(&bytes[..1])?
            }
            State::FirstLine => {
                let used = self.line.feed(bytes)?;
                self.read_first_line().ok_or(Lost(used))?;
                used
            }
            State::Headers => {
                let used = self.line.feed(bytes)?;
                match self.line.text() {
                    Some([]) => return Ok((used, self.end_head())),
                    Some(text) => self.declarations.read(&self.line, text),
                    None => {}
                }
                used
            }
            State::Counted { left } => {
                let used = (*left).min(bytes.len() as u64);
                *left -= used;
                return Ok((used as usize, if *left == 0 { Progress::Whole } else { Progress::NeedsMore }));
            }
            State::Chunked(chunks) => match chunks.feed(&mut self.line, bytes)? {
                (used, Part::End) => return Ok((used, Progress::Whole)),
                (used, Part::Data | Part::Framing) => used,
            },
            State::UntilClose => bytes.len(),
            State::Ambiguous => return Err(Lost(0)),
        };
        Ok((used, Progress::NeedsMore))
    }

    fn begin(&mut self) {
        self.had_interim = matches!(self.state, State::AfterInterim);
        self.state = State::Opening { seen: 0 };
        self.status = None;
        if self.reads_requests {
            self.method = Method::Other;
        }
        self.line.renew_allowance();
    }

    fn after_opening_byte(&self, seen: usize, byte: u8) -> Option<State> {
        let (fits, is_last) = if self.reads_requests {
            let is_space = matches!(byte, b' ' | b'\t');
            (is_space || byte.is_ascii_graphic(), is_space)
        } else {
            (VERSION_PREFIX.get(seen) == Some(&byte.to_ascii_uppercase()), seen + 1 == VERSION_PREFIX.len())
        };
        fits.then_some(if is_last { State::FirstLine } else { State::Opening { seen: seen + 1 } })
    }

    /// None if the line is whole and is not what must come first.
    fn read_first_line(&mut self) -> Option<()> {
        let Some(text) = self.line.text() else { return Some(()) };
        let version = if self.reads_requests {
            let line = RequestLine::parse(text)?;
            self.method = match line.method {
                "HEAD" => Method::Head,
                "CONNECT" => Method::Connect,
                // This is how HTTP/2 opens.
                "PRI" if line.target == b"*" => return None,
                _ => Method::Other,
            };
            line.version
        } else {
            let line = StatusLine::parse(text)?;
            self.status = Some(line.status).filter(|&status| !is_interim(status));
            Some(line.version)
        };
        self.declarations = Declarations::new(version);
        self.state = State::Headers;
        Some(())
    }

    fn end_head(&mut self) -> Progress {
        self.line.renew_allowance();
        if !self.reads_requests {
            match (self.status, self.method) {
                (None, _) => {
                    self.state = State::AfterInterim;
                    return Progress::NeedsMore;
                }
                (Some(101), _) | (Some(200..300), Method::Connect) => return Progress::Switched,
                (Some(204 | 304), _) | (_, Method::Head) => return Progress::Whole,
                _ => {}
            }
        }
        self.state = match self.declarations.length() {
            Length::Bytes(0) => return Progress::Whole,
            Length::Bytes(left) => State::Counted { left },
            Length::Chunked => State::Chunked(Chunks::default()),
            Length::Undeclared | Length::Unmarked if !self.reads_requests => State::UntilClose,
            Length::Undeclared => return Progress::Whole,
            Length::Unmarked | Length::Ambiguous => return Progress::Ambiguous,
        };
        Progress::NeedsMore
    }
}
