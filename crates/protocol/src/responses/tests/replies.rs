use serde_json::{Value, json};

use crate::chat::tests::{TOKENS, call, events, read_stream, read_whole, start, text, write_stream};
use crate::responses::Responses;
use crate::{ApiError, Codec, Delta, Notes, Part, Reasoning, Reply, Stop, ToolCall};

fn item(stage: &str, index: usize, item: &Value) -> Value {
    json!({"type": format!("response.output_item.{stage}"), "output_index": index, "item": item})
}

fn closing(kind: &str, response: Value) -> Value {
    json!({"type": format!("response.{kind}"), "response": response})
}

fn called(id: &str, arguments: &str) -> Value {
    json!({"type": "function_call", "call_id": id, "name": "f", "arguments": arguments})
}

fn reply(events: &[Value]) -> Reply {
    read_stream(&Responses, events, false).0.into_iter().collect()
}

#[test]
fn an_answer_is_read_once_however_often_the_stream_says_it() {
    let summary = ["one", "two"].map(|text| json!({"type": "summary_text", "text": text}));
    let output = [
        json!({"type": "reasoning", "summary": summary, "encrypted_content": "sealed"}),
        json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]}),
        called("a", "{}"),
    ];
    let usage = json!({"input_tokens": 100, "output_tokens": 30, "total_tokens": 130,
                       "input_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
                       "output_tokens_details": {"reasoning_tokens": 12}});
    let thought = Part::Reasoning(Reasoning { text: "one\n\ntwo".into(), signature: Some("sealed".into()) });
    let parts = vec![thought, text("Hello"), Part::ToolCall(call("a", "f", "{}"))];
    let expected = Reply { parts, stop: Some(Stop::ToolCalls), usage: Some(TOKENS), ..Reply::default() };

    let whole = json!({"output": output, "usage": usage});
    let [thought, said, asked] = [0, 1, 2].map(|index| item("done", index, &output[index]));
    let (full, bare) = (closing("completed", whole.clone()), closing("completed", json!({"usage": usage})));
    let [one, two] = [(0, "one"), (1, "two")].map(|(index, piece)| {
        json!({"type": "response.reasoning_summary_text.delta", "summary_index": index, "delta": piece})
    });
    let piece = json!({"type": "response.output_text.delta", "delta": "Hel"});
    for stream in [
        &[&one, &two, &thought, &piece, &said, &asked, &full][..],
        &[&thought, &said, &asked, &bare],
        &[&thought, &piece, &full],
        &[&full, &full],
    ] {
        assert_eq!(reply(&Vec::from_iter(stream.iter().copied().cloned())), expected);
    }
    assert_eq!(read_whole(&Responses, &whole), expected);
}

#[test]
fn calls_come_in_order_and_only_when_whole() {
    let [a, b, c] = ["a", "b", "c"].map(|id| called(id, "{}"));
    let stream = [
        item("added", 0, &a),
        item("added", 1, &b),
        item("added", 2, &c),
        item("done", 1, &b),
        item("done", 0, &a),
    ];
    let [a, b] = ["a", "b"].map(|id| Delta::ToolCall(call(id, "f", "{}")));
    let notes = vec!["an unfinished tool call was left out".to_owned()];
    assert_eq!(read_stream(&Responses, &stream, true), (vec![start("", ""), a, b], notes));
}

#[test]
fn an_incomplete_response_keeps_only_its_whole_calls() {
    for (reason, stop) in [("max_output_tokens", Stop::Length), ("content_filter", Stop::Filter)] {
        let output = [called("a", "{}"), called("b", "{\"x")];
        let read = reply(&[closing(
            "incomplete",
            json!({"output": output, "incomplete_details": {"reason": reason}}),
        )]);
        assert_eq!((read.parts, read.stop), (vec![Part::ToolCall(call("a", "f", "{}"))], Some(stop)));
    }
}

#[test]
fn an_error_ends_a_stream() {
    let error = json!({"code": "context_length_exceeded", "message": "m"});
    for event in [
        json!({"type": "error", "code": "context_length_exceeded", "message": "m"}),
        json!({"type": "error", "error": error}),
        closing("failed", json!({"error": error})),
    ] {
        let stream =
            [closing("created", json!({"id": "r", "model": "snap"})), event, closing("completed", json!({}))];
        let failure = ApiError { status: 400, code: "context_length_exceeded".into(), message: "m".into() };
        assert_eq!(read_stream(&Responses, &stream, false).0, [start("r", "snap"), Delta::Failed(failure)]);
    }
}

#[test]
fn what_is_no_answer_gives_nothing() {
    for body in [json!({}), json!([1]), json!({"type": "ping"}), json!({"choices": []})] {
        assert_eq!(Responses.reply_reader().whole(&body, &mut Notes::default()), []);
        assert_eq!(read_stream(&Responses, &[body], true).0, []);
    }
}

#[test]
fn a_stream_is_written_with_every_standard_event() {
    let exec = ToolCall { namespace: Some("n".into()), freeform: true, ..call("b", "exec", "1") };
    let deltas = [
        start("r", "snap"),
        Delta::Reasoning("hm".into()),
        Delta::Signature("sealed".into()),
        Delta::Text("Hel".into()),
        Delta::Text("lo".into()),
        Delta::ToolCall(call("a", "f", "{}")),
        Delta::ToolCall(exec),
        Delta::Stop(Stop::ToolCalls),
        Delta::Usage(TOKENS),
    ];
    let written = events(&write_stream(&Responses, &deltas, &json!({})));
    let names = "created in_progress \
        output_item.added reasoning_summary_part.added reasoning_summary_text.delta \
        reasoning_summary_text.done reasoning_summary_part.done output_item.done \
        output_item.added content_part.added output_text.delta output_text.delta \
        output_text.done content_part.done output_item.done \
        output_item.added function_call_arguments.delta function_call_arguments.done output_item.done \
        output_item.added custom_tool_call_input.delta custom_tool_call_input.done output_item.done completed";
    let output = &written.last().unwrap()["response"]["output"];
    assert_eq!(written.len(), 24);
    for (number, (event, name)) in written.iter().zip(names.split(' ')).enumerate() {
        assert_eq!(
            (&event["type"], &event["sequence_number"]),
            (&json!(format!("response.{name}")), &json!(number))
        );
        if let Some(index) = event["output_index"].as_u64() {
            assert_eq!(event.get("item_id").unwrap_or(&event["item"]["id"]), &output[index as usize]["id"]);
        }
    }
    let sent = Reply::from_iter(deltas);
    assert_eq!(reply(&written), sent);
    assert_eq!(Responses.write_reply(&sent, &json!({}), &mut Notes::default()), written[23]["response"]);
}

#[test]
fn a_round_trip_keeps_how_the_answer_ended() {
    let stops = [Stop::End, Stop::Length, Stop::Refusal, Stop::Filter].map(Delta::Stop);
    let failed = Delta::Failed(ApiError { status: 429, code: String::new(), message: "m".into() });
    for ending in stops.into_iter().chain([failed]) {
        let deltas =
            [start("r", "snap"), Delta::Signature("sealed".into()), Delta::Text("Hi".into()), ending];
        let sent = Reply::from_iter(deltas.clone());
        assert_eq!(reply(&events(&write_stream(&Responses, &deltas, &json!({})))), sent);
        assert_eq!(
            read_whole(&Responses, &Responses.write_reply(&sent, &json!({}), &mut Notes::default())),
            sent
        );
    }
}
