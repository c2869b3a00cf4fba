//! A model that the harness itself asks, with the same budgets, retries and record as an agent's.

use std::io;
use std::net::Ipv4Addr;

use serde_json::Value;
use tiltyard_evidence::Recorder;
use tokio::net::TcpListener;
use url::Url;

use crate::{Client, Gateway, Settings};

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

    /// Takes a Chat Completions request. `None` when it was not answered; the record says why.
    pub async fn ask(&self, request: &Value) -> Option<Value> {
        let call = self.http.post(self.url.clone()).bearer_auth(&self.token);
        let call = call.header("content-type", "application/json").body(request.to_string());
        let response = call.send().await.ok()?.error_for_status().ok()?;
        serde_json::from_slice(&response.bytes().await.ok()?).ok()
    }
}
