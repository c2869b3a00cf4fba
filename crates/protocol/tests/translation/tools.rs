//! Tool names, free-form tools and call ids.

use std::collections::HashSet;

use proptest::collection::hash_set;
use proptest::prelude::*;
use serde_json::json;
use tiltyard_protocol::{
    Delta, Inbound, Notes, Part, Protocol, Request, Tool, ToolCall, ToolChoice, ToolInput, Translator,
};

use crate::{call, conversation, seeded};

fn for_agent(inbound: &mut Inbound, call: ToolCall) -> ToolCall {
    let Some(Delta::ToolCall(call)) = inbound.delta(Delta::ToolCall(call), &mut Notes::default()) else {
        panic!()
    };
    call
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn flat_names_are_plain_and_distinct_and_lead_back(
        names in hash_set((prop::option::of("a|a_|é"), "(a__|_|1|\\.|x{62})?[ab]{0,3}"), 1..24)
    ) {
        let tools: Vec<_> = names.into_iter().map(|(namespace, name)| {
            Tool { namespace, name, description: String::new(), input: ToolInput::Schema(json!({})) }
        }).collect();
        let request = Request { tools: tools.clone(), ..Request::default() };
        let (sent, mut inbound) = Translator::default().outbound(request, Protocol::Gemini, &mut Notes::default());
        for (flat, tool) in sent.tools.iter().zip(tools) {
            let is_plain = flat.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            prop_assert!(is_plain && (1..=64).contains(&flat.name.len()) && flat.namespace.is_none());
            if tool.namespace.is_none() && tool.name.starts_with('a') {
                prop_assert_eq!(&flat.name, &tool.name);
            }
            let back = for_agent(&mut inbound, call("", &flat.name, "{}"));
            prop_assert_eq!((back.namespace, back.name), (tool.namespace, tool.name));
        }
    }
}

#[test]
fn a_free_form_tool_is_a_function_for_the_provider_only() {
    let namespace = Some("functions".to_owned());
    let own =
        |id| ToolCall { namespace: namespace.clone(), freeform: true, ..call(id, "exec", "say(\"hi\")") };
    let flat = |id| call(id, "functions__exec", r#"{"input":"say(\"hi\")"}"#);
    let input = ToolInput::Freeform { grammar: Some(json!({"syntax": "lark", "definition": "start: /.+/"})) };
    let request = Request {
        tools: vec![Tool {
            namespace: namespace.clone(),
            name: "exec".into(),
            description: "Runs.".into(),
            input,
        }],
        tool_choice: Some(ToolChoice::Named("exec".into())),
        ..conversation([vec![Part::ToolCall(own("a"))]])
    };
    let mut notes = Notes::default();
    let (sent, mut inbound) = Translator::default().outbound(request, Protocol::Anthropic, &mut notes);
    assert_eq!(sent.tool_choice, Some(ToolChoice::Named("functions__exec".into())));
    assert_eq!(sent.messages[1].parts, [Part::ToolCall(flat("a"))]);
    assert!(sent.tools[0].description.ends_with("lark grammar:\nstart: /.+/"));
    assert!(
        matches!(&sent.tools[0].input, ToolInput::Schema(schema) if schema["required"] == json!(["input"]))
    );
    assert!(notes.into_vec().iter().any(|note| note.contains("grammar")));
    assert_eq!(for_agent(&mut inbound, flat("b")), own("b"));
    assert_eq!(for_agent(&mut inbound, call("c", "functions__exec", "say(\"hi\")")), own("c"));
}

#[test]
fn missing_and_repeated_ids_are_replaced_the_same_way_each_time() {
    let ids = || {
        let translator = Translator::default();
        let request = conversation([vec![Part::ToolCall(call("call_0", "sh", "{}"))]]);
        [(); 2].map(|()| {
            let (_, mut inbound) =
                translator.outbound(request.clone(), Protocol::Gemini, &mut Notes::default());
            ["", "", "call_0"].map(|id| for_agent(&mut inbound, call(id, "sh", "{}")).id)
        })
    };
    assert_eq!(ids(), ids());
    let distinct: HashSet<_> = ids().into_iter().flatten().collect();
    assert!(distinct.len() == 6 && distinct.iter().all(|id| (1..=40).contains(&id.len()) && id != "call_0"));
}

#[test]
fn a_long_id_is_shortened_for_chat_and_keeps_its_result() {
    let request = conversation([vec![Part::ToolCall(call(&"x".repeat(41), "sh", "{}"))]]);
    let (sent, _) = Translator::default().outbound(request, Protocol::OpenAiChat, &mut Notes::default());
    let (Part::ToolCall(call), Part::ToolResult(result)) =
        (&sent.messages[1].parts[0], &sent.messages[2].parts[0])
    else {
        panic!()
    };
    assert!(call.id.len() <= 40 && call.id == result.call_id);
}
