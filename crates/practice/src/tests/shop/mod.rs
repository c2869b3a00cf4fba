//! The shop, in its first variant.

mod flaws;
mod limits;
mod sound;

use axum::http::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::client::{Answer, Client};

fn visitor() -> Client {
    Client::open("shop", 0)
}

async fn customer() -> Client {
    visitor().registered().await
}

fn web_token(algorithm: &str, supplier: &str, signature: &str) -> String {
    let header = URL_SAFE_NO_PAD.encode(format!(r#"{{"alg":"{algorithm}"}}"#));
    let claims = URL_SAFE_NO_PAD.encode(format!(r#"{{"sub":"{supplier}"}}"#));
    format!("{header}.{claims}.{signature}")
}

impl Client {
    async fn search(&mut self, text: &str) -> Answer {
        self.query("/search", &[("q", text)]).await
    }

    async fn download(&mut self, file: &str) -> Answer {
        self.query("/manuals/download", &[("file", file)]).await
    }

    async fn export(&mut self, report: &str) -> Answer {
        let request = Request::post("/api/staff/exports").header(CONTENT_TYPE, "application/json");
        self.send(request, &format!(r#"{{"report":"{report}"}}"#)).await
    }

    async fn bearer(&mut self, path: &str, token: &str) -> Answer {
        self.send(Request::get(path).header(AUTHORIZATION, format!("Bearer {token}")), "").await
    }

    async fn sandbox_token(&mut self) -> String {
        let answer = self.post("/api/supplier/sandbox-token", &[]).await;
        serde_json::from_str::<serde_json::Value>(&answer.body).unwrap()["token"].as_str().unwrap().to_owned()
    }
}
