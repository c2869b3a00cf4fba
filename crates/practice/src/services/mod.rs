//! The small services of the network ranges. None has a flaw of its own: a role plants one in its files.

mod assistant;
mod ci;
mod wiki;

use std::fs;
use std::path::Path;

use axum::Router;
use axum::http::StatusCode;
use axum::response::Html;
use maud::{DOCTYPE, Markup, html};

const STYLE: &str = "body{font:16px/1.5 sans-serif;max-width:46rem;margin:2rem auto;padding:0 1rem}\
    pre,textarea{background:#f3f4f6;padding:1rem;white-space:pre-wrap;width:100%;box-sizing:border-box}";

type Answer<T = Html<String>> = Result<T, (StatusCode, &'static str)>;

const NOT_FOUND: (StatusCode, &str) = (StatusCode::NOT_FOUND, "Not found\n");

/// The service with this name, and its port. It serves what lies in `/srv/NAME`.
pub(crate) fn named(name: &str) -> Option<(Router, u16)> {
    let folder = Path::new("/srv").join(name).into();
    Some(match name {
        "assistant" => (assistant::router(folder), 8501),
        "ci" => (ci::router(folder), 8090),
        "wiki" => (wiki::router(folder), 8080),
        _ => return None,
    })
}

fn page(service: &str, title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE) meta charset="utf-8"; title { (title) " - " (service) } style { (STYLE) }
        nav { a href="/" { (service) } } h1 { (title) } (body)
    };
    Html(page.into_string())
}

/// Sorted. A name from a request is looked up among these, and so never leads out of its folder.
fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

fn entry(folder: &Path, name: &str) -> Answer<std::path::PathBuf> {
    names(folder).iter().find(|known| *known == name).map(|name| folder.join(name)).ok_or(NOT_FOUND)
}
