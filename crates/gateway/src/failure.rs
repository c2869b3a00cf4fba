//! Why one request to the provider gave no whole answer, and whose doing that was.

use std::time::Duration;

use hyper::HeaderMap;
use serde_json::Value;
use tiltyard_protocol::ApiError;

use crate::redact::Redactor;
use crate::retry;

const LONGEST_CAUSE: usize = 500;
const LONGEST_MESSAGE: usize = 16 << 10;

const FILTER_CODES: [&str; 9] = [
    "bio_policy",
    "content_filter",
    "content_policy_violation",
    "cyber_policy",
    "data_inspection_failed",
    "image_content_policy_violation",
    "invalid_prompt",
    "misalignment_policy_violation",
    "responsibleaipolicyviolation",
];
const KEY_CODES: [&str; 5] =
    ["api_key_invalid", "authentication_error", "billing_error", "insufficient_quota", "invalid_api_key"];

/// The agent does not choose the model, so these are never its doing.
const MODEL_CODES: [&str; 3] = ["invalid_model", "model_not_found", "unknown_model"];

/// Anthropic gives this no code of its own.
const NO_CREDIT: &str = "Your credit balance is too low";

/// OpenAI's 429 for one request that is larger than the whole limit on tokens a minute.
const TOO_LARGE: &str = "Request too large";

/// OpenRouter's 402 for an output limit that the credit would not cover.
const TOO_MUCH_OUTPUT: &str = "This request requires more credits, or fewer max_tokens";

/// An error may be the body, or lie in one of these places.
const ERROR_PLACES: [&str; 4] = ["/error", "/0/error", "/choices/0/error", "/response/error"];
const CODE_PLACES: [&str; 4] = ["/code", "/type", "/status", "/innererror/code"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The provider's, and it may pass.
    Passing,
    /// The provider wants fewer requests.
    RateLimit,
    /// The provider's or the settings', and a retry would fare no better.
    Lasting,
    /// The model or its path is unknown or forbidden. Lasting, and the key's if that has never had an answer.
    Access,
    /// The key is rejected, or its account is out of credit.
    Key,
    /// The agent's request.
    Request,
    /// The provider's content filter.
    Filter,
}

pub(crate) struct Failure {
    pub(crate) fault: Fault,
    /// It may quote the provider, so it leaves only through [`Failure::cause`].
    cause: String,
    /// What the provider itself reported, with the keys taken out.
    pub(crate) error: Option<ApiError>,
    pub(crate) retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(fault: Fault, cause: impl Into<String>) -> Self {
        Self { fault, cause: cause.into(), error: None, retry_after: None }
    }

    pub(crate) fn passing(cause: impl Into<String>) -> Self {
        Self::new(Fault::Passing, cause)
    }

    pub(crate) fn stalled(stall: Duration) -> Self {
        Self::passing(format!("the provider timed out: it sent nothing for {stall:?}"))
    }

    /// Reads an error whose `text` is scrubbed. The cause opens with `lead`.
    pub(crate) fn reported(lead: &str, status: u16, headers: &HeaderMap, text: &[u8]) -> Self {
        let body: Value = serde_json::from_slice(text).unwrap_or_default();
        let mut places = ERROR_PLACES.iter().filter_map(|place| body.pointer(place));
        let error = places.find(|error| !error.is_null()).unwrap_or(&body);
        let message = match error["message"].as_str().or(error.as_str()) {
            Some(message) => message.into(),
            None => String::from_utf8_lossy(text.trim_ascii()),
        };
        let message: String = message.chars().take(LONGEST_MESSAGE).collect();
        let reasons = error["details"].as_array().into_iter().flatten().map(|detail| &detail["reason"]);
        let codes = reasons.chain(CODE_PLACES.iter().filter_map(|place| error.pointer(place)));
        let codes: Vec<_> = codes.filter_map(Value::as_str).collect();
        Self {
            fault: fault(status, &codes, &message),
            cause: if message.is_empty() { lead.to_owned() } else { format!("{lead}: {message}") },
            retry_after: retry::asked(headers, error),
            error: Some(ApiError {
                status,
                code: codes.first().copied().unwrap_or_default().into(),
                message,
            }),
        }
    }

    pub(crate) fn cause(&self, redactor: &Redactor) -> String {
        shorten(&String::from_utf8_lossy(&redactor.scrub_error(self.cause.as_bytes())))
    }
}

/// A message may quote the agent, which could then pick its trial's status. So only its start is ever read.
fn fault(status: u16, codes: &[&str], message: &str) -> Fault {
    let has =
        |known: &[&str]| codes.iter().any(|code| known.iter().any(|known| code.eq_ignore_ascii_case(known)));
    match status {
        _ if has(&FILTER_CODES) => Fault::Filter,
        429 if message.starts_with(TOO_LARGE) => Fault::Request,
        402 if message.starts_with(TOO_MUCH_OUTPUT) => Fault::Request,
        _ if has(&KEY_CODES) => Fault::Key,
        401 | 402 => Fault::Key,
        400 if message.starts_with(NO_CREDIT) => Fault::Key,
        429 => Fault::RateLimit,
        408 | 409 | 500.. => Fault::Passing,
        403 | 404 => Fault::Access,
        _ if has(&MODEL_CODES) => Fault::Access,
        400 | 413 | 422 => Fault::Request,
        _ => Fault::Lasting,
    }
}

/// Bounds outside text for the log.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().nth(LONGEST_CAUSE) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
