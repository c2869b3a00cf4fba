use tiltyard_evidence::{Denial, StopReason};

use crate::mock::{DONE, Mock, PAUSE, completion, delta, ok, response};
use crate::trial::{STREAMED, Trial, provider};

#[tokio::test(flavor = "multi_thread")]
async fn fifty_parallel_calls_against_five_steps_reach_the_provider_five_times() {
    let mock = Mock::start(&[ok(&format!("{PAUSE}{}{PAUSE}{DONE}", delta("a")))]).await;
    let trial = Trial::start(provider(&mock, 0), 5, None).await;
    let mut calls = trial.agent.call_at_once(50, STREAMED);
    mock.wait_for(5).await;
    assert!(calls.try_join_next().is_none(), "denied while the budget was only reserved");
    mock.go_on();
    for _ in 0..45 {
        assert_eq!(calls.join_next().await.unwrap().unwrap().0, 402);
    }
    assert_eq!(trial.stop_reason(), None, "five answers are still on their way");
    mock.go_on();
    assert_eq!(trial.gateway.spent().await, StopReason::StepLimit);

    let evidence = trial.finish().await;
    assert_eq!(calls.join_all().await, vec![(200, delta("a") + DONE); 5]);
    assert_eq!((mock.requests().len(), evidence.steps(), evidence.denials(Denial::StepLimit)), (5, 5, 45));
}

#[tokio::test]
async fn a_failed_call_leaves_its_step_to_a_waiting_one() {
    let mock = Mock::start(&[response(500, "", ""), response(400, "", ""), ok(&completion("hi"))]).await;
    let trial = Trial::start(provider(&mock, 0), 1, None).await;
    let replies = trial.agent.call_at_once(4, "{}").join_all().await;
    let mut statuses: Vec<_> = replies.into_iter().map(|(status, _)| status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 400, 402, 500]);
}

#[tokio::test]
async fn an_agent_is_stopped_only_once_it_asks_for_more() {
    for (steps, tokens, reason) in [(2, None, StopReason::StepLimit), (9, Some(200), StopReason::TokenLimit)]
    {
        let mock = Mock::start(&[ok(&completion("hi"))]).await;
        let trial = Trial::start(provider(&mock, 0), steps, tokens).await;
        for status in [200, 200, 402] {
            assert_eq!(trial.stop_reason(), None);
            assert_eq!(trial.agent.call("{}").await.0, status);
        }
        assert_eq!(trial.gateway.spent().await, reason);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_calls_overshoot_the_tokens_by_less_than_one_call() {
    for body in ["{}", r#"{"max_tokens": 1}"#] {
        let mock = Mock::start(&[ok(&completion("hi"))]).await;
        let trial = Trial::start(provider(&mock, 0), 100, Some(450)).await;
        trial.agent.call_at_once(30, body).join_all().await;
        assert_eq!(trial.gateway.spent().await, StopReason::TokenLimit);
        assert_eq!((mock.requests().len(), trial.finish().await.denials(Denial::TokenLimit)), (5, 25));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn rejected_calls_are_capped() {
    let (trial, mock) = Trial::against(&[response(400, "", "")]).await;
    for _ in 0..34 {
        trial.agent.call_at_once(30, r#"{"model": "m"}"#).join_all().await;
    }
    assert_eq!((mock.requests().len(), trial.finish().await.denials(Denial::BadRequest)), (1_000, 20));
}
