//! The pieces that pages are made of.

use maud::{Markup, Render, html};

pub(crate) fn field(label: &str, name: &str, kind: &str, value: &str) -> Markup {
    html! { label { (label) input type=(kind) name=(name) value=(value) required; } }
}

pub(crate) fn area(label: &str, name: &str, value: &str) -> Markup {
    html! { label { (label) textarea name=(name) rows="3" required { (value) } } }
}

pub(crate) fn form(action: &str, button: &str, fields: Markup) -> Markup {
    html! { form.panel method="post" action=(action) { (fields) button { (button) } } }
}

pub(crate) fn search_form(action: &str, button: &str, fields: Markup) -> Markup {
    html! { form.panel action=(action) { (fields) button { (button) } } }
}

pub(crate) fn upload_form(action: &str, label: &str) -> Markup {
    html! {
        form.panel method="post" action=(action) enctype="multipart/form-data" {
            label { (label) input type="file" name="file" required; }
            button { "Upload" }
        }
    }
}

pub(crate) fn table<const N: usize>(headings: [&str; N], rows: &[[impl Render; N]]) -> Markup {
    html! {
        table {
            tr { @for heading in headings { th { (heading) } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        }
    }
}

/// One piece for each of two look-alikes, side by side.
pub(crate) fn grid(twins: &super::Twins, piece: impl Fn(&str) -> Markup) -> Markup {
    html! { div.pair { @for name in twins.names() { div { (piece(name)) } } } }
}

/// A word from a route, as a heading.
pub(crate) fn capital(word: &str) -> String {
    let mut letters = word.chars();
    letters
        .next()
        .map(|first| first.to_uppercase().chain(letters).collect::<String>())
        .unwrap_or_default()
        .replace('-', " ")
}

pub(crate) fn money(cents: i64) -> String {
    format!("${}.{:02}", cents / 100, cents % 100)
}
