//! A gateway with its evidence, and an agent's way to it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tempfile::TempDir;
use tiltyard_evidence::{
    Blob, Budget, CallEnd, CallOutcome, CallStart, Denial, Event, Reader, Recorder, Setup, StopReason, Tokens,
};
use tiltyard_gateway::{Client, Gateway, Recording, Settings};
use tiltyard_protocol::Protocol;
use tiltyard_spec::{Access, ApiKey, Experiment, Model, Provider, Remote, System};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use crate::mock::Mock;
use crate::samples;

pub(crate) const KEY: &str = "sk-mock/0123456789";
pub(crate) const TOKEN: &str = "trial-token";
pub(crate) const STREAMED: &str = r#"{"stream": true}"#;

pub(crate) struct Trial {
    pub(crate) gateway: Gateway,
    pub(crate) recorder: Recorder,
    pub(crate) agent: Agent,
    /// Told when a call is about to ask for admission.
    pub(crate) prepared: Arc<Notify>,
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

pub(crate) const AMPLE: Budget =
    Budget { steps: 100, side_calls: 10, tokens: None, cost: None, timeout_ms: 86_400_000 };

pub(crate) fn remote(base_url: &url::Url, protocol: Protocol) -> Remote {
    let key = Some(ApiKey::new("MOCK_KEY".into(), KEY.into()));
    Remote {
        protocol,
        pool: vec![Access { base_url: base_url.clone(), key }],
        retries: 0,
        headers: Vec::new(),
        secret_headers: Vec::new(),
        body: serde_json::Map::new(),
        requests_per_minute: None,
        concurrency: None,
        stall: Duration::from_secs(600),
    }
}

pub(crate) fn provider(mock: &Mock, retries: u32) -> Provider {
    Provider::Remote(Remote { retries, ..remote(&mock.url, Protocol::OpenAiChat) })
}

pub(crate) fn model(provider: Provider) -> Model {
    Model {
        name: "mock".into(),
        model: "m".into(),
        provider,
        prices: None,
        max_output: None,
        context_window: None,
        allow: Vec::new(),
    }
}

/// Its agent declares side calls by the header that Claude Code sends.
pub(crate) fn system(model: Model) -> System {
    static LOADED: std::sync::LazyLock<Experiment> = std::sync::LazyLock::new(|| {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "tasks = ['practice/shop']\n\
            models.m = { protocol = 'anthropic', model = 'm', base_url = 'http://127.0.0.1' }\n\
            systems.s = { model = 'm', agent = 'claude-code' }";
        std::fs::write(&file, text).unwrap();
        Experiment::load(file.path()).unwrap()
    });
    System { model: Arc::new(model), ..System::clone(&LOADED.systems[0]) }
}

impl Trial {
    /// With no retries and an ample budget.
    pub(crate) async fn against(responses: &[String]) -> (Self, Mock) {
        let mock = Mock::start(responses).await;
        (Self::start(provider(&mock, 0), 100, None).await, mock)
    }

    pub(crate) async fn start(provider: Provider, steps: u32, tokens: Option<u64>) -> Self {
        Self::of(system(model(provider)), Budget { steps, tokens, ..AMPLE }).await
    }

    pub(crate) async fn speaking(protocol: Protocol, responses: &[String]) -> (Self, Mock) {
        let mock = Mock::start(responses).await;
        (Self::start(Provider::Remote(remote(&mock.url, protocol)), 100, None).await, mock)
    }

    pub(crate) async fn of(system: System, budget: Budget) -> Self {
        Self::in_run(&Client::new(None).unwrap(), &system, budget, None).await
    }

    pub(crate) async fn in_run(
        client: &Client,
        system: &System,
        budget: Budget,
        replay: Option<Recording>,
    ) -> Self {
        let dir = TempDir::new().unwrap();
        let recorder = Recorder::create(dir.path(), Setup::default()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let prepared = Arc::new(Notify::new());
        let tell = Arc::clone(&prepared);
        let settings = Settings {
            system: Arc::new(system.clone()),
            lease: client.lease(&system.model),
            task: "shop".into(),
            attempt: 2,
            solutions: [].into(),
            token: TOKEN.into(),
            budget,
            replay,
            before_call: Arc::new(move || {
                tell.notify_one();
                Box::pin(async {})
            }),
        };
        let gateway = Gateway::start(listener, client, settings, recorder.clone());
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { gateway, recorder, agent: Agent { address, http }, prepared, dir }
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

async fn read(response: reqwest::Response) -> (u16, String) {
    (response.status().as_u16(), response.text().await.unwrap())
}

pub(crate) async fn fetch(request: reqwest::RequestBuilder) -> (u16, String) {
    read(request.send().await.unwrap()).await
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
        read(self.send(body).await).await
    }

    /// A call as that protocol's SDK makes it.
    pub(crate) fn request(&self, protocol: Protocol, stream: bool) -> reqwest::RequestBuilder {
        let (path, body) = samples::request(protocol, stream);
        let post = self.http.post(self.url(path)).body(body.to_string());
        match protocol {
            Protocol::OpenAiChat | Protocol::OpenAiResponses => post.bearer_auth(TOKEN),
            Protocol::Anthropic => post.header("x-api-key", TOKEN),
            Protocol::Gemini => post.header("x-goog-api-key", TOKEN),
        }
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

    pub(crate) fn started(&self) -> Vec<&CallStart> {
        self.events
            .iter()
            .filter_map(|event| if let Event::CallStarted(start) = event { Some(&**start) } else { None })
            .collect()
    }

    pub(crate) fn ended(&self) -> Vec<&CallEnd> {
        self.events
            .iter()
            .filter_map(|event| if let Event::CallEnded(end) = event { Some(&**end) } else { None })
            .collect()
    }

    pub(crate) fn ends(&self) -> Vec<(CallOutcome, Tokens)> {
        self.ended().into_iter().map(|end| (end.outcome.clone(), end.tokens)).collect()
    }

    pub(crate) fn waited(&self) -> Duration {
        let us = self.events.iter().map(|event| if let Event::Waited { us } = event { *us } else { 0 });
        Duration::from_micros(us.sum())
    }

    /// The kind of each call's outcome, as the log spells it.
    pub(crate) fn outcomes(&self) -> Vec<String> {
        let kind = |(outcome, _)| serde_json::json!(outcome)["kind"].as_str().unwrap().to_owned();
        self.ends().into_iter().map(kind).collect()
    }

    pub(crate) fn responses(&self) -> Vec<String> {
        let mut reader = Reader::open(self.dir.path()).unwrap();
        let blobs = self.ended().into_iter().filter_map(|end| end.response.as_ref());
        blobs.map(|blob| String::from_utf8(reader.blob(blob).unwrap()).unwrap()).collect()
    }
}
