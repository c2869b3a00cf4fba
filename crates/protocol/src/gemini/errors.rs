//! Errors, which hold an HTTP status and a word for it.

use serde_json::{Value, json};

use super::fields::Fields;
use crate::ApiError;

const WORDS: [(u16, &str); 15] = [
    (400, "INVALID_ARGUMENT"),
    (401, "UNAUTHENTICATED"),
    (403, "PERMISSION_DENIED"),
    (404, "NOT_FOUND"),
    (409, "ABORTED"),
    (429, "RESOURCE_EXHAUSTED"),
    (499, "CANCELLED"),
    (500, "INTERNAL"),
    (501, "UNIMPLEMENTED"),
    (503, "UNAVAILABLE"),
    (504, "DEADLINE_EXCEEDED"),
    (400, "FAILED_PRECONDITION"),
    // A spent budget must not read as a rate limit, which clients retry.
    (402, "FAILED_PRECONDITION"),
    (502, "UNAVAILABLE"),
    (529, "UNAVAILABLE"),
];

pub(super) fn read(error: &Value) -> ApiError {
    let word = error["status"].text();
    let given = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
    let by_word = WORDS.iter().find(|(_, listed)| *listed == word).map(|&(status, _)| status);
    ApiError {
        status: given.filter(|status| (400..600).contains(status)).or(by_word).unwrap_or(500),
        code: word.to_owned(),
        message: error.as_str().unwrap_or(error["message"].text()).to_owned(),
    }
}

pub(super) fn write(error: &ApiError) -> Value {
    let general = if (400..500).contains(&error.status) { "INVALID_ARGUMENT" } else { "INTERNAL" };
    let word = WORDS.iter().find(|(status, _)| *status == error.status).map_or(general, |(_, word)| word);
    json!({"error": {"code": error.status, "message": error.message, "status": word}})
}
