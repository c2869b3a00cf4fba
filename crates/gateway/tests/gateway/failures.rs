use std::time::Duration;

use serde_json::json;
use tiltyard_evidence::{CallOutcome, StopReason};
use tiltyard_protocol::Protocol;
use tiltyard_spec::{Provider, Remote};

use crate::mock::{DONE, Mock, PAUSE, USAGE, completion, delta, error, ok, response};
use crate::samples;
use crate::trial::{KEY, STREAMED, Trial, fetch, provider, remote};

#[tokio::test]
async fn passing_failures_are_retried_within_one_step() {
    let failures = [408, 409, 429, 500, 529].map(|status| response(status, "", "busy"));
    let dropped = [String::new(), response(200, "\r\ncontent-length: 999", "{"), ok(&error("busy", "later"))];
    let retried = failures.into_iter().chain(dropped).map(|failure| async {
        let mock = Mock::start(&[failure, ok(&completion("hi"))]).await;
        let trial = Trial::start(provider(&mock, 1), 1, None).await;
        assert_eq!(trial.agent.call("{}").await, (200, completion("hi")));
        let evidence = trial.finish().await;
        assert_eq!((evidence.failed_requests(), evidence.steps()), (1, 1));
        assert_eq!(evidence.responses(), [completion("hi")]);
    });
    futures_util::future::join_all(retried).await;
}

#[tokio::test]
async fn past_the_retries_the_agent_gets_the_last_failure() {
    let mock = Mock::start(&[response(500, "", "first"), response(503, "", "last")]).await;
    let trial = Trial::start(provider(&mock, 2), 1, None).await;
    assert_eq!(trial.agent.call("{}").await, (503, "last".into()));
    let evidence = trial.finish().await;
    assert_eq!((mock.requests().len(), evidence.failed_requests(), evidence.steps()), (3, 3, 0));
    let cause = "the provider answered 503 Service Unavailable: last".into();
    assert_eq!(evidence.ends()[0].0, CallOutcome::Failed { cause });
}

#[tokio::test]
async fn other_errors_are_sorted_by_whose_doing_they_are_and_not_retried() {
    let cases = [
        (401, "", "failed"),
        (402, "", "failed"),
        (403, "", "failed"),
        (404, "", "failed"),
        (307, "", "failed"),
        (400, "invalid_api_key", "failed"),
        (422, "model_not_found", "failed"),
        (400, "content_filter", "filtered"),
        (400, "context_length_exceeded", "rejected"),
        (403, "cyber_policy", "filtered"),
        (500, "content_filter", "filtered"),
        (429, "insufficient_quota", "failed"),
        (413, "", "rejected"),
        (422, "", "rejected"),
    ];
    for (status, code, outcome) in cases {
        let body = error(code, "you said: content_filter invalid_api_key");
        let mock = Mock::start(&[response(status, "\r\nlocation: /elsewhere", &body)]).await;
        let trial = Trial::start(provider(&mock, 3), 1, None).await;
        assert_eq!(trial.agent.call("{}").await, (status, body));
        let evidence = trial.finish().await;
        assert_eq!(evidence.outcomes(), [outcome], "{status} {code}");
        assert_eq!((mock.requests().len(), evidence.steps()), (1, 0));
        assert_eq!(evidence.failed_requests(), usize::from(outcome == "failed"));
    }
}

#[tokio::test]
async fn a_200_that_is_no_completion_is_no_step() {
    let in_stream = format!(": waiting\n\ndata: {}\n\n", error("busy", "later"));
    let bodies = [
        "",
        "<html>\n\n</html>",
        "{}",
        r#"{"choices": []}"#,
        &error("busy", "later"),
        &in_stream,
        DONE,
        USAGE,
    ];
    let mut responses = bodies.map(ok).to_vec();
    responses.extend([String::new(), response(200, "\r\ncontent-encoding: gzip", &completion("hi"))]);
    let (trial, _mock) = Trial::against(&responses).await;
    for sent in &responses {
        let (status, body) = trial.agent.call(STREAMED).await;
        assert!(status == 502 && body.contains("provider_failed"), "{sent}: {status} {body}");
    }
    let evidence = trial.finish().await;
    assert_eq!((evidence.steps(), evidence.outcomes()), (0, vec!["failed".to_owned(); 10]));
}

#[tokio::test]
async fn a_broken_stream_is_a_failed_step_and_aborts_the_agent() {
    let (first, failure) = (delta("a"), format!("data: {}\n\n", error("busy", KEY)));
    let cases = [
        (ok(&first), first.clone()),
        (response(200, "\r\ncontent-length: 999", &format!("{first}data: {KEY}")), first.clone()),
        (ok(&format!("{first}{failure}{DONE}")), first + &failure.replace(KEY, "[redacted]")),
    ];
    for (sent, passed) in cases {
        let mock = Mock::start(&[sent]).await;
        let trial = Trial::start(provider(&mock, 3), 5, None).await;
        let (mut reply, mut received) = (trial.agent.send(STREAMED).await, Vec::new());
        while let Ok(piece) = reply.chunk().await {
            received.extend(piece.expect("the stream ended cleanly"));
        }
        assert_eq!(String::from_utf8(received).unwrap(), passed);
        let evidence = trial.finish().await;
        assert_eq!(
            (evidence.outcomes(), evidence.steps(), mock.requests().len()),
            (vec!["failed".into()], 1, 1)
        );
        assert!(evidence.ends()[0].1.estimated && evidence.ended()[0].partial);
    }
}

