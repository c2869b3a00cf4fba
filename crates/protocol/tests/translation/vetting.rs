//! The rules that the allow-lists share.

use serde_json::{Value, json};
use tiltyard_protocol::Protocol::{self, Anthropic, Gemini, OpenAiChat, OpenAiResponses};
use tiltyard_protocol::{
    Edits, Media, Notes, Part, Reasoning, Reply, Stop, ToolCall, read_recorded_reply, write_answer,
};

use crate::{call, conversation, read, route, text, write};

fn vet(protocol: Protocol, sent: &Value) -> Result<Value, String> {
    let (mut body, mut notes) = (sent.clone(), Notes::default());
    let changed = protocol.codec().vet(&mut body, &[], &mut notes).map_err(|refused| refused.0)?;
    assert_eq!((changed, notes.into_vec().is_empty()), (body != *sent, body == *sent), "{sent}");
    Ok(body)
}

/// Each place where a protocol takes inline media.
fn with_media(mime: &str, data: &str) -> Vec<(Protocol, Value)> {
    let said = |part: Value| json!([{"role": "user", "content": [part]}]);
    let sound = |data: &str| json!({"type": "input_audio", "input_audio": {"format": "wav", "data": data}});
    let url = format!("data:audio/wav;base64,{data}");
    let source = json!({"type": "base64", "media_type": mime, "data": data});
    let inline = json!({"inline_data": {"mimeType": mime, "data": data}});
    vec![
        (OpenAiChat, json!({"messages": said(sound(data))})),
        (OpenAiChat, json!({"messages": said(sound(&url))})),
        (OpenAiChat, json!({"messages": said(json!({"type": "file", "file": {"file_data": url}}))})),
        (OpenAiResponses, json!({"input": said(sound(data))})),
        (OpenAiResponses, json!({"input": said(json!({"type": "input_image", "image_url": url}))})),
        (Anthropic, json!({"messages": said(json!({"type": "document", "source": source}))})),
        (Anthropic, json!({"messages": said(json!({"type": "image", "source": source}))})),
        (Gemini, json!({"contents": [{"parts": [inline]}]})),
        (Gemini, json!({"contents": [{"parts": [{"functionResponse": {"parts": [inline]}}]}]})),
    ]
}

#[test]
fn inline_media_must_be_base64() {
    for data in ["https://a.invalid/a.wav", "//a.invalid/a", "data:no-comma", "QQ==QQ=="] {
        for (protocol, body) in with_media("audio/wav", data) {
            assert!(vet(protocol, &body).unwrap_err().contains("inline base64"), "{body}");
        }
    }
}

#[test]
fn media_that_pass_one_list_pass_every_other_once_translated() {
    for mime in ["audio/wav", "image/png", "video/webm;codecs=vp8,opus", "image/a;base64,b", ""] {
        for (agent, body) in
            ["AAE+/w==", "AAE-_w", "QUJD\r\nQQ==\n"].iter().flat_map(|data| with_media(mime, data))
        {
            assert_eq!(vet(agent, &body).as_ref(), Ok(&body));
            for provider in Protocol::ALL {
                write(provider, &read(agent, &body));
            }
        }
    }
}

#[test]
fn a_providers_signatures_are_written_without_unlisted_keys() {
    let details = json!([{"type": "reasoning.encrypted", "data": "d", "new": null}]);
    let extra = json!({"google": {"thought_signature": "s"}, "new": 1});
    let turn = vec![
        Part::Reasoning(Reasoning { text: String::new(), signature: Some(details) }),
        Part::ToolCall(ToolCall { signature: Some(extra), ..call("c", "f", "{}") }),
        Part::Media(Media { mime_type: "image/png".into(), base64: "QUJD".into() }),
    ];
    let written = &write(OpenAiChat, &conversation([turn]))["messages"][1];
    assert_eq!(written["reasoning_details"], json!([{"type": "reasoning.encrypted", "data": "d"}]));
    assert_eq!(written["tool_calls"][0]["extra_content"], json!({"google": {"thought_signature": "s"}}));
}

#[test]
fn a_null_key_that_is_not_allowed_is_stripped_and_never_refused() {
    let echoed = json!({"role": "assistant", "content": "t", "parsed": null, "function_call": null});
    let mut with_more = echoed.clone();
    (with_more["audio"], with_more["new"]) = (Value::Null, Value::Null);
    let part = json!({"text": "t", "file_data": null, "executable_code": null});
    for (protocol, sent, kept) in [
        (
            OpenAiChat,
            json!({"web_search_options": null, "messages": [with_more]}),
            json!({"messages": [echoed]}),
        ),
        (OpenAiResponses, json!({"previous_response_id": null, "plugins": null}), json!({})),
        (Anthropic, json!({"container": null, "mcp_servers": null}), json!({})),
        (Gemini, json!({"tools": [{"googleSearch": null}, {"urlContext": null}]}), json!({})),
        (Gemini, json!({"contents": [{"parts": [part]}]}), json!({"contents": [{"parts": [{"text": "t"}]}]})),
    ] {
        assert_eq!(vet(protocol, &sent), Ok(kept));
    }
}

