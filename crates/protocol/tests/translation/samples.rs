//! Requests and replies that all four protocols can hold.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use serde_json::json;
use tiltyard_evidence::Tokens;
use tiltyard_protocol::{Media, Part, Reasoning, Reply, Request, Stop, Tool, ToolChoice, ToolInput};

use crate::{call, conversation};

/// Never blank, and with what JSON and event streams must escape.
fn words() -> impl Strategy<Value = String> {
    r#"[a-z]([a-z "\\\n\r\t{}:é語🙂\u{2028}]|data: |\[DONE\]){0,12}"#
}

/// Text, calls or both. `stem` keeps its ids apart from those of other turns.
fn turn(stem: usize) -> impl Strategy<Value = Vec<Part>> {
    (words(), any::<bool>(), vec((0..2, words(), any::<i32>()), 0..4)).prop_map(
        move |(text, speaks, calls)| {
            let text = (speaks || calls.is_empty()).then_some(Part::Text(text));
            let calls = calls.into_iter().enumerate().map(|(index, (tool, word, number))| {
                let arguments = json!({"word": word, "more": [number, {"url": null}]}).to_string();
                Part::ToolCall(call(&format!("call_{stem}_{index}"), &format!("tool{tool}"), &arguments))
            });
            text.into_iter().chain(calls).collect()
        },
    )
}

pub(crate) fn reply() -> impl Strategy<Value = Reply> {
    (option::of(words()), turn(0), any::<bool>(), [0..9000u64, 0..9000, 0..9000, 0..9000]).prop_map(
        |(thought, turn, is_cut, [fresh, cached, said, reasoning])| {
            let thought = thought.map(|text| Part::Reasoning(Reasoning { text, signature: None }));
            let stop = match turn.last() {
                Some(Part::ToolCall(_)) => Stop::ToolCalls,
                _ if is_cut => Stop::Length,
                _ => Stop::End,
            };
            let usage = Tokens {
                input: fresh + cached,
                cached,
                output: said + reasoning,
                reasoning,
                ..Tokens::default()
            };
            let parts = thought.into_iter().chain(turn).collect();
            Reply {
                id: "id".into(),
                model: "m-1".into(),
                parts,
                stop: Some(stop),
                usage: Some(usage),
                error: None,
            }
        },
    )
}

pub(crate) fn request() -> impl Strategy<Value = Request> {
    let choices =
        vec![ToolChoice::Auto, ToolChoice::None, ToolChoice::Required, ToolChoice::Named("tool1".into())];
    let settings = (option::of(prop::sample::select(choices)), 100..9000u64, option::of(0..=4u8));
    let turns = (0..4usize).prop_flat_map(|count| (0..count).map(turn).collect::<Vec<_>>());
    (option::of(words()), turns, words(), any::<bool>(), settings).prop_map(
        |(system, turns, description, has_image, (tool_choice, max_output, quarters))| {
            let tool = |name: &str| Tool {
                namespace: None,
                name: name.into(),
                description: description.clone(),
                input: ToolInput::Schema(
                    json!({"type": "object", "properties": {"word": {"type": "string"}}}),
                ),
            };
            let mut request = conversation(turns);
            let image = Media { mime_type: "image/png".into(), base64: "AAE+/w==".into() };
            request.messages[0].parts.extend(has_image.then_some(Part::Media(image)));
            Request {
                system: system.into_iter().collect(),
                tools: vec![tool("tool0"), tool("tool1")],
                tool_choice,
                max_output: Some(max_output),
                temperature: quarters.map(|quarters| f64::from(quarters) / 4.0),
                ..request
            }
        },
    )
}
