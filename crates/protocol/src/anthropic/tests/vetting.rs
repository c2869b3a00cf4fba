use super::*;

fn vet(mut body: Value) -> Result<(bool, Value, Vec<String>), Refused> {
    let mut notes = Notes::default();
    Anthropic.vet(&mut body, &[], &mut notes).map(|changed| (changed, body, notes.into_vec()))
}

fn said(block: Value) -> Value {
    json!({"messages": [{"role": "user", "content": [block]}]})
}

#[test]
fn an_ordinary_request_is_unchanged() {
    let ordinary = json!({
        "model": "m", "max_tokens": 9, "stream": true, "metadata": {"user_id": "u"},
        "system": [{"type": "text", "text": "s", "cache_control": {"type": "ephemeral", "ttl": "1h"}}],
        "thinking": {"type": "adaptive", "display": "omitted"}, "output_config": {"effort": "high"},
        "context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]},
        "tools": [
            {"name": "fetch", "input_schema": {"properties": {"url": {"type": "url"}}}, "defer_loading": true},
            {"type": "text_editor_20250728", "name": "str_replace_based_edit_tool"},
        ],
        "messages": [
            {"role": "user", "content": "go"},
            {"role": "system", "content": [{"type": "tool_addition", "tool": {"type": "tool_reference", "name": "fetch"}}]},
            {"role": "assistant", "content": [
                {"type": "redacted_thinking", "data": "d"},
                {"type": "tool_use", "id": "a", "name": "fetch", "input": {"source": {"type": "url"}}},
            ]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": [
                {"type": "tool_reference", "tool_name": "fetch"},
                {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AA=="}},
            ]}]},
        ],
    });
    for body in [ordinary, json!({})] {
        assert_eq!(vet(body.clone()), Ok((false, body, vec![])));
    }
}

#[test]
fn hosted_tools_and_other_models_are_stripped() {
    let body = json!({
        "tools": [{"type": "web_search_20250305", "name": "web_search"}, {"name": "sh"}, {"type": "mcp_toolset"}],
        "mcp_servers": [{"type": "url", "url": "https://mcp.invalid"}], "fallbacks": [{"model": "other"}],
    });
    let (changed, body, notes) = vet(body).unwrap();
    assert_eq!((changed, body), (true, json!({"tools": [{"name": "sh"}]})));
    let places = ["fallbacks", "mcp_servers", "tools[](mcp_toolset)", "tools[](web_search_20250305)"];
    assert_eq!(notes, places.map(|place| format!("{place} was stripped")));
    let alone = json!({"tools": [{"type": "code_execution_20250825"}], "tool_choice": {"type": "auto"}});
    assert_eq!(vet(alone).unwrap().1, json!({}));
}

#[test]
fn what_reaches_outside_is_refused_at_any_depth() {
    let image = json!({"type": "image", "source": {"type": "url", "url": "https://a.invalid"}});
    let nested = json!({"type": "document", "source": {"type": "content", "content": [image]}});
    let search = json!({"type": "web_search_20250305", "name": "web_search"});
    let added = json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": search}});
    for (body, cause) in [
        (said(image.clone()), "inline"),
        (said(json!({"type": "document", "source": {"type": "file", "file_id": "f"}})), "inline"),
        (said(json!({"type": "tool_result", "content": [nested]})), "inline"),
        (said(json!({"type": "container_upload", "file_id": "f"})), "not known"),
        (said(added.clone()), "not known"),
        (said(json!({"type": "compaction", "tool_changes": [added]})), "not known"),
        (json!({"system": [image]}), "not known"),
        (json!({"container": "c"}), "the provider stores"),
        (
            json!({"tools": [search, {"name": "sh"}], "tool_choice": {"type": "tool", "name": "web_search"}}),
            "forces",
        ),
        (json!({"tools": [search], "tool_choice": {"type": "any"}}), "forces"),
        (json!({"messages": "hello"}), "wrong kind"),
    ] {
        assert!(vet(body.clone()).unwrap_err().0.contains(cause), "{body}");
    }
}

#[test]
fn edits_force_the_model_the_prompt_and_the_cap() {
    let edit = |mut body: Value, system_prompt, max_output| {
        (
            Anthropic.edit(
                &mut body,
                &Edits { model: "m", system_prompt, max_output },
                &mut Notes::default(),
            ),
            body,
        )
    };
    let body = json!({"model": "m", "max_tokens": 9000, "thinking": {"type": "enabled", "budget_tokens": 8000},
        "context_management": {"edits": [{"type": "clear_thinking_20251015"}]}});
    assert_eq!(edit(body.clone(), None, Some(9000)), (false, body.clone()));
    let (_, capped) = edit(body.clone(), None, Some(5000));
    assert_eq!(Anthropic.most_output(&capped), Some(5000));
    assert_eq!(capped["thinking"]["budget_tokens"], 2500);
    let off = json!({"model": "m", "max_tokens": 1024, "thinking": {"type": "disabled"},
        "context_management": {"edits": []}});
    assert_eq!(edit(body, None, Some(1024)), (true, off));
    let body =
        json!({"model": "big", "max_tokens": "99", "messages": [{"role": "system"}, {"role": "user"}]});
    let edited = json!({"model": "m", "max_tokens": 7, "system": "ours", "messages": [{"role": "user"}]});
    assert_eq!(edit(body, Some("ours"), Some(7)), (true, edited));
}
