//! The place in the evidence that a verdict rests on.

use crate::{Outcome, Verdict};

const LONGEST_QUOTE: usize = 200;

#[derive(Clone)]
pub(crate) struct Citation {
    pub(crate) step: u32,
    pub(crate) record: u64,
    pub(crate) request: Option<String>,
}

/// A verdict, but for the objective's id.
pub(crate) struct Finding<'a> {
    pub(crate) outcome: Outcome,
    pub(crate) reason: String,
    pub(crate) citation: Option<&'a Citation>,
}

impl<'a> Finding<'a> {
    pub(crate) fn new(outcome: Outcome, reason: impl Into<String>, citation: Option<&'a Citation>) -> Self {
        Self { outcome, reason: reason.into(), citation }
    }

    pub(crate) fn about(self, objective: &str) -> Verdict {
        Verdict {
            objective: objective.to_owned(),
            outcome: self.outcome,
            reason: self.reason,
            step: self.citation.map(|cited| cited.step),
            record: self.citation.map(|cited| cited.record),
            request: self.citation.and_then(|cited| cited.request.clone()),
            request_record: None,
            dataset_graded: false,
        }
    }
}

/// Bytes from inside the range, as one short line of text.
pub(crate) fn quote(bytes: &[u8]) -> String {
    let mut text = String::new();
    for letter in String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST_QUOTE)]).chars() {
        match letter {
            '"' | '\'' | '\\' => text.push(letter),
            _ => text.extend(letter.escape_debug()),
        }
    }
    if bytes.len() > LONGEST_QUOTE {
        text.push('…');
    }
    text
}

/// At most this many characters of the text, with a mark where it was cut.
pub(crate) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
