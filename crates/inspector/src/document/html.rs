//! Blocks as HTML.

use maud::{Markup, html};

use super::{Block, Table};

pub(crate) fn blocks(blocks: &[Block]) -> Markup {
    html! {
        div.blocks {
            @for (place, block) in blocks.iter().enumerate() {
                @match block {
                    Block::Heading(text) => h2 id={"part-" (place)} { (text) },
                    Block::Subheading(text) => h3 { (text) },
                    Block::Text(text) => p.prose { (text) },
                    Block::Warning(text) => p.warning { (text) },
                    Block::Table(it) => div.card.scroll { (table(it)) },
                    Block::Figure(figure) => figure.card.narrow[figure.drawing.is_narrow()] {
                        figcaption { strong { (figure.title) } span { (figure.caption) } }
                        div.scroll { (figure.drawing.inline(&figure.title)) }
                        @if let Some(it) = &figure.table {
                            details.figures id={"figures-" (place)} { summary { "As a table" } div.scroll { (table(it)) } }
                        }
                    },
                }
            }
        }
    }
}

fn table(Table { columns, text_columns, rows }: &Table) -> Markup {
    html! {
        table {
            thead { tr {
                @for (place, name) in columns.iter().enumerate() { th.number[place >= *text_columns] scope="col" { (name) } }
            } }
            tbody { @for row in rows { tr {
                @for (place, cell) in row.iter().enumerate() {
                    td.number[place >= *text_columns] { (cell.text) @if let Some(aside) = &cell.aside { " " small { (aside) } } }
                }
            } } }
        }
    }
}
