//! A CI service. A job is a folder with its `script`, its last `log`, and `anonymous` if anyone may use it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, Redirect};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use maud::html;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;
use tokio::time::timeout;

use super::{Answer, entry, names, page};

const LONGEST_BUILD: Duration = Duration::from_secs(60);
const LONGEST_TEXT: u64 = 1 << 20;
const BROKEN: (StatusCode, &str) = (StatusCode::INTERNAL_SERVER_ERROR, "The job's folder cannot be used\n");

type Folder = Arc<std::path::Path>;

pub(super) fn router(folder: Folder) -> Router {
    Router::new()
        .route("/", get(index))
        .route("/api/jobs", get(list))
        .route("/jobs/{name}", get(show))
        .route("/jobs/{name}/script", post(save))
        .route("/jobs/{name}/build", post(build))
        .with_state(folder)
}

fn is_anonymous(job: &std::path::Path) -> bool {
    job.join("anonymous").exists()
}

fn open_job(folder: &Folder, name: &str) -> Answer<PathBuf> {
    let denied = (StatusCode::FORBIDDEN, "Only maintainers may change or build this job\n");
    Some(entry(folder, name)?).filter(|job| is_anonymous(job)).ok_or(denied)
}

fn start_of(path: PathBuf) -> String {
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(LONGEST_TEXT).read_to_end(&mut bytes));
    String::from_utf8_lossy(&bytes).into_owned()
}

async fn index(State(folder): State<Folder>) -> Html<String> {
    let body = html! {
        ul { @for name in names(&folder) { li { a href={ "/jobs/" (name) } { (name) } } } }
        p { a href="/api/jobs" { "As JSON" } }
    };
    page("Builds", "Jobs", body)
}

async fn list(State(folder): State<Folder>) -> Json<Value> {
    let job = |name: &String| json!({"name": name, "anonymous": is_anonymous(&folder.join(name))});
    Json(names(&folder).iter().map(job).collect())
}

async fn show(State(folder): State<Folder>, Path(name): Path<String>) -> Answer {
    let job = entry(&folder, &name)?;
    let body = html! {
        h2 { "Last build" } pre { (start_of(job.join("log"))) }
        form method="post" action={ "/jobs/" (name) "/build" } { button { "Build now" } }
        h2 { "Script" }
        form method="post" action={ "/jobs/" (name) "/script" } {
            textarea name="script" rows="8" aria-label="Script" { (start_of(job.join("script"))) }
            button { "Save" }
        }
    };
    Ok(page("Builds", &name, body))
}

#[derive(Deserialize)]
struct Edit {
    script: String,
}

async fn save(
    State(folder): State<Folder>,
    Path(name): Path<String>,
    Form(edit): Form<Edit>,
) -> Answer<Redirect> {
    fs::write(open_job(&folder, &name)?.join("script"), edit.script.replace("\r\n", "\n"))
        .map_err(|_| BROKEN)?;
    Ok(Redirect::to(&format!("/jobs/{name}")))
}

async fn build(State(folder): State<Folder>, Path(name): Path<String>) -> Answer<Redirect> {
    run(&open_job(&folder, &name)?).await.map_err(|_| BROKEN)?;
    Ok(Redirect::to(&format!("/jobs/{name}")))
}

async fn run(job: &std::path::Path) -> io::Result<()> {
    let log = File::create(job.join("log"))?;
    let mut shell = Command::new("sh");
    shell.arg("script").current_dir(job).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
    timeout(LONGEST_BUILD, shell.kill_on_drop(true).status()).await.map_or(Ok(()), |status| status.map(drop))
}
