use serde_json::json;

use crate::chat::tests::{call, message, noting, png, read, result, text, vetted};
use crate::responses::Responses;
use crate::{Codec, Effort, Format, Part, Reasoning, Request, Role, Tool, ToolCall, ToolChoice, ToolInput};

fn conversation() -> Request {
    let thought = Part::Reasoning(Reasoning { text: "hm".into(), signature: Some("sealed".into()) });
    let exec = ToolCall { namespace: Some("n".into()), freeform: true, ..call("b", "exec", "1 + 1") };
    let grammar = Some(json!({"syntax": "regex", "definition": ".+"}));
    let tool =
        |name: &str, input| Tool { namespace: None, name: name.into(), description: String::new(), input };
    Request {
        model: "m".into(),
        stream: true,
        system: vec!["be brief".into()],
        messages: vec![
            message(Role::User, [text("look")]),
            message(
                Role::Assistant,
                [thought, text("On it"), Part::ToolCall(call("a", "f", "{}")), Part::ToolCall(exec)],
            ),
            message(Role::User, [result("a", vec![png()]), result("b", vec![text("2")])]),
            message(Role::System, [text("hurry")]),
        ],
        tools: vec![
            tool("f", ToolInput::Schema(json!({"type": "object"}))),
            Tool { namespace: Some("n".into()), ..tool("exec", ToolInput::Freeform { grammar }) },
        ],
        tool_choice: Some(ToolChoice::Named("f".into())),
        max_output: Some(64),
        effort: Some(Effort::High),
        format: Some(Format { schema: None }),
        ..Request::default()
    }
}

#[test]
fn a_conversation_is_written_and_read_back() {
    let said = |role, kind, text| json!({"type": "message", "role": role, "content": [{"type": kind, "text": text}]});
    let wire = json!({
        "model": "m", "store": false, "stream": true, "instructions": "be brief",
        "input": [
            said("user", "input_text", "look"),
            {"type": "reasoning", "summary": [{"type": "summary_text", "text": "hm"}], "encrypted_content": "sealed"},
            said("assistant", "output_text", "On it"),
            {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"},
            {"type": "custom_tool_call", "call_id": "b", "namespace": "n", "name": "exec", "input": "1 + 1"},
            {"type": "function_call_output", "call_id": "a",
             "output": [{"type": "input_image", "image_url": "data:image/png;base64,QUJD", "detail": "auto"}]},
            {"type": "custom_tool_call_output", "call_id": "b", "output": "2"},
            said("developer", "input_text", "hurry")],
        "tools": [
            {"type": "function", "name": "f", "parameters": {"type": "object"}, "strict": false},
            {"type": "namespace", "name": "n", "description": "", "tools": [{"type": "custom", "name": "exec",
             "format": {"type": "grammar", "syntax": "regex", "definition": ".+"}}]}],
        "tool_choice": {"type": "function", "name": "f"}, "max_output_tokens": 64,
        "text": {"format": {"type": "json_object"}},
        "reasoning": {"effort": "high"}, "include": ["reasoning.encrypted_content"]});
    assert_eq!(noting(|notes| Responses.write_request(&conversation(), notes)), (Ok(wire.clone()), vec![]));
    assert_eq!(read(&Responses, &wire).0, conversation());
    assert_eq!(vetted(&Responses, &wire), Ok((wire, vec![])));
}

#[test]
fn tools_and_instructions_are_gathered_from_the_input() {
    let tool = |description| json!({"type": "function", "name": "f", "description": description});
    let body = json!({"instructions": "a", "input": [
        {"type": "additional_tools", "role": "developer", "tools": [tool("old")]},
        {"role": "developer", "content": "b"},
        {"type": "local_shell_call", "call_id": "c", "action": {"command": ["ls"]}},
        {"type": "local_shell_call_output", "id": "c", "output": "x"},
        {"type": "tool_search_output", "execution": "server", "tools": [tool("new")]}]});
    let request = read(&Responses, &body).0;
    assert_eq!(request.system, ["a", "b"]);
    assert_eq!(Vec::from_iter(request.tools.iter().map(|tool| &tool.description)), ["new"]);
    let ran = Part::ToolCall(call("c", "local_shell", r#"{"command":["ls"]}"#));
    let messages = [message(Role::Assistant, [ran]), message(Role::User, [result("c", vec![text("x")])])];
    assert_eq!(request.messages, messages);
}

#[test]
fn what_the_inner_form_lacks_is_noted() {
    let body = json!({"text": {"verbosity": "low"}, "tools": [{"type": "apply_patch"}], "truncation": "auto", "input": [
        {"type": "compaction", "encrypted_content": "x"}, {"role": "assistant", "content": "t", "phase": "commentary"}]});
    let places =
        ["input[](compaction)", "input[].phase", "text.verbosity", "tools[](apply_patch)", "truncation"];
    assert_eq!(read(&Responses, &body).1, places.map(|place| format!("{place} was left out")));
}

#[test]
fn what_the_protocol_lacks_is_noted_and_auto_sends_no_level() {
    let thought = Part::Reasoning(Reasoning { text: "hm".into(), signature: None });
    let messages = vec![message(Role::Assistant, [thought])];
    let request =
        Request { messages, stop: vec!["x".into()], effort: Some(Effort::Auto), ..Request::default() };
    let (body, notes) = noting(|notes| Responses.write_request(&request, notes).unwrap());
    assert_eq!(
        body,
        json!({"model": "", "store": false, "input": [], "include": ["reasoning.encrypted_content"]})
    );
    assert_eq!(notes, ["reasoning without a signature was left out", "the stop sequences were left out"]);
}

#[test]
fn a_subagent_is_told_its_task() {
    let content = json!([{"type": "input_text", "text": "Task:"},
                         {"type": "encrypted_content", "encrypted_content": "count the files"}]);
    let body = json!({"input": [{"type": "agent_message", "author": "/root", "content": content}]});
    assert_eq!(vetted(&Responses, &body), Ok((body.clone(), vec![])));
    let told = message(Role::User, [text("Task:"), text("count the files")]);
    assert_eq!(read(&Responses, &body).0.messages, [told]);
}
