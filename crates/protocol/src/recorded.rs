//! Whole requests and answers, as the evidence holds them.

use serde_json::Value;

use crate::sse::{self, Splitter};
use crate::{Notes, Protocol, Reply, Request, parse};

/// Reads a provider's body, a stream or not, as far as it came.
pub fn read_recorded_reply(protocol: Protocol, body: &[u8]) -> Reply {
    let mut reader = protocol.codec().reply_reader();
    let notes = &mut Notes::default();
    if let Ok(whole) = parse(body) {
        return reader.whole(&whole, notes).into_iter().collect();
    }
    let mut splitter = Splitter::default();
    splitter.push(body);
    // The last event may lack its blank line.
    splitter.push(b"\n\n");
    let mut deltas = Vec::new();
    let mut done = false;
    while !done && let Some(event) = splitter.next_event() {
        let Some(data) = sse::field(&String::from_utf8_lossy(&event), "data") else { continue };
        done = data == "[DONE]";
        if let Ok(data) = parse(data.as_bytes()) {
            deltas.extend(reader.event(&data, notes));
        }
    }
    deltas.extend(reader.end(done, notes));
    deltas.into_iter().collect()
}

/// Reads what an agent sent to `path`. `None` if it is no call that can be read.
pub fn read_recorded_request(path: &str, body: &[u8]) -> Option<Request> {
    let (protocol, route) = Protocol::of_path(path)?;
    // Not vetted: the call was admitted, perhaps with keys that only its model's settings allow.
    protocol.codec().read_request(&parse(body).ok()?, &route, &mut Notes::default()).ok()
}

/// The body that a provider would send in answer to the request `body`. A reply with no stop reason breaks off.
pub fn write_answer(protocol: Protocol, reply: Reply, body: &Value, stream: bool) -> Vec<u8> {
    let codec = protocol.codec();
    let notes = &mut Notes::default();
    if !stream {
        let whole = match &reply.error {
            Some(error) => codec.write_error(error),
            None => codec.write_reply(&reply, body, notes),
        };
        return whole.to_string().into_bytes();
    }
    let is_whole = reply.stop.is_some() && reply.error.is_none();
    let mut writer = codec.reply_writer(body);
    let mut events: String = reply.deltas().iter().map(|delta| writer.delta(delta, notes)).collect();
    if is_whole {
        events += &writer.end(notes);
    }
    events.into_bytes()
}
