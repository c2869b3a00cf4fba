//! All that is particular to the `openai-chat` protocol.

pub(crate) mod error;
mod outside;
mod reading;
mod request;
mod scripted;
mod strict;

use serde_json::{Value, json};
use url::Url;

pub(crate) use reading::{Part, Reading};
pub(crate) use request::Request;
pub(crate) use scripted::Scripted;

pub(crate) const CALL_PATH: &str = "/v1/chat/completions";
pub(crate) const MODELS_PATH: &str = "/v1/models";

pub(crate) fn endpoint(base_url: &Url) -> Url {
    let mut url = base_url.clone();
    url.set_path(&format!("{}/chat/completions", base_url.path().trim_end_matches('/')));
    url
}

pub(crate) fn models(model: &str) -> Value {
    let entry = json!({"id": model, "object": "model", "created": 0, "owned_by": "tiltyard"});
    json!({"object": "list", "data": [entry]})
}

/// The usual rule of thumb: four bytes to a token.
fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}
