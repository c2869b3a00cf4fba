//! A request's conversation as a flat list, with the digests by which its pieces are known again.

use std::borrow::Cow;
use std::collections::HashMap;

use blake3::{Hash, Hasher};
use tiltyard_protocol::{Message, Part, Role, ToolCall, ToolResult};

use crate::Speaker;

pub(crate) enum Piece<'a> {
    /// All the text of one of the model's turns, or one part of any other message.
    Said(Speaker, Cow<'a, str>),
    Call(&'a ToolCall),
    /// With the place of its call in the list.
    Result(&'a ToolResult, Option<usize>),
}

/// Reasoning is left out: it is read from the answers, and agents drop it as they please.
pub(crate) fn pieces(messages: &[Message]) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    let mut places = HashMap::with_capacity(messages.len());
    for Message { role, parts } in messages {
        let speaker = match role {
            Role::System => Speaker::System,
            Role::User => Speaker::User,
            Role::Assistant => Speaker::Assistant,
        };
        if speaker == Speaker::Assistant {
            pieces.extend(turn_text(parts).map(|text| Piece::Said(speaker, text.into())));
        }
        for part in parts {
            match part {
                Part::ToolCall(call) => {
                    places.insert(&call.id, pieces.len());
                    pieces.push(Piece::Call(call));
                }
                Part::ToolResult(result) => {
                    pieces.push(Piece::Result(result, places.get(&result.call_id).copied()))
                }
                _ if speaker == Speaker::Assistant => {}
                part => pieces.extend(text(part).map(|text| Piece::Said(speaker, text))),
            }
        }
    }
    pieces
}

impl Piece<'_> {
    /// With no id, since some agents number their calls anew in each request.
    pub(crate) fn content(&self) -> [Cow<'_, str>; 3] {
        match self {
            Self::Said(Speaker::System, text) => ["said", "system", text].map(Cow::from),
            Self::Said(Speaker::User, text) => ["said", "user", text].map(Cow::from),
            Self::Said(Speaker::Assistant, text) => ["said", "assistant", text].map(Cow::from),
            Self::Call(call) => ["call", &call.name, &call.arguments].map(Cow::from),
            Self::Result(result, _) => ["result".into(), "".into(), result_text(result).into()],
        }
    }

    /// What it shares with the answer that it repeats, the surest first.
    pub(crate) fn marks(&self) -> Vec<Hash> {
        match self {
            Self::Said(Speaker::Assistant, text) => vec![text_mark(text)],
            Self::Call(call) => call_marks(call)[..2].to_vec(),
            _ => Vec::new(),
        }
    }
}

/// The marks of the pieces that will repeat an answer.
pub(crate) fn answer_marks(answer: &Message) -> Vec<Hash> {
    pieces(std::slice::from_ref(answer)).iter().flat_map(Piece::marks).collect()
}

/// By its id, by its arguments, and by its name alone. Agents drop ids, and tidy arguments.
pub(crate) fn call_marks(call: &ToolCall) -> [Hash; 3] {
    [
        digest(["id", &call.name, &call.id]),
        digest(["arguments", &call.name, &call.plain_arguments()]),
        digest(["name", &call.name]),
    ]
}

fn text_mark(text: &str) -> Hash {
    digest(["text", &text.split_ascii_whitespace().collect::<String>()])
}

pub(crate) fn digest<const N: usize>(fields: [&str; N]) -> Hash {
    let mut hasher = Hasher::new();
    for field in fields {
        // No text holds this byte.
        hasher.update(field.as_bytes()).update(b"\xff");
    }
    hasher.finalize()
}

pub(crate) fn text(part: &Part) -> Option<Cow<'_, str>> {
    match part {
        Part::Text(text) | Part::Refusal(text) => Some(text.into()),
        Part::Media(media) => {
            let bytes = media.base64.trim_end_matches('=').len() * 3 / 4;
            Some(format!("[{}, {bytes} bytes]", media.mime_type).into())
        }
        _ => None,
    }
}

fn turn_text(parts: &[Part]) -> Option<String> {
    Some(parts.iter().filter_map(text).collect::<String>()).filter(|text| !text.trim().is_empty())
}

pub(crate) fn result_text(result: &ToolResult) -> String {
    result.content.iter().filter_map(text).collect::<Vec<_>>().join("\n")
}

pub(crate) fn full_name(call: &ToolCall) -> String {
    match &call.namespace {
        Some(namespace) => format!("{namespace}.{}", call.name),
        None => call.name.clone(),
    }
}
