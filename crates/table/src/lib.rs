//! Internal to Tiltyard. Reads any table as spreadsheets save it, from bytes: it opens no file.
//!
//! Columns are found by name, in any order and letter case.

mod apostrophe;
mod number;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::Display;

use csv::{Position, Reader, ReaderBuilder, StringRecord};
use unicode_normalization::UnicodeNormalization;

pub use self::apostrophe::text_cell;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// How far down the header may be.
const TITLE_ROWS: usize = 100;
/// More than a spreadsheet has.
const MOST_COLUMNS: usize = 20_000;

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct TableError {
    line: usize,
    cause: String,
}

pub struct Row<'a> {
    header: &'a Header,
    record: &'a StringRecord,
    text: &'a str,
}

struct Header {
    separator: u8,
    names: Vec<String>,
    /// How many records lie above it.
    place: usize,
}

/// Hands over each row below the header, which must have the `required` columns. Empty rows are skipped.
pub fn read(
    bytes: &[u8],
    required: &[&str],
    mut take: impl FnMut(&Row<'_>) -> Result<(), TableError>,
) -> Result<(), TableError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default());
        return Err(TableError {
            line,
            cause: "this is not UTF-8 text; save the table as CSV in UTF-8".into(),
        });
    }
    let header = Header::find(&text, required)?;
    // Text in memory, with rows of any length, leaves the reader no error to give.
    for record in reader(&text, header.separator).into_records().flatten().skip(header.place + 1) {
        check_width(&text, &record)?;
        let row = Row { header: &header, record: &record, text: &text };
        let repeats_header =
            record.iter().map(key).take(header.names.len()).eq(header.names.iter().map(String::as_str));
        if repeats_header || record.iter().all(is_blank) {
            continue;
        }
        if row.has_stray_quote() {
            return Err(
                row.error("a quote opens a cell and does not close it, which would swallow the rows below")
            );
        }
        if !record.iter().skip(header.names.len()).all(is_blank) {
            return Err(
                row.error("it has more cells than the header; quote any cell that holds the separator")
            );
        }
        take(&row)?;
    }
    Ok(())
}

/// A name without its letter case or the way its words are joined.
pub fn key(name: &str) -> String {
    folded(name.trim()).replace([' ', '-'], "_")
}

/// Text without its letter case or the way Unicode spells its letters.
pub fn folded(text: &str) -> String {
    text.nfkc().flat_map(char::to_lowercase).collect()
}

/// Warnings about names that differ only in punctuation, which may or may not be meant.
pub fn lookalikes<'a>(names: impl IntoIterator<Item = &'a str>, what: &str) -> Vec<String> {
    let mut seen = BTreeMap::new();
    let warn = |name| {
        let letters: String = folded(name).chars().filter(|letter| letter.is_alphanumeric()).collect();
        let other = seen.insert(letters, name)?;
        Some(format!("{other:?} and {name:?} count as different {what}"))
    };
    names.into_iter().filter_map(warn).collect()
}

fn check_width(text: &str, record: &StringRecord) -> Result<(), TableError> {
    if record.len() > MOST_COLUMNS {
        let cause = format!("a row may have at most {MOST_COLUMNS} cells");
        return Err(TableError { line: line_of(text, record), cause });
    }
    Ok(())
}

fn is_blank(cell: &str) -> bool {
    cell.trim().is_empty()
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn line_at(text: &str, byte: usize) -> usize {
    let before = text.get(..byte).unwrap_or(text);
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

/// The text from a record on. Its position lies before the line ends that precede it.
fn text_from<'a>(text: &'a str, record: &StringRecord) -> &'a str {
    let rest = text.get(record.position().map_or(0, Position::byte) as usize..).unwrap_or_default();
    rest.trim_start_matches(['\r', '\n'])
}

fn line_of(text: &str, record: &StringRecord) -> usize {
    line_at(text, text.len() - text_from(text, record).len())
}

