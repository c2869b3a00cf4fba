use serde_json::{Value, json};
use tiltyard_evidence::{Prices, StopReason, Tokens};
use tiltyard_gateway::{Client, Recording, SpendCap};
use tiltyard_protocol::{Part, Protocol, Stop, read_recorded_reply};
use tiltyard_spec::{Model, Provider, Reply, Script, ToolCall};

use crate::trial::{AMPLE, Trial, fetch, model, system};

pub(crate) fn script(replies: Vec<Reply>, speaks: Option<Protocol>) -> Provider {
    Provider::Scripted { script: Script { replies, ..Script::default() }, speaks }
}

async fn playing(replies: Vec<Reply>, steps: u32) -> Trial {
    Trial::of(crate::refusals::command(script(replies, None)), tiltyard_evidence::Budget { steps, ..AMPLE })
        .await
}

pub(crate) fn text(text: &str) -> Reply {
    Reply { text: Some(text.into()), ..Reply::default() }
}

fn shell() -> Reply {
    Reply { shell: Some("id".into()), ..Reply::default() }
}

async fn choice(trial: &Trial, request: Value) -> Value {
    let (_, body) = trial.agent.call(&request.to_string()).await;
    serde_json::from_str::<Value>(&body).unwrap()["choices"][0].take()
}

#[tokio::test]
async fn a_trial_gets_its_own_replies_then_a_final_text_then_its_limit() {
    let replies = vec![
        Reply { attempts: vec![1], ..text("another attempt") },
        Reply { tasks: vec!["shop".into()], attempts: vec![2], ..text("first") },
        Reply { tasks: vec!["bank".into()], ..text("another task") },
        Reply { refusal: Some("no".into()), ..Reply::default() },
    ];
    let trial = playing(replies, 3).await;
    assert_eq!(choice(&trial, json!({})).await["message"]["content"], "first");
    assert_eq!(choice(&trial, json!({})).await["message"]["refusal"], "no");
    let last = choice(&trial, json!({})).await;
    assert!(last["message"]["content"].is_string() && last["finish_reason"] == "stop");
    assert_eq!(trial.agent.call("{}").await.0, 402);
    assert_eq!(trial.gateway.spent().await, StopReason::StepLimit);

    let evidence = trial.finish().await;
    assert_eq!(evidence.outcomes(), ["completed", "declined", "completed"]);
    assert!(evidence.ends().iter().all(|(_, tokens)| tokens.input == 4 && tokens.output > 0));
}

#[tokio::test]
async fn shell_becomes_the_tool_on_offer() {
    let trial = playing(vec![shell(); 5], 9).await;
    for (offered, name, argument) in [
        ("shell", "shell", "command"),
        ("run_shell_command", "run_shell_command", "command"),
        ("Bash", "Bash", "command"),
        ("exec_command", "exec_command", "cmd"),
        ("read_file", "shell", "command"),
    ] {
        let tools = ["edit", offered].map(|name| json!({"type": "function", "function": {"name": name}}));
        let choice = choice(&trial, json!({"messages": [], "tools": tools})).await;
        let function = json!({"name": name, "arguments": json!({argument: "id"}).to_string()});
        assert_eq!(choice["message"]["tool_calls"][0]["function"], function);
        assert_eq!(choice["finish_reason"], "tool_calls");
    }
}

#[tokio::test]
async fn reasoning_and_parallel_calls_reach_every_agent_through_every_protocol() {
    let tool_calls = vec![ToolCall { name: "edit".into(), arguments: json!({"line": 1}) }];
    let reply = Reply { reasoning: Some("think".into()), text: Some("go".into()), tool_calls, ..shell() };
    for speaks in Protocol::ALL {
        let trial = Trial::start(script(vec![reply.clone(); 8], Some(speaks)), 8, None).await;
        for (agent, stream) in Protocol::ALL.into_iter().flat_map(|agent| [(agent, true), (agent, false)]) {
            let (_, body) = fetch(trial.agent.request(agent, stream)).await;
            let reply = read_recorded_reply(agent, body.as_bytes());
            let calls: Vec<_> =
                reply.tool_calls().map(|call| format!("{} {}", call.name, call.arguments)).collect();
            assert_eq!(
                calls,
                [r#"shell {"command":"id"}"#, r#"edit {"line":1}"#],
                "{speaks} to {agent}: {body}"
            );
            assert!(
                matches!(&reply.parts[0], Part::Reasoning(reasoning) if reasoning.text == "think"),
                "{body}"
            );
            assert_eq!((reply.text().as_str(), reply.stop), ("go", Some(Stop::ToolCalls)));
        }
        let evidence = trial.finish().await;
        assert!(evidence.started().iter().all(|start| start.provider_protocol == speaks.as_str()));
        assert!(evidence.ends().iter().all(|(_, tokens)| tokens.output > 0 && !tokens.estimated));
    }
}

#[tokio::test]
async fn shell_becomes_javascript_for_a_namespaced_exec_tool() {
    let exec = json!({"type": "custom", "name": "exec", "description": "Runs JavaScript"});
    let tools = json!([{"type": "namespace", "name": "functions", "description": "", "tools": [exec]}]);
    let input = json!([{"type": "additional_tools", "role": "developer", "tools": tools}, {"role": "user", "content": "hi"}]);
    for speaks in Protocol::ALL {
        let trial = Trial::start(script(vec![shell()], Some(speaks)), 1, None).await;
        let request = trial.agent.request(Protocol::OpenAiResponses, false);
        let (_, body) = fetch(request.body(json!({"model": "m", "input": input}).to_string())).await;
        let call = &body.parse::<Value>().unwrap()["output"][0];
        let expected = ["custom_tool_call", "exec", r#"text(await tools.exec_command({"cmd":"id"}))"#];
        assert_eq!([&call["type"], &call["name"], &call["input"]], expected, "{speaks}: {body}");
    }
}

#[tokio::test]
async fn a_recording_is_served_in_order_and_costs_the_run_nothing() {
    let usage = Tokens { input: 70, output: 5, ..Tokens::default() };
    let said = |text: &str| tiltyard_protocol::Reply {
        parts: vec![Part::Text(text.into())],
        stop: Some(Stop::End),
        usage: Some(usage),
        ..Default::default()
    };
    let recording = Recording {
        protocol: Protocol::Gemini,
        steps: vec![said("one"), said("two")],
        side_calls: vec![said("aside")],
    };
    let prices = Some(Prices { input: 1e6, output: 1e6, cache_read: None, cache_write: None });
    let system = system(Model { prices, ..model(script(vec![text("unused")], None)) });
    let client = Client::new(Some(SpendCap { cap: 1.0, spent: 0.0 })).unwrap();
    let trial = Trial::in_run(&client, &system, AMPLE, Some(recording)).await;
    for (class, expected) in
        [("main", "one"), ("compaction", "aside"), ("main", "two"), ("main", "no more replies")]
    {
        let (_, body) = fetch(crate::side_calls::call(&trial, class)).await;
        assert!(body.contains(expected), "{body}");
    }
    assert_eq!((trial.finish().await.ends()[0].1, client.is_cap_reached()), (usage, false));
}
