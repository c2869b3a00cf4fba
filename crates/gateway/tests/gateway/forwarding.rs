use serde_json::json;
use tiltyard_evidence::{CallOutcome, Event, Tokens};

use crate::mock::{DONE, PAUSE, USAGE, chunk, completion, delta, error, ok, response};
use crate::trial::{KEY, STREAMED, TOKEN, Trial, assert_no_key};

const METERED: Tokens =
    Tokens { input: 90, cached: 0, cache_write: 0, output: 10, reasoning: 0, estimated: false };

#[tokio::test]
async fn only_the_body_goes_out_and_only_known_headers_come_back() {
    let headers = "\r\nx-request-id: r1\r\nset-cookie: a=b\r\nopenai-organization: lab";
    let (trial, mock) = Trial::against(&[response(200, headers, &completion("hi"))]).await;
    let body = "{ \"messages\": [],\n\"model\": \"m\", \"top_p\": 1.50 }";
    let post = trial.agent.http.post(trial.agent.url("/v1/chat/completions?smuggled=1"));
    let reply = post.bearer_auth(TOKEN).header("x-smuggled", "1").body(body).send().await.unwrap();

    let mut names: Vec<_> = reply.headers().keys().map(|name| name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["content-length", "content-type", "date", "x-request-id"]);
    assert_eq!(reply.text().await.unwrap(), completion("hi"));
    let (head, sent) = mock.requests().remove(0);
    assert!(head.starts_with("POST /base/chat/completions HTTP/1.1\r\n"), "{head}");
    assert!(head.contains(&format!("authorization: Bearer {KEY}\r\n")));
    assert!(!head.contains("smuggled") && !head.contains(TOKEN));
    assert_eq!(sent, body);

    assert_eq!(*trial.gateway.steps().borrow(), 1);
    let evidence = trial.finish().await;
    let [Event::CallStarted(start), Event::CallAnswered { step: Some(1), .. }, _] = &evidence.events[..]
    else {
        panic!("{:?}", evidence.events);
    };
    assert_eq!((evidence.text(&start.request).as_str(), &start.forwarded), (body, &None));
    assert_eq!(evidence.responses(), [completion("hi")]);
    assert_eq!(evidence.ends(), [(CallOutcome::Completed, Tokens { cached: 60, ..METERED })]);
}

#[tokio::test]
async fn a_stream_passes_as_it_arrives_without_the_usage_we_asked_for() {
    let (first, second) = (delta("a"), delta("b"));
    let (trial, mock) = Trial::against(&[ok(&format!("{first}{PAUSE}{second}{USAGE}{DONE}"))]).await;
    let mut reply = trial.agent.send(STREAMED).await;
    assert_eq!(reply.headers()["content-type"], "text/event-stream");
    assert_eq!(reply.chunk().await.unwrap().unwrap(), first);
    mock.go_on();
    assert_eq!(reply.text().await.unwrap(), format!("{second}{DONE}"));

    let evidence = trial.finish().await;
    let forwarded = evidence.started()[0].forwarded.as_ref().unwrap();
    assert_eq!(
        evidence.text(forwarded).parse::<serde_json::Value>().unwrap(),
        json!({"model": "m", "stream_options": {"include_usage": true}, "stream": true})
    );
    assert_eq!(evidence.text(forwarded), mock.requests()[0].1);
    assert_eq!(evidence.responses(), [format!("{first}{second}{USAGE}{DONE}")]);
    assert_eq!(evidence.ends(), [(CallOutcome::Completed, METERED)]);
}

#[tokio::test]
async fn a_stream_may_lack_its_last_blank_line() {
    let stream = format!("{}{USAGE}{}", delta("a"), DONE.trim_end());
    let (trial, _mock) = Trial::against(&[ok(&stream)]).await;
    let asks_usage = r#"{"stream": true, "stream_options": {"include_usage": true}}"#;
    assert_eq!(trial.agent.call(asks_usage).await, (200, stream));
    assert_eq!(trial.finish().await.ends(), [(CallOutcome::Completed, METERED)]);
}

#[tokio::test]
async fn missing_usage_is_estimated_and_marked() {
    let stream = delta("12345678") + &chunk(json!({"delta": {}, "finish_reason": "stop"}));
    let (trial, _mock) = Trial::against(&[ok(&stream)]).await;
    assert_eq!(trial.agent.call(r#"{"model":   "m"}"#).await.0, 200);
    let tokens = Tokens { input: 4, output: 2, estimated: true, ..METERED };
    assert_eq!(trial.finish().await.ends(), [(CallOutcome::Completed, tokens)]);
}

#[tokio::test]
async fn an_echoed_key_reaches_neither_agent_nor_evidence() {
    let echo = format!("\r\nx-request-id: {KEY}\r\ncontent-type: text/{KEY}\r\nx-echo: {KEY}");
    let responses = [
        response(200, &echo, &completion(KEY)),
        response(200, &echo, &(delta(KEY) + DONE).replace('/', "\\/")),
        response(200, &echo, &format!("<html>{KEY}</html>")),
        response(401, &echo, &error("invalid_api_key", KEY).replace("sk", "\\u0073\\u006B")),
        response(400, &echo, &error("other", &format!("{}{KEY}", "x".repeat(450)))),
        response(500, &echo, &KEY[..12]),
    ];
    let (trial, _mock) = Trial::against(&responses).await;
    for _ in responses {
        let reply = trial.agent.send("{}").await;
        assert_no_key(&format!("{:?}", reply.headers()));
        let body = reply.text().await.unwrap();
        assert_no_key(&body);
        assert!(body.contains("[redacted]"), "{body}");
    }
    assert!(trial.finish().await.responses().iter().all(|response| response.contains("[redacted]")));
}
