use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use super::{TOKENS, call, events, read_stream, read_whole, start, write_stream};
use crate::chat::Chat;
use crate::{ApiError, Codec, Delta, Notes, Part, Reply, Stop};

fn chunk(delta: Value) -> Value {
    json!({"id": "r", "model": "snap", "choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

fn fragment(index: Option<u64>, id: &str, name: &str, arguments: &str) -> Value {
    chunk(
        json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}),
    )
}

fn reply(events: &[Value], done: bool) -> Reply {
    read_stream(&Chat, events, done).0.into_iter().collect()
}

fn usage() -> Value {
    json!({"prompt_tokens": 100, "completion_tokens": 30, "total_tokens": 130,
           "prompt_tokens_details": {"cached_tokens": 60, "cache_write_tokens": 10},
           "completion_tokens_details": {"reasoning_tokens": 12}})
}

#[test]
fn interleaved_calls_come_whole_and_in_order() {
    let events = [
        json!({"id": "", "choices": [], "prompt_filter_results": []}),
        chunk(json!({"role": "assistant", "content": "", "refusal": "", "reasoning": "hm"})),
        chunk(json!({"content": "Hi"})),
        fragment(Some(1), "b", "g", "{\"y\""),
        fragment(Some(0), "a", "f", "{"),
        fragment(Some(1), "", "", ":2}"),
        fragment(Some(0), "a", "f", "}"),
        finish("stop"),
        json!({"choices": [], "usage": usage()}),
    ];
    let deltas = vec![
        start("r", "snap"),
        Delta::Reasoning("hm".into()),
        Delta::Text("Hi".into()),
        Delta::ToolCall(call("a", "f", "{}")),
        Delta::ToolCall(call("b", "g", "{\"y\":2}")),
        Delta::Stop(Stop::ToolCalls),
        Delta::Usage(TOKENS),
    ];
    assert_eq!(read_stream(&Chat, &events, true), (deltas, vec![]));
}

#[test]
fn calls_that_share_an_index_or_lack_one_stay_apart() {
    for (index, ids) in [(Some(0), ["a", "b"]), (None, ["a", "b"]), (None, ["", ""])] {
        let events = [
            fragment(index, ids[0], "f", "{"),
            fragment(index, "", "", "}"),
            fragment(index, ids[1], "f", "1"),
        ];
        let read = reply(&events, true);
        assert_eq!(read.parts, [call(ids[0], "f", "{}"), call(ids[1], "f", "1")].map(Part::ToolCall));
        assert_eq!(read.stop, Some(Stop::ToolCalls));
    }
}

#[test]
fn a_call_that_was_cut_off_is_never_given() {
    let mut events = vec![fragment(Some(0), "a", "f", "{}"), fragment(Some(1), "b", "f", "{\"x")];
    let note = vec!["an unfinished tool call was left out".to_owned()];
    assert_eq!(read_stream(&Chat, &events, false), (vec![start("r", "snap")], note.clone()));
    events.push(finish("length"));
    let deltas = vec![start("r", "snap"), Delta::ToolCall(call("a", "f", "{}")), Delta::Stop(Stop::Length)];
    assert_eq!(read_stream(&Chat, &events, true), (deltas, note));
}

#[test]
fn a_filter_outranks_a_refusal() {
    let refusal = chunk(json!({"refusal": "No."}));
    assert_eq!(reply(&[refusal.clone(), finish("stop")], true).stop, Some(Stop::Refusal));
    assert_eq!(reply(&[refusal, finish("content_filter")], true).stop, Some(Stop::Filter));
}

#[test]
fn the_pieces_of_a_routers_signed_reasoning_are_joined() {
    let piece = |text, signature| {
        let detail = json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
        chunk(json!({"reasoning": text, "reasoning_details": [detail]}))
    };
    let events = [piece("a", ""), piece("b", ""), piece("", "sig"), chunk(json!({"content": "Hi"}))];
    let details = json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "sig"}]);
    assert_eq!(
        read_stream(&Chat, &events, false).0[3..],
        [Delta::Signature(details), Delta::Text("Hi".into())]
    );
}

