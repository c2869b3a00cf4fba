//! Internal to Tiltyard. Owns the four model protocols, and the one inner form that they are translated through.
//!
//! It is pure: bytes in, bytes out. `docs/protocols.md` says what is allowed, carried over and left out.

mod anthropic;
mod chat;
mod codec;
mod fields;
mod gemini;
mod json;
mod notes;
mod openai;
mod recorded;
mod reply;
mod request;
mod responses;
mod shape;
pub mod sse;
mod translate;

pub use codec::{Codec, Edits, Protocol, Refused, ReplyReader, ReplyWriter, Route, Target};
pub use json::parse;
pub use notes::Notes;
pub use recorded::{read_recorded_reply, read_recorded_request, write_answer};
pub use reply::{ApiError, Delta, Reply, Stop};
pub use request::{
    Effort, Format, Media, Message, Part, Reasoning, Request, Role, Tool, ToolCall, ToolChoice, ToolInput,
    ToolResult,
};
pub use translate::{Inbound, Translator};
