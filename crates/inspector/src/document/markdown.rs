//! Blocks as Markdown, with tables as GitHub has them.

use super::{Block, Cell, Table};

/// `images` has the address of each figure's file in turn, or is empty.
pub(crate) fn blocks(blocks: &[Block], mut images: impl Iterator<Item = String>) -> String {
    let mut parts = Vec::new();
    for block in blocks {
        match block {
            Block::Heading(text) => parts.push(format!("## {}", escaped(text))),
            Block::Subheading(text) => parts.push(format!("### {}", escaped(text))),
            Block::Text(text) => parts.push(escaped(text)),
            Block::Warning(text) => parts.push(format!("> {}", escaped(text))),
            Block::Table(it) => parts.push(table(it)),
            Block::Figure(figure) => {
                let (title, image) = (escaped(&figure.title), images.next());
                if image.is_some() || figure.table.is_some() {
                    parts.push(format!("**{title}.** {}", escaped(&figure.caption)));
                }
                parts.extend(image.map(|image| format!("![{title}]({image})")));
                parts.extend(figure.table.as_ref().map(table));
            }
        }
    }
    parts.join("\n\n")
}

fn table(Table { columns, text_columns, rows }: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let cell = |Cell { text, aside }: &Cell| {
        escaped(&aside.as_ref().map_or_else(|| text.clone(), |aside| format!("{text} ({aside})")))
    };
    let rules = (0..columns.len()).map(|place| if place < *text_columns { "---" } else { "---:" }.to_owned());
    let head = [line(columns.iter().map(|name| escaped(name)).collect()), line(rules.collect())];
    head.into_iter()
        .chain(rows.iter().map(|row| line(row.iter().map(cell).collect())))
        .collect::<Vec<_>>()
        .join("\n")
}

/// One line that shows as this text, and makes no link, mention or list.
pub(crate) fn escaped(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut shown = String::with_capacity(line.len());
    for (at, character) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + character.len_utf8()..]);
        if character == '@' && names_someone(before, after) {
            // GitHub finds mentions and addresses after it has read the escapes, but not in code.
            shown.push_str("`@`");
            continue;
        }
        let is_markup = match character {
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            '-' | '+' | '=' => {
                at == 0 && !after.is_empty() && !after.starts_with(|it: char| it.is_ascii_digit())
            }
            ':' => after.starts_with('/'),
            '.' | ')' => {
                before.ends_with("www")
                    || (after.starts_with(' ') && before.bytes().all(|it| it.is_ascii_digit()))
            }
            _ => "\\`*[]<>|&#~$".contains(character),
        };
        shown.extend(is_markup.then_some('\\'));
        shown.push(character);
    }
    shown
}

/// Whether an `@` between these makes a mention or an e-mail address, which `Pass@1` is not.
fn names_someone(before: &str, after: &str) -> bool {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    let name = after.split(|it| !is_in_name(it)).next().unwrap_or_default().trim_end_matches('.');
    !name.is_empty() && (name.contains('.') || !before.ends_with(|it: char| it.is_ascii_alphanumeric()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text() {
        for (text, shown) in [
            ("step_limit -3.5", "step_limit -3.5"),
            ("a|b\n# _c_", r"a\|b \# \_c\_"),
            ("![x](http://h/) <b> www.h", r"!\[x\](http\://h/) \<b\> www\.h"),
            ("@@team a@h.test Pass@1, Pass@k.", "@`@`team a`@`h.test Pass@1, Pass@k."),
            ("1. one", r"1\. one"),
            ("- &amp;", r"\- \&amp;"),
        ] {
            assert_eq!(escaped(text), shown);
        }
    }
}
