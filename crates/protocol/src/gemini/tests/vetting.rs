use super::*;

fn vet(mut body: Value) -> Result<(bool, Value, Vec<String>), Refused> {
    let mut notes = Notes::default();
    Gemini.vet(&mut body, &[], &mut notes).map(|changed| (changed, body, notes.into_vec()))
}

#[test]
fn ordinary_requests_are_unchanged() {
    let camel = json!({
        "contents": [
            {"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"fileData": 1}}, "thoughtSignature": "s"}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "a", "name": "f", "response": {"output": "ok"}}}]},
        ],
        "systemInstruction": {"role": "user", "parts": [{"text": "s"}]},
        "tools": [{"functionDeclarations": [{"name": "f", "parametersJsonSchema": {"type": "object"}}]}],
        "generationConfig": {"temperature": 1, "topK": 64, "thinkingConfig": {"includeThoughts": true}},
    });
    let single = json!({
        "contents": {"parts": {"function_response": {"parts": {"inline_data": {"mime_type": "image/png"}}}}},
        "system_instruction": {"parts": [{"text": "s"}]},
        "tools": {"function_declarations": {"name": "f"}},
        "generation_config": {"max_output_tokens": "9", "stop_sequences": "END"},
    });
    for body in [camel, single, json!({})] {
        assert_eq!(vet(body.clone()), Ok((false, body, vec![])));
    }
}

#[test]
fn hosted_tools_are_stripped() {
    let functions = json!([{"name": "f"}]);
    let body =
        json!({"tools": [{"googleSearch": {}}, {"functionDeclarations": functions, "url_context": {}}]});
    let notes = ["googleSearch", "url_context"].map(|tool| format!("tools[].{tool} was stripped")).into();
    assert_eq!(vet(body), Ok((true, json!({"tools": [{"functionDeclarations": functions}]}), notes)));
    let alone =
        json!({"tools": {"codeExecution": {}}, "toolConfig": {"functionCallingConfig": {"mode": "AUTO"}}});
    assert_eq!(vet(alone).unwrap().1, json!({}));
}

#[test]
fn what_reaches_outside_or_is_ambiguous_is_refused() {
    let file = json!({"file_data": {"file_uri": "https://a.invalid"}});
    let forced = json!({"function_calling_config": {"mode": "any"}});
    for (body, cause) in [
        (json!({"contents": [{"parts": [{"fileData": {"fileUri": "files/a"}}]}]}), "inline"),
        (json!({"contents": {"parts": {"functionResponse": {"parts": file}}}}), "inline"),
        (json!({"system_instruction": {"parts": file}}), "inline"),
        (json!({"cached_content": "cachedContents/a"}), "the provider stores"),
        (json!({"tools": [{"googleMaps": {}}], "tool_config": forced}), "forces"),
        (json!({"generationConfig": {}, "generation_config": {}}), "both spellings"),
        (json!({"generationConfig": {"maxOutputTokens": 1, "max_output_tokens": 99}}), "both spellings"),
        (json!({"contents": "hello"}), "wrong kind"),
        (json!({"contents": [[file]]}), "wrong kind"),
    ] {
        assert!(vet(body.clone()).unwrap_err().0.contains(cause), "{body}");
    }
}

#[test]
fn edits_work_in_either_spelling() {
    let edit = |mut body: Value, system_prompt, max_output| {
        (
            Gemini.edit(&mut body, &Edits { model: "m", system_prompt, max_output }, &mut Notes::default()),
            body,
        )
    };
    let modest = json!({"generationConfig": {"maxOutputTokens": "50"}});
    assert_eq!(Gemini.most_output(&modest), Some(50));
    assert_eq!(edit(modest.clone(), None, Some(50)), (false, modest));
    assert_eq!(edit(json!({}), None, Some(7)).1, json!({"generationConfig": {"maxOutputTokens": 7}}));
    let body = json!({"model": "models/big", "system_instruction": {"parts": {"text": "theirs"}},
        "generation_config": {"max_output_tokens": 1e6, "thinking_config": {"thinking_budget": 8192}}});
    let edited = json!({"systemInstruction": {"parts": [{"text": "ours"}]},
        "generationConfig": {"maxOutputTokens": 5000, "thinking_config": {"thinking_budget": 2500}}});
    assert_eq!(edit(body, Some("ours"), Some(5000)), (true, edited));
}
