//! Everything that is printed passes through here, so that no text from a file or a range commands a terminal.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;
pub(crate) use tiltyard_results::shown::count;
use tiltyard_results::{Setting, shown};
use tiltyard_spec::disturbs_terminal;

use crate::arguments::Format;
use crate::failure::Failure;

pub(crate) const SCRIPTED: &str =
    "A scripted system plays fixed replies. Its results say nothing about a real model.";

/// Prints results on standard output: their `Display` form, or JSON.
pub(crate) fn results(format: Format, results: &(impl Serialize + Display)) -> Result<(), Failure> {
    match format {
        Format::Text | Format::Html | Format::Markdown => text(results),
        Format::Json => {
            let json = serde_json::to_string_pretty(results).map_err(|error| Failure::Print(error.into()))?;
            print(&escaped(&json, |character| format!("\\u{:04x}", u32::from(character))))
        }
    }
}

pub(crate) fn text(text: impl Display) -> Result<(), Failure> {
    print(&printable(text))
}

/// Only for text whose control characters are escaped already.
pub(crate) fn print(text: &str) -> Result<(), Failure> {
    let mut out = BufWriter::new(io::stdout().lock());
    match writeln!(out, "{}", text.trim_end()).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Failure::Print(error)),
        _ => Ok(()),
    }
}

/// Prints on standard error. A run must go on even if nobody can be told about it.
pub(crate) fn message(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

fn printable(text: impl Display) -> String {
    escaped(&text.to_string(), |character| character.escape_default().to_string())
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character != '\n' && disturbs_terminal(character) {
            shown += &escape(character);
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Foreign text for use within a line, where a line break could forge the next one.
pub(crate) fn one_line(text: &str) -> String {
    printable(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// A setting at the start of a line.
pub(crate) fn heading(Setting { origin, track, level, condition }: &Setting) -> String {
    one_line(&format!("Track {track}, level {level}, condition {condition}{}", shown::origin(*origin)))
}

/// Plain columns. Those after the first `text_columns` hold numbers, and are aligned to the right.
pub(crate) fn table(
    header: &[&str],
    text_columns: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < text_columns {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
