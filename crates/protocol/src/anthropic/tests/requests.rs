use super::*;

fn read(body: Value) -> (Request, Vec<String>) {
    let mut notes = Notes::default();
    let request = Anthropic.read_request(&body, &Route::Call { model: None, stream: None }, &mut notes);
    (request.unwrap(), notes.into_vec())
}

fn write(request: &Request) -> (Value, Vec<String>) {
    let mut notes = Notes::default();
    (Anthropic.write_request(request, &mut notes).unwrap(), notes.into_vec())
}

#[test]
fn a_conversation_is_read_and_written_again() {
    let body = json!({
        "model": "m", "max_tokens": 4000, "stream": true, "system": [{"type": "text", "text": "s"}],
        "tools": [{"name": "sh", "description": "d", "input_schema": {"type": "object"}}],
        "tool_choice": {"type": "auto", "disable_parallel_tool_use": true},
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": "low"}, "stop_sequences": ["END"],
        "messages": [
            {"role": "user", "content": [
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}},
            ]},
            {"role": "assistant", "content": [
                {"type": "thinking", "thinking": "hm", "signature": "sig"},
                {"type": "redacted_thinking", "data": "xx"},
                {"type": "tool_use", "id": "a", "name": "sh", "input": {"c": 1}},
            ]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "is_error": true,
                "content": [{"type": "text", "text": "no"}], "cache_control": {"type": "ephemeral"}}]},
        ],
    });
    let (request, notes) = read(body.clone());
    assert_eq!(notes, ["messages[].content[].cache_control was left out"]);
    assert_eq!((request.effort, request.parallel_tool_calls), (Some(Effort::Low), Some(false)));
    assert_eq!(request.messages[1].parts[2], Part::ToolCall(call("a", r#"{"c":1}"#)));
    assert_eq!(write(&request), (body, vec![]));
}

#[test]
fn what_the_inner_form_lacks_is_noted() {
    let (request, notes) = read(json!({
        "top_k": 3, "thinking": {"type": "enabled", "budget_tokens": 2000}, "output_config": {"effort": "max"},
        "tools": [{"type": "bash_20250124", "name": "bash"}, {"type": "memory_20250818", "name": "memory"}],
        "messages": [{"role": "system", "content": "first"}, {"role": "user", "content": "go"},
            {"role": "system", "content": "later"}],
    }));
    assert_eq!((request.system, request.messages[1].role), (vec!["first".to_owned()], Role::System));
    assert_eq!((request.effort, request.tools.len()), (Some(Effort::Tokens(2000)), 1));
    let expected = [
        "output_config.effort was left out",
        "tools[](bash_20250124) became a plain function",
        "tools[](memory_20250818) was left out",
        "top_k was left out",
    ];
    assert_eq!(notes, expected);
}

#[test]
fn written_messages_obey_the_api() {
    let text = |text: &str| Part::Text(text.into());
    let result = |id: &str| Part::ToolResult(ToolResult { call_id: id.into(), ..ToolResult::default() });
    let unsigned = Part::Reasoning(Reasoning { text: "hm".into(), signature: None });
    let calls = [call("sh:0", "{\"c"), call("sh.0", "")].map(Part::ToolCall);
    let messages = [
        (Role::User, vec![text("go")]),
        (Role::Assistant, [[unsigned, text("\n")], calls].concat()),
        (Role::System, vec![text("hurry")]),
        (Role::Assistant, vec![text("")]),
        (Role::User, vec![result("sh:0"), result("sh.0")]),
    ];
    let messages = messages.map(|(role, parts)| Message { role, parts }).into();
    let (body, notes) = write(&Request { messages, ..Request::default() });
    let ids = [0, 1].map(|at| body["messages"][1]["content"][at]["id"].as_str().unwrap());
    assert!(ids[0] != ids[1] && ids.iter().all(|id| id.starts_with("toolu_")));
    let expected = json!({"model": "", "max_tokens": 32000, "messages": [
        {"role": "user", "content": [{"type": "text", "text": "go"}]},
        {"role": "assistant", "content": ids.map(|id| json!({"type": "tool_use", "id": id, "name": "sh", "input": {}}))},
        {"role": "user", "content": [
            {"type": "tool_result", "tool_use_id": ids[0]},
            {"type": "tool_result", "tool_use_id": ids[1]},
            {"type": "text", "text": "hurry", "cache_control": {"type": "ephemeral"}},
        ]},
    ]});
    assert_eq!(body, expected);
    assert_eq!(notes.len(), 7, "{notes:?}");
}

#[test]
fn thinking_excludes_temperature_and_forced_tools() {
    let input = ToolInput::Schema(json!({}));
    let tools = vec![Tool { namespace: None, name: "sh".into(), description: String::new(), input }];
    let (effort, temperature) = (Some(Effort::Tokens(100)), Some(1.5));
    let mut request = Request { tools, effort, temperature, ..Request::default() };
    let (body, _) = write(&request);
    assert_eq!(body["tools"], json!([{"name": "sh", "input_schema": {"type": "object"}}]));
    assert_eq!((&body["thinking"]["budget_tokens"], body.get("temperature")), (&json!(1024), None));
    request.tool_choice = Some(ToolChoice::Required);
    let (body, _) = write(&request);
    assert_eq!((body.get("thinking"), &body["temperature"]), (None, &json!(1.0)));
}

#[test]
fn objects_in_the_schema_of_an_answer_are_closed() {
    let schema = Some(json!({"type": "array", "items": {"type": "object"}}));
    let (body, _) = write(&Request { format: Some(Format { schema }), ..Request::default() });
    let closed = json!({"type": "array", "items": {"type": "object", "additionalProperties": false}});
    assert_eq!(body["output_config"], json!({"format": {"type": "json_schema", "schema": closed}}));
}
