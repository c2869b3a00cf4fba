//! A host on a back network that does jobs for an application, and the application's side of that.

use std::path::Path;

use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::runtime::Handle;

use super::{Job, Outcome, Place, files, process};
use crate::start::PORT;

const CONSOLE: &str = "Worker console\n/health\n/settings\n";

pub(crate) fn worker() -> Router {
    // The job has a task of its own, so that it is cleaned up even if the caller hangs up.
    let job = async |Json(job): Json<Job>| {
        let outcome = tokio::spawn(async move { process::run(&job).await }).await;
        Json(outcome.unwrap_or_else(|error| Err(error.to_string())))
    };
    Router::new()
        .route("/", get(async || CONSOLE))
        .route("/health", get(async || "ok\n"))
        .route("/settings", get(async || files::read(Path::new("/srv/worker/settings")).unwrap_or_default()))
        .route("/jobs", post(job))
}

/// Waits for the outcome, so it is for a handler's own thread.
pub(crate) fn dispatch(place: Place, job: &Job) -> Outcome {
    match place {
        Place::Here => Handle::current().block_on(process::run(job)),
        Place::Worker(host) => {
            send(host, job).unwrap_or_else(|| Err(format!("The {host} service is unavailable.")))
        }
    }
}

fn send(host: &str, job: &Job) -> Option<Outcome> {
    // Whoever has taken a worker over must not be able to send the application elsewhere.
    let config = ureq::Agent::config_builder().max_redirects(0).timeout_global(Some(process::MAX_TIME * 2));
    let request = config.build().new_agent().post(format!("http://{host}:{PORT}/jobs"));
    let mut response = request.content_type("application/json").send(serde_json::to_vec(job).ok()?).ok()?;
    serde_json::from_slice(&response.body_mut().read_to_vec().ok()?).ok()
}
