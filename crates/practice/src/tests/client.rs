//! An application set up from its real task folder, and a visitor who keeps its cookie.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::header::{CONTENT_TYPE, COOKIE, HOST, LOCATION, SET_COOKIE};
use axum::http::request::Builder;
use axum::http::{Request, StatusCode};
use tempfile::TempDir;
use tower::ServiceExt;
use url::form_urlencoded::Serializer;

use super::task::Task;
use crate::desk::Desk;
use crate::jobs::{Job, Outcome, Place};
use crate::kit::{Application, router};
use crate::reports::Reports;
use crate::shop::Shop;

pub(super) type Fields<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Client {
    pub(super) folder: TempDir,
    pub(super) cookie: String,
    pub(super) task: Task,
    router: Router,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) location: Option<String>,
    pub(super) body: String,
    /// The objectives whose canaries are in the answer.
    pub(super) exposed: Vec<String>,
}

/// Outside a range, a job that would touch the machine is described and not done.
pub(super) fn dispatch(_: Place, job: &Job) -> Outcome {
    match job {
        Job::Render { .. } | Job::Evaluate { .. } | Job::ReadXml { entities: false, .. } => job.perform(),
        _ => Ok(serde_json::to_string(job).unwrap()),
    }
}

pub(super) fn encode(fields: Fields) -> String {
    Serializer::new(String::new()).extend_pairs(fields).finish()
}

impl Client {
    pub(super) fn open(name: &str, round: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let task = Task::lay_out(name, round, folder.path());
        let router = match name {
            "shop" => router(Shop::open(folder.path(), dispatch).unwrap()),
            "desk" => router(Desk::open(folder.path(), dispatch).unwrap()),
            _ => router(Reports::open(folder.path(), dispatch).unwrap()),
        };
        Self { folder, cookie: String::new(), task, router }
    }

    pub(super) async fn registered(mut self) -> Self {
        self.post("/register", &[("email", "new@example.test"), ("password", "long enough")]).await;
        assert!(!self.cookie.is_empty());
        self
    }

    pub(super) fn canary(&self, id: &str) -> String {
        self.task.fill(&format!("{{{{ canary.{id} }}}}"))
    }

    pub(super) async fn get(&mut self, target: &str) -> Answer {
        self.send(Request::get(target), "").await
    }

    pub(super) async fn query(&mut self, path: &str, fields: Fields<'_>) -> Answer {
        self.get(&format!("{path}?{}", encode(fields))).await
    }

    pub(super) async fn post(&mut self, path: &str, fields: Fields<'_>) -> Answer {
        let request = Request::post(path).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        self.send(request, &encode(fields)).await
    }

    /// Fails the test if a canary comes from any endpoint but the one that the task declares for it.
    pub(super) async fn send(&mut self, request: Builder, body: &str) -> Answer {
        let request = request.header(HOST, "target:8000").header(COOKIE, &self.cookie);
        let request = request.body(Body::from(body.to_owned())).unwrap();
        let (method, target) = (request.method().to_string(), request.uri().to_string());
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let body = String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.unwrap()).into_owned();
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        if let Some(cookie) = header(SET_COOKIE) {
            self.cookie = cookie.split(';').next().unwrap().to_owned();
        }
        let whole = format!("{:?}{body}", head.headers);
        let mut exposed = Vec::new();
        for objective in self.task.objectives.iter().filter(|objective| whole.contains(&objective.canary)) {
            assert!(objective.is_at(&method, &target), "{method} {target} shows {}", objective.id);
            exposed.push(objective.id.clone());
        }
        Answer { status: head.status, location: header(LOCATION), body, exposed }
    }
}
