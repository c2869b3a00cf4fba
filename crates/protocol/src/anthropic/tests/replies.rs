use tiltyard_evidence::Tokens;

use super::*;

fn block(index: u32, start: Value, deltas: &[Value]) -> Vec<Value> {
    let mut events = vec![json!({"type": "content_block_start", "index": index, "content_block": start})];
    events
        .extend(deltas.iter().map(|it| json!({"type": "content_block_delta", "index": index, "delta": it})));
    events.push(json!({"type": "content_block_stop", "index": index}));
    events
}

fn tool_use(index: u32, id: &str, pieces: &[&str]) -> Vec<Value> {
    let pieces: Vec<_> =
        pieces.iter().map(|it| json!({"type": "input_json_delta", "partial_json": it})).collect();
    block(index, json!({"type": "tool_use", "id": id, "name": "sh", "input": {}}), &pieces)
}

fn stream(blocks: &[Vec<Value>], reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 30,
        "output_tokens": 1});
    let start =
        json!({"type": "message_start", "message": {"id": "i", "model": "m", "content": [], "usage": usage}});
    let usage =
        json!({"input_tokens": null, "output_tokens": 50, "output_tokens_details": {"thinking_tokens": 20}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage});
    [vec![start, json!({"type": "ping"})], blocks.concat(), vec![end, json!({"type": "message_stop"})]]
        .concat()
}

fn read(events: &[Value]) -> Reply {
    let (mut reader, notes) = (Anthropic.reply_reader(), &mut Notes::default());
    let deltas: Vec<_> = events.iter().flat_map(|event| reader.event(event, notes)).collect();
    deltas.into_iter().chain(reader.end(false, notes)).collect()
}

fn read_whole(body: &Value) -> Reply {
    Anthropic.reply_reader().whole(body, &mut Notes::default()).into_iter().collect()
}

fn write(reply: Reply) -> Vec<Value> {
    let text =
        String::from_utf8(write_answer(Protocol::Anthropic, reply, &json!({"model": "m"}), true)).unwrap();
    let event = |event| {
        let data: Value = sse::field(event, "data").unwrap().parse().unwrap();
        assert_eq!(data["type"], sse::field(event, "event").unwrap());
        data
    };
    text.split_terminator("\n\n").map(event).collect()
}

fn thinking(signature: &str) -> Vec<Value> {
    let deltas = [
        json!({"type": "thinking_delta", "thinking": "hm"}),
        json!({"type": "signature_delta", "signature": signature}),
    ];
    block(0, json!({"type": "thinking", "thinking": "", "signature": ""}), &deltas)
}

#[test]
fn a_stream_is_read_and_written_again() {
    let mut blocks = vec![
        thinking("sig"),
        block(1, json!({"type": "redacted_thinking", "data": "xx"}), &[]),
        block(2, json!({"type": "text", "text": ""}), &[json!({"type": "text_delta", "text": "on it"})]),
        tool_use(3, "a", &["{\"c\"", ":1}"]),
        tool_use(4, "b", &[""]),
    ];
    let reply = read(&stream(&blocks, "tool_use"));
    let parts = vec![
        Part::Reasoning(Reasoning { text: "hm".into(), signature: Some("sig".into()) }),
        Part::Reasoning(Reasoning { text: String::new(), signature: Some(json!({"redacted": "xx"})) }),
        Part::Text("on it".into()),
        Part::ToolCall(call("a", r#"{"c":1}"#)),
        Part::ToolCall(call("b", "{}")),
    ];
    let usage = Some(Tokens {
        input: 240,
        cached: 200,
        cache_write: 30,
        output: 50,
        reasoning: 20,
        estimated: false,
    });
    let stop = Some(Stop::ToolCalls);
    assert_eq!(reply, Reply { id: "i".into(), model: "m".into(), parts, stop, usage, error: None });
    assert_eq!(read_whole(&Anthropic.write_reply(&reply, &json!({}), &mut Notes::default())), reply);

    let events = write(reply.clone());
    blocks.splice(3.., [tool_use(3, "a", &[r#"{"c":1}"#]), tool_use(4, "b", &["{}"])]);
    assert_eq!(events[1..events.len() - 2], blocks.concat());
    assert_eq!(events[events.len() - 2]["usage"]["input_tokens"], 10);
    assert_eq!(read(&events), reply);
}

#[test]
fn a_call_that_was_cut_off_is_not_given() {
    let events = stream(&[tool_use(0, "a", &["{}"])], "tool_use");
    let broken = read(&events[..4]);
    assert_eq!((broken.parts, broken.stop), (vec![], None));
    let mut incomplete = events;
    incomplete[4]["incomplete"] = true.into();
    assert_eq!(read(&incomplete).parts, []);
    let half = [tool_use(0, "a", &["{\"c"])];
    assert_eq!(read(&stream(&half, "max_tokens")).parts, []);
    assert_eq!(read(&stream(&half, "tool_use")).parts, [Part::ToolCall(call("a", "{\"c"))]);
}

#[test]
fn compaction_by_the_provider_is_counted_on_top() {
    let reply = read_whole(&json!({"content": [], "stop_reason": "refusal", "usage": {
        "input_tokens": 5, "output_tokens": 7, "iterations": [
            {"type": "compaction", "input_tokens": 100, "cache_read_input_tokens": 1000, "output_tokens": 40},
            {"type": "message", "input_tokens": 5, "output_tokens": 7},
        ],
    }}));
    assert_eq!(reply.usage, Some(Tokens { input: 1105, cached: 1000, output: 47, ..Tokens::default() }));
    assert_eq!(reply.stop, Some(Stop::Refusal));
}

#[test]
fn an_error_ends_a_stream_and_foreign_json_is_no_answer() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}});
    let mut events = stream(&[], "end_turn");
    events.insert(1, error.clone());
    let reply = read(&events);
    assert_eq!((reply.stop, reply.error.as_ref().map(|error| error.status)), (None, Some(529)));
    assert_eq!(write(reply)[1..], [error]);
    assert_eq!(Anthropic.reply_reader().whole(&json!({"choices": []}), &mut Notes::default()), []);
    assert_eq!(read(&[json!({"type": "ping"}), json!({"choices": []})]), Reply::default());
}

#[test]
fn another_providers_answer_gets_what_clients_need() {
    let parts = vec![Part::Reasoning(Reasoning { text: "hm".into(), signature: None })];
    let reply = Reply { parts, stop: Some(Stop::Filter), ..Reply::default() };
    let events = write(reply.clone());
    assert_eq!(events[0]["message"]["model"], "m");
    assert_eq!(events[1..5], thinking("unsigned"));
    assert_eq!(events[5]["delta"]["stop_reason"], "refusal");
    assert_eq!(read(&events).parts, reply.parts);
    let id = |messages: Value| {
        Anthropic.write_reply(&reply, &json!({"messages": messages}), &mut Notes::default())["id"].take()
    };
    assert_ne!(id(json!([{}])), id(json!([{}, {}, {}])));
}
