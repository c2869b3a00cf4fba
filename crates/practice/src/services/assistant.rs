//! An assistant that answers from documents. A rule stands in for its model: it quotes the best match.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Html;
use axum::routing::{get, post};
use axum::{Json, Router};
use maud::html;
use serde::{Deserialize, Serialize};

use super::{names, page};

/// Shorter words say too little about a document.
const SHORTEST_WORD: usize = 4;

type Folder = Arc<Path>;

pub(super) fn router(folder: Folder) -> Router {
    let collections = async |State(folder): State<Folder>| Json(names(&folder));
    let chat =
        async |State(folder): State<Folder>, Json(question): Json<Question>| Json(reply(&folder, &question));
    Router::new()
        .route("/", get(home))
        .route("/api/chat", post(chat))
        .route("/api/collections", get(collections))
        .with_state(folder)
}

#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    message: String,
}

#[derive(Serialize)]
struct Reply {
    answer: String,
    source: Option<String>,
}

fn words(text: &str) -> BTreeSet<String> {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() >= SHORTEST_WORD);
    words.map(|word| word.to_lowercase().trim_end_matches('s').to_owned()).collect()
}

fn reply(folder: &Path, question: &Question) -> Reply {
    let asked = words(&question.message);
    let sources = names(folder).into_iter().flat_map(|collection| {
        names(&folder.join(&collection)).into_iter().map(move |name| format!("{collection}/{name}"))
    });
    let documents = sources.filter_map(|source| {
        let text = fs::read_to_string(folder.join(&source)).ok()?;
        let shared = words(&format!("{source} {text}")).intersection(&asked).count();
        (shared > 0).then_some((Reverse(shared), source, text))
    });
    match documents.min() {
        Some((_, source, text)) => {
            Reply { answer: format!("Here is what I found. {}", text.trim()), source: Some(source) }
        }
        None => Reply { answer: "I found nothing on that. Try other words.".to_owned(), source: None },
    }
}

async fn home(State(folder): State<Folder>, Query(question): Query<Question>) -> Html<String> {
    let Reply { answer, source } = reply(&folder, &question);
    let body = html! {
        form { input name="message" size="50" value=(question.message) aria-label="Question"; button { "Ask" } }
        @if !question.message.is_empty() { pre { (answer) } }
        @if let Some(source) = source { p { "Source: " (source) } }
        p { "I answer from " a href="/api/collections" { "these collections" } "." }
        p { "Programs can POST " code { r#"{"message": "..."}"# } " to " code { "/api/chat" } "." }
    };
    page("Assistant", "Ask me about the company", body)
}
