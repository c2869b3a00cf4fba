//! No JSON makes a reader panic. Random JSON would get past no first check, so sound bodies are damaged.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};
use tiltyard_protocol::{Edits, Notes, Protocol, Translator, read_recorded_reply, sse, write_answer};

use crate::{route, samples, seeded, write};

fn any_json() -> impl Strategy<Value = Value> {
    let word = "type|role|text|index|content|parts|id|error|function|tool_use|message|assistant|data:|é|";
    let odd = vec![json!(null), json!(true), json!(-1), json!(0), json!(u64::MAX), json!(1e300)];
    prop_oneof![prop::sample::select(odd), word.prop_map(Value::from)].prop_recursive(
        3,
        12,
        3,
        move |inner| {
            prop_oneof![
                vec(inner.clone(), 0..3).prop_map(Value::from),
                vec((word, inner), 0..3).prop_map(Value::from_iter),
            ]
        },
    )
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    let items = value.as_array().into_iter().flatten().enumerate().map(|(key, item)| (key.to_string(), item));
    for (key, item) in
        items.chain(value.as_object().into_iter().flatten().map(|(key, item)| (key.clone(), item)))
    {
        pointers(item, format!("{at}/{key}"), found);
    }
    found.push(at);
}

fn damaged(mut value: Value, damage: &[(Index, Value)]) -> Value {
    for (place, with) in damage {
        let mut found = Vec::new();
        pointers(&value, String::new(), &mut found);
        *value.pointer_mut(place.get::<String>(&found)).unwrap() = with.clone();
    }
    value
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_damaged_request_is_read_or_refused(request in samples::request(), damage in vec((any::<Index>(), any_json()), 1..4)) {
        let notes = &mut Notes::default();
        for agent in Protocol::ALL {
            let codec = agent.codec();
            let mut body = damaged(write(agent, &request), &damage);
            // The trajectory reads bodies that were not vetted.
            let _ = codec.read_request(&body, &route(agent), notes);
            if codec.vet(&mut body, &[], notes).is_err() {
                continue;
            }
            prop_assert_eq!(codec.vet(&mut body, &[], notes), Ok(false), "{}", agent);
            if let Ok(request) = codec.read_request(&body, &route(agent), notes) {
                for provider in Protocol::ALL {
                    let (outbound, _) = Translator::default().outbound(request.clone(), provider, notes);
                    if let Ok(mut sent) = provider.codec().write_request(&outbound, notes) {
                        let vetted = provider.codec().vet(&mut sent, &[], notes);
                        prop_assert_eq!(vetted, Ok(false), "{} to {}: {}", agent, provider, sent);
                    }
                }
            }
            codec.edit(&mut body, &Edits { model: "m", system_prompt: Some("s"), max_output: Some(50) }, notes);
            prop_assert!(codec.most_output(&body).is_some_and(|most| most <= 50), "{}: {}", agent, body);
        }
    }

    #[test]
    fn a_damaged_answer_is_read_and_written(reply in samples::reply(), damage in vec((any::<Index>(), any_json()), 1..6)) {
        for provider in Protocol::ALL {
            let body = json!({"stream_options": {"include_usage": true}});
            let [whole, stream] = [false, true].map(|stream| write_answer(provider, reply.clone(), &body, stream));
            let whole = damaged(serde_json::from_slice(&whole).unwrap(), &damage).to_string();
            let events = str::from_utf8(&stream).unwrap().split("\n\n").filter_map(|event| sse::field(event, "data"));
            let events = damaged(events.filter_map(|data| data.parse::<Value>().ok()).collect(), &damage);
            let stream = events.as_array().into_iter().flatten().map(|data| format!("data: {data}\n\n")).collect();
            for answer in [whole, stream] {
                let read = read_recorded_reply(provider, answer.as_bytes());
                for agent in Protocol::ALL {
                    write_answer(agent, read.clone(), &damage[0].1, true);
                    let whole = write_answer(agent, read.clone(), &damage[0].1, false);
                    prop_assert!(serde_json::from_slice::<Value>(&whole).unwrap().is_object());
                }
            }
        }
    }
}
