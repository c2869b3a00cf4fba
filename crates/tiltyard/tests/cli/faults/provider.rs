//! A mock provider that fails a few requests in a row, or has the agent pass a limit.

use std::io::{self, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::time::Duration;

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::json;

use super::fault::{Dice, Fault, Kind, Lapse};
use crate::support::{Answer, Provider};

/// Bodies that come with a status of success, and are no answer.
pub(super) const NO_ANSWERS: [&str; 12] = [
    "",
    "null",
    "{}",
    "[1, 2, 3]",
    "<html><h1>Welcome</h1></html>",
    r#"{"choices": []}"#,
    r#"{"choices": "none", "usage": -1}"#,
    r#"{"choices": [{"index": 0, "message": 7}]}"#,
    r#"{"choices": [{"index": 0, "message": null, "finish_reason": "stop"}]}"#,
    "data: [DONE]\n\n",
    "data: {\"choices\": [{\"delta\": {\"content\": \"Do\"}}]}\n\ndata: {\"cho\n\n",
    "event: error\ndata: ?\n\n",
];

pub(super) fn provider_for(fault: &Fault) -> Provider {
    let (kind, mut dice) = (fault.kind, fault.dice.clone());
    // The gateway retries once, so one failure is mostly made good, and two are not.
    let failing = fault.call..fault.call + dice.random_range(1..=3);
    let state = Mutex::new((0.., dice));
    Provider::start(move |_| {
        let (calls, dice) = &mut *state.lock().unwrap();
        let (call, mut dice) = (calls.next().unwrap(), rand::SeedableRng::from_rng(dice));
        match kind {
            Kind::UseUp(resource) if call == failing.start => {
                Answer::Message(json!({"role": "assistant", "content": format!("Use up {resource}.")}))
            }
            Kind::Provider(lapse) if failing.contains(&call) => {
                // The gateway may hang up first.
                Answer::Raw(Box::new(move |stream, sound| drop(fail(lapse, stream, sound, &mut dice))))
            }
            _ => Answer::text(),
        }
    })
}

fn fail(lapse: Lapse, mut stream: &TcpStream, sound: &[u8], dice: &mut Dice) -> io::Result<()> {
    let head = memchr::memmem::find(sound, b"\r\n\r\n").unwrap() + 4;
    // A stream's last bytes carry nothing, so it would be whole without them.
    let end = sound.len() - "data: [DONE]\n\n".len();
    let part = &sound[..if dice.random_ratio(1, 4) { 0 } else { dice.random_range(1..end) }];
    match lapse {
        Lapse::Stall => {
            stream.write_all(part).and_then(|()| io::copy(&mut stream, &mut io::sink())).map(drop)
        }
        Lapse::Reset => {
            rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO))?;
            stream.write_all(part)
        }
        Lapse::RateLimit => {
            let waits = ["", "retry-after: 0\r\n", "retry-after-ms: 40\r\n", "retry-after: soon\r\n"];
            let status = format!("429 Slow\r\n{}", waits.choose(dice).unwrap());
            stream.write_all(&response(&status, br#"{"error": {"message": "Slow down."}}"#))
        }
        Lapse::Nonsense => {
            let noise: Vec<u8> = (0..dice.random_range(1..2000)).map(|_| dice.random()).collect();
            stream.write_all(&match dice.random_range(0..8) {
                0 => noise,
                1 => response("200 OK\r\n", &noise),
                2 => {
                    response(&format!("{} Odd\r\n", [204, 302, 418, 503, 999].choose(dice).unwrap()), &noise)
                }
                3 => response("200 OK\r\n", &sound[head..dice.random_range(head..head + 100)]),
                _ => response("200 OK\r\n", NO_ANSWERS.choose(dice).unwrap().as_bytes()),
            })
        }
    }
}

/// `start` is the status line from its code on, with any further headers.
pub(super) fn response(start: &str, body: &[u8]) -> Vec<u8> {
    let head = format!("HTTP/1.1 {start}content-length: {}\r\nconnection: close\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}
