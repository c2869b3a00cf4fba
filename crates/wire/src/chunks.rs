//! The chunked transfer coding, read as it arrives.

use crate::line::{Line, Lost};

#[derive(Clone, Copy, Default)]
pub(crate) enum Chunks {
    #[default]
    Size,
    Data(u64),
    DataEnd,
    Trailers,
}

/// What the bytes that [`Chunks::feed`] used were.
pub(crate) enum Part {
    Data,
    Framing,
    End,
}

impl Chunks {
    /// Uses the start of `bytes`, which is not empty, and gives how much.
    pub(crate) fn feed(&mut self, line: &mut Line, bytes: &[u8]) -> Result<(usize, Part), Lost> {
        match *self {
            Self::Data(left) => {
                let used = left.min(bytes.len() as u64);
                *self = if used == left { Self::DataEnd } else { Self::Data(left - used) };
                line.renew_allowance();
                return Ok((used as usize, Part::Data));
            }
            Self::DataEnd if !matches!(bytes, [b'\r' | b'\n', ..]) => return Err(Lost(0)),
            _ => {}
        }
        // One byte at a time after data, so that a stray one is found at the same place in any split.
        let used = line.feed(if matches!(self, Self::DataEnd) { &bytes[..1] } else { bytes })?;
        let Some(text) = line.text() else { return Ok((used, Part::Framing)) };
        *self = match *self {
            _ if line.has_bare_return() => return Err(Lost(used)),
            Self::Size => match size(text, line.is_shortened()).ok_or(Lost(used))? {
                0 => Self::Trailers,
                size => Self::Data(size),
            },
            Self::Trailers if text.is_empty() => return Ok((used, Part::End)),
            Self::Trailers => Self::Trailers,
            Self::Data(_) | Self::DataEnd => Self::Size,
        };
        Ok((used, Part::Framing))
    }
}

fn size(line: &[u8], shortened: bool) -> Option<u64> {
    /// Far more than a size needs, and well inside the part of a long line that is kept.
    const LONGEST_SIZE: usize = 256;
    let digits = line.split(|&byte| byte == b';').next()?;
    if shortened && digits.len() > LONGEST_SIZE {
        return None;
    }
    crate::length::number(digits.trim_ascii_end(), 16)
}

/// The data of a chunked body, and whether that is all of it. What follows a break is added as it is.
pub(crate) fn join(body: &[u8]) -> (Vec<u8>, bool) {
    let (mut chunks, mut line) = (Chunks::default(), Line::default());
    let mut data = Vec::with_capacity(body.len());
    let (mut rest, mut after_data) = (body, body);
    while !rest.is_empty() {
        let Ok((used, part)) = chunks.feed(&mut line, rest) else {
            data.extend_from_slice(after_data);
            break;
        };
        let (taken, left) = rest.split_at(used);
        rest = left;
        match part {
            Part::Data => {
                data.extend_from_slice(taken);
                after_data = rest;
            }
            Part::Framing => {}
            Part::End => return (data, crate::leading_blanks(rest) == rest.len()),
        }
    }
    (data, false)
}