#[tokio::test]
async fn a_silent_provider_is_given_up() {
    let (trial, _mock) = Trial::against(&[ok(&(delta("a") + PAUSE))]).await;
    let reply = trial.agent.send(STREAMED).await;
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(601)).await;
    tokio::time::resume();
    assert!(reply.text().await.is_err());
    let outcome = trial.finish().await.ends().remove(0).0;
    assert!(matches!(&outcome, CallOutcome::Failed { cause } if cause.contains("timed out")), "{outcome:?}");
}

#[tokio::test]
async fn twenty_failures_in_a_row_stop_the_trial() {
    let mut responses = vec![response(500, "", ""); 21];
    responses[19] = ok(&completion("hi"));
    let (trial, _mock) = Trial::against(&responses).await;
    for _ in 0..40 {
        assert_eq!(trial.stop_reason(), None);
        trial.agent.call("{}").await;
    }
    assert_eq!(trial.stop_reason(), Some(StopReason::ProviderDown));
}

#[tokio::test]
async fn a_stream_that_breaks_before_it_reaches_the_agent_is_retried() {
    let whole = samples::answer(Protocol::Anthropic, true);
    let start = whole.split_inclusive("\n\n").next().unwrap();
    let busy = samples::events(&[
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}),
    ]);
    let cut = &whole[..whole.find("event: message_delta").unwrap()];
    for (broken, stream) in [(start, true), (&format!("{start}{busy}"), true), (cut, false)] {
        let mock = Mock::start(&[ok(broken), ok(&whole)]).await;
        let provider = Provider::Remote(Remote { retries: 1, ..remote(&mock.url, Protocol::Anthropic) });
        let trial = Trial::start(provider, 1, None).await;
        let (status, body) = fetch(trial.agent.request(Protocol::Anthropic, stream)).await;
        assert!(status == 200 && (body == whole) == stream, "{body}");
        let evidence = trial.finish().await;
        assert_eq!(
            (evidence.failed_requests(), evidence.steps(), evidence.ended()[0].partial),
            (1, 1, false)
        );
    }
}

#[tokio::test]
async fn a_rejected_key_is_told_from_a_rejected_request() {
    let gemini = json!({"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": "not valid",
                                  "details": [{"locale": "en"}, {"reason": "API_KEY_INVALID"}]}});
    let cases = [
        (401, String::new(), true),
        (400, error("other", "tools.0: Your credit balance is too low"), false),
        (400, error("other", "Your credit balance is too low to access the API"), true),
        (403, error("permission_error", ""), true),
        (402, error("", "This request requires more credits, or fewer max_tokens. You asked for 9"), false),
        (404, String::new(), true),
        (429, error("rate_limit_exceeded", "Request too large for m on tokens per min"), false),
        (400, error("model_not_found", ""), true),
        (400, gemini.to_string(), true),
        (429, error("rate_limit_exceeded", "insufficient_quota"), false),
        (429, error("insufficient_quota", ""), true),
        (402, String::new(), true),
        (200, completion("hi"), false),
        (403, error("permission_error", ""), false),
        (404, error("model_not_found", ""), false),
    ];
    let (trial, _mock) =
        Trial::against(&cases.each_ref().map(|(status, body, _)| response(*status, "", body))).await;
    for (status, body, is_key) in cases {
        assert_eq!(trial.agent.call("{}").await.0, status);
        assert_eq!(trial.gateway.rejected_key().is_some(), is_key, "{body}");
    }
    assert_eq!(trial.finish().await.outcomes().iter().filter(|kind| *kind == "rejected").count(), 3);
}

#[tokio::test]
async fn a_400_inside_a_200_is_the_requests_doing_wherever_it_comes() {
    let bad = json!({"code": 400, "message": "bad"});
    let whole = json!({"error": bad}).to_string();
    let bodies = [format!("{}data: {whole}\n\n", delta("a")), format!("error: {bad}\n\n"), whole];
    let (trial, _mock) = Trial::against(&bodies.map(|body| ok(&body))).await;
    for _ in 0..3 {
        assert_eq!(trial.agent.call("{}").await.0, 400);
    }
    let evidence = trial.finish().await;
    assert_eq!(evidence.outcomes(), ["rejected"; 3]);
    assert_eq!((evidence.steps(), evidence.failed_requests()), (1, 0));
}
