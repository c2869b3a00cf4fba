use serde_json::json;
use tiltyard_evidence::{Budget, Denial, Prices, StopReason, Tokens};
use tiltyard_gateway::{Client, SpendCap};
use tiltyard_protocol::{Protocol, read_recorded_reply};
use tiltyard_spec::{Model, Provider, Remote, System};

use crate::mock::{Mock, PAUSE, chunk, completion, ok};
use crate::samples;
use crate::trial::{AMPLE, STREAMED, Trial, fetch, model, remote, system};

const PRICES: Prices = Prices { input: 2.0, output: 10.0, cache_read: Some(0.5), cache_write: Some(2.5) };

fn priced(mock: &Mock, protocol: Protocol) -> System {
    system(Model { prices: Some(PRICES), ..model(Provider::Remote(remote(&mock.url, protocol))) })
}

#[tokio::test]
async fn the_same_usage_in_every_protocol_gives_the_same_totals_and_cost() {
    for provider in Protocol::ALL {
        // In millionths: 300 × 2 + 600 × 0.5 + 100 × 2.5 + 80 × 10, and with no cache write 400 × 2 + 300 + 800.
        let (cache_write, millionths) = if provider == Protocol::Gemini { (0, 1900) } else { (100, 1950) };
        let used =
            Tokens { input: 1000, cached: 600, cache_write, output: 80, reasoning: 30, estimated: false };
        for provider_streams in [true, false] {
            let answer = samples::answer(provider, provider_streams);
            let mock = Mock::start(&[ok(&answer)]).await;
            let cost = f64::from(8 * millionths) / 1e6;
            let trial = Trial::of(priced(&mock, provider), Budget { cost: Some(cost), ..AMPLE }).await;
            for (agent, stream) in Protocol::ALL.into_iter().flat_map(|agent| [(agent, true), (agent, false)])
            {
                let (status, body) = fetch(trial.agent.request(agent, stream)).await;
                let case = format!("{provider} ({provider_streams}) to {agent} ({stream}): {body}");
                assert_eq!((status, body.starts_with('{')), (200, !stream), "{case}");
                assert!(body == answer || (agent, stream) != (provider, provider_streams), "{case}");
                let reply = read_recorded_reply(agent, body.as_bytes());
                let cache_write = if agent == Protocol::Gemini { 0 } else { cache_write };
                assert_eq!(reply.text(), "hello", "{case}");
                assert_eq!(reply.usage, Some(Tokens { cache_write, ..used }), "{case}");
            }
            assert_eq!(fetch(trial.agent.request(provider, false)).await.0, 402);
            assert_eq!(trial.gateway.spent().await, StopReason::CostLimit);

            let (evidence, mut total) = (trial.finish().await, Tokens::default());
            for end in evidence.ended() {
                assert_eq!((end.tokens, end.model.as_deref(), end.partial), (used, Some("m-1"), false));
                total += end.tokens;
            }
            assert_eq!((total.input, total.cached, total.output, total.reasoning), (8000, 4800, 640, 240));
            assert_eq!(PRICES.cost(&total), Some(cost));
        }
    }
}

#[tokio::test]
async fn a_cut_stream_keeps_the_input_that_was_reported_and_estimates_its_output() {
    let whole = samples::answer(Protocol::Anthropic, true);
    let cut = &whole[..whole.find("event: message_delta").unwrap()];
    let (trial, _mock) = Trial::speaking(Protocol::Anthropic, &[ok(cut)]).await;
    assert!(trial.agent.request(Protocol::Gemini, true).send().await.unwrap().text().await.is_err());
    let evidence = trial.finish().await;
    let tokens =
        Tokens { input: 1000, cached: 600, cache_write: 100, output: 2, reasoning: 0, estimated: true };
    assert_eq!((evidence.ends()[0].1, evidence.ended()[0].partial, evidence.steps()), (tokens, true, 1));
}

