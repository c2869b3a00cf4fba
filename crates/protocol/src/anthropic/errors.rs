//! Errors, whose type stands for an HTTP status.

use serde_json::{Value, json};

use crate::ApiError;
use crate::fields::text;

const TYPES: [(u16, &str); 12] = [
    (400, "invalid_request_error"),
    (401, "authentication_error"),
    (402, "billing_error"),
    (403, "permission_error"),
    (404, "not_found_error"),
    (409, "conflict_error"),
    (413, "request_too_large"),
    (429, "rate_limit_error"),
    (500, "api_error"),
    (504, "timeout_error"),
    (529, "overloaded_error"),
    (503, "overloaded_error"),
];

/// Clients know too long a context by these words, and then compact it.
const TOO_LONG: &str = "prompt is too long";

pub(super) fn read(error: &Value) -> ApiError {
    let code = text(&error["type"]);
    let status = TYPES.iter().find(|(_, name)| *name == code).map_or(500, |&(status, _)| status);
    let message = error.as_str().unwrap_or(text(&error["message"]));
    ApiError { status, code: code.to_owned(), message: message.to_owned() }
}

pub(super) fn write(error: &ApiError) -> Value {
    let general = if (400..500).contains(&error.status) { "invalid_request_error" } else { "api_error" };
    let name = TYPES.iter().find(|(status, _)| *status == error.status).map_or(general, |(_, name)| name);
    let mut message = error.message.clone();
    if error.code == "context_length_exceeded" && !message.contains(TOO_LONG) {
        message = format!("{TOO_LONG}: {message}");
    }
    json!({"type": "error", "error": {"type": name, "message": message}})
}
