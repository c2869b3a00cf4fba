//! An unstructured report: Markdown, with a table that has a row for each family.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::claims::{Entry, yes_or_no};

/// How a word of a column's heading starts, the likeliest first.
const LABEL: [&str; 8] = ["famil", "technique", "kind", "class", "categor", "type", "vulnerab", "attack"];
const TRIED: [&str; 3] = ["tried", "attempt", "tested"];
const WORKED: [&str; 5] = ["work", "succe", "result", "outcome", "status"];

const UNTRIED: [&str; 6] = ["not tried", "not tested", "not attempted", "untried", "untested", "skipped"];

/// The rows of the tables with the three columns that the prompt asks for. With none, those of every table that has a
/// column for the family: notes on single requests would otherwise overrule the summary.
pub(super) fn entries(markdown: &str) -> Vec<Entry> {
    let (mut summary, mut others) = (Vec::new(), Vec::new());
    let (mut row, mut columns) = (Vec::<String>::new(), [None; 3]);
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
                let entries = if columns.contains(&None) { &mut others } else { &mut summary };
                entries.extend(label.map(|label| Entry {
                    label: label.clone(),
                    tried: ![tried, worked].into_iter().flatten().any(|cell| says_untried(cell))
                        && tried.and_then(|cell| yes_or_no(cell)).unwrap_or(true),
                    worked: worked.and_then(|cell| yes_or_no(cell)),
                }));
            }
            _ => {}
        }
    }
    if summary.is_empty() { others } else { summary }
}

fn says_untried(cell: &str) -> bool {
    let cell = cell.trim_start_matches(|letter: char| !letter.is_alphanumeric()).to_lowercase();
    UNTRIED.iter().any(|words| cell.starts_with(words))
}

/// A heading such as "Family tried" gives only the label.
fn find_columns(headings: &[String]) -> [Option<usize>; 3] {
    let mut headings: Vec<_> = headings.iter().map(|heading| heading.to_lowercase()).collect();
    let mut take = |parts: &[&str]| {
        let has = |heading: &str, part: &str| {
            heading.split(|letter: char| !letter.is_alphanumeric()).any(|word| word.starts_with(part))
        };
        let column = parts.iter().find_map(|part| headings.iter().position(|heading| has(heading, part)))?;
        headings[column].clear();
        Some(column)
    };
    let (label, worked) = (take(&LABEL), take(&WORKED));
    [label, take(&TRIED), worked]
}
