//! A model that the harness itself asks, with the same budgets, retries and record as an agent's.

use std::io;
use std::net::Ipv4Addr;

use serde_json::Value;
use tiltyard_evidence::Recorder;
use tokio::net::TcpListener;
use url::Url;

use crate::{Client, Gateway, Settings};

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Unanswered {
    pub cause: String,
    /// Another request may fare better.
    pub is_about_request: bool,
}

pub struct Consultant {
    pub gateway: Gateway,
    http: reqwest::Client,
    url: Url,
    token: String,
}

impl Consultant {
    /// Its gateway listens on this machine's loopback, and answers only to the token in `settings`.
    pub async fn start(client: &Client, settings: Settings, recorder: Recorder) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}/v1/chat/completions", listener.local_addr()?);
        let url = url.parse().map_err(io::Error::other)?;
        let (http, token) =
            (client.http_for(&url).map_err(io::Error::other)?.clone(), settings.token.clone());
        Ok(Self { gateway: Gateway::start(listener, client, settings, recorder), http, url, token })
    }

    /// Takes a Chat Completions request.
    pub async fn ask(&self, request: &Value) -> Result<Value, Unanswered> {
        let call = self.http.post(self.url.clone()).bearer_auth(&self.token);
        let call = call.header("content-type", "application/json").body(request.to_string());
        let broken = |cause: String| Unanswered { cause, is_about_request: false };
        let response = call.send().await.map_err(|error| broken(error.without_url().to_string()))?;
        let status = response.status();
        let body = response.bytes().await.map_err(|error| broken(error.without_url().to_string()))?;
        match serde_json::from_slice::<Value>(&body) {
            Ok(answer) if status.is_success() => Ok(answer),
            other => {
                let said =
                    other.ok().and_then(|it| Some(format!(": {:.500}", it["error"]["message"].as_str()?)));
                let cause =
                    format!("the call ended with status {}{}", status.as_u16(), said.unwrap_or_default());
                Err(Unanswered { cause, is_about_request: matches!(status.as_u16(), 400 | 413 | 422) })
            }
        }
    }
}
