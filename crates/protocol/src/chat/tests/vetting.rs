use serde_json::{Value, json};
use url::Url;

use super::{edited, noting, vetted};
use crate::chat::Chat;
use crate::{Codec, Edits};

fn with_part(part: Value) -> Value {
    json!({"messages": [{"role": "user", "content": [part]}]})
}

#[test]
fn only_the_call_path_is_routed_and_the_key_is_a_bearer_token() {
    assert!(Chat.route("/v1/chat/completions?x=1").is_some());
    for path in ["/chat/completions", "/v1/chat/completions/id", "/v1/completions"] {
        assert_eq!(Chat.route(path), None);
    }
    let base_url = Url::parse("http://127.0.0.1:1/api/v1/?version=2").unwrap();
    let target = Chat.target(&base_url, "m", true, Some("k"));
    assert_eq!(target.url.as_str(), "http://127.0.0.1:1/api/v1/chat/completions?version=2");
    assert_eq!(target.headers, [("authorization", "Bearer k".to_owned())]);
}

#[test]
fn ordinary_requests_pass_unchanged() {
    let full = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true}, "max_tokens": 9, "top_k": 20,
        "thinking": {"type": "enabled"}, "chat_template_kwargs": {"enable_thinking": false}, "stop": ["x"],
        "metadata": {"a": "b"},
        "tools": [{"type": "function", "function": {"name": "f", "parameters": {"url": {"type": "string"}}}}],
        "tool_choice": {"type": "function", "function": {"name": "f"}},
        "messages": [
            {"role": "user", "content": [
                {"type": "text", "text": "see http://app.invalid", "cache_control": {"type": "ephemeral"}},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD", "detail": "low"}},
                {"type": "input_audio", "input_audio": {"data": "QUJD", "format": "wav"}}]},
            {"role": "assistant", "content": null, "annotations": [], "reasoning_content": "hm",
             "tool_calls": [{"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": "c", "content": "ok"}]});
    for body in [json!({}), json!({"messages": []}), json!({"tools": []}), full] {
        assert_eq!(vetted(&Chat, &body), Ok((body, vec![])));
    }
}

#[test]
fn hosted_tools_and_options_for_search_and_routers_are_stripped() {
    let sent = json!({
        "tools": [{"type": "builtin_function", "function": {"name": "$web_search"}}], "tool_choice": "auto",
        "web_search_options": {}, "models": ["other"], "Model": "other",
        "messages": [{"role": "system", "tools": [{"type": "mcp"}]}]});
    let (body, notes) = vetted(&Chat, &sent).unwrap();
    assert_eq!(body, json!({"messages": [{"role": "system", "tools": []}]}));
    let places = [
        "Model",
        "messages[].tools[](mcp)",
        "models",
        "tool_choice",
        "tools[](builtin_function)",
        "web_search_options",
    ];
    assert_eq!(notes, places.map(|place| format!("{place} was stripped")));
}

#[test]
fn an_allowed_key_is_spared() {
    let mut body = json!({"provider": {"order": ["a"]}});
    assert_eq!(noting(|notes| Chat.vet(&mut body, &["provider".into()], notes)), (Ok(false), vec![]));
}

#[test]
fn what_would_reach_outside_or_is_ambiguous_is_refused() {
    let url = "http://outside.invalid/a";
    for (body, cause) in [
        (with_part(json!({"type": "image_url", "image_url": {"url": url}})), "inline"),
        (with_part(json!({"type": "image_url", "image_url": url})), "wrong kind"),
        (with_part(json!({"type": "video_url", "video_url": {"url": url}})), "inline"),
        (with_part(json!({"type": "input_audio", "input_audio": {"data": url}})), "inline"),
        (with_part(json!({"type": "file", "file": {"file_data": url}})), "inline"),
        (with_part(json!({"type": "file", "file": {"file_id": "f"}})), "stores"),
        (with_part(json!({"image_url": url})), "not known"),
        (json!({"messages": [{"role": "assistant", "audio": {"id": "a"}}]}), "stores"),
        (json!({"tool_choice": {"type": "web_search"}}), "forces"),
        (json!({"tool_choice": "web_search"}), "forces"),
        (json!({"tool_choice": "required", "tools": [{"type": "web_search"}]}), "forces"),
        (json!({"stream": 1}), "true or false"),
        (json!({"stream_options": {"include_usage": "yes"}}), "true or false"),
        (json!([]), "not a JSON object"),
    ] {
        assert!(vetted(&Chat, &body).unwrap_err().contains(cause), "{body}");
    }
}

#[test]
fn the_model_and_the_system_prompt_are_replaced() {
    let later = [json!({"role": "user", "content": "u"}), json!({"role": "system", "content": "later"})];
    let sent = json!({"model": "theirs", "messages": [
        {"role": "system", "content": "a"}, {"role": "developer", "content": "b"}, later[0], later[1]]});
    let (body, notes) =
        edited(&Chat, &sent, Edits { model: "m", system_prompt: Some("new"), max_output: None });
    assert_eq!(
        body,
        json!({"model": "m", "messages": [{"role": "system", "content": "new"}, later[0], later[1]]})
    );
    assert_eq!(notes, ["the model \"theirs\" was replaced", "the system prompt was replaced"]);
}

#[test]
fn every_output_limit_is_capped() {
    for (sent, mut capped) in [
        (json!({}), json!({"max_completion_tokens": 50})),
        (json!({"model": "m", "max_tokens": 7}), json!({"max_tokens": 7})),
        (json!({"max_tokens": 51, "n_predict": -1}), json!({"max_tokens": 50, "n_predict": 50})),
        (json!({"n_predict": 7}), json!({"n_predict": 7, "max_completion_tokens": 50})),
    ] {
        capped["model"] = "m".into();
        assert_eq!(
            edited(&Chat, &sent, Edits { model: "m", system_prompt: None, max_output: Some(50) }).0,
            capped
        );
    }
}

#[test]
fn the_most_output_is_the_largest_limit() {
    for (body, most) in [
        (json!({"max_tokens": 10, "max_completion_tokens": 20}), Some(20)),
        (json!({"max_tokens": 10, "n_predict": null}), Some(10)),
        (json!({"max_tokens": 10, "n_predict": -1}), None),
        (json!({}), None),
    ] {
        assert_eq!(Chat.most_output(&body), most, "{body}");
    }
}

#[test]
fn a_stream_is_asked_for_usage_which_only_an_agent_that_asked_sees() {
    let (sent, edits) = (json!({"model": "m", "stream": true}), Edits { model: "m", ..Edits::default() });
    let asking = edited(&Chat, &sent, edits).0;
    assert_eq!(asking["stream_options"], json!({"include_usage": true}));
    assert_eq!(edited(&Chat, &asking, edits).0, asking);
    let usage = json!({"choices": [], "usage": {"prompt_tokens": 1}});
    assert!(Chat.is_unasked(&sent, &usage));
    assert!(!Chat.is_unasked(&asking, &usage));
    assert!(!Chat.is_unasked(&sent, &json!({"choices": [{"delta": {}}], "usage": {}})));
}
