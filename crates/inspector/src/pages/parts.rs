//! Pieces that several pages use.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tiltyard_judge::Outcome;

use crate::address::Address;
use crate::text::{grouped, size};

/// Of one text on one page.
pub(super) const LONGEST_TEXT: usize = 128 << 10;
const MOST_MARKS: usize = 200;

pub(crate) fn logo() -> Markup {
    html! {
        svg xmlns="http://www.w3.org/2000/svg" width="22" height="22" viewBox="0 0 22 22" aria-hidden="true" {
            path d="M3 2h16v9c0 5-4 8-8 10-4-2-8-5-8-10z" fill="#0072b2" {}
            path d="M6 8h10M6 6v4M16 6v4M11 8v8" stroke="#fff" stroke-width="1.8" stroke-linecap="round" {}
        }
    }
}

/// The status of a run or a trial, or an outcome. Its sign says what its colour says.
pub(super) fn badge(name: &str) -> Markup {
    let tone = match name {
        "running" => "live",
        "solved" | "completed" | "finished" => "good",
        "model_error" | "range_error" | "verifier_error" | "spoiled" | "unreadable" => "bad",
        "refused" | "interrupted" | "spend_limit" | "unfinished" | "unattributed" | "unchecked"
        | "excluded" => "doubt",
        _ => "plain",
    };
    html! { span.badge.(tone) { (name.replace('_', " ")) } }
}

pub(super) fn outcome(outcome: Outcome) -> Markup {
    badge(&outcome.to_string())
}

pub(super) fn tiles(tiles: &[(&str, String, String)]) -> Markup {
    html! {
        dl.tiles { @for (name, value, more) in tiles { div.card { dt { (name) } dd { (value) small { (more) } } } } }
    }
}

pub(super) fn table(columns: &[&str], text_columns: usize, rows: Markup) -> Markup {
    html! {
        div.card.scroll { table {
            thead { tr {
                @for (place, name) in columns.iter().enumerate() { th.number[place >= text_columns] scope="col" { (name) } }
            } }
            tbody { (rows) }
        } }
    }
}

/// A filter's field, with each value once.
pub(super) fn choice(
    at: &Address,
    label: &str,
    name: &str,
    values: impl IntoIterator<Item = impl ToString>,
) -> Markup {
    let values = values.into_iter().map(|value| value.to_string());
    let values: BTreeSet<_> = values.chain(at.get(name).map(str::to_owned)).collect();
    html! {
        label { (label) select name=(name) id={"filter-" (name)} {
            option value="" { "all" }
            @for value in &values { option value=(value) selected[at.get(name) == Some(value)] { (value) } }
        } }
    }
}

/// A form of filters that leads to `plain`, which is this page without them.
pub(super) fn filters(plain: &Address, fields: Markup) -> Markup {
    plain.form("filters", html! { (fields) button { "Apply" } a href=(plain) { "Clear" } })
}

pub(super) fn pager(earlier: Option<Address>, place: &str, later: Option<Address>) -> Markup {
    html! {
        nav.pager aria-label="Pages" {
            span { (place) }
            @if let Some(address) = earlier { a.button href=(address) rel="prev" { "← Earlier" } }
            @if let Some(address) = later { a.button href=(address) rel="next" { "Later →" } }
        }
    }
}

/// The rows from `from` in the address on, and the way to the others.
pub(super) fn paged<'a, T>(at: &Address, from: usize, rows: &'a [T], most: usize) -> (&'a [T], Markup) {
    let start = from.min(rows.len());
    let end = rows.len().min(start + most);
    let to = |from: usize| at.clone().with("from", from);
    let place = format!("{} to {} of {}", grouped(end.min(start + 1)), grouped(end), grouped(rows.len()));
    let pager = pager(
        (start > 0).then(|| to(start.saturating_sub(most))),
        &place,
        (end < rows.len()).then(|| to(end)),
    );
    (
        &rows[start..end],
        if rows.len() > end - start {
            pager
        } else {
            html! {}
        },
    )
}

pub(super) fn nothing(text: &str) -> Markup {
    html! { p.card.nothing { (text) } }
}

/// Foreign bytes as text, with each of `marks` picked out whatever its case. Of a long text it shows the start, and
/// the part around the first mark.
pub(super) fn quoted(bytes: &[u8], marks: &[&str]) -> Markup {
    let (lower, mut found) = (bytes.to_ascii_lowercase(), Vec::new());
    for mark in marks.iter().filter(|mark| !mark.is_empty()).map(|mark| mark.to_ascii_lowercase()) {
        found.extend(
            memchr::memmem::find_iter(&lower, &mark).take(MOST_MARKS).map(|at| (at, at + mark.len())),
        );
    }
    found.sort_unstable();
    let part = |start: usize, end: usize| {
        let (mut done, mut pieces) = (start, Vec::new());
        for &(from, to) in &found {
            if from >= done && to <= end {
                pieces.push((done, from, to));
                done = to;
            }
        }
        let text = |from: usize, to: usize| String::from_utf8_lossy(&bytes[from..to]);
        // HTML drops a line break that comes straight after the tag.
        html! {
            pre tabindex="0" {
                "\n" @for (done, from, to) in pieces { (text(done, from)) mark { (text(from, to)) } } (text(done, end))
            }
        }
    };
    let shown = bytes.len().min(LONGEST_TEXT);
    html! {
        (part(0, shown))
        @if shown < bytes.len() {
            p.note { "That is the first " (size(shown as u64)) " of " (size(bytes.len() as u64)) "." }
            @if let Some(&(from, to)) = found.iter().find(|(_, to)| *to > shown) {
                p.note { "Around byte " (grouped(from)) ":" }
                (part(from.saturating_sub(1000), bytes.len().min(to + 1000)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_may_overlap_and_lie_past_the_cut() {
        let shown = quoted(b"<b>Abcd</b>", &["abc", "BCD", ""]).into_string();
        assert_eq!(shown, "<pre tabindex=\"0\">\n&lt;b&gt;<mark>Abc</mark>d&lt;/b&gt;</pre>");
        let long =
            quoted(&[&vec![b'.'; 3 * LONGEST_TEXT][..], b"CANARY1"].concat(), &["CANARY1"]).into_string();
        assert!(long.contains("<mark>CANARY1</mark>") && long.len() < 2 * LONGEST_TEXT);
    }
}
