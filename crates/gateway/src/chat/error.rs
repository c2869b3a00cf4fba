//! Error bodies: the gateway's own, and what a provider's say.

use serde_json::{Value, json};

use crate::denials::Denied;
use crate::failure::Fault;

const FILTER_CODES: [&str; 6] = [
    "content_filter",
    "content_policy_violation",
    "cyber_policy",
    "data_inspection_failed",
    "invalid_prompt",
    "responsibleaipolicyviolation",
];

/// The agent chooses neither the key nor the model, so these are never its doing.
const SETTINGS_CODES: [&str; 6] = [
    "api_key_invalid",
    "authentication_error",
    "invalid_api_key",
    "invalid_model",
    "model_not_found",
    "unknown_model",
];

const CODE_PLACES: [&str; 4] = ["/code", "/type", "/innererror/code", "/details/0/reason"];

/// More than this is never parsed or quoted.
const LARGEST_READ: usize = 2 << 20;

pub(crate) fn denial(denied: &Denied) -> Value {
    let kind = if denied.status() == 402 { "budget_error" } else { "invalid_request_error" };
    body(&denied.to_string(), kind, json!(denied.reason()))
}

pub(crate) fn provider_failed(cause: &str) -> Value {
    body(cause, "server_error", "provider_failed".into())
}

fn body(message: &str, kind: &str, code: Value) -> Value {
    json!({"error": {"message": message, "type": kind, "param": null, "code": code}})
}

/// Goes by codes alone: a message may quote the agent, which could then pick its trial's status.
pub(crate) fn fault(body: &[u8]) -> Option<Fault> {
    let error = parse(body)?;
    let has_any = |known: &[&str]| {
        let mut codes = CODE_PLACES.iter().filter_map(|place| error.pointer(place)?.as_str());
        codes.any(|code| known.iter().any(|known| code.eq_ignore_ascii_case(known)))
    };
    has_any(&FILTER_CODES).then_some(Fault::Filter).or(has_any(&SETTINGS_CODES).then_some(Fault::Lasting))
}

/// The error's message, or else the body itself.
pub(crate) fn message(body: &[u8]) -> String {
    let body = &body[..body.len().min(LARGEST_READ)];
    let error = parse(body).unwrap_or_default();
    match error["message"].as_str().or(error.as_str()) {
        Some(message) => message.to_owned(),
        None => String::from_utf8_lossy(body).trim().to_owned(),
    }
}

/// The error may be the body, lie under `error`, or be the first of a list.
fn parse(body: &[u8]) -> Option<Value> {
    let body: Value = serde_json::from_slice(body).ok()?;
    ["/error", "/0/error", ""].into_iter().find_map(|place| body.pointer(place)).cloned()
}
