use serde_json::{Value, json};
use tiltyard_evidence::StopReason;
use tiltyard_spec::{Provider, Reply, Script, ToolCall};

use crate::mock::DONE;
use crate::trial::{STREAMED, Trial};

async fn playing(replies: Vec<Reply>, steps: u32) -> Trial {
    Trial::start(Provider::Scripted(Script { replies, ..Script::default() }), steps, None).await
}

fn text(text: &str) -> Reply {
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
        let choice = choice(&trial, json!({"tools": tools})).await;
        let function = json!({"name": name, "arguments": json!({argument: "id"}).to_string()});
        assert_eq!(choice["message"]["tool_calls"][0]["function"], function);
        assert_eq!(choice["finish_reason"], "tool_calls");
    }
}

#[tokio::test]
async fn a_stream_has_numbered_tool_calls_and_a_finish_reason() {
    let tool_calls = vec![ToolCall { name: "edit".into(), arguments: json!({}) }];
    let trial = playing(vec![Reply { tool_calls, ..shell() }], 9).await;
    let (_, stream) = trial.agent.call(STREAMED).await;
    let events = stream.strip_suffix(DONE).unwrap().split_terminator("\n\n");
    let chunks: Vec<Value> =
        events.map(|event| serde_json::from_str(&event["data: ".len()..]).unwrap()).collect();
    let [first, last] = &chunks[..] else { panic!("{stream}") };
    let function = json!({"name": "edit", "arguments": "{}"});
    let second = json!({"id": "call_0_1", "index": 1, "type": "function", "function": function});
    assert_eq!(first["choices"][0]["delta"]["tool_calls"][1], second);
    assert_eq!(last["choices"][0]["finish_reason"], "tool_calls");
    assert!(trial.finish().await.ends()[0].1.output > 0);
}
