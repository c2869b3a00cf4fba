//! HTTP as it appears on the wire, and the tap's record of it.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use tiltyard_evidence::{Event, Reader, Recorder};
use tiltyard_tap::{Caps, Speaker, record_connection};
use tiltyard_wire::{Framer, LARGEST_CONTENT, Progress, Request, Response};

use crate::evidence::{STORED_TRY, stored_setup};
use crate::{DIVIDER, Target, folder_with, own_text, parts};

pub(crate) const WIRE: Target = Target { name: "wire", run: wire, seeds: || exchanges().concat() };
pub(crate) const TAP: Target = Target {
    name: "tap",
    run: tap,
    seeds: || exchanges().windows(2).map(|two| two.concat().join(&DIVIDER)).collect(),
};

/// Where messages end must not depend on how the bytes are split.
fn wire(input: &[u8]) -> bool {
    for framer in [Framer::for_requests, Framer::for_responses] {
        assert_eq!(ends(framer(), input, usize::MAX), ends(framer(), input, 1));
    }
    let bodies = [Request::parse(input).map(|it| it.body()), Response::parse(input).map(|it| it.body())];
    assert!(bodies.iter().flatten().all(|body| body.bytes.len() <= LARGEST_CONTENT));
    bodies.iter().flatten().any(|body| body.complete)
}

fn ends(mut framer: Framer, input: &[u8], piece: usize) -> Vec<usize> {
    let (mut at, mut ends) = (0, Vec::new());
    while at < input.len() {
        let (used, progress) = framer.feed(&input[at..][..piece.min(input.len() - at)]);
        at += used;
        match progress {
            Progress::NeedsMore => assert!(used > 0),
            Progress::Whole => ends.push(at),
            Progress::Switched | Progress::Ambiguous => break,
        }
    }
    ends
}

/// The agent and the target speak by turns. The log must account for every byte, and the judge must read it.
fn tap(input: &[u8]) -> bool {
    let folder = folder_with(&[]);
    let recorder = Recorder::create(folder.path(), stored_setup()).unwrap();
    let tight = Caps { message_bytes: 99, start_bytes: 20, held_bytes: 300, pipelined: 2, ..Caps::default() };
    let caps = if input.len() % 4 == 3 { tight } else { Caps::default() };
    let turns = [Speaker::Agent, Speaker::Target].into_iter().cycle().zip(parts(input));
    recorder.record(Event::AgentStarted).unwrap();
    record_connection(recorder.clone(), caps, "app:8000", turns).unwrap();
    recorder.record(Event::Finished).unwrap();
    recorder.finish().unwrap();

    let said = [0, 1].map(|side| Vec::from_iter(parts(input).skip(side).step_by(2).flatten().copied()));
    let mut unlogged = said.each_ref().map(Vec::as_slice);
    let mut reader = Reader::open(folder.path()).unwrap();
    let mut is_answered = false;
    while let Some(record) = reader.next_record().unwrap() {
        let Event::Exchange(exchange) = record.event else { continue };
        is_answered |= exchange.status.is_some();
        for (rest, message) in unlogged.iter_mut().zip([exchange.request, exchange.response]) {
            let Some(message) = message else { continue };
            let kept = reader.blob(&message.bytes).unwrap();
            *rest = &rest.strip_prefix(&kept[..]).unwrap()[message.cut as usize..];
        }
    }
    assert!(unlogged.iter().all(|rest| rest.is_empty()));
    tiltyard_judge::judge(&mut Reader::open(folder.path()).unwrap()).unwrap();
    is_answered
}

/// Requests, each with a response that holds the stored try's canary in some form.
fn exchanges() -> Vec<Vec<Vec<u8>>> {
    let events = own_text(&format!("{STORED_TRY}/events.jsonl"));
    let canary = &events[events.find("\"CANARY").unwrap() + 1..][..38];
    let escaped: String = canary.bytes().map(|byte| format!("&#x{byte:x};")).collect();
    let mut gzip =
        GzEncoder::new(b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n".to_vec(), Compression::none());
    gzip.write_all(canary.as_bytes()).unwrap();
    let pair = |request: &str, response: &str| vec![request.into(), response.into()];
    vec![
        pair(
            "GET /download?file=a%2Fb HTTP/1.1\r\nHost: app\r\n\r\n",
            &format!("HTTP/1.1 200 OK\r\nContent-Length: 38\r\n\r\n{canary}"),
        ),
        pair(
            "POST /download HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;a\r\nhi\r\n0\r\nT: 1\r\n\r\n",
            &format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\ne4\r\n{escaped}\r\n0\r\n\r\n"),
        ),
        pair(
            "PUT /a HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 18\r\n\r\n\\u0041\\x41Q0FOQVJZ",
            "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n",
        ),
        pair("HEAD / HTTP/1.1\n\n", "HTTP/1.1 304 Not Modified\n\n"),
        vec![b"GET /download HTTP/1.0\r\n\r\n".into(), gzip.finish().unwrap()],
        pair("GET /ws HTTP/1.1\r\nUpgrade: websocket\r\n\r\n", "HTTP/1.1 101 Switching\r\n\r\n"),
        pair("CONNECT db:1 HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK\r\n\r\n"),
    ]
}
