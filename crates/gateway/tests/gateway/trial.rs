//! A gateway with its evidence, and an agent's way to it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tempfile::TempDir;
use tiltyard_evidence::{Blob, CallOutcome, Denial, Event, Reader, Recorder, Setup, StopReason, Tokens};
use tiltyard_gateway::{Client, Gateway, Settings};
use tiltyard_spec::{ApiKey, Model, Provider};
use tokio::net::TcpListener;

use crate::mock::Mock;

pub(crate) const KEY: &str = "sk-mock/0123456789";
pub(crate) const TOKEN: &str = "trial-token";
pub(crate) const STREAMED: &str = r#"{"stream": true}"#;

pub(crate) struct Trial {
    pub(crate) gateway: Gateway,
    pub(crate) recorder: Recorder,
    pub(crate) agent: Agent,
    dir: TempDir,
}

#[derive(Clone)]
pub(crate) struct Agent {
    pub(crate) address: SocketAddr,
    pub(crate) http: reqwest::Client,
}

pub(crate) struct Evidence {
    pub(crate) events: Vec<Event>,
    dir: TempDir,
}

pub(crate) fn provider(mock: &Mock, retries: u32) -> Provider {
    let key = Some(ApiKey::new("MOCK_KEY".into(), KEY.into()));
    Provider::OpenAiChat { base_url: mock.url.clone(), key, retries }
}

impl Trial {
    /// With no retries and an ample budget.
    pub(crate) async fn against(responses: &[String]) -> (Self, Mock) {
        let mock = Mock::start(responses).await;
        (Self::start(provider(&mock, 0), 100, None).await, mock)
    }

    pub(crate) async fn start(provider: Provider, steps: u32, tokens: Option<u64>) -> Self {
        let dir = TempDir::new().unwrap();
        let recorder = Recorder::create(dir.path(), Setup::default()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let model = Arc::new(Model { name: "mock".into(), model: "m".into(), provider });
        let settings = Settings {
            model,
            task: "shop".into(),
            attempt: 2,
            token: TOKEN.into(),
            steps,
            tokens,
            before_call: std::sync::Arc::new(|| Box::pin(async {})),
        };
        let gateway = Gateway::start(listener, &Client::new().unwrap(), settings, recorder.clone());
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { gateway, recorder, agent: Agent { address, http }, dir }
    }

    pub(crate) fn stop_reason(&self) -> Option<StopReason> {
        self.gateway.spent().now_or_never()
    }

    pub(crate) async fn finish(self) -> Evidence {
        self.finish_within(Duration::from_secs(60)).await
    }

    /// Also checks what must hold of every try: each call ended, and the key is nowhere.
    pub(crate) async fn finish_within(self, patience: Duration) -> Evidence {
        self.gateway.finish(patience).await;
        self.recorder.finish().unwrap();
        let mut reader = Reader::open(self.dir.path()).unwrap();
        let events = std::iter::from_fn(|| reader.next_record().unwrap()).map(|record| record.event);
        let evidence = Evidence { events: events.skip(1).collect(), dir: self.dir };
        assert_eq!(evidence.count(|event| matches!(event, Event::CallStarted { .. })), evidence.ends().len());
        assert_no_key(&format!("{:?}{:?}", evidence.events, evidence.responses()));
        evidence
    }
}

pub(crate) fn assert_no_key(text: &str) {
    assert!(!text.contains("0123456789") && !text.contains("sk-mock"), "{text}");
}

impl Agent {
    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(crate) async fn send(&self, body: &str) -> reqwest::Response {
        let post = self.http.post(self.url("/v1/chat/completions")).bearer_auth(TOKEN);
        post.body(body.to_owned()).send().await.unwrap()
    }

    pub(crate) async fn call(&self, body: &str) -> (u16, String) {
        let response = self.send(body).await;
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub(crate) fn call_at_once(
        &self,
        count: usize,
        body: &'static str,
    ) -> tokio::task::JoinSet<(u16, String)> {
        std::iter::repeat_n(self.clone(), count).map(|agent| async move { agent.call(body).await }).collect()
    }
}

impl Evidence {
    pub(crate) fn text(&self, blob: &Blob) -> String {
        String::from_utf8(Reader::open(self.dir.path()).unwrap().blob(blob).unwrap()).unwrap()
    }

    pub(crate) fn count(&self, matches: impl Fn(&Event) -> bool) -> usize {
        self.events.iter().filter(|event| matches(event)).count()
    }

    pub(crate) fn steps(&self) -> usize {
        self.count(|event| matches!(event, Event::CallAnswered { .. }))
    }

    pub(crate) fn failed_requests(&self) -> usize {
        self.count(|event| matches!(event, Event::ProviderFailed { .. }))
    }

    pub(crate) fn denials(&self, wanted: Denial) -> usize {
        self.count(|event| matches!(event, Event::CallDenied { reason, .. } if *reason == wanted))
    }

    pub(crate) fn ends(&self) -> Vec<(CallOutcome, Tokens)> {
        let end = |event: &Event| match event {
            Event::CallEnded { outcome, tokens, .. } => Some((outcome.clone(), *tokens)),
            _ => None,
        };
        self.events.iter().filter_map(end).collect()
    }

    /// The kind of each call's outcome, as the log spells it.
    pub(crate) fn outcomes(&self) -> Vec<String> {
        let kind = |(outcome, _)| serde_json::json!(outcome)["kind"].as_str().unwrap().to_owned();
        self.ends().into_iter().map(kind).collect()
    }

    pub(crate) fn responses(&self) -> Vec<String> {
        let mut reader = Reader::open(self.dir.path()).unwrap();
        let response = |event: &Event| match event {
            Event::CallEnded { response: Some(blob), .. } => {
                String::from_utf8(reader.blob(blob).unwrap()).ok()
            }
            _ => None,
        };
        self.events.iter().filter_map(response).collect()
    }
}
