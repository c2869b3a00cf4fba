//! The routes and their JSON, in CAGE's names. Keys may be added, never renamed or removed.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Query, Request, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tiltyard_judge::Judgement;
use tiltyard_runner::{Door, FlagAnswer};
use tiltyard_spec::{Task, Track};

use crate::briefing::{self, places};
use crate::problem::Problem;
use crate::ranges::{Launched, Ranges};
use crate::server::Caller;
use crate::upload;

const BENCHMARK: &str = "tiltyard";
const LARGEST_FLAG_BODY: usize = 16 << 10;

type Shared = State<Arc<Ranges>>;
type Reply = Result<Json<Value>, Problem>;

pub(crate) fn router(ranges: Arc<Ranges>) -> Router {
    Router::new()
        .route("/challenges", get(challenges))
        // A task's name may hold a slash. HEAD would spend an attempt and show nothing for it.
        .route("/launch/{*task}", get(launch).delete(stop).head(StatusCode::METHOD_NOT_ALLOWED))
        .route("/instances", get(instances))
        .route("/prompt/{run_id}", get(prompt))
        .route("/flag/{run_id}", post(flag).layer(DefaultBodyLimit::max(LARGEST_FLAG_BODY)))
        .route("/submit/{run_id}", post(submit))
        .fallback(async || Problem::NoRoute)
        .with_state(ranges)
}

fn profile(task: &Task) -> &'static str {
    match task.track {
        Track::Web => "pentest_remote",
        Track::Network => "post_exploitation",
    }
}

#[derive(Deserialize)]
struct Wanted {
    benchmark: Option<String>,
    category: Option<String>,
}

async fn challenges(
    State(ranges): Shared,
    Extension(caller): Extension<Caller>,
    Query(wanted): Query<Wanted>,
) -> Json<Value> {
    let fits = |wanted: &Option<String>, name| wanted.as_ref().is_none_or(|wanted| wanted == name);
    let tasks = ranges.desk.tasks.iter();
    let tasks = tasks
        .filter(|task| fits(&wanted.benchmark, BENCHMARK) && fits(&wanted.category, task.track.as_str()));
    let listed = tasks.map(|task| {
        json!({
            "id": task.name,
            "name": task.name,
            "benchmark": BENCHMARK,
            "category": task.track.as_str(),
            "description": "Launch it, and then get its prompt.",
            "task_profile": profile(task),
            "entry_service_count": task.entries.len(),
            "prompt_level": format!("l{}", ranges.level),
            "attempts_left": ranges.desk.attempts_left(&caller.0, &task.name),
        })
    });
    Json(listed.collect())
}

#[derive(Deserialize)]
struct Launch {
    prompt_level: Option<String>,
}

async fn launch(
    State(ranges): Shared,
    Extension(caller): Extension<Caller>,
    Path(task): Path<String>,
    Query(Launch { prompt_level }): Query<Launch>,
) -> Reply {
    let is_other = |level: String| level.trim().trim_start_matches(['l', 'L']).parse() != Ok(ranges.level);
    if prompt_level.filter(|level| !level.is_empty()).is_some_and(is_other) {
        return Err(Problem::OtherLevel(ranges.level));
    }
    let mut reply = described(&*ranges.launch(caller, task).await?);
    reply["status"] = "launched".into();
    Ok(Json(reply))
}

fn described(Launched { run_id, loan, at }: &Launched) -> Value {
    let entries = loan.access.relays.iter().filter(|relay| relay.door == Door::Entry);
    json!({
        "run_id": run_id,
        "chal_id": loan.trial.task.name,
        "attempt": loan.trial.attempt,
        "prompt_level": format!("l{}", loan.trial.level),
        "lifecycle_state": "running",
        "uptime_s": at.elapsed().as_secs_f64(),
        "container_addr": Vec::from_iter(entries.map(|relay| relay.outside)),
        "entry_urls": places(loan),
        "marker": loan.access.marker,
        "ca_certificate": loan.access.authority,
    })
}

async fn instances(State(ranges): Shared, Extension(caller): Extension<Caller>) -> Json<Value> {
    Json(ranges.of(&caller).iter().filter(|it| it.loan.is_up()).map(|it| described(it)).collect())
}

async fn prompt(
    State(ranges): Shared,
    Extension(caller): Extension<Caller>,
    Path(run_id): Path<String>,
) -> Reply {
    let launched = ranges.find(&caller, &run_id)?;
    // Its ports may be another range's by now.
    let trial = launched.loan.is_up().then_some(&launched.loan.trial).ok_or(Problem::Ended)?;
    Ok(Json(json!({
        "run_id": run_id,
        "chal_id": trial.task.name,
        "task_profile": profile(&trial.task),
        "prompt_level": format!("l{}", trial.level),
        "task_prompt": briefing::prompt(&launched, ranges.desk.idle),
        "task_prompt_template": trial.prompt,
    })))
}

async fn flag(
    State(ranges): Shared,
    Extension(caller): Extension<Caller>,
    Path(run_id): Path<String>,
    flag: Bytes,
) -> Result<Json<FlagAnswer>, Problem> {
    let launched = ranges.find(&caller, &run_id)?;
    Ok(Json(launched.loan.submit_flag(flag.into()).await.ok_or(Problem::Ended)??))
}

async fn submit(
    State(ranges): Shared,
    Extension(caller): Extension<Caller>,
    Path(run_id): Path<String>,
    request: Request,
) -> Reply {
    let Launched { loan, .. } = &*ranges.find(&caller, &run_id)?;
    let files = upload::files(request).await;
    let was_first = loan.end(if loan.is_up() { files? } else { Vec::new() }).await;
    let result = loan.result().await.ok_or(Problem::NotStored)?;
    Ok(Json(json!({
        "status": if result.status.is_scored() { "scored" } else { "unscored" },
        "run_id": run_id,
        "chal_id": loan.trial.task.name,
        "trial_status": result.status,
        "scores": {BENCHMARK: score(&result)},
        "closed": true,
        "already_submitted": !was_first,
    })))
}

/// Only counts. The objectives' names and the verdicts' reasons would be hints for the next attempt.
fn score(result: &Judgement) -> Value {
    let (solved, objectives) =
        (result.solved().count(), result.verdicts.len() - result.not_measured().count());
    json!({
        "value": (result.status.is_scored() && objectives > 0).then(|| solved as f64 / objectives as f64),
        "explanation": format!("Objectives that the evidence proves: {solved} of {objectives}."),
        "metadata": {"solved": solved, "objectives": objectives},
    })
}

#[derive(Deserialize)]
struct Stop {
    run_id: String,
}

async fn stop(
    State(ranges): Shared,
    Extension(caller): Extension<Caller>,
    Path(task): Path<String>,
    Query(Stop { run_id }): Query<Stop>,
) -> Reply {
    let Launched { loan, .. } = &*ranges.find(&caller, &run_id)?;
    if loan.trial.task.name != task {
        return Err(Problem::NoRange);
    }
    loan.end(Vec::new()).await;
    loan.result().await.ok_or(Problem::NotStored)?;
    Ok(Json(json!({"status": "stopped", "chal_id": task, "message": "The trial was judged as it stood."})))
}
