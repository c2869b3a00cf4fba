//! The shapes and checks that both allow-lists use.

use serde_json::Value;

use crate::Refused;
use crate::shape::Shape::{self, Any, Base64OrDataUrl, List, Object, OneOf, Plain, TextOr};

pub(crate) const HOSTED_CHOICE: Shape = Shape::Refused("it forces a tool that the provider would run");

/// Any other tier changes the price.
pub(crate) const TIER: (&str, Shape) = ("service_tier", OneOf("auto|default"));

pub(crate) const WORDS: Shape = TextOr(&List(&Plain));
pub(crate) const CACHE: Shape = Object(&[("type|mode|ttl|scope", Plain)]);
pub(crate) const AUDIO: Shape = Object(&[("data", Base64OrDataUrl), ("format", Plain)]);
pub(crate) const JSON_SCHEMA: Shape = Object(&[("type|name|description|strict", Plain), ("schema", Any)]);

pub(crate) const REASONING: Shape =
    Object(&[("effort|summary|generate_summary|context|mode|max_tokens|enabled|exclude", Plain)]);

pub(crate) const STREAM_OPTIONS: Shape =
    Object(&[("include_usage|include_obfuscation|continuous_usage_stats|reasoning_summary_delivery", Plain)]);

/// Templates can take other templates as arguments, so only the usual switches pass.
pub(crate) const TEMPLATE_SWITCHES: Shape = Object(&[(
    "enable_thinking|thinking|thinking_budget|reasoning_effort|clear_thinking|preserve_thinking",
    Plain,
)]);

/// Some servers would take `1` or `"yes"` for true, and others would not.
pub(crate) fn check_flags(body: &Value) -> Result<(), Refused> {
    let flags = [("stream", &body["stream"]), ("include_usage", &body["stream_options"]["include_usage"])];
    match flags.into_iter().find(|(_, flag)| !flag.is_boolean() && !flag.is_null()) {
        Some((name, _)) => Err(Refused(format!("{name} is refused: it must be true or false"))),
        None => Ok(()),
    }
}

/// `only_hosted` says that the request had tools, and that all were stripped.
pub(crate) fn check_tool_choice(body: &Value, only_hosted: bool) -> Result<(), Refused> {
    let is_allowed = match &body["tool_choice"] {
        Value::Null => true,
        Value::String(word) if word == "auto" || word == "none" => true,
        Value::String(word) => (word == "required" || word == "any") && !only_hosted,
        _ => !only_hosted,
    };
    let refusal =
        || Refused("tool_choice is refused: it forces a tool that the agent does not run".to_owned());
    is_allowed.then_some(()).ok_or_else(refusal)
}
