use serde_json::json;

use super::{call, message, noting, png, read, result, text, vetted};
use crate::chat::Chat;
use crate::{
    Codec, Effort, Format, Media, Notes, Part, Reasoning, Request, Role, Tool, ToolChoice, ToolInput,
};

fn conversation() -> Request {
    let input = ToolInput::Schema(json!({"type": "object"}));
    let thought = Part::Reasoning(Reasoning { text: "hm".into(), signature: None });
    let [a, b] = ["a", "b"].map(|id| Part::ToolCall(call(id, "f", "{}")));
    Request {
        model: "m".into(),
        stream: true,
        system: vec!["be brief".into()],
        messages: vec![
            message(Role::User, [text("look"), png()]),
            message(Role::Assistant, [thought, a, b]),
            message(Role::User, [result("a", vec![text("1")]), result("b", vec![]), text("go on")]),
        ],
        tools: vec![Tool { namespace: None, name: "f".into(), description: "does".into(), input }],
        tool_choice: Some(ToolChoice::Named("f".into())),
        parallel_tool_calls: Some(true),
        max_output: Some(64),
        temperature: Some(0.5),
        top_p: Some(0.9),
        stop: vec!["END".into()],
        effort: Some(Effort::Low),
        format: Some(Format { schema: None }),
    }
}

#[test]
fn a_conversation_is_written_and_read_back() {
    let called = |id| json!({"id": id, "type": "function", "function": {"name": "f", "arguments": "{}"}});
    let wire = json!({
        "model": "m", "stream": true, "stream_options": {"include_usage": true},
        "messages": [
            {"role": "system", "content": "be brief"},
            {"role": "user", "content": [
                {"type": "text", "text": "look"},
                {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}]},
            {"role": "assistant", "content": null, "reasoning_content": "hm",
             "tool_calls": [called("a"), called("b")]},
            {"role": "tool", "tool_call_id": "a", "content": "1"},
            {"role": "tool", "tool_call_id": "b", "content": ""},
            {"role": "user", "content": "go on"}],
        "tools": [{"type": "function",
                   "function": {"name": "f", "description": "does", "parameters": {"type": "object"}}}],
        "tool_choice": {"type": "function", "function": {"name": "f"}}, "parallel_tool_calls": true,
        "max_completion_tokens": 64, "temperature": 0.5, "top_p": 0.9, "stop": ["END"],
        "reasoning_effort": "low", "response_format": {"type": "json_object"}});
    assert_eq!(noting(|notes| Chat.write_request(&conversation(), notes)), (Ok(wire.clone()), vec![]));
    assert_eq!(read(&Chat, &wire), (conversation(), vec![]));
    assert_eq!(vetted(&Chat, &wire), Ok((wire, vec![])));
}

#[test]
fn an_image_in_a_tool_result_follows_all_the_results() {
    let results = [result("a", vec![text("shot"), png()]), result("b", vec![text("2")])];
    let request = Request { messages: vec![message(Role::User, results)], ..Request::default() };
    let (body, notes) = noting(|notes| Chat.write_request(&request, notes).unwrap());
    let messages = json!([
        {"role": "tool", "tool_call_id": "a", "content": "shot"},
        {"role": "tool", "tool_call_id": "b", "content": "2"},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}}]}]);
    assert_eq!(body["messages"], messages);
    assert_eq!(notes, ["media in a tool result were moved to a user message after it"]);
}

#[test]
fn what_the_inner_form_lacks_is_noted() {
    let body = json!({"seed": 1, "user": null, "tools": [{"function": {"name": "f", "strict": true}}], "messages": [
        {"role": "user", "name": "n", "content": [{"type": "text", "text": "t", "cache_control": {"ttl": "5m"}}]}]});
    let places = ["messages[].content[].cache_control", "messages[].name", "seed", "tools[].strict"];
    assert_eq!(read(&Chat, &body).1, places.map(|place| format!("{place} was left out")));
}

#[test]
fn a_data_url_need_not_be_base64() {
    let part = json!({"type": "file", "file": {"file_data": "data:,A%42C"}});
    let request = read(&Chat, &json!({"messages": [{"role": "user", "content": [part]}]})).0;
    let media = Media { mime_type: "text/plain".into(), base64: "QUJD".into() };
    assert_eq!(request.messages, [message(Role::User, [Part::Media(media)])]);
}

#[test]
fn each_server_has_its_own_switch_for_reasoning() {
    for (body, effort) in [
        (json!({"thinking": {"type": "enabled"}}), Effort::Auto),
        (json!({"thinking": {"type": "disabled"}, "reasoning_effort": "high"}), Effort::Off),
        (json!({"enable_thinking": true, "thinking_budget": 500}), Effort::Tokens(500)),
        (json!({"reasoning": {"effort": "xhigh"}}), Effort::Highest),
    ] {
        assert_eq!(read(&Chat, &body).0.effort, Some(effort), "{body}");
    }
}

#[test]
fn an_effort_becomes_a_level_that_servers_know() {
    for (effort, level) in [
        (Effort::Auto, None),
        (Effort::Off, Some("none")),
        (Effort::Tokens(5000), Some("medium")),
        (Effort::Tokens(31_999), Some("high")),
        (Effort::Highest, Some("xhigh")),
    ] {
        let request = Request { effort: Some(effort), ..Request::default() };
        let body = Chat.write_request(&request, &mut Notes::default()).unwrap();
        assert_eq!(body.get("reasoning_effort").map(|level| level.as_str().unwrap()), level);
    }
}

#[test]
fn a_later_system_message_is_read_as_one_and_written_as_user_text() {
    let wire = |role| json!([{"role": "user", "content": "look"}, {"role": role, "content": "hurry"}]);
    let (request, _) = read(&Chat, &json!({"model": "m", "messages": wire("system")}));
    assert_eq!(request.messages[1], message(Role::System, [text("hurry")]));
    let (body, notes) = noting(|notes| Chat.write_request(&request, notes).unwrap());
    assert_eq!(body["messages"], wire("user"));
    assert_eq!(notes, ["a system message in the conversation became user text"]);
}
