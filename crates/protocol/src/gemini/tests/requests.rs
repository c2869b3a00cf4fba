use super::*;

fn read(body: Value) -> Result<(Request, Vec<String>), Refused> {
    let (route, mut notes) = (Route::Call { model: Some("m".into()), stream: Some(true) }, Notes::default());
    Gemini.read_request(&body, &route, &mut notes).map(|request| (request, notes.into_vec()))
}

fn write(request: &Request) -> (Value, Vec<String>) {
    let mut notes = Notes::default();
    (Gemini.write_request(request, &mut notes).unwrap(), notes.into_vec())
}

fn result(id: &str, text: &str) -> Part {
    Part::ToolResult(ToolResult {
        call_id: id.into(),
        content: vec![Part::Text(text.into())],
        is_error: false,
    })
}

#[test]
fn a_conversation_is_read_and_written_again() {
    let image = json!({"inlineData": {"mimeType": "image/png", "data": "AA=="}});
    let body = json!({
        "systemInstruction": {"parts": [{"text": "s"}]},
        "tools": [{"functionDeclarations": [{"name": "f", "description": "d", "parametersJsonSchema": {"type": "object"}}]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["f"]}},
        "contents": [
            {"role": "user", "parts": [{"text": "go"}, image]},
            {"role": "model", "parts": [
                {"text": "hm", "thought": true, "thoughtSignature": "s1"},
                {"text": "on it", "thoughtSignature": "s2"},
                {"functionCall": {"id": "a", "name": "f", "args": {"c": 1}}, "thoughtSignature": "s3"},
                {"text": "", "thoughtSignature": "s4"},
            ]},
            {"role": "user", "parts": [
                {"functionResponse": {"id": "a", "name": "f", "response": {"error": "no"}, "parts": [image]}},
            ]},
        ],
        "generationConfig": {"maxOutputTokens": 900, "temperature": 0.5, "stopSequences": ["END"],
            "thinkingConfig": {"includeThoughts": true, "thinkingLevel": "LOW"},
            "responseMimeType": "application/json", "responseJsonSchema": {"type": "string"}},
    });
    let (request, notes) = read(body.clone()).unwrap();
    assert_eq!((request.model.as_str(), request.stream, request.effort), ("m", true, Some(Effort::Low)));
    assert_eq!((request.tool_choice.clone(), notes), (Some(ToolChoice::Named("f".into())), vec![]));
    assert_eq!(write(&request), (body, vec![]));
}

#[test]
fn calls_without_ids_are_paired_by_name_and_order() {
    let asks = |name| json!({"function_call": {"name": name}});
    let body = json!({"contents": [
        {"role": "model", "parts": {"text": "on"}},
        {"role": "model", "parts": [{"text": " it"}, asks("f"), asks("g"), asks("f")]},
        {"parts": [
            {"function_response": {"name": "g", "response": {"n": 2}}},
            {"function_response": {"name": "f", "id": "the-agents-own", "response": {"output": "one"}}},
            {"function_response": {"name": "f", "response": {"output": "three"}}},
        ]},
    ], "generation_config": {"top_k": 3}});
    let (request, notes) = read(body).unwrap();
    let [one, two, three] = ["unnamed_1", "unnamed_2", "unnamed_3"];
    let calls = [call(one, "f"), call(two, "g"), call(three, "f")].map(Part::ToolCall);
    assert_eq!(request.messages[0].parts, [&[Part::Text("on it".into())], &calls[..]].concat());
    assert_eq!(
        request.messages[1].parts,
        [result(two, r#"{"n":2}"#), result(one, "one"), result(three, "three")]
    );
    assert_eq!(notes, ["generationConfig.top_k was left out"]);
}

#[test]
fn an_openapi_schema_becomes_json_schema() {
    let parameters = json!({"type": "OBJECT", "required": ["type"], "properties": {
        "type": {"type": "STRING", "enum": ["A"], "nullable": true},
        "nullable": {"type": "ARRAY", "min_items": "1", "items": {"any_of": [{"type": "INTEGER", "enum": ["7"]}]}},
    }});
    let standard = json!({"type": "object", "required": ["type"], "properties": {
        "type": {"type": ["string", "null"], "enum": ["A", null]},
        "nullable": {"type": "array", "minItems": 1, "items": {"anyOf": [{"type": "integer", "enum": [7]}]}},
    }});
    let (request, _) = read(json!({"tools": {"functionDeclarations": {"parameters": parameters}}})).unwrap();
    assert_eq!(request.tools[0].input, ToolInput::Schema(standard));
}

#[test]
fn a_thinking_budget_is_read() {
    for (budget, effort) in [(0, Effort::Off), (-1, Effort::Auto), (512, Effort::Tokens(512))] {
        let (request, _) =
            read(json!({"generationConfig": {"thinkingConfig": {"thinkingBudget": budget}}})).unwrap();
        assert_eq!(request.effort, Some(effort));
    }
}

#[test]
fn written_contents_obey_the_api() {
    let messages = [
        (Role::Assistant, vec![Part::ToolCall(call("a", "f")), Part::ToolCall(call("b", "g"))]),
        (Role::System, vec![Part::Text("hurry".into())]),
        (Role::User, vec![result("b", "two"), result("lost", "stray"), result("a", "one")]),
    ];
    let messages = messages.map(|(role, parts)| Message { role, parts }).into();
    let (model, effort) = ("gemini-2.5-pro".into(), Some(Effort::Medium));
    let (body, notes) = write(&Request { model, messages, effort, ..Request::default() });
    let expected = json!({"contents": [
        {"role": "model", "parts": [
            {"functionCall": {"id": "a", "name": "f", "args": {}}, "thoughtSignature": "skip_thought_signature_validator"},
            {"functionCall": {"id": "b", "name": "g", "args": {}}},
        ]},
        {"role": "user", "parts": [
            {"functionResponse": {"id": "a", "name": "f", "response": {"output": "one"}}},
            {"functionResponse": {"id": "b", "name": "g", "response": {"output": "two"}}},
            {"text": "hurry"},
            {"text": "stray"},
        ]},
    ], "generationConfig": {"thinkingConfig": {"includeThoughts": true, "thinkingBudget": 8192}}});
    assert_eq!((body, notes.len()), (expected, 3));
}
