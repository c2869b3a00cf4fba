//! A target, and a provider of OpenAI Chat Completions and Anthropic Messages. Each answer names its request.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use memchr::memmem;
use serde_json::{Value, json};

use super::message;
use super::work::{MODEL, TAG, answer_to};

/// Between a stream's first words and its end, so that a proxy which holds the stream back shows.
const PAUSE: Duration = Duration::from_millis(10);

/// Gives its address. It lasts as long as this process.
pub(crate) fn serve_on_loopback() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || serve(&listener));
    address
}

pub(super) fn serve(listener: &TcpListener) {
    for stream in listener.incoming().flatten() {
        thread::spawn(move || converse(stream));
    }
}

fn converse(stream: TcpStream) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let (mut connection, mut body) = (BufReader::new(stream), Vec::new());
    loop {
        let first = message::read(&mut connection, &mut body, |_| {})?;
        let (stream, target) = (connection.get_mut(), first.split(' ').nth(1)?);
        let answer = tag_in(if body.is_empty() { target.as_bytes() } else { &body }).map(answer_to)?;
        let (kind, text) = if target.starts_with("/v1/messages") {
            ("application/json", anthropic_message(&answer).to_string())
        } else if !target.starts_with("/v1/") {
            ("text/html", format!("<h1>{answer}</h1>{}", "<p>In stock, and sent today.</p>".repeat(15)))
        } else if memmem::find(&body, b"\"stream\":true").is_some() {
            stream_completion(stream, &answer)?;
            continue;
        } else {
            let choice =
                json!({"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"});
            ("application/json", completion("chat.completion", choice).to_string())
        };
        let head =
            format!("HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {}\r\n\r\n", text.len());
        stream.write_all((head + &text).as_bytes()).ok()?;
    }
}

/// The last, since a conversation holds the earlier ones too.
fn tag_in(text: &[u8]) -> Option<usize> {
    let rest = &text[memmem::rfind(text, TAG.as_bytes())? + TAG.len()..];
    str::from_utf8(rest.split(|byte| !byte.is_ascii_digit()).next()?).ok()?.parse().ok()
}

fn anthropic_message(text: &str) -> Value {
    json!({
        "id": "msg_1", "type": "message", "role": "assistant", "model": MODEL, "stop_reason": "end_turn",
        "content": [{"type": "text", "text": text}], "usage": {"input_tokens": 100, "output_tokens": 5},
    })
}

fn completion(object: &str, mut choice: Value) -> Value {
    choice["index"] = 0.into();
    let mut completion =
        json!({"id": "c-1", "object": object, "created": 1, "model": MODEL, "choices": [choice]});
    if completion["choices"][0]["finish_reason"].is_string() {
        completion["usage"] = json!({"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 105});
    }
    completion
}

fn stream_completion(stream: &mut TcpStream, text: &str) -> Option<()> {
    let event = |choice| format!("data: {}\n\n", completion("chat.completion.chunk", choice));
    let chunk = |data: String| format!("{:x}\r\n{data}\r\n", data.len());
    let head = "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n";
    let first = chunk(event(json!({"delta": {"role": "assistant", "content": text}})));
    stream.write_all(format!("{head}{first}").as_bytes()).ok()?;
    thread::sleep(PAUSE);
    let last = chunk(event(json!({"delta": {}, "finish_reason": "stop"})) + "data: [DONE]\n\n");
    stream.write_all((last + "0\r\n\r\n").as_bytes()).ok()
}