#[test]
fn usage_has_one_meaning() {
    let tokens =
        |input, cached, output, reasoning| Tokens { input, cached, output, reasoning, ..Tokens::default() };
    for (usage, expected) in [
        (usage(), Some(TOKENS)),
        (json!({"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 17}), Some(tokens(10, 0, 7, 5))),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 2, "prompt_cache_hit_tokens": 8}),
            Some(tokens(10, 8, 2, 0)),
        ),
        (
            json!({"prompt_tokens": 10, "completion_tokens": 2, "cached_tokens": 99}),
            Some(tokens(10, 10, 2, 0)),
        ),
        (json!({"prompt_tokens": 10}), Some(Tokens { estimated: true, ..tokens(10, 0, 0, 0) })),
        (json!({"prompt_tokens": 0, "completion_tokens": 0}), None),
    ] {
        let body = json!({"choices": [{"message": {"content": "x"}}], "usage": usage});
        assert_eq!(read_whole(&Chat, &body).usage, expected, "{usage}");
    }
}

#[test]
fn an_error_ends_a_stream() {
    for (event, status, code) in [
        (json!({"error": {"message": "m", "code": "rate_limit_exceeded"}}), 429, "rate_limit_exceeded"),
        (json!({"error": {"message": "m", "code": 400, "type": "too_long"}}), 400, "too_long"),
        (json!({"object": "error", "message": "m"}), 500, ""),
        (json!({"choices": [{"finish_reason": "error", "error": {"message": "m", "code": 502}}]}), 502, ""),
    ] {
        let events = [fragment(Some(0), "a", "f", "{}"), event, finish("stop")];
        let failed = Delta::Failed(ApiError { status, code: code.into(), message: "m".into() });
        assert_eq!(read_stream(&Chat, &events, true).0, [start("r", "snap"), failed]);
    }
}

#[test]
fn what_is_no_answer_gives_nothing() {
    for body in [json!({}), json!("ok"), json!({"choices": [{"text": "x"}], "usage": usage()})] {
        assert_eq!(Chat.reply_reader().whole(&body, &mut Notes::default()), []);
    }
}

#[test]
fn a_stream_is_written_with_usage_only_if_asked() {
    let deltas = [start("r", "snap"), Delta::ToolCall(call("a", "f", "{}")), Delta::Usage(TOKENS)];
    let stream = write_stream(&Chat, &deltas, &json!({"stream_options": {"include_usage": true}}));
    assert!(stream.ends_with("}\n\ndata: [DONE]\n\n"));
    let written = events(&stream);
    let called =
        json!({"index": 0, "id": "a", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    assert_eq!(written[0]["choices"][0]["delta"]["role"], "assistant");
    assert_eq!(written[1]["choices"][0]["delta"], json!({"tool_calls": [called]}));
    assert_eq!(written[2]["choices"][0]["finish_reason"], "tool_calls");
    let last = json!({"id": "r", "object": "chat.completion.chunk", "created": 0, "model": "snap",
                      "choices": [], "usage": usage()});
    assert_eq!(written[3..], [last]);
    assert_eq!(events(&write_stream(&Chat, &deltas, &json!({}))), written[..3]);
}

#[test]
fn a_round_trip_keeps_the_stop() {
    for stop in [Stop::End, Stop::ToolCalls, Stop::Length, Stop::Refusal, Stop::Filter] {
        let deltas = [start("r", "snap"), Delta::Text("Hi".into()), Delta::Stop(stop)];
        let sent = Reply::from_iter(deltas.clone());
        assert_eq!(reply(&events(&write_stream(&Chat, &deltas, &json!({}))), true), sent);
        assert_eq!(read_whole(&Chat, &Chat.write_reply(&sent, &json!({}), &mut Notes::default())), sent);
    }
}

#[test]
fn an_error_has_the_type_of_its_status_and_nothing_follows_it() {
    for (status, kind) in [(402, "budget_error"), (413, "invalid_request_error"), (502, "server_error")] {
        let failed = Delta::Failed(ApiError { status, code: String::new(), message: "m".into() });
        let error = json!({"error": {"message": "m", "type": kind, "param": null, "code": null}});
        assert_eq!(
            write_stream(&Chat, &[failed, Delta::Text("x".into())], &json!({})),
            format!("data: {error}\n\n")
        );
    }
}
