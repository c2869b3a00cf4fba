mod replies;
mod requests;
mod vetting;

use serde_json::{Value, json};

use super::Anthropic;
use crate::*;

fn call(id: &str, arguments: &str) -> ToolCall {
    ToolCall { id: id.into(), name: "sh".into(), arguments: arguments.into(), ..ToolCall::default() }
}

#[test]
fn paths_and_headers() {
    assert_eq!(Anthropic.route("/v1/messages?beta=true"), Some(Route::Call { model: None, stream: None }));
    assert_eq!(Anthropic.route("/v1/messages/count_tokens?beta=true"), Some(Route::CountTokens));
    assert_eq!(Anthropic.route("/v1/messages/batches"), None);
    for base in ["http://127.0.0.1/proxy", "http://127.0.0.1/proxy/"] {
        let target = Anthropic.target(&base.parse().unwrap(), "m", true, Some("k"));
        assert_eq!(target.url.as_str(), "http://127.0.0.1/proxy/v1/messages");
        assert_eq!(target.headers, [("anthropic-version", "2023-06-01".into()), ("x-api-key", "k".into())]);
    }
}

#[test]
fn an_error_has_the_type_of_its_status() {
    let write = |status, code: &str| {
        Anthropic.write_error(&ApiError { status, code: code.into(), message: "no".into() })["error"].take()
    };
    assert_eq!(write(402, "step_limit"), json!({"type": "billing_error", "message": "no"}));
    assert_eq!(write(422, "")["type"], "invalid_request_error");
    assert_eq!(write(502, "")["type"], "api_error");
    assert_eq!(write(400, "context_length_exceeded")["message"], "prompt is too long: no");
}
