//! A provider gets its signed reasoning back, whatever the agent does with it.

use serde_json::{Value, json};
use tiltyard_protocol::{
    Notes, Part, Protocol, Reasoning, Reply, Request, Stop, ToolCall, Translator, read_recorded_reply,
    write_answer,
};

use crate::{call, conversation, pairs, read, text, write};

/// An answer as each provider sends it, with two stretches of reasoning where it can have them.
fn signed_answer(provider: Protocol) -> Value {
    match provider {
        Protocol::OpenAiChat => {
            json!({"id": "c", "choices": [{"index": 0, "finish_reason": "tool_calls", "message": {
            "role": "assistant", "reasoning_content": "Think.", "content": "Look.", "tool_calls": [
                {"id": "call_a", "type": "function", "function": {"name": "sh", "arguments": "{\"c\":1}"},
                 "extra_content": {"google": {"thought_signature": "SIGNED1"}}}]}}]})
        }
        Protocol::OpenAiResponses => {
            json!({"id": "r", "object": "response", "status": "completed", "output": [
            {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Think."}],
             "encrypted_content": "SIGNED1"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Look."}]},
            {"type": "reasoning", "id": "rs_2", "summary": [], "encrypted_content": "SIGNED2"},
            {"type": "function_call", "call_id": "call_a", "name": "sh", "arguments": "{\"c\":1}"}]})
        }
        Protocol::Anthropic => json!({"id": "a", "type": "message", "stop_reason": "tool_use", "content": [
            {"type": "thinking", "thinking": "Think.", "signature": "SIGNED1"},
            {"type": "text", "text": "Look."},
            {"type": "redacted_thinking", "data": "SIGNED2"},
            {"type": "tool_use", "id": "toolu_a", "name": "sh", "input": {"c": 1}}]}),
        Protocol::Gemini => {
            json!({"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [
            {"text": "Think.", "thought": true},
            {"text": "Look.", "thoughtSignature": "SIGNED1"},
            {"functionCall": {"name": "sh", "args": {"c": 1}}, "thoughtSignature": "SIGNED2"}]}}]})
        }
    }
}

#[test]
fn signed_reasoning_survives_a_turn_through_every_agent() {
    for ((agent, provider), stream) in pairs().flat_map(|pair| [(pair, false), (pair, true)]) {
        let notes = &mut Notes::default();
        let mut translator = Translator::default();
        let (_, mut inbound) = translator.outbound(conversation([]), provider, notes);
        let answer = signed_answer(provider).to_string();
        let deltas = read_recorded_reply(provider, answer.as_bytes()).deltas();
        let for_agent = deltas.into_iter().filter_map(|delta| inbound.delta(delta, notes)).collect();
        let finished = inbound.finish();
        translator.remember(&finished);
        let written = write_answer(agent, for_agent, &json!({}), stream);
        assert!(!String::from_utf8_lossy(&written).contains("SIGNED"), "{agent} from {provider}");

        let next = write(agent, &conversation([read_recorded_reply(agent, &written).parts]));
        let sent = write(provider, &translator.outbound(read(agent, &next), provider, notes).0);
        assert_eq!(sent, write(provider, &conversation([finished.parts])), "{agent} to {provider}");
        for mark in ["Think.", "SIGNED1", "SIGNED2"] {
            assert_eq!(
                sent.to_string().matches(mark).count(),
                answer.matches(mark).count(),
                "{mark} in {sent}"
            );
        }
    }
}

fn thought(signature: &str) -> Part {
    Part::Reasoning(Reasoning { text: "Think.".into(), signature: Some(signature.into()) })
}

fn sh(id: &str, arguments: &str) -> Part {
    Part::ToolCall(call(id, "sh", arguments))
}

/// The model's turns as the provider gets them, after it gave `answers` and the agent sent `turns`.
fn restored(answers: &[Vec<Part>], turns: &[Vec<Part>]) -> (Vec<Vec<Part>>, Vec<String>) {
    let mut translator = Translator::default();
    for parts in answers {
        translator.remember(&Reply { parts: parts.to_vec(), stop: Some(Stop::End), ..Reply::default() });
    }
    let mut notes = Notes::default();
    let (Request { messages, .. }, _) =
        translator.outbound(conversation(turns.to_vec()), Protocol::Gemini, &mut notes);
    (messages.into_iter().skip(1).step_by(2).map(|message| message.parts).collect(), notes.into_vec())
}

#[test]
fn equal_turns_with_rewritten_ids_each_get_their_own_reasoning() {
    let (given, tidied) = (r#"{"b": 1, "a": 2}"#, r#"{"a":2,"b":1}"#);
    let answers = [
        vec![thought("cut"), sh("a", given)],
        vec![thought("1"), sh("b", given)],
        vec![sh("c", given)],
        vec![thought("3"), sh("d", given)],
    ];
    let (turns, notes) = restored(&answers, &["x", "y", "z"].map(|id| vec![sh(id, tidied)]));
    let expected =
        [vec![thought("1"), sh("x", tidied)], vec![sh("y", tidied)], vec![thought("3"), sh("z", tidied)]];
    assert_eq!((turns, notes), (expected.to_vec(), vec![]));
}

#[test]
fn what_the_agent_changed_stays_changed() {
    let answer = vec![thought("1"), text("Look."), sh("a", "{}"), thought("2"), sh("b", "{}")];
    let (turns, _) = restored(&[answer], &[vec![text("[cut]"), sh("a", r#"{"c":1}"#), sh("b", "{}")]]);
    assert_eq!(turns, [[thought("1"), text("[cut]"), sh("a", r#"{"c":1}"#), thought("2"), sh("b", "{}")]]);
}

#[test]
fn a_turn_with_no_call_is_found_by_its_text_and_gets_its_order_back() {
    let answer = vec![thought("1"), text("One. "), thought("2"), text("Two.\n")];
    assert_eq!(restored(std::slice::from_ref(&answer), &[vec![text("One.\nTwo.")]]).0, [answer]);
}

#[test]
fn foreign_reasoning_is_left_out_with_a_note() {
    let signed = Part::ToolCall(ToolCall { signature: Some("forged".into()), ..call("a", "sh", "{}") });
    let (turns, notes) = restored(&[], &[vec![thought("forged"), signed]]);
    assert_eq!(turns, [[sh("a", "{}")]]);
    assert!(notes[0].contains("left out"));
}

#[test]
fn the_oldest_answers_are_forgotten() {
    let large = Part::Reasoning(Reasoning { text: "x".repeat(24 << 20), signature: None });
    let answers = ["a", "b", "c"].map(|id| vec![large.clone(), sh(id, "{}")]);
    let (turns, _) = restored(&answers, &["a", "b", "c"].map(|id| vec![sh(id, "{}")]));
    assert_eq!(turns.iter().map(Vec::len).collect::<Vec<_>>(), [1, 2, 2]);
}
