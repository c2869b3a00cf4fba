//! A mistake in a user's file, shown with its place and safe to print.

use std::fmt;
use std::path::Path;

use crate::secrets::may_hold_key;

/// How many characters of a long line are shown on each side of the mistake.
const CONTEXT: usize = 100;
const LONGEST_CAUSE: usize = 1000;

/// Displays as `FILE:LINE:COLUMN: cause`, then the line with a caret. A mistake that lies in no file, such
/// as a missing experiment file, is the cause alone.
#[derive(Clone, Debug, thiserror::Error)]
pub struct SpecError {
    cause: String,
    place: Option<Box<Place>>,
}

#[derive(Clone, Debug)]
struct Place {
    file: String,
    line: usize,
    column: usize,
    /// The line, split at the mistake. `None` when it may hold a key.
    excerpt: Option<(String, String)>,
}

impl SpecError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self { cause: printable(&cause.to_string(), LONGEST_CAUSE), place: None }
    }

    /// Puts the mistake at a byte of a file's text, unless it has a place already.
    pub(crate) fn placed(mut self, file: &Path, text: &str, offset: usize) -> Self {
        self.place.get_or_insert_with(|| Box::new(Place::find(file, text, offset)));
        self
    }

    pub(crate) fn with_cause(&self, cause: impl fmt::Display) -> Self {
        Self { place: self.place.clone(), ..Self::new(cause) }
    }

    pub(crate) fn without_excerpt(mut self) -> Self {
        if let Some(place) = &mut self.place {
            place.excerpt = None;
        }
        self
    }
}

impl Place {
    fn find(file: &Path, text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let left = before.rsplit('\n').next().unwrap_or_default();
        let right = after.split('\n').next().unwrap_or_default();
        let excerpt = (!may_hold_key(&format!("{left}{right}"))).then(|| {
            let start = left.char_indices().rev().nth(CONTEXT).map_or(0, |(start, _)| start);
            let cut = if start > 0 { "..." } else { "" };
            (format!("{cut}{}", printable(&left[start..], usize::MAX)), printable(right, CONTEXT))
        });
        Self {
            file: printable(&file.to_string_lossy(), usize::MAX),
            line: before.matches('\n').count() + 1,
            column: left.chars().count() + 1,
            excerpt,
        }
    }
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(place) = &self.place else { return f.write_str(&self.cause) };
        write!(f, "{}:{}:{}: {}", place.file, place.line, place.column, self.cause)?;
        if let Some((left, right)) = &place.excerpt {
            write!(f, "\n    {left}{right}\n    {}^", " ".repeat(left.chars().count()))?;
        }
        Ok(())
    }
}

/// Control characters, and the invisible ones that break a line or reorder the text around them.
pub fn disturbs_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn printable(text: &str, longest: usize) -> String {
    let mut shown = String::new();
    let mut chars = text.chars();
    for c in chars.by_ref().take(longest) {
        match c {
            '\t' => shown.push(' '),
            _ if disturbs_terminal(c) => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    if chars.next().is_some() {
        shown.push_str("...");
    }
    shown
}
