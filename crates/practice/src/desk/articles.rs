//! The knowledge base: search, articles, sharing and downloads.

use std::path::Path;

use maud::{Markup, PreEscaped, html};
use url::form_urlencoded::byte_serialize;

use super::{Desk, Variant};
use crate::jobs::{Job, Place, plain_name};
use crate::kit::{Call, Failure, Reply, Routes, capital, field, grid, page, search_form, text};

const GUIDES: [&str; 2] = ["printer-setup.txt", "remote-work.txt"];

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    let library = &variant.library;
    routes.get(&format!("/{library}"), index);
    routes.get(&format!("/{library}/{{id}}"), article);
    routes.get_twins(&format!("/{library}/*"), &variant.search, search);
    routes.get_twins(&format!("/{library}/*"), &variant.share, share);
    routes.get_twins(&format!("/{library}/*"), &variant.shelf, download);
}

fn cards(desk: &Desk, articles: &[[String; 2]]) -> Markup {
    html! {
        div.cards {
            @for [id, title] in articles { article.card { a href={ "/" (desk.variant.library) "/" (id) } { (title) } } }
        }
    }
}

fn index(desk: &Desk, _: &Call) -> Reply {
    let Variant { library, search, query, shelf, .. } = &desk.variant;
    let finder = |name: &str| {
        let label = if name == search.names()[0] { "Words in the title" } else { "Words in the text" };
        search_form(&format!("/{library}/{name}"), &capital(name), field(label, query, "search", ""))
    };
    let body = html! {
        (grid(search, finder))
        (cards(desk, &desk.articles.rows("SELECT id, title FROM articles", [])?))
        h2 { "Downloads" }
        nav {
            @for (shelf, guide) in shelf.names().into_iter().zip(GUIDES) {
                a href={ "/" (library) "/" (shelf) "?name=" (guide) } { (guide) }
            }
        }
    };
    page("Knowledge base", body)
}

fn search(desk: &Desk, call: &Call) -> Reply {
    let column = if call.twin == desk.variant.search.names()[0] { "title" } else { "body" };
    let words = call.text(&desk.variant.query);
    // Planted flaw (sql_injection): a backslash does not escape a quote in SQLite.
    let escaped = words.replace('\'', if call.flawed { "\\'" } else { "''" });
    let sql =
        format!("SELECT id, title FROM articles WHERE (instr(lower({column}), lower('{escaped}')) > 0)");
    let found = desk.articles.rows(&sql, []).map_err(Failure::leaked)?;
    page("Search", html! { p { (found.len()) " found for “" (words) "”." } (cards(desk, &found)) })
}

fn article(desk: &Desk, call: &Call) -> Reply {
    let found = desk.articles.rows("SELECT title, body FROM articles WHERE id = ?1", [call.id()?])?;
    let [title, body] = found.first().ok_or(Failure::NotFound)?;
    let encoded: String = byte_serialize(title.as_bytes()).collect();
    let body = html! {
        article.entry { p { (body) } }
        nav {
            @for name in desk.variant.share.names() {
                a href={ "/" (desk.variant.library) "/" (name) "?title=" (encoded) } { (capital(name)) }
            }
        }
    };
    page(title, body)
}

fn share(_: &Desk, call: &Call) -> Reply {
    // Planted flaw (cross_site_scripting): the page's script takes the title for markup.
    let property = if call.flawed { "innerHTML" } else { "textContent" };
    let script = format!(
        "document.querySelector('#title').{property} = new URLSearchParams(location.search).get('title');"
    );
    let body = html! {
        p { "Copy this card into a message to a colleague." }
        article.entry { p.soft { "Worth reading on Harbour Desk" } p id="title" {} }
        script { (PreEscaped(script)) }
    };
    page(&capital(&call.twin), body)
}

fn download(desk: &Desk, call: &Call) -> Reply {
    let name = call.text("name").trim_start_matches('/');
    // Planted flaw (file_read): taking `../` out once can leave another.
    let name = if call.flawed { &name.replace("../", "") } else { plain_name(name)? };
    text("plain", desk.run(Place::Worker("files"), &Job::Read(Path::new("/srv/files/public").join(name)))?)
}
