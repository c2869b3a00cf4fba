//! What Chat Completions and Responses have in common.

pub(crate) mod allowed;
pub(crate) mod edit;
pub(crate) mod error;
pub(crate) mod media;
pub(crate) mod messages;
pub(crate) mod options;
pub(crate) mod usage;

use serde_json::Value;
use url::Url;

use crate::codec::url_under;
use crate::{Notes, Target, ToolCall};

pub(crate) fn target(base_url: &Url, path: &str, key: Option<&str>) -> Target {
    let url = url_under(base_url, path);
    Target { url, headers: key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect() }
}

/// In an answer that was cut short, only arguments that parse show that a call is whole.
pub(crate) fn is_surely_whole(call: &ToolCall) -> bool {
    !call.freeform && serde_json::from_str::<Value>(&call.arguments).is_ok()
}

pub(crate) fn note_unfinished_call(notes: &mut Notes) {
    notes.add("an unfinished tool call was left out");
}

/// Servers parse the arguments of earlier calls, and fail on empty ones.
pub(crate) fn arguments(call: &ToolCall) -> &str {
    if call.arguments.is_empty() && !call.freeform { "{}" } else { &call.arguments }
}
