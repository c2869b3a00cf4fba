//! Errors in the OpenAI shape.

use serde_json::{Value, json};

use crate::ApiError;
use crate::fields::text;

/// The type that we write for each status, and then other types and codes that stand for it. `*` is any ending.
const KINDS: [(u16, &str, &[&str]); 8] = [
    (
        400,
        "invalid_request_error",
        &[
            "context_length_exceeded",
            "exceed_context_size_error",
            "invalid_prompt",
            "invalid_image*",
            "image_*",
            "invalid_base64_image",
            "unsupported_image_media_type",
            "empty_image_file",
            "failed_to_download_image",
            "content_filter",
            "content_policy_violation",
            "cyber_policy",
            "bio_policy",
            "misalignment_policy_violation",
            "data_inspection_failed",
        ],
    ),
    (401, "authentication_error", &["invalid_api_key"]),
    (402, "budget_error", &[]),
    (403, "permission_error", &[]),
    (404, "not_found_error", &["model_not_found"]),
    (429, "rate_limit_error", &["rate_limit_exceeded", "insufficient_quota"]),
    (500, "server_error", &[]),
    (503, "service_unavailable_error", &["server_is_overloaded", "overloaded_error", "slow_down"]),
];

pub(crate) fn kind(status: u16) -> &'static str {
    let kind_of = |status| KINDS.iter().find(|(known, ..)| *known == status).map(|(_, kind, _)| *kind);
    kind_of(status).unwrap_or(if status < 500 { "invalid_request_error" } else { "server_error" })
}

pub(crate) fn write(error: &ApiError) -> Value {
    let code = Some(&error.code).filter(|code| !code.is_empty());
    json!({"error": {"message": error.message, "type": kind(error.status), "param": null, "code": code}})
}

/// The error that a body or an event reports: under `error`, or as the whole of it.
pub(crate) fn find(body: &Value) -> Option<ApiError> {
    match &body["error"] {
        error @ Value::Object(_) => Some(read(error)),
        Value::String(message) if !message.is_empty() => {
            Some(ApiError { status: 500, code: String::new(), message: message.clone() })
        }
        _ => (body["object"] == "error" || body["type"] == "error").then(|| read(body)),
    }
}

/// Goes by codes alone: a message may quote the agent, which could then pick its trial's status.
fn read(error: &Value) -> ApiError {
    let (code, named_kind) = (text(&error["code"]), text(&error["type"]));
    let status_of = |name: &str| {
        let fits =
            |other: &&str| other.strip_suffix('*').map_or(*other == name, |start| name.starts_with(start));
        let known = KINDS.iter().find(|(_, kind, others)| *kind == name || others.iter().any(fits));
        known.map(|(status, ..)| *status)
    };
    // llama.cpp, vLLM and routers put the status in the code.
    let number = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let status =
        number.filter(|code| (400..600).contains(code)).or(status_of(code)).or(status_of(named_kind));
    let status = status.unwrap_or(500);
    let says_more = |name: &&str| !["", "error", kind(status)].contains(name);
    let code = [code, named_kind].into_iter().find(says_more).unwrap_or_default();
    ApiError { status, code: code.to_owned(), message: text(&error["message"]).to_owned() }
}

pub(crate) fn gave_up(reason: &str) -> ApiError {
    ApiError { status: 500, code: String::new(), message: format!("the provider ended its answer: {reason}") }
}
