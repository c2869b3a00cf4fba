//! A provider on loopback that writes raw bytes, so that it can misbehave in any way.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use url::Url;

pub(crate) const DONE: &str = "data: [DONE]\n\n";
pub(crate) const USAGE: &str =
    "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":90,\"completion_tokens\":10}}\n\n";

/// In a response, the provider waits here until the test lets it go on.
pub(crate) const PAUSE: &str = "\0";

pub(crate) struct Mock {
    pub(crate) url: Url,
    requests: watch::Receiver<Vec<(String, String)>>,
    gate: watch::Sender<usize>,
}

impl Mock {
    /// Sends the responses in order, and the last one from then on.
    pub(crate) async fn start(responses: &[String]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/base/", listener.local_addr().unwrap()).parse().unwrap();
        let (log, requests) = watch::channel(Vec::new());
        let gate = watch::Sender::new(0);
        let mock = Self { url, requests, gate: gate.clone() };
        let responses = responses.to_vec();
        tokio::spawn(async move {
            for index in 0.. {
                let (stream, _) = listener.accept().await.unwrap();
                let response = responses[index.min(responses.len() - 1)].clone();
                tokio::spawn(answer(stream, response, log.clone(), gate.subscribe()));
            }
        });
        mock
    }

    /// The head and body of each request so far.
    pub(crate) fn requests(&self) -> Vec<(String, String)> {
        self.requests.borrow().clone()
    }

    pub(crate) async fn wait_for(&self, count: usize) {
        self.requests.clone().wait_for(|requests| requests.len() >= count).await.unwrap();
    }

    /// Lets every response pass one more pause.
    pub(crate) fn go_on(&self) {
        self.gate.send_modify(|passed| *passed += 1);
    }
}

async fn answer(
    stream: TcpStream,
    response: String,
    log: watch::Sender<Vec<(String, String)>>,
    mut gate: watch::Receiver<usize>,
) {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await.unwrap() > 2 {}
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).await.unwrap();
    log.send_modify(|requests| requests.push((head, String::from_utf8(body).unwrap())));
    for (index, piece) in response.split(PAUSE).enumerate() {
        gate.wait_for(|&passed| passed >= index).await.unwrap();
        let _ = stream.write_all(piece.as_bytes()).await;
    }
}

/// A response whose body ends when the connection does. Each of `headers` starts with CRLF.
pub(crate) fn response(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Mock\r\nconnection: close{headers}\r\n\r\n{body}")
}

pub(crate) fn ok(body: &str) -> String {
    response(200, "", body)
}

/// A whole answer that cost 100 tokens.
pub(crate) fn completion(text: &str) -> String {
    let usage =
        json!({"prompt_tokens": 90, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 60}});
    json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage}).to_string()
}

pub(crate) fn chunk(choice: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [choice]}))
}

pub(crate) fn delta(text: &str) -> String {
    chunk(json!({"delta": {"content": text}}))
}

pub(crate) fn error(code: &str, message: &str) -> String {
    json!({"error": {"code": code, "message": message}}).to_string()
}