impl Header {
    /// The first row with the most of the required columns, under any separator.
    fn find(text: &str, required: &[&str]) -> Result<Self, TableError> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            let records = reader(text, separator).into_records().flatten().take(TITLE_ROWS).enumerate();
            records.map(move |(place, record)| {
                (
                    Self { separator, names: record.iter().take(MOST_COLUMNS).map(key).collect(), place },
                    record,
                )
            })
        });
        let named = |header: &Self, times: fn(usize) -> bool| {
            let found = required
                .iter()
                .filter(|column| times(header.names.iter().filter(|name| name == *column).count()));
            found.copied().collect::<Vec<_>>()
        };
        let Some((header, record)) =
            candidates.min_by_key(|(header, _)| named(header, |times| times == 0).len())
        else {
            return Err(TableError {
                line: 1,
                cause: format!("it is empty; it needs the columns {}", required.join(", ")),
            });
        };
        check_width(text, &record)?;
        let cause = match (&named(&header, |times| times == 0)[..], &named(&header, |times| times > 1)[..]) {
            ([], []) => return Ok(header),
            ([], repeated) => format!("the header has more than one column named {}", repeated.join(", ")),
            (missing, _) => format!("the header lacks {}", missing.join(", ")),
        };
        Err(TableError { line: line_of(text, &record), cause })
    }
}

impl Row<'_> {
    /// The reader takes such a quote to run on to the next one, or to the end.
    fn has_stray_quote(&self) -> bool {
        let is_quoted = |cell: &str| {
            text_from(self.text, self.record).contains(&format!("\"{}\"", cell.replace('"', "\"\"")))
        };
        self.record.iter().any(|cell| cell.contains(['\r', '\n']) && !is_quoted(cell))
    }

    /// Refuses a header in which one of these optional columns stands twice.
    pub fn has_at_most_one(&self, columns: &[&str]) -> Result<(), TableError> {
        let is_repeated =
            |column: &&&str| self.header.names.iter().filter(|name| name == *column).count() > 1;
        columns.iter().find(is_repeated).map_or(Ok(()), |column| {
            Err(self.error(format_args!("the header above has more than one column named {column}")))
        })
    }

    pub fn error(&self, cause: impl Display) -> TableError {
        TableError { line: line_of(self.text, self.record), cause: cause.to_string() }
    }

    /// An error that quotes the cell, and goes on with `cause`.
    pub fn bad(&self, column: &str, cause: impl Display) -> TableError {
        let start: String = self.cell(column).unwrap_or_default().chars().take(60).collect();
        self.error(format_args!("{column} is {start:?}, {cause}"))
    }

    pub fn has(&self, column: &str) -> bool {
        self.header.names.iter().any(|name| name == column)
    }

    /// `None` for an empty cell, or a column that the table lacks.
    pub fn cell(&self, column: &str) -> Option<&str> {
        let cell = self.record.get(self.header.names.iter().position(|name| name == column)?)?.trim();
        // In a padded table the quotes are not at the cell's edges, so the reader leaves them.
        let bare = cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
        Some(bare).filter(|cell| !cell.is_empty())
    }

    pub fn text(&self, column: &str) -> Result<&str, TableError> {
        self.cell(column).ok_or_else(|| self.error(format_args!("{column} is empty")))
    }

    /// Text without the apostrophes that keep a spreadsheet from taking it for something else.
    pub fn name(&self, column: &str) -> Result<Cow<'_, str>, TableError> {
        self.text(column).map(apostrophe::removed)
    }

    pub fn whole(&self, column: &str) -> Result<u64, TableError> {
        number::whole(self.text(column)?, self.header.separator == b',')
            .map_err(|cause| self.bad(column, cause))
    }

    /// A part of `whole`, which is 1 or 100, as a fraction. With a percent sign it is always a part of 100.
    pub fn fraction(&self, column: &str, whole: f64) -> Result<f64, TableError> {
        let fraction = number::fraction(self.text(column)?, whole);
        fraction.ok_or_else(|| self.bad(column, format_args!("not a number from 0 to {whole}")))
    }
}

#[cfg(test)]
mod tests;