#[test]
fn an_item_with_an_id_and_no_content_is_refused() {
    let stored = json!({"type": "reasoning", "id": "rs", "summary": []});
    for mut item in [
        json!({"type": ""}),
        json!({"type": "message"}),
        json!({"type": "message", "role": "assistant", "content": []}),
        json!({"role": "user", "content": ""}),
        json!({"type": "function_call", "call_id": "c"}),
        json!({"type": "function_call_output", "call_id": "c"}),
        json!({"type": "compaction", "encrypted_content": ""}),
    ] {
        item["id"] = "theirs".into();
        for input in [json!([item]), json!([stored, item])] {
            assert!(vet(OpenAiResponses, &json!({"input": input})).unwrap_err().contains("stores"), "{item}");
        }
    }
}

#[test]
fn reasoning_that_only_the_provider_stores_is_stripped_with_the_ids_of_its_turn() {
    let stored = json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": null});
    let called = json!({"type": "function_call", "call_id": "c", "name": "f", "arguments": ""});
    let mut with_id = called.clone();
    with_id["id"] = "fc".into();
    let result = json!({"type": "function_call_output", "id": "out", "call_id": "c", "output": ""});
    let kept = vet(OpenAiResponses, &json!({"input": [stored, with_id, result, with_id]}));
    assert_eq!(kept, Ok(json!({"input": [called, result, with_id]})));
}

#[test]
fn our_own_responses_pass_when_they_are_sent_back() {
    let thought = |text: &str, signature| Part::Reasoning(Reasoning { text: text.into(), signature });
    let parts = vec![
        thought("hm", None),
        text("t"),
        thought("", Some(json!("s"))),
        Part::ToolCall(call("c", "f", "")),
    ];
    let reply = Reply { parts, stop: Some(Stop::Refusal), ..Reply::default() };
    let answer: Value =
        serde_json::from_slice(&write_answer(OpenAiResponses, reply, &json!({}), false)).unwrap();
    assert_eq!(answer["output"].as_array().unwrap().len(), 5);
    let body = json!({"input": answer["output"]});
    assert_eq!(vet(OpenAiResponses, &body), Ok(body));
}

#[test]
fn a_tier_with_another_price_is_stripped_unless_it_is_allowed() {
    for (protocol, standard) in
        [(OpenAiChat, "default"), (OpenAiResponses, "default"), (Anthropic, "standard_only")]
    {
        for body in ["auto", standard].map(|tier| json!({"service_tier": tier})) {
            assert_eq!(vet(protocol, &body), Ok(body));
        }
        for mut body in ["priority", "flex"].map(|tier| json!({"service_tier": tier})) {
            assert_eq!(vet(protocol, &body), Ok(json!({})));
            let allowed = ["service_tier".to_owned()];
            assert_eq!(protocol.codec().vet(&mut body, &allowed, &mut Notes::default()), Ok(false));
        }
    }
}

#[test]
fn several_answers_are_refused() {
    let asking = |count: Value| {
        [
            (OpenAiChat, json!({"n": count})),
            (OpenAiChat, json!({"best_of": count})),
            (Gemini, json!({"generationConfig": {"candidateCount": count}})),
            (Gemini, json!({"generation_config": {"candidate_count": count}})),
        ]
    };
    for (protocol, body) in [json!(2), json!(1.5), json!("3"), json!(-1)].into_iter().flat_map(asking) {
        assert!(vet(protocol, &body).unwrap_err().contains("one answer"), "{body}");
    }
    for (protocol, body) in [json!(1), json!(1.0), json!(null)].into_iter().flat_map(asking) {
        assert_eq!(vet(protocol, &body), Ok(body));
    }
}

#[test]
fn an_error_code_that_blames_the_request_has_status_400() {
    let blaming = "invalid_base64_image|invalid_image|invalid_image_mode|image_too_large|image_parse_error|\
        unsupported_image_media_type|empty_image_file|failed_to_download_image|context_length_exceeded";
    for (code, status) in blaming.split('|').map(|code| (code, 400)).chain([("vector_store_timeout", 500)]) {
        let body =
            json!({"object": "response", "status": "failed", "error": {"code": code, "message": "no"}});
        for protocol in [OpenAiChat, OpenAiResponses] {
            let error = read_recorded_reply(protocol, body.to_string().as_bytes()).error.unwrap();
            assert_eq!((error.status, error.code.as_str()), (status, code));
        }
    }
}

#[test]
fn junk_does_not_bury_the_notes_that_matter() {
    let junk = || (0..70).map(|number| format!("junk{number}"));
    let mut body: Value = junk().map(|key| (key, 1)).collect();
    body["messages"] = junk().map(|role| json!({"role": role})).collect();
    let kinds = ["new_tool".to_owned()].into_iter().chain(junk()).chain(["web_search_20250305".to_owned()]);
    body["tools"] = kinds.map(|kind| json!({"type": kind})).collect();
    (body["web_search_options"], body["model"]) = (json!({}), json!("other"));
    let (codec, mut notes) = (OpenAiChat.codec(), Notes::default());
    codec.vet(&mut body, &[], &mut notes).unwrap();
    codec.read_request(&body, &route(OpenAiChat), &mut notes).unwrap();
    codec.edit(&mut body, &Edits { model: "m", ..Edits::default() }, &mut notes);
    let notes = notes.into_vec();
    for start in ["tools[](new_tool)", "tools[](web_search_2", "web_search_options", "the model", "and more"]
    {
        assert!(notes.iter().any(|note| note.starts_with(start)), "{start}: {notes:?}");
    }
    assert_eq!(notes.iter().filter(|note| note.starts_with("junk")).count(), 16);
}
