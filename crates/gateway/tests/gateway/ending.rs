use std::time::Duration;

use tiltyard_evidence::{Denial, Tokens};
use tokio::net::TcpStream;

use crate::mock::{DONE, Mock, PAUSE, USAGE, completion, delta, ok, response};
use crate::trial::{STREAMED, Trial, provider};

#[tokio::test]
async fn a_call_is_a_step_with_its_usage_after_the_agent_hangs_up() {
    for answer in [format!("{PAUSE}{}", completion("hi")), format!("{}{PAUSE}{USAGE}{DONE}", delta("a"))] {
        let (trial, mock) = Trial::against(&[ok(&answer)]).await;
        let mut calls = trial.agent.call_at_once(1, STREAMED);
        mock.wait_for(1).await;
        calls.shutdown().await;
        // The gateway learns of the closed connection before it can answer a later one.
        assert_eq!(trial.agent.call("").await.0, 400);
        let (evidence, ()) = tokio::join!(trial.finish(), async { mock.go_on() });
        assert_eq!((evidence.steps(), evidence.outcomes()), (1, vec!["completed".into()]));
        assert!(matches!(evidence.ends()[0].1, Tokens { input: 90, output: 10, .. }));
        assert!(evidence.ended()[0].partial);
    }
}

#[tokio::test]
async fn finishing_abandons_what_outlasts_its_patience() {
    let (trial, mock) = Trial::against(&[ok(&(delta("1234") + PAUSE)), PAUSE.into()]).await;
    let (agent, streaming) = (trial.agent.clone(), trial.agent.send(STREAMED).await);
    let _idle = TcpStream::connect(agent.address).await.unwrap();
    let unanswered = agent.call_at_once(1, "{}");
    mock.wait_for(2).await;
    let evidence = trial.finish_within(Duration::from_millis(100)).await;
    drop(unanswered);

    assert!(streaming.text().await.is_err());
    assert_eq!(evidence.outcomes(), ["abandoned"; 2]);
    assert_eq!(evidence.ended().iter().filter(|end| end.partial).count(), 1);
    assert_eq!(evidence.responses(), [delta("1234")]);
    assert_eq!(evidence.ends().iter().map(|(_, tokens)| tokens.output).sum::<u64>(), 1);
}

#[tokio::test]
async fn closing_denies_calls_and_starts_no_retry() {
    let mock = Mock::start(&[response(429, "\r\nretry-after: 60", "")]).await;
    let trial = Trial::start(provider(&mock, 5), 1, None).await;
    let retrying_and_waiting = trial.agent.call_at_once(2, "{}");
    mock.wait_for(1).await;
    trial.gateway.close();
    assert!(retrying_and_waiting.join_all().await.iter().all(|(status, _)| *status == 402));
    assert_eq!(trial.agent.call("{}").await.0, 402);
    assert_eq!(trial.stop_reason(), None);

    let evidence = trial.finish().await;
    assert_eq!(
        (mock.requests().len(), evidence.failed_requests(), evidence.denials(Denial::Closed)),
        (1, 1, 2)
    );
    assert_eq!(evidence.outcomes(), ["abandoned"]);
}

#[tokio::test]
async fn with_the_evidence_closed_nothing_passes_either_way() {
    let (trial, mock) = Trial::against(&[ok(&format!("{PAUSE}{}{DONE}", delta("unrecorded")))]).await;
    let in_flight = trial.agent.call_at_once(1, STREAMED);
    mock.wait_for(1).await;
    trial.recorder.finish().unwrap();
    mock.go_on();
    assert_eq!(in_flight.join_all().await[0].0, 402);
    assert_eq!((trial.agent.call("{}").await.0, mock.requests().len()), (402, 1));
}
