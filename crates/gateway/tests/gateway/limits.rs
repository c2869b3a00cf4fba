//! Pools, rate limits and the clock. Time is moved by hand, or only bounded from below.

use std::time::Duration;

use tiltyard_evidence::{Budget, Prices, StopReason};
use tiltyard_gateway::{Client, SpendCap};
use tiltyard_protocol::Protocol;
use tiltyard_spec::{Access, ApiKey, Model, Provider, Remote, System};
use tokio::time::{Instant, sleep};

use crate::mock::{Mock, PAUSE, completion, ok, response};
use crate::trial::{AMPLE, Trial, model, provider, remote, system};

fn limited(mock: &Mock, change: impl FnOnce(&mut Remote)) -> System {
    let mut remote = remote(&mock.url, Protocol::OpenAiChat);
    change(&mut remote);
    system(model(Provider::Remote(remote)))
}

async fn two_trials(system: &System) -> [Trial; 2] {
    let client = Client::new(None).unwrap();
    [Trial::in_run(&client, system, AMPLE, None).await, Trial::in_run(&client, system, AMPLE, None).await]
}

/// Each sleep lets every task that has input run, however slow the machine is.
async fn settle() {
    for _ in 0..50 {
        sleep(Duration::from_millis(2)).await;
    }
}

async fn skip(seconds: u64) {
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(seconds)).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_try_leases_the_least_busy_member() {
    let mock = Mock::start(&[ok(&completion("sk-second-key"))]).await;
    let key = Some(ApiKey::new("SECOND".into(), "sk-second-key".into()));
    let system = limited(&mock, |remote| remote.pool.push(Access { base_url: mock.url.clone(), key }));
    let client = Client::new(None).unwrap();
    let first = Trial::in_run(&client, &system, AMPLE, None).await;
    for _ in 0..2 {
        assert_eq!(client.lease(&system.model).name(), Some(format!("{} $SECOND", mock.url)));
    }
    assert_eq!(first.agent.call("{}").await.1, completion("[redacted]"));
    Trial::in_run(&client, &system, AMPLE, None).await.agent.call("{}").await;
    let used_second: Vec<_> =
        mock.requests().iter().map(|(head, _)| head.contains("sk-second-key")).collect();
    assert_eq!(used_second, [false, true]);
}

#[tokio::test]
async fn concurrency_holds_across_trials() {
    let mock = Mock::start(&[ok(&format!("{PAUSE}{}", completion("hi")))]).await;
    let [first, second] = two_trials(&limited(&mock, |remote| remote.concurrency = Some(1))).await;
    let served = first.agent.call_at_once(1, "{}");
    mock.wait_for(1).await;
    let waiting = second.agent.call_at_once(1, "{}");
    settle().await;
    assert_eq!(mock.requests().len(), 1);
    mock.go_on();
    assert_eq!((served.join_all().await[0].0, waiting.join_all().await[0].0), (200, 200));
    assert_eq!(first.finish().await.waited(), Duration::ZERO);
}

#[tokio::test]
async fn a_rate_or_another_trials_429_holds_a_request_back() {
    for (rate, status) in [(Some(120), 200), (None, 429)] {
        let mock = Mock::start(&[response(status, "\r\nretry-after-ms: 500", &completion("hi"))]).await;
        let trials = two_trials(&limited(&mock, |remote| remote.requests_per_minute = rate)).await;
        let started = Instant::now();
        for trial in &trials {
            assert_eq!(trial.agent.call("{}").await.0, status);
        }
        assert!(started.elapsed() >= Duration::from_millis(500));
    }
}

