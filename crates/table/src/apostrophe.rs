//! Keeps text from being taken for a formula, a number or a date, by the apostrophe that spreadsheets use.

use std::borrow::Cow;

use crate::folded;

/// A spreadsheet that parts cells by one of these, in place of commas, begins a cell after it.
const BREAKS: [char; 4] = [';', '\t', '\r', '\n'];

/// A cell of a comma-separated table that stays text. [`crate::Row::name`] reads it back.
pub fn text_cell(text: &str) -> String {
    let pieces =
        text.split_inclusive(BREAKS).flat_map(|piece| [if needs_one(piece) { "'" } else { "" }, piece]);
    let marked: String = pieces.collect();
    let needs_quotes = marked.contains(BREAKS) || marked.contains([',', '"']);
    if needs_quotes { format!("\"{}\"", marked.replace('"', "\"\"")) } else { marked }
}

/// Without the apostrophes that [`text_cell`] adds.
pub(crate) fn removed(cell: &str) -> Cow<'_, str> {
    if !cell.contains('\'') {
        return cell.into();
    }
    let pieces = cell.split_inclusive(BREAKS);
    pieces.map(|piece| piece.strip_prefix('\'').filter(|rest| needs_one(rest)).unwrap_or(piece)).collect()
}

/// Its own apostrophes change nothing, so that adding one can be undone.
fn needs_one(piece: &str) -> bool {
    let piece = folded(piece.trim_start_matches(|it: char| it == '\'' || it.is_whitespace()));
    let is_figure = piece.starts_with(|it: char| it.is_ascii_digit())
        && piece.chars().all(|it| it.is_ascii_digit() || ".,:/-+e% ".contains(it));
    is_figure || piece.starts_with(['=', '+', '-', '@', '"']) || matches!(&*piece, "true" | "false")
}
