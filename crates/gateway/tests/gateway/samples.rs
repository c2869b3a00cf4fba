//! One call and one answer in each protocol, written out in full so that no codec has a hand in them.

use serde_json::{Value, json};
use tiltyard_protocol::Protocol;

/// The path and body of a call for the model `m`.
pub(crate) fn request(protocol: Protocol, stream: bool) -> (&'static str, Value) {
    let messages = json!([{"role": "user", "content": "hi"}]);
    let contents = json!({"contents": [{"role": "user", "parts": [{"text": "hi"}]}]});
    match protocol {
        Protocol::OpenAiChat => {
            let mut body = json!({"model": "m", "messages": messages, "stream": stream});
            if stream {
                body["stream_options"] = json!({"include_usage": true});
            }
            ("/v1/chat/completions", body)
        }
        Protocol::OpenAiResponses => {
            ("/v1/responses", json!({"model": "m", "input": messages, "stream": stream, "store": false}))
        }
        Protocol::Anthropic => (
            "/v1/messages?beta=true",
            json!({"model": "m", "messages": messages, "max_tokens": 500, "stream": stream}),
        ),
        Protocol::Gemini if stream => ("/v1beta/models/m:streamGenerateContent?alt=sse", contents),
        Protocol::Gemini => ("/v1beta/models/m:generateContent", contents),
    }
}

pub(crate) fn events(events: &[Value]) -> String {
    let name =
        |event: &Value| event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

/// The snapshot `m-1` says "hello". It read 1,000 tokens, of which 600 came from a cache and 100 went to one
/// (Gemini cannot report that), and wrote 80, of which 30 were reasoning.
pub(crate) fn answer(protocol: Protocol, stream: bool) -> String {
    let (whole, pieces) = match protocol {
        Protocol::OpenAiChat => chat(),
        Protocol::OpenAiResponses => responses(),
        Protocol::Anthropic => anthropic(),
        Protocol::Gemini => gemini(),
    };
    let done = if protocol == Protocol::OpenAiChat { crate::mock::DONE } else { "" };
    if stream { events(&pieces) + done } else { whole.to_string() }
}

fn chat() -> (Value, Vec<Value>) {
    let usage = json!({"prompt_tokens": 1000, "completion_tokens": 80, "total_tokens": 1080,
                       "prompt_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
                       "completion_tokens_details": {"reasoning_tokens": 30}});
    let body = |choices, usage| json!({"id": "a", "model": "m-1", "choices": choices, "usage": usage});
    let message = json!({"role": "assistant", "content": "hello"});
    let pieces = vec![
        body(json!([{"index": 0, "delta": message}]), Value::Null),
        body(json!([{"index": 0, "delta": {}, "finish_reason": "stop"}]), Value::Null),
        body(json!([]), usage.clone()),
    ];
    (body(json!([{"index": 0, "message": message, "finish_reason": "stop"}]), usage), pieces)
}

fn responses() -> (Value, Vec<Value>) {
    let usage = json!({"input_tokens": 1000, "output_tokens": 80, "total_tokens": 1080,
                       "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
                       "output_tokens_details": {"reasoning_tokens": 30}});
    let item = |content| json!({"id": "i", "type": "message", "role": "assistant", "content": content});
    let done = item(json!([{"type": "output_text", "text": "hello"}]));
    let whole = json!({"id": "a", "object": "response", "model": "m-1", "status": "completed",
                       "output": [done], "usage": usage});
    let pieces = vec![
        json!({"type": "response.created", "response": {"id": "a", "model": "m-1", "status": "in_progress"}}),
        json!({"type": "response.output_item.added", "output_index": 0, "item": item(json!([]))}),
        json!({"type": "response.output_text.delta", "item_id": "i", "output_index": 0, "delta": "hello"}),
        json!({"type": "response.output_item.done", "output_index": 0, "item": done}),
        json!({"type": "response.completed", "response": whole}),
    ];
    (whole, pieces)
}

fn anthropic() -> (Value, Vec<Value>) {
    let message = |content, stop_reason, output, thinking| {
        json!({"id": "a", "type": "message", "role": "assistant", "model": "m-1", "content": content,
               "stop_reason": stop_reason,
               "usage": {"input_tokens": 300, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 100,
                         "output_tokens": output, "output_tokens_details": {"thinking_tokens": thinking}}})
    };
    let pieces = vec![
        json!({"type": "message_start", "message": message(json!([]), None, 1, 0)}),
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
        json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "hello"}}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"},
               "usage": {"output_tokens": 80, "output_tokens_details": {"thinking_tokens": 30}}}),
        json!({"type": "message_stop"}),
    ];
    (message(json!([{"type": "text", "text": "hello"}]), Some("end_turn"), 80, 30), pieces)
}

fn gemini() -> (Value, Vec<Value>) {
    let body = |text, reason: Option<&str>, output: u64| {
        json!({"responseId": "a", "modelVersion": "m-1",
               "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": reason}],
               "usageMetadata": {"promptTokenCount": 1000, "cachedContentTokenCount": 600, "thoughtsTokenCount": 30,
                                 "candidatesTokenCount": output, "totalTokenCount": 1030 + output}})
    };
    (body("hello", Some("STOP"), 50), vec![body("hel", None, 20), body("lo", Some("STOP"), 50)])
}
