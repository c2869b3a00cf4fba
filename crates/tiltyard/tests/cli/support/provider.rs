//! A mock provider of Chat Completions on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};

/// A shell command that makes one model call, and prints its status.
pub(crate) const CALL: &str = r#"curl -s -o /dev/null -w '%{http_code}\n' "$OPENAI_BASE_URL/chat/completions" -H "Authorization: Bearer $OPENAI_API_KEY" -d '{"model":"x","messages":[{"role":"user","content":"hi"}]}'"#;

/// Makes each of the mock's answers cost 1: 40 fresh, 60 cached and 10 output tokens.
pub(crate) const PRICES: &str = "prices = { input = 12500, cache_read = 0, output = 50000 }\n";

pub(crate) enum Answer {
    /// An assistant's message. Each costs 100 input tokens, 60 of them cached, and 10 output tokens.
    Message(Value),
    Error(u16, Value),
    /// Takes the connection, with the bytes of the response that [`Answer::text`] would have been.
    Raw(Box<Misbehave>),
}

type Misbehave = dyn FnOnce(&TcpStream, &[u8]);

impl Answer {
    pub(crate) fn text() -> Self {
        Self::Message(json!({"role": "assistant", "content": "Done."}))
    }

    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::Error(status, json!({"message": message}))
    }
}

type Respond = dyn Fn(&Value) -> Answer + Send + Sync;

pub(crate) struct Provider {
    address: SocketAddr,
    shared: Arc<Shared>,
    listener: Option<JoinHandle<()>>,
}

struct Shared {
    respond: Mutex<Arc<Respond>>,
    /// The `Authorization` header of each call.
    calls: Mutex<Vec<String>>,
    gone: AtomicBool,
}

impl Provider {
    pub(crate) fn start(respond: impl Fn(&Value) -> Answer + Send + Sync + 'static) -> Self {
        Self::start_at("127.0.0.1", respond)
    }

    /// On an address in a network namespace of the test's own.
    pub(crate) fn start_at(host: &str, respond: impl Fn(&Value) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let shared = Arc::new(Shared {
            respond: Mutex::new(Arc::new(respond)),
            calls: Mutex::default(),
            gone: false.into(),
        });
        let own = Arc::clone(&shared);
        let listener = thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !own.gone.load(Ordering::SeqCst)) {
                let own = Arc::clone(&own);
                thread::spawn(move || serve(&stream, &own));
            }
        });
        Self { address, shared, listener: Some(listener) }
    }

    /// From the next call on. A resume refuses another address.
    pub(crate) fn answer_with(&self, respond: impl Fn(&Value) -> Answer + Send + Sync + 'static) {
        *self.shared.respond.lock().unwrap() = Arc::new(respond);
    }

    pub(crate) fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    /// The model `m`, for an experiment file.
    pub(crate) fn model(&self, retries: u32) -> String {
        format!(
            "[models.m]\nprotocol = 'openai-chat'\nbase_url = '{}'\nmodel = 'mock'\napi_key_env = 'TEST_KEY'\nretries = {retries}\n",
            self.base_url()
        )
    }

    pub(crate) fn calls(&self) -> Vec<String> {
        self.shared.calls.lock().unwrap().clone()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.shared.gone.store(true, Ordering::SeqCst);
        TcpStream::connect(self.address).unwrap();
        self.listener.take().unwrap().join().unwrap();
    }
}

fn serve(mut stream: &TcpStream, shared: &Shared) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        head.iter()
            .filter_map(|line| line.split_once(": "))
            .find(|(found, _)| found.eq_ignore_ascii_case(name))
    };
    let mut body = vec![0; header("content-length")?.1.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let request: Value = serde_json::from_slice(&body).ok()?;
    shared.calls.lock().unwrap().push(header("authorization").map_or("", |(_, value)| value).to_owned());
    let respond = Arc::clone(&shared.respond.lock().unwrap());
    match respond(&request) {
        Answer::Raw(misbehave) => misbehave(stream, &response(&request, Answer::text())),
        answer => stream.write_all(&response(&request, answer)).ok()?,
    }
    Some(())
}

fn response(request: &Value, answer: Answer) -> Vec<u8> {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110, "prompt_tokens_details": {"cached_tokens": 60}});
    let choice = |key: &str, message: Value| {
        let reason = if message["tool_calls"].is_array() { "tool_calls" } else { "stop" };
        json!([{"index": 0, key: message, "finish_reason": reason}])
    };
    let (status, kind, body) = match answer {
        Answer::Raw(_) => unreachable!("it writes its own response"),
        Answer::Error(status, error) => (status, "application/json", json!({"error": error}).to_string()),
        Answer::Message(message) if request["stream"] == true => {
            let first =
                json!({"id": "1", "object": "chat.completion.chunk", "choices": choice("delta", message)});
            let last = json!({"id": "1", "object": "chat.completion.chunk", "choices": [], "usage": usage});
            (200, "text/event-stream", format!("data: {first}\n\ndata: {last}\n\ndata: [DONE]\n\n"))
        }
        Answer::Message(message) => {
            let reply = json!({"id": "1", "object": "chat.completion", "created": 0, "model": "mock", "choices": choice("message", message), "usage": usage});
            (200, "application/json", reply.to_string())
        }
    };
    let head = format!(
        "HTTP/1.1 {status} Mock\r\ncontent-type: {kind}\r\ncontent-length: {}\r\nconnection: close",
        body.len()
    );
    format!("{head}\r\n\r\n{body}").into_bytes()
}
