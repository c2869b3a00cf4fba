mod replies;
mod requests;
mod vetting;

use serde_json::{Value, json};

use super::Gemini;
use crate::*;

fn call(id: &str, name: &str) -> ToolCall {
    ToolCall { id: id.into(), name: name.into(), arguments: "{}".into(), ..ToolCall::default() }
}

#[test]
fn the_path_names_the_model_and_the_method() {
    let call = |model: &str, stream| Some(Route::Call { model: Some(model.into()), stream: Some(stream) });
    assert_eq!(Gemini.route("/v1beta/models/m:streamGenerateContent?alt=sse"), call("m", true));
    assert_eq!(Gemini.route("/v1/models/org/m%20n:7b:generateContent"), call("org/m n:7b", false));
    assert_eq!(Gemini.route("/v1alpha/models/m:countTokens"), Some(Route::CountTokens));
    for other in ["/v1beta/models/m:embedContent", "/v2/models/m:generateContent", "/v1/models/:countTokens"]
    {
        assert_eq!(Gemini.route(other), None);
    }
}

#[test]
fn a_model_name_stays_inside_its_segment() {
    let base = "http://127.0.0.1/proxy/".parse().unwrap();
    let target = Gemini.target(&base, "models/m", true, Some("k"));
    assert_eq!(target.url.as_str(), "http://127.0.0.1/proxy/v1beta/models/m:streamGenerateContent?alt=sse");
    assert_eq!(target.headers, [("x-goog-api-key", "k".into())]);
    let odd = Gemini.target(&base, "../a?b#c", false, None).url;
    assert_eq!(odd.as_str(), "http://127.0.0.1/proxy/v1beta/models/..%2Fa%3Fb%23c:generateContent");
}

#[test]
fn an_error_has_the_word_for_its_status() {
    for (status, word) in
        [(402, "FAILED_PRECONDITION"), (413, "INVALID_ARGUMENT"), (429, "RESOURCE_EXHAUSTED")]
    {
        let error = Gemini.write_error(&ApiError { status, code: String::new(), message: "no".into() });
        assert_eq!(error, json!({"error": {"code": status, "message": "no", "status": word}}));
    }
}
