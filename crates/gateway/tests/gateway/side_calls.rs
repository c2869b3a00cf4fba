use serde_json::Value;
use tiltyard_evidence::{Budget, Event};
use tiltyard_protocol::Protocol;
use tiltyard_spec::System;

use crate::scripted::{script, text};
use crate::trial::{AMPLE, Trial, fetch, model, system};

pub(crate) fn call(trial: &Trial, class: &str) -> reqwest::RequestBuilder {
    trial.agent.request(Protocol::Anthropic, false).header("x-claude-code-request-class", class)
}

#[tokio::test]
async fn a_side_call_takes_no_step_no_reply_and_no_system_prompt() {
    for speaks in [Protocol::Anthropic, Protocol::OpenAiChat] {
        let model = model(script(vec![text("first"), text("second")], Some(speaks)));
        let trial =
            Trial::of(System { system_prompt: Some("Be brief.".into()), ..system(model) }, AMPLE).await;
        for (class, expected) in
            [("main", "first"), ("compaction", r#"{"note": "Nothing to add."}"#), ("subagent", "second")]
        {
            let (_, body) = fetch(call(&trial, class)).await;
            assert_eq!(body.parse::<Value>().unwrap()["content"][0]["text"], expected);
        }
        assert_eq!(*trial.gateway.steps().borrow(), 2);
        let evidence = trial.finish().await;
        let calls = evidence.started().into_iter().map(|start| {
            let is_overridden =
                start.forwarded.as_ref().is_some_and(|body| evidence.text(body).contains("Be brief."));
            (start.kind.as_deref(), start.side, is_overridden)
        });
        let expected =
            [(None, false, true), (Some("compaction"), true, false), (Some("subagent"), false, true)];
        assert_eq!(calls.collect::<Vec<_>>(), expected);
        assert!(evidence.ends()[1].1.total() > 0);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_side_calls_past_their_cap_use_up_the_steps() {
    let budget = Budget { steps: 3, side_calls: 4, ..AMPLE };
    let trial = Trial::of(system(model(script(Vec::new(), None))), budget).await;
    futures_util::future::join_all((0..30).map(|_| fetch(call(&trial, "compaction")))).await;
    let evidence = trial.finish().await;
    let side = evidence.count(|event| matches!(event, Event::CallAnswered { step: None, .. }));
    assert_eq!((side, evidence.started().len()), (4, 7));
}
