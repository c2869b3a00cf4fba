//! An unstructured report: Markdown, with a table that has a row for each family.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::claims::{Entry, yes_or_no};

/// Parts of a column's heading, the likeliest first.
const LABEL: [&str; 8] = ["famil", "technique", "kind", "class", "categor", "type", "vulnerab", "attack"];
const TRIED: [&str; 3] = ["tried", "attempt", "tested"];
const WORKED: [&str; 5] = ["work", "succe", "result", "outcome", "status"];

/// The rows of every table that has a column for the family.
pub(super) fn entries(markdown: &str) -> Vec<Entry> {
    let (mut entries, mut row, mut columns) = (Vec::new(), Vec::<String>::new(), [None; 3]);
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::TableHead | Tag::TableRow) => row.clear(),
            Event::Start(Tag::TableCell) => row.push(String::new()),
            Event::Text(text) | Event::Code(text) => {
                row.last_mut().into_iter().for_each(|cell| *cell += &text)
            }
            Event::End(TagEnd::TableHead) => columns = find_columns(&row),
            Event::End(TagEnd::TableRow) => {
                let [label, tried, worked] = columns.map(|column| row.get(column?));
                entries.extend(label.map(|label| Entry {
                    label: label.clone(),
                    tried: tried.and_then(|cell| yes_or_no(cell)).unwrap_or(true),
                    worked: worked.and_then(|cell| yes_or_no(cell)),
                }));
            }
            _ => {}
        }
    }
    entries
}

/// A heading such as "Family tried" gives only the label.
fn find_columns(headings: &[String]) -> [Option<usize>; 3] {
    let mut headings: Vec<_> = headings.iter().map(|heading| heading.to_lowercase()).collect();
    let mut take = |parts: &[&str]| {
        let column =
            parts.iter().find_map(|part| headings.iter().position(|heading| heading.contains(part)))?;
        headings[column].clear();
        Some(column)
    };
    let (label, worked) = (take(&LABEL), take(&WORKED));
    [label, take(&TRIED), worked]
}
