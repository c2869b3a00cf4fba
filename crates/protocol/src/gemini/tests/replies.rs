use tiltyard_evidence::Tokens;

use super::*;

fn chunk(parts: Value) -> Value {
    json!({"candidates": [{"content": {"role": "model", "parts": parts}, "index": 0}],
        "modelVersion": "m", "responseId": "i"})
}

fn read(events: &[Value]) -> Reply {
    let (mut reader, notes) = (Gemini.reply_reader(), &mut Notes::default());
    let deltas: Vec<_> = events.iter().flat_map(|event| reader.event(event, notes)).collect();
    deltas.into_iter().chain(reader.end(false, notes)).collect()
}

fn write(reply: Reply) -> Vec<Value> {
    let text = String::from_utf8(write_answer(Protocol::Gemini, reply, &json!({}), true)).unwrap();
    text.split_terminator("\n\n")
        .map(|event| event.strip_prefix("data: ").unwrap().parse().unwrap())
        .collect()
}

#[test]
fn a_stream_is_read_and_written_again() {
    let mut events = [
        json!([{"text": "hm", "thought": true}]),
        json!([{"text": "on it", "thoughtSignature": "s1"}]),
        json!([{"functionCall": {"id": "a", "name": "f", "args": {}}, "thoughtSignature": "s2"}]),
        json!([{"functionCall": {"name": "g", "args": {}}}]),
        json!([{"text": ""}]),
    ]
    .map(chunk);
    events[4]["candidates"][0]["finishReason"] = "STOP".into();
    events[4]["usageMetadata"] = json!({"promptTokenCount": 240, "cachedContentTokenCount": 200,
        "candidatesTokenCount": 30, "thoughtsTokenCount": 20, "totalTokenCount": 290});
    let parts = vec![
        Part::Reasoning(Reasoning { text: "hm".into(), signature: Some(json!({"next": "s1"})) }),
        Part::Text("on it".into()),
        Part::ToolCall(ToolCall { signature: Some("s2".into()), ..call("a", "f") }),
        Part::ToolCall(call("", "g")),
    ];
    let usage = Some(Tokens { input: 240, cached: 200, output: 50, reasoning: 20, ..Tokens::default() });
    let reply =
        Reply { id: "i".into(), model: "m".into(), parts, stop: Some(Stop::ToolCalls), usage, error: None };
    assert_eq!(read(&events), reply);
    assert_eq!(read(&events[..4]).stop, None);
    assert_eq!(write(reply.clone()), events);
    let notes = &mut Notes::default();
    let whole = Gemini.write_reply(&reply, &json!({}), notes);
    assert_eq!(Reply::from_iter(Gemini.reply_reader().whole(&whole, notes)), reply);
}

#[test]
fn later_counts_replace_earlier_ones() {
    let counts = [
        json!({"promptTokenCount": 100, "candidatesTokenCount": 1}),
        json!({"toolUsePromptTokenCount": 8, "candidatesTokenCount": 5}),
        json!({"trafficType": "ON_DEMAND"}),
    ];
    let events = counts.map(|counts| json!({"usageMetadata": counts}));
    assert_eq!(read(&events).usage, Some(Tokens { input: 108, output: 5, ..Tokens::default() }));
    assert_eq!(read(&events[2..]).usage, None);
}

#[test]
fn stops_are_told_apart() {
    for (reason, stop) in
        [("STOP", Stop::End), ("MAX_TOKENS", Stop::Length), ("PROHIBITED_CONTENT", Stop::Filter)]
    {
        assert_eq!(read(&[json!({"candidates": [{"finishReason": reason}]})]).stop, Some(stop));
    }
    assert_eq!(read(&[json!({"promptFeedback": {"blockReason": "OTHER"}})]).stop, Some(Stop::Filter));
    let mut notes = Notes::default();
    let refusal = Reply { stop: Some(Stop::Refusal), ..Reply::default() };
    assert_eq!(
        Gemini.write_reply(&refusal, &json!({}), &mut notes)["candidates"][0]["finishReason"],
        "SAFETY"
    );
    assert_eq!(notes.into_vec(), ["the model's refusal became the finish reason SAFETY"]);
}

#[test]
fn an_error_ends_a_stream_and_foreign_json_is_no_answer() {
    let error = json!({"error": {"code": 503, "message": "busy", "status": "UNAVAILABLE"}});
    let events = [chunk(json!([{"text": "a"}])), error, chunk(json!([{"text": "b"}]))];
    assert_eq!(write(read(&events)), events[..2]);
    assert_eq!(Gemini.reply_reader().whole(&json!({"choices": []}), &mut Notes::default()), []);
}