#[tokio::test]
async fn half_a_tool_call_is_passed_on_and_counted() {
    let piece =
        |text| chunk(json!({"delta": {"tool_calls": [{"index": 0, "function": {"arguments": text}}]}}));
    let (trial, _mock) = Trial::against(&[ok(&(piece("{\"a\":\"12") + &piece("3456") + PAUSE))]).await;
    assert!(trial.agent.send(STREAMED).await.chunk().await.unwrap().is_some());
    assert_eq!(trial.finish_within(std::time::Duration::ZERO).await.ends()[0].1.output, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_trials_at_once_overshoot_the_spend_cap_by_less_than_one_call() {
    // Each call costs 30 × 2 + 60 × 0.5 + 10 × 10 = 190 millionths, which is more than the second body allows
    // for. 4,000 millionths are left: room for 21 calls and a part of one more.
    for body in ["{}", r#"{"max_tokens": 1}"#, r#"{"max_tokens": 50}"#] {
        let mock = Mock::start(&[ok(&completion("hi"))]).await;
        let client = Client::new(Some(SpendCap { cap: 0.005, spent: 0.001 })).unwrap();
        let mut trials = Vec::new();
        for index in 0..16 {
            let system = priced(&mock, Protocol::OpenAiChat);
            let model = Model { name: format!("model-{}", index % 2), ..Model::clone(&system.model) };
            trials.push(Trial::in_run(&client, &System { model: model.into(), ..system }, AMPLE, None).await);
        }
        assert!(!client.is_cap_reached());
        let calls = trials.iter().map(|trial| trial.agent.call_at_once(4, body).join_all());
        futures_util::future::join_all(calls).await;
        assert_eq!((mock.requests().len(), client.is_cap_reached()), (22, true));

        let mut denied = 0;
        for trial in trials {
            assert_eq!(trial.agent.call(body).await.0, 402);
            assert_eq!(trial.gateway.spent().await, StopReason::SpendLimit);
            denied += trial.finish().await.denials(Denial::SpendLimit);
        }
        assert_eq!(denied, 16 * 5 - 22);
    }
}

#[tokio::test]
async fn a_call_abandoned_at_the_provider_costs_the_cap_its_worst_case() {
    // Each could cost a little over 100 × 10 millionths, so the second call spends the cap.
    let mock = Mock::start(&[PAUSE.into()]).await;
    let client = Client::new(Some(SpendCap { cap: 0.002, spent: 0.0 })).unwrap();
    for sent in 1..=2 {
        let trial = Trial::in_run(&client, &priced(&mock, Protocol::OpenAiChat), AMPLE, None).await;
        let _call = trial.agent.call_at_once(1, r#"{"max_tokens": 100}"#);
        mock.wait_for(sent).await;
        let evidence = trial.finish_within(std::time::Duration::ZERO).await;
        let input = mock.requests()[0].1.len().div_ceil(4) as u64;
        assert_eq!(evidence.ends()[0].1, Tokens { input, estimated: true, ..Tokens::default() });
        assert_eq!((evidence.steps(), client.is_cap_reached()), (0, sent == 2));
    }
}

#[tokio::test]
async fn the_usage_of_failed_and_retried_requests_adds_up() {
    let protocol = Protocol::OpenAiResponses;
    let sound = samples::answer(protocol, false);
    let failed = |code, has_output: bool| {
        let mut body: serde_json::Value = sound.parse().unwrap();
        (body["status"], body["error"]) = (json!("failed"), json!({"code": code, "message": "no"}));
        if !has_output {
            body["output"] = json!([]);
        }
        ok(&body.to_string())
    };
    for (responses, outcome, steps, requests) in [
        (vec![failed("server_error", false), ok(&sound)], "completed", 1, 2),
        (vec![failed("server_error", true)], "failed", 1, 2),
        (vec![failed("server_error", false)], "failed", 0, 2),
        (vec![failed("cyber_policy", true)], "filtered", 1, 1),
    ] {
        let mock = Mock::start(&responses).await;
        let provider = Provider::Remote(Remote { retries: 1, ..remote(&mock.url, protocol) });
        let trial = Trial::start(provider, 9, Some(1_000)).await;
        fetch(trial.agent.request(protocol, false)).await;
        assert_eq!(fetch(trial.agent.request(protocol, false)).await.0, 402);
        let evidence = trial.finish().await;
        let Tokens { input, output, .. } = evidence.ends()[0].1;
        assert_eq!((input, output), (1000 * requests, 80 * requests));
        assert_eq!((evidence.outcomes(), evidence.steps()), (vec![outcome.to_owned()], steps));
    }
}