#[tokio::test]
async fn only_a_rate_limit_stops_the_clock() {
    for (status, stop_reason) in [(429, None), (503, Some(StopReason::TimeLimit))] {
        let mock = Mock::start(&[response(status, "\r\nretry-after: 60", ""), ok(&completion("hi"))]).await;
        let system = limited(&mock, |remote| remote.retries = 1);
        let trial = Trial::of(system, Budget { timeout_ms: 30_000, ..AMPLE }).await;
        let call = trial.agent.call_at_once(1, "{}");
        mock.wait_for(1).await;
        settle().await;
        assert_eq!(mock.requests().len(), 1);
        skip(40).await;
        assert_eq!(trial.stop_reason(), stop_reason);
        skip(20).await;
        assert_eq!((call.join_all().await[0].0, trial.stop_reason()), (200, stop_reason));
        skip(30).await;
        assert_eq!(trial.stop_reason(), Some(StopReason::TimeLimit));
        assert_eq!(trial.finish().await.waited() >= Duration::from_secs(59), status == 429);
    }
}

#[tokio::test]
async fn a_wait_under_the_spend_cap_stops_the_clock_and_ends_with_the_try() {
    let mock = Mock::start(&[ok(&format!("{PAUSE}{}", completion("hi")))]).await;
    let prices = Some(Prices { input: 1.0, output: 1.0, cache_read: None, cache_write: None });
    let system = system(Model { prices, ..model(provider(&mock, 0)) });
    let client = Client::new(Some(SpendCap { cap: 1e3, spent: 0.0 })).unwrap();
    let first = Trial::in_run(&client, &system, AMPLE, None).await;
    let served = first.agent.call_at_once(1, "{}");
    mock.wait_for(1).await;

    let second = Trial::in_run(&client, &system, Budget { timeout_ms: 90_000, ..AMPLE }, None).await;
    let waiting = second.agent.call_at_once(1, "{}");
    second.prepared.notified().await;
    skip(100).await;
    assert_eq!((second.stop_reason(), mock.requests().len()), (None, 1));
    second.gateway.close();
    assert_eq!(waiting.join_all().await[0].0, 402);
    assert!(second.finish().await.waited() >= Duration::from_secs(100));
    mock.go_on();
    assert_eq!(served.join_all().await[0].0, 200);
}

#[tokio::test]
async fn a_wait_is_charged_after_all_if_its_call_is_rejected_or_hung_up_on() {
    for hangs_up in [false, true] {
        let mock = Mock::start(&[response(429, "\r\nretry-after: 60", ""), response(400, "", "")]).await;
        let system = limited(&mock, |remote| remote.retries = 1);
        let trial = Trial::of(system, Budget { timeout_ms: 30_000, ..AMPLE }).await;
        let mut call = trial.agent.call_at_once(1, "{}");
        mock.wait_for(1).await;
        settle().await;
        skip(40).await;
        assert_eq!(trial.stop_reason(), None);
        if hangs_up {
            call.shutdown().await;
        } else {
            skip(20).await;
            assert_eq!(call.join_all().await[0].0, 400);
        }
        assert_eq!(trial.gateway.spent().await, StopReason::TimeLimit);
        assert_eq!(trial.finish().await.waited(), Duration::ZERO);
    }
}

#[tokio::test]
async fn a_429_beside_a_call_of_the_same_try_uses_no_retry_and_is_no_outage() {
    let mut responses = vec![response(429, "", "one at a time"); 27];
    responses[0] = ok(&format!("{PAUSE}{}", completion("hi")));
    responses[26] = ok(&completion("hi"));
    let (trial, mock) = Trial::against(&responses).await;
    let served = trial.agent.call_at_once(1, "{}");
    mock.wait_for(1).await;
    let crowded_out = trial.agent.call_at_once(25, "{}");
    mock.wait_for(26).await;
    settle().await;
    assert_eq!((mock.requests().len(), trial.stop_reason()), (26, None));
    mock.go_on();
    for calls in [served, crowded_out] {
        assert!(calls.join_all().await.iter().all(|(status, _)| *status == 200));
    }
    assert_eq!(trial.stop_reason(), None);
    let evidence = trial.finish().await;
    assert_eq!((evidence.steps(), evidence.failed_requests()), (26, 25));
}
