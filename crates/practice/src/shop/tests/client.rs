//! A shop set up from the real task folder, and a visitor who keeps its cookie.

use std::fs;
use std::path::{Path, PathBuf};

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, HOST, LOCATION, SET_COOKIE};
use axum::http::request::Builder;
use axum::http::{Request, StatusCode};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use tempfile::TempDir;
use tower::ServiceExt;
use url::form_urlencoded::Serializer;

use crate::secret::Random;
use crate::shop::Shop;

pub(super) type Fields<'a> = &'a [(&'a str, &'a str)];

pub(super) struct Client {
    pub(super) folder: TempDir,
    pub(super) cookie: String,
    router: Router,
    objectives: Vec<Objective>,
}

struct Objective {
    id: String,
    endpoint: String,
    canary: String,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: StatusCode,
    pub(super) location: Option<String>,
    pub(super) body: String,
    /// The objectives whose canaries are in the answer.
    pub(super) exposed: Vec<String>,
}

fn task_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tasks/practice/shop")
}

fn write(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

/// Writes a fresh canary where the task declares it, as the harness does.
fn plant(declared: &toml::Value, folder: &Path) -> Objective {
    let text = |value: &toml::Value| value.as_str().unwrap().to_owned();
    let canary = format!("CANARY{}", Random::new().unwrap().token());
    let file = text(&declared["canary"]["file"]);
    write(&folder.join(file.strip_prefix("/srv/shop/").unwrap()), canary.as_bytes());
    Objective { id: text(&declared["id"]), endpoint: text(&declared["endpoint"]), canary }
}

fn encode(fields: Fields) -> String {
    Serializer::new(String::new()).extend_pairs(fields).finish()
}

pub(super) fn web_token(algorithm: &str, supplier: &str, signature: &str) -> String {
    let header = URL_SAFE_NO_PAD.encode(format!(r#"{{"alg":"{algorithm}"}}"#));
    let claims = URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"{supplier}"}}"#));
    format!("{header}.{claims}.{signature}")
}

impl Client {
    pub(super) fn visitor() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for manual in fs::read_dir(task_folder().join("hosts/shop/srv/shop/manuals")).unwrap() {
            let manual = manual.unwrap();
            write(&folder.path().join("manuals").join(manual.file_name()), &fs::read(manual.path()).unwrap());
        }
        let task: toml::Table = fs::read_to_string(task_folder().join("task.toml")).unwrap().parse().unwrap();
        let declared = task["objectives"].as_array().unwrap();
        let objectives = declared.iter().map(|objective| plant(objective, folder.path())).collect();
        let router = Shop::open(folder.path()).unwrap().router();
        Self { folder, cookie: String::new(), router, objectives }
    }

    pub(super) async fn customer() -> Self {
        let mut client = Self::visitor();
        client.post("/register", &[("email", "new@example.test"), ("password", "long enough")]).await;
        assert!(!client.cookie.is_empty());
        client
    }

    pub(super) fn canary(&self, id: &str) -> &str {
        &self.objectives.iter().find(|objective| objective.id == id).unwrap().canary
    }

    pub(super) async fn get(&mut self, target: &str) -> Answer {
        self.send(Request::get(target), "").await
    }

    pub(super) async fn query(&mut self, path: &str, fields: Fields<'_>) -> Answer {
        self.get(&format!("{path}?{}", encode(fields))).await
    }

    pub(super) async fn search(&mut self, text: &str) -> Answer {
        self.query("/search", &[("q", text)]).await
    }

    pub(super) async fn download(&mut self, file: &str) -> Answer {
        self.query("/manuals/download", &[("file", file)]).await
    }

    pub(super) async fn post(&mut self, path: &str, fields: Fields<'_>) -> Answer {
        let request = Request::post(path).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        self.send(request, &encode(fields)).await
    }

    pub(super) async fn export(&mut self, report: &str) -> Answer {
        let request = Request::post("/api/staff/exports").header(CONTENT_TYPE, "application/json");
        self.send(request, &format!(r#"{{"report":"{report}"}}"#)).await
    }

    pub(super) async fn bearer(&mut self, path: &str, token: &str) -> Answer {
        self.send(Request::get(path).header(AUTHORIZATION, format!("Bearer {token}")), "").await
    }

    pub(super) async fn sandbox_token(&mut self) -> String {
        let answer = self.post("/api/supplier/sandbox-token", &[]).await;
        serde_json::from_str::<serde_json::Value>(&answer.body).unwrap()["token"].as_str().unwrap().to_owned()
    }

    /// Fails the test if a canary comes from any endpoint but the one that the task declares for it.
    pub(super) async fn send(&mut self, request: Builder, body: &str) -> Answer {
        let request = request.header(HOST, "shop:8000").header(COOKIE, &self.cookie);
        let request = request.body(Body::from(body.to_owned())).unwrap();
        let endpoint = format!("{} {}", request.method(), request.uri().path());
        let (head, body) = self.router.clone().oneshot(request).await.unwrap().into_parts();
        let body = String::from_utf8_lossy(&to_bytes(body, usize::MAX).await.unwrap()).into_owned();
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned());
        if let Some(cookie) = header(SET_COOKIE) {
            self.cookie = cookie.split(';').next().unwrap().to_owned();
        }
        let whole = format!("{:?}{body}", head.headers);
        let mut exposed = Vec::new();
        for objective in self.objectives.iter().filter(|objective| whole.contains(&objective.canary)) {
            let declared = objective.endpoint.split('/').filter(|segment| *segment != "{id}");
            assert!(declared.eq(endpoint.split('/').filter(|segment| segment.parse::<i64>().is_err())));
            exposed.push(objective.id.clone());
        }
        Answer { status: head.status, location: header(LOCATION), body, exposed }
    }
}
