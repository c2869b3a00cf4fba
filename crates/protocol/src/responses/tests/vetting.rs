use serde_json::{Value, json};

use crate::chat::tests::{edited, vetted};
use crate::responses::Responses;
use crate::{Codec, Edits, Route};

fn with_item(item: Value) -> Value {
    json!({"input": [item]})
}

#[test]
fn only_calls_and_token_counts_are_routed() {
    assert_eq!(Responses.route("/v1/responses?x"), Some(Route::Call { model: None, stream: None }));
    assert_eq!(Responses.route("/v1/responses/input_tokens"), Some(Route::CountTokens));
    assert_eq!(Responses.route("/v1/responses/resp_1/cancel"), None);
}

#[test]
fn ordinary_requests_pass_unchanged() {
    let exec = json!({"type": "custom", "name": "exec",
                      "format": {"type": "grammar", "syntax": "lark", "definition": "start: /.+/"}});
    let full = json!({
        "model": "m", "store": false, "stream": true, "background": false,
        "include": ["reasoning.encrypted_content"], "reasoning": {"effort": "low", "summary": "auto"},
        "text": {"verbosity": "low"}, "client_metadata": {"turn": "1"}, "tool_choice": "required",
        "tools": [{"type": "shell", "environment": {"type": "local"}}, {"type": "apply_patch"},
                  {"type": "tool_search", "execution": "client", "parameters": {}}],
        "input": [
            {"type": "additional_tools", "role": "developer",
             "tools": [{"type": "namespace", "name": "functions", "description": "", "tools": [exec]}]},
            {"role": "user", "content": [{"type": "input_image", "image_url": "data:image/png;base64,QUJD"}]},
            {"type": "reasoning", "id": "rs", "summary": [], "content": null, "encrypted_content": "x"},
            {"type": "message", "role": "assistant", "phase": "commentary",
             "content": [{"type": "output_text", "text": "t", "annotations": []}]},
            {"type": "custom_tool_call", "call_id": "a", "namespace": "functions", "name": "exec", "input": "1"},
            {"type": "custom_tool_call_output", "call_id": "a", "output": [{"type": "input_text", "text": "1"}]},
            {"type": "local_shell_call", "call_id": "b", "action": {"type": "exec", "command": ["ls"]}},
            {"type": "compaction", "encrypted_content": "x"},
            {"type": "compaction_trigger"}]});
    for body in [json!({}), json!({"input": "hi"}), full] {
        assert_eq!(vetted(&Responses, &body), Ok((body, vec![])));
    }
}

#[test]
fn hosted_tools_are_stripped_wherever_they_are_declared() {
    let own = json!({"type": "function", "name": "f"});
    let declaring = |tools: Value| {
        json!({"tools": tools, "input": [
            {"type": "additional_tools", "tools": tools},
            {"type": "tool_search_output", "tools": [{"type": "namespace", "tools": tools}]}]})
    };
    let kinds =
        ["web_search", "code_interpreter", "file_search", "image_generation", "mcp", "not_yet_invented"];
    let shell = json!({"type": "shell", "environment": {"type": "container_auto"}});
    for hosted in kinds.map(|kind| json!({"type": kind})).into_iter().chain([shell]) {
        let (body, notes) = vetted(&Responses, &declaring(json!([hosted, own]))).unwrap();
        assert_eq!(body, declaring(json!([own])));
        assert!(notes.len() >= 2 && notes.iter().all(|note| note.contains(hosted["type"].as_str().unwrap())));
    }
}

#[test]
fn what_would_reach_outside_or_use_stored_state_is_refused() {
    let url = "http://outside.invalid/a";
    let said = |part| with_item(json!({"role": "user", "content": [part]}));
    let image = json!({"type": "input_image", "image_url": url});
    for (body, cause) in [
        (said(image.clone()), "inline"),
        (said(json!({"type": "input_file", "file_url": url})), "inline"),
        (said(json!({"type": "input_audio", "input_audio": {"data": url}})), "inline"),
        (said(json!({"type": "input_file", "file_id": "f"})), "stores"),
        (with_item(json!({"type": "function_call_output", "output": [image]})), "inline"),
        (with_item(json!({"type": "computer_call_output", "output": {"image_url": url}})), "inline"),
        (with_item(json!({"type": "item_reference", "id": "i"})), "stores"),
        (with_item(json!({"id": "i"})), "stores"),
        (with_item(json!({"type": "mcp_approval_response", "approve": true})), "not known"),
        (json!({"previous_response_id": "r"}), "stores"),
        (json!({"conversation": {"id": "c"}}), "stores"),
        (json!({"prompt": {"id": "p"}}), "stores"),
        (json!({"background": true}), "stay with the provider"),
        (json!({"tool_choice": {"type": "mcp"}}), "forces"),
        (json!({"tool_choice": {"type": "allowed_tools", "tools": [{"type": "web_search"}]}}), "forces"),
        (json!({"tool_choice": "required", "tools": [{"type": "web_search"}]}), "forces"),
    ] {
        assert!(vetted(&Responses, &body).unwrap_err().contains(cause), "{body}");
    }
}

#[test]
fn a_new_system_prompt_spares_tools_and_later_instructions() {
    let tools = json!({"type": "additional_tools", "role": "developer", "tools": []});
    let (user, developer) =
        (json!({"role": "user", "content": "u"}), json!({"role": "developer", "content": "d"}));
    let sent =
        json!({"instructions": "old", "max_output_tokens": 99, "input": [tools, developer, user, developer]});
    let body =
        edited(&Responses, &sent, Edits { model: "m", system_prompt: Some("new"), max_output: Some(50) }).0;
    let input = json!([tools, user, developer]);
    assert_eq!(body, json!({"model": "m", "instructions": "new", "max_output_tokens": 50, "input": input}));
    assert_eq!(Responses.most_output(&body), Some(50));
    let roomy = Edits { model: "m", system_prompt: None, max_output: Some(51) };
    assert_eq!(edited(&Responses, &body, roomy), (body, vec![]));
}
