//! The requests that the client sends. No two are the same.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub(crate) const MODEL: &str = "bench-model";

/// Comes before a request's number.
pub(super) const TAG: &str = "number-";

const LARGE_BYTES: usize = 200_000;
const MESSAGE_BYTES: usize = 1600;

/// A conversation starts anew after this many steps, so that ten times the steps are ten times the bytes.
const TURNS: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Work {
    /// A small request to a target.
    Page,
    /// A conversation of 200 KB, of which the last message is new.
    LargeCall,
    /// The same, for a streamed answer.
    LargeStream,
    /// The next step of a short conversation.
    Step,
}

impl Work {
    pub(super) fn is_for_model(self) -> bool {
        self != Self::Page
    }
}

pub(super) fn answer_to(number: usize) -> String {
    format!("The answer to {number}.")
}

/// Those of one connection.
pub(super) struct Requests {
    work: Work,
    headers: String,
    /// The messages so far, each with a comma after it.
    history: String,
    steps: usize,
    random: StdRng,
    bytes: Vec<u8>,
}

impl Requests {
    pub(super) fn new(work: Work, address: &str, key: &str, seed: u64) -> Self {
        let mut headers = format!("Host: {address}\r\nUser-Agent: bench/1.0\r\nAccept: */*\r\n");
        if work.is_for_model() {
            headers += &format!("Authorization: Bearer {key}\r\nContent-Type: application/json\r\n");
        }
        let (mut history, mut random) = (String::new(), StdRng::seed_from_u64(seed));
        while matches!(work, Work::LargeCall | Work::LargeStream) && history.len() < LARGE_BYTES {
            history += &turn(&output(&mut random), &output(&mut random)[..400]);
        }
        Self { work, headers, history, steps: 0, random, bytes: Vec::new() }
    }

    pub(super) fn next(&mut self, number: usize) -> &[u8] {
        self.bytes.clear();
        if self.work == Work::Page {
            self.bytes
                .extend(format!("GET /items?id={TAG}{number} HTTP/1.1\r\n{}\r\n", self.headers).bytes());
            return &self.bytes;
        }
        let stream = match self.work {
            Work::LargeStream => r#""stream":true,"stream_options":{"include_usage":true},"#,
            _ => "",
        };
        let said = format!("{}{TAG}{number}", output(&mut self.random));
        let opening = format!(r#"{{"model":"{MODEL}","max_tokens":100,{stream}"messages":["#);
        let last = format!("{}]}}", json!({"role": "user", "content": said}));
        let length = opening.len() + self.history.len() + last.len();
        let head =
            format!("POST /v1/chat/completions HTTP/1.1\r\n{}Content-Length: {length}\r\n\r\n", self.headers);
        for part in [&head, &opening, &self.history, &last] {
            self.bytes.extend_from_slice(part.as_bytes());
        }
        if self.work == Work::Step {
            self.history += &turn(&said, &answer_to(number));
            self.steps += 1;
            if self.steps.is_multiple_of(TURNS) {
                self.history.clear();
            }
        }
        &self.bytes
    }
}

fn turn(said: &str, answer: &str) -> String {
    format!(
        "{},{},",
        json!({"role": "user", "content": said}),
        json!({"role": "assistant", "content": answer})
    )
}

/// Like what a program prints: lines with quotes, which JSON must escape.
fn output(random: &mut StdRng) -> String {
    let mut text = String::new();
    while text.len() < MESSAGE_BYTES {
        let (name, digest): (u32, u128) = random.random();
        text += &format!("-rw-r--r-- 1 www www \"/srv/files/{name}.txt\" {digest:x}\n");
    }
    text
}
