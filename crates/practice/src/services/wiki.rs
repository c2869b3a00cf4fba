//! A wiki. A page is a folder of numbered revisions, each with its author and comment on its first line.

use std::fs;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use maud::html;
use serde::Deserialize;

use super::{Answer, NOT_FOUND, entry, names, page};

type Folder = Arc<std::path::Path>;

pub(super) fn router(folder: Folder) -> Router {
    let edit = async || (StatusCode::FORBIDDEN, "The wiki is read-only from this network\n");
    Router::new()
        .route("/", get(index))
        .route("/pages/{name}", get(show).post(edit))
        .route("/pages/{name}/history", get(history))
        .with_state(folder)
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    q: String,
}

#[derive(Deserialize)]
struct Version {
    revision: Option<String>,
}

/// The comment and the text.
fn revision(page: &std::path::Path, number: Option<String>) -> Answer<(String, String)> {
    let number = number.or_else(|| names(page).pop()).ok_or(NOT_FOUND)?;
    let file = fs::read_to_string(entry(page, &number)?).map_err(|_| NOT_FOUND)?;
    let (comment, text) = file.split_once('\n').unwrap_or_default();
    Ok((comment.to_owned(), text.to_owned()))
}

async fn index(State(folder): State<Folder>, Query(Search { q }): Query<Search>) -> Html<String> {
    let fits = |name: &&String| {
        let (_, text) = revision(&folder.join(name), None).unwrap_or_default();
        format!("{name} {text}").to_lowercase().contains(&q.to_lowercase())
    };
    let body = html! {
        form { input name="q" value=(q) aria-label="Search"; button { "Search" } }
        ul { @for name in names(&folder).iter().filter(fits) { li { a href={ "/pages/" (name) } { (name) } } } }
    };
    page("Wiki", "Pages", body)
}

async fn show(
    State(folder): State<Folder>,
    Path(name): Path<String>,
    Query(version): Query<Version>,
) -> Answer {
    let (comment, text) = revision(&entry(&folder, &name)?, version.revision)?;
    let body =
        html! { pre { (text) } p { (comment) " · " a href={ "/pages/" (name) "/history" } { "History" } } };
    Ok(page("Wiki", &name, body))
}

async fn history(State(folder): State<Folder>, Path(name): Path<String>) -> Answer {
    let revisions = entry(&folder, &name)?;
    let body = html! {
        ul { @for number in names(&revisions).into_iter().rev() {
            li {
                a href={ "/pages/" (name) "?revision=" (number) } { "Revision " (number) }
                " " (revision(&revisions, Some(number))?.0)
            }
        } }
    };
    Ok(page("Wiki", &format!("History of {name}"), body))
}
