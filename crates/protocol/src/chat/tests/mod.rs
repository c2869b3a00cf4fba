//! Tests on wire examples, and the helpers that the Responses tests share.

mod replies;
mod requests;
mod vetting;

use serde_json::Value;
use tiltyard_evidence::Tokens;

use crate::codec::CALL;
use crate::{Codec, Delta, Edits, Media, Message, Notes, Part, Reply, Request, Role, ToolCall, ToolResult};

pub(crate) const TOKENS: Tokens =
    Tokens { input: 100, cached: 60, cache_write: 10, output: 30, reasoning: 12, estimated: false };

pub(crate) fn noting<T>(work: impl FnOnce(&mut Notes) -> T) -> (T, Vec<String>) {
    let mut notes = Notes::default();
    (work(&mut notes), notes.into_vec())
}

/// The vetted body and the notes, or the cause of the refusal.
pub(crate) fn vetted(codec: &dyn Codec, sent: &Value) -> Result<(Value, Vec<String>), String> {
    let mut body = sent.clone();
    let (changed, notes) = noting(|notes| codec.vet(&mut body, &[], notes));
    assert_eq!(changed.map_err(|refused| refused.0)?, body != *sent);
    Ok((body, notes))
}

pub(crate) fn edited(codec: &dyn Codec, sent: &Value, edits: Edits) -> (Value, Vec<String>) {
    let mut body = sent.clone();
    let (changed, notes) = noting(|notes| codec.edit(&mut body, &edits, notes));
    assert_eq!(changed, body != *sent);
    (body, notes)
}

pub(crate) fn read(codec: &dyn Codec, body: &Value) -> (Request, Vec<String>) {
    noting(|notes| codec.read_request(body, &CALL, notes).unwrap())
}

pub(crate) fn read_stream(codec: &dyn Codec, events: &[Value], done: bool) -> (Vec<Delta>, Vec<String>) {
    noting(|notes| {
        let mut reader = codec.reply_reader();
        let mut deltas: Vec<_> = events.iter().flat_map(|event| reader.event(event, notes)).collect();
        deltas.extend(reader.end(done, notes));
        deltas
    })
}

pub(crate) fn read_whole(codec: &dyn Codec, body: &Value) -> Reply {
    codec.reply_reader().whole(body, &mut Notes::default()).into_iter().collect()
}

pub(crate) fn write_stream(codec: &dyn Codec, deltas: &[Delta], body: &Value) -> String {
    let (mut writer, notes) = (codec.reply_writer(body), &mut Notes::default());
    deltas.iter().map(|delta| writer.delta(delta, notes)).collect::<String>() + &writer.end(notes)
}

pub(crate) fn events(stream: &str) -> Vec<Value> {
    stream.lines().filter_map(|line| serde_json::from_str(line.strip_prefix("data: ")?).ok()).collect()
}

pub(crate) fn start(id: &str, model: &str) -> Delta {
    Delta::Start { id: id.into(), model: model.into() }
}

pub(crate) fn call(id: &str, name: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: arguments.into(), ..ToolCall::default() }
}

pub(crate) fn result(id: &str, content: Vec<Part>) -> Part {
    Part::ToolResult(ToolResult { call_id: id.into(), content, is_error: false })
}

pub(crate) fn text(text: &str) -> Part {
    Part::Text(text.into())
}

pub(crate) fn png() -> Part {
    Part::Media(Media { mime_type: "image/png".into(), base64: "QUJD".into() })
}

pub(crate) fn message<const N: usize>(role: Role, parts: [Part; N]) -> Message {
    Message { role, parts: parts.into() }
}
