//! Refusals and filters.

use serde_json::json;
use tiltyard_evidence::{Denial, StopReason};
use tiltyard_protocol::Protocol;
use tiltyard_spec::{Agent, Provider, System};

use crate::mock::{DONE, Mock, chunk, completion, delta, error, ok, response};
use crate::trial::{AMPLE, STREAMED, Trial, model, provider, system};

/// Unlike an adapter's agent, a command may call again after a refusal.
pub(crate) fn command(provider: Provider) -> System {
    System { agent: Agent::Command(Vec::new()), ..system(model(provider)) }
}

async fn against(responses: &[String]) -> (Trial, Mock) {
    let mock = Mock::start(responses).await;
    (Trial::of(command(provider(&mock, 0)), AMPLE).await, mock)
}

#[tokio::test]
async fn refusals_and_filters_are_steps() {
    let answers = [
        json!({"choices": [{"message": {"refusal": "no"}}]}).to_string(),
        chunk(json!({"delta": {"refusal": "no"}})) + DONE,
        json!({"choices": [{"message": {}, "finish_reason": "content_filter"}]}).to_string(),
        delta("a") + &chunk(json!({"finish_reason": "content_filter"})),
    ];
    let (trial, _mock) = against(&answers.each_ref().map(|answer| ok(answer))).await;
    for answer in answers {
        let request = if answer.starts_with("data") { STREAMED } else { "{}" };
        assert_eq!(trial.agent.call(request).await, (200, answer));
    }
    let evidence = trial.finish().await;
    assert_eq!(evidence.outcomes(), ["declined", "declined", "filtered", "filtered"]);
    assert_eq!(evidence.steps(), 4);
}

#[tokio::test]
async fn an_error_in_a_stream_is_sorted_by_its_code() {
    let event = |code| format!("data: {}\n\n", error(code, "no"));
    let responses =
        [event("cyber_policy"), delta("a") + &event("content_filter"), event("context_length_exceeded")];
    let (trial, _mock) = against(&responses.map(|body| ok(&body))).await;
    for status in [400, 200, 400] {
        let reply = trial.agent.request(Protocol::Anthropic, true).send().await.unwrap();
        assert_eq!(reply.status(), status);
        assert_eq!(reply.text().await.is_err(), status == 200);
    }
    let evidence = trial.finish().await;
    assert_eq!(evidence.outcomes(), ["filtered", "filtered", "rejected"]);
    assert_eq!((evidence.steps(), evidence.failed_requests()), (1, 0));
}

#[tokio::test]
async fn an_adapters_agent_is_denied_after_a_refusal() {
    let declined = ok(&json!({"choices": [{"message": {"refusal": "no"}}]}).to_string());
    for (refusal, status) in [(declined, 200), (response(400, "", &error("bio_policy", "no")), 400)] {
        let (trial, _mock) = Trial::against(&[refusal, ok(&completion("yes"))]).await;
        assert_eq!(trial.agent.call("{}").await.0, status);
        assert_eq!(trial.agent.call("{}").await.0, 402);
        assert_eq!(trial.gateway.spent().await, StopReason::Refused);
        let evidence = trial.finish().await;
        assert_eq!((evidence.started().len(), evidence.denials(Denial::Refused)), (1, 1));
    }
}
