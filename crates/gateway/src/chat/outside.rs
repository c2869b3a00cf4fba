//! Refuses requests that would have the provider reach outside the range for the agent.

use serde_json::value::RawValue;

use super::strict;
use crate::denials::Denied;
use crate::json::{self, Object};

/// These turn on a provider's search or tools, or have a router pick another model or server.
const OUTSIDE_KEYS: [&str; 11] = [
    "web_search_options",
    "search_parameters",
    "enable_search",
    "data_sources",
    "mcp_servers",
    "plugins",
    "models",
    "fallbacks",
    "api_base",
    "base_url",
    "extra_body",
];

const CLIENT_TOOLS: [&str; 2] = ["function", "custom"];

/// What a client-side tool may hold beside its definition.
const TOOL_KEYS: [&str; 6] = ["type", "name", "description", "parameters", "strict", "cache_control"];

/// Strings under these keys of a content part are prose, which may well mention a URL.
const PROSE_KEYS: [&str; 5] = ["content", "text", "refusal", "thinking", "filename"];

const DEEPEST_CONTENT: usize = 8;

pub(super) fn check_options(request: &Object<'_>) -> Result<(), Denied> {
    for (key, value) in &request.0 {
        let folded = strict::fold(key);
        let is_off = matches!(value.get(), "null" | "false" | "[]");
        if !is_off && OUTSIDE_KEYS.iter().any(|name| strict::is_spelling_of(&folded, name)) {
            return Err(refuse(format!("{key:?}")));
        }
    }
    Ok(())
}

/// Gives the names of the functions on offer.
pub(super) fn check_tools(request: &Object<'_>) -> Result<Vec<String>, Denied> {
    let mut names = Vec::new();
    for tool in strict::items(request.get("tools"))? {
        let tool = strict::object(tool.get(), &[])?;
        let kind = tool.get("type").map_or(r#""function""#, RawValue::get);
        if !CLIENT_TOOLS.contains(&serde_json::from_str::<String>(kind)?.as_str()) {
            return Err(refuse(format!("a tool of type {kind}")));
        }
        let is_known = |key: &str| CLIENT_TOOLS.contains(&key) || TOOL_KEYS.contains(&key);
        if let Some((key, _)) = tool.0.iter().find(|(key, _)| !is_known(key)) {
            return Err(refuse(format!("a tool with the key {key:?}")));
        }
        names.extend(tool.object("function").text("name"));
    }
    Ok(names)
}

pub(super) fn check_messages(request: &Object<'_>) -> Result<(), Denied> {
    for message in strict::items(request.get("messages"))? {
        if let Some(content) = strict::object(message.get(), &["content"])?.get("content") {
            check_content("content", content, 0)?;
        }
    }
    Ok(())
}

/// Providers have many shapes of media part, so every string in a part is looked at. `key` is folded.
fn check_content(key: &str, value: &RawValue, depth: usize) -> Result<(), Denied> {
    if depth > DEEPEST_CONTENT {
        return Err(Denied::BadBody(format!("a message's content is nested over {DEEPEST_CONTENT} deep")));
    }
    match value.get().as_bytes().first() {
        Some(b'[') => {
            json::items(value)?.into_iter().try_for_each(|item| check_content(key, item, depth + 1))
        }
        Some(b'{') => {
            let members = strict::object(value.get(), &[])?.0;
            members.iter().try_for_each(|(key, value)| check_content(&strict::fold(key), value, depth + 1))
        }
        Some(b'"') if !PROSE_KEYS.contains(&key) => {
            let text: String = serde_json::from_str(value.get())?;
            // Base64 has no colon, and the scheme of every URL ends in one.
            let is_url = key.ends_with("url") || key.ends_with("uri") || text.contains(':');
            if is_url && !text.starts_with("data:") {
                return Err(refuse("media by a URL other than `data:`".into()));
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

fn refuse(what: String) -> Denied {
    Denied::BadBody(format!("{what} is refused: it could make the provider reach outside the range"))
}
