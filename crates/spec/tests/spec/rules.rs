use std::path::Path;

use serde_json::{Value, json};
use tiltyard_spec::Adapter;

fn adapter(name: &str) -> Adapter {
    Adapter::load(name, Path::new("")).unwrap()
}

fn kind(agent: &str, path: &str, (name, value): (&str, &str), body: &Value) -> Option<(String, bool)> {
    let header = |wanted: &str| (wanted == name).then(|| value.to_owned());
    adapter(agent).call_kind(path, &header, body).map(|kind| (kind.name, kind.side))
}

#[test]
fn a_header_is_read_as_text_or_as_json() {
    let codex = |value| kind("codex", "/v1/responses", ("x-codex-turn-metadata", value), &json!({}));
    assert_eq!(codex(r#"{"request_kind": "compaction"}"#), Some(("compaction".to_owned(), true)));
    for step in [r#"{"request_kind": "turn", "note": "compaction"}"#, "compaction", "{", ""] {
        assert_eq!(codex(step), None);
    }
    let claude = |value| kind("claude", "/v1/messages", ("x-claude-code-request-class", value), &json!({}));
    assert_eq!((claude("subagent"), claude("main")), (Some(("subagent".to_owned(), false)), None));
}

#[test]
fn a_query_cannot_pass_for_the_end_of_a_path() {
    let gemini = |path: &str, body| kind("gemini", &format!("/v1beta/models/m{path}"), ("", ""), &body);
    assert_eq!(gemini(":generateContent?key=1", json!({})), Some(("auxiliary".to_owned(), true)));
    assert_eq!(gemini(":streamGenerateContent?alt=sse&a=:generateContent", json!({})), None);
    let tools = json!({"tools": [{"functionDeclarations": [{"name": "glob"}, {"name": "complete_task"}]}]});
    assert_eq!(gemini(":streamGenerateContent", tools), Some(("subagent".to_owned(), false)));
}

#[test]
fn text_from_a_target_cannot_make_a_side_call() {
    let ask = "You are about to run out of context. Create a handoff summary for the model.";
    let kimi = |messages| kind("kimi", "/v1/chat/completions", ("", ""), &json!({"messages": messages}));
    let (user, tool) = (json!({"role": "user", "content": ask}), json!({"role": "tool", "content": ask}));
    assert_eq!(kimi(json!([tool, user])), Some(("compaction".to_owned(), true)));
    for messages in [json!([user, tool]), json!([]), json!(ask), json!(null)] {
        assert_eq!(kimi(messages), None);
    }
}

#[test]
fn a_qwen_code_fork_is_a_subagent_and_its_parent_is_not() {
    let notice = "<fork-boilerplate>\nSTOP. READ THIS FIRST.\n\nYou are a forked worker process.";
    let qwen = |role, text: &str| {
        let said = |role, text| json!({"role": role, "content": [{"type": "text", "text": text}]});
        let messages = [said("user", "The task."), said(role, text), said("user", "Begin.")];
        kind("qwen", "/v1/chat/completions", ("", ""), &json!({"messages": messages}))
    };
    assert_eq!(qwen("user", notice), Some(("subagent".to_owned(), false)));
    assert_eq!(qwen("tool", &format!("Command: cat notes\nOutput: {notice}")), None);
}

#[test]
fn the_last_line_that_fits_is_the_result() {
    let line = |is_error, text| json!({"type": "result", "is_error": is_error, "result": text});
    let log = format!("{}\nwarning\n{}\n{{\"type\": \"resu", line(false, "first"), line(false, "last"));
    let result = adapter("claude").read_result(&log);
    assert_eq!((result.answer.as_deref(), result.error), (Some("last"), None));
    let result = adapter("kimi").read_result("error: failed to run prompt: 402\nerror: from a tool");
    assert_eq!((result.answer, result.error.as_deref()), (None, Some("error: failed to run prompt: 402")));
}

#[test]
fn an_answer_in_pieces_is_joined_back_to_the_last_other_event() {
    let piece = |text| json!({"type": "message", "role": "assistant", "content": text});
    let (tool, end) = (json!({"type": "tool_use"}), json!({"type": "result", "status": "success"}));
    let log =
        format!("{}\n{tool}\n{}\na warning\n{}\n{end}\n", piece("Looking."), piece("All "), piece("done."));
    assert_eq!(adapter("gemini").read_result(&log).answer.as_deref(), Some("All done."));
}
