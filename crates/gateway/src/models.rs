//! The list of models, which holds the configured one alone.

use serde_json::{Value, json};
use tiltyard_protocol::Protocol;

pub(crate) const PATHS: [&str; 2] = ["/v1/models", "/v1beta/models"];

pub(crate) fn list(protocol: Protocol, model: &str) -> Value {
    match protocol {
        Protocol::OpenAiChat | Protocol::OpenAiResponses => {
            let entry = json!({"id": model, "object": "model", "created": 0, "owned_by": "tiltyard"});
            json!({"object": "list", "data": [entry]})
        }
        Protocol::Anthropic => {
            let entry = json!({"id": model, "type": "model", "display_name": model, "created_at": "1970-01-01T00:00:00Z"});
            json!({"data": [entry], "has_more": false, "first_id": model, "last_id": model})
        }
        Protocol::Gemini => json!({"models": [{
            "name": format!("models/{}", model.trim_start_matches("models/")),
            "displayName": model,
            "supportedGenerationMethods": ["generateContent", "countTokens"],
        }]}),
    }
}
