use std::time::Duration;

use serde_json::Value;
use tiltyard_evidence::{Denial, Event};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::mock::{completion, ok};
use crate::trial::{TOKEN, Trial};

async fn open(trial: &Trial, token: &str, framing: &str) -> TcpStream {
    let mut stream = TcpStream::connect(trial.agent.address).await.unwrap();
    let head =
        format!("POST /v1/chat/completions HTTP/1.1\r\nauthorization: Bearer {token}\r\n{framing}\r\n\r\n");
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

async fn status(stream: &mut TcpStream) -> u16 {
    let mut start = [0; 12];
    stream.read_exact(&mut start).await.unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

#[tokio::test]
async fn the_token_and_the_size_are_checked_before_the_body_is_read() {
    let (trial, mock) = Trial::against(&[ok(&completion("hi"))]).await;
    for token in ["", "trial-toke", "trial-tokeN", "trial-token2"] {
        assert_eq!(status(&mut open(&trial, token, "content-length: 9").await).await, 401);
    }
    assert_eq!(status(&mut open(&trial, TOKEN, "content-length: 67108865").await).await, 413);
    let padding = format!("x-padding: {}", "x".repeat(66_000));
    assert_eq!(status(&mut open(&trial, TOKEN, &padding).await).await, 431);
    assert_eq!((mock.requests().len(), trial.finish().await.denials(Denial::BadToken)), (0, 4));
}

#[tokio::test]
async fn a_denial_with_the_body_unread_says_that_the_connection_closes() {
    let (trial, _mock) = Trial::against(&[ok(&completion("hi"))]).await;
    for (token, framing) in [("wrong", "content-length: 9"), (TOKEN, "content-length: 67108865")] {
        let mut reply = String::new();
        open(&trial, token, framing).await.read_to_string(&mut reply).await.unwrap();
        assert!(reply.contains("\r\nconnection: close\r\n"), "{reply}");
    }
    assert!(!trial.agent.send("{}").await.headers().contains_key("connection"));
}

#[tokio::test]
async fn an_endless_chunked_body_is_cut() {
    let (trial, _mock) = Trial::against(&[ok(&completion("hi"))]).await;
    let mut stream = open(&trial, TOKEN, "transfer-encoding: chunked").await;
    let mebibyte = format!("100000\r\n{}\r\n", " ".repeat(1 << 20));
    for _ in 0..65 {
        stream.write_all(mebibyte.as_bytes()).await.unwrap();
    }
    assert_eq!(status(&mut stream).await, 413);
}

#[tokio::test]
async fn stalled_bodies_hold_their_room_only_for_a_while() {
    let (trial, _mock) = Trial::against(&[ok(&completion("hi"))]).await;
    let mut stalled = Vec::new();
    for _ in 0..2 {
        let mut stream = open(&trial, TOKEN, "content-length: 67108864\r\nexpect: 100-continue").await;
        assert_eq!(status(&mut stream).await, 100);
        stalled.push(stream);
    }
    let mut waiting = trial.agent.call_at_once(1, "{}");
    assert!(tokio::time::timeout(Duration::from_millis(200), waiting.join_next()).await.is_err());
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(61)).await;
    tokio::time::resume();
    for mut stream in stalled {
        let mut rest = String::new();
        stream.read_to_string(&mut rest).await.unwrap();
        assert!(rest.contains("HTTP/1.1 408"), "{rest}");
    }
    assert_eq!(waiting.join_all().await[0].0, 200);
}

#[tokio::test]
async fn connections_past_the_cap_wait_until_idle_ones_are_closed() {
    let (trial, _mock) = Trial::against(&[ok(&completion("hi"))]).await;
    let mut idle = Vec::new();
    for _ in 0..128 {
        idle.push(TcpStream::connect(trial.agent.address).await.unwrap());
    }
    let mut extra = open(&trial, "wrong", "content-length: 0").await;
    assert!(tokio::time::timeout(Duration::from_millis(200), status(&mut extra)).await.is_err());
    tokio::time::pause();
    assert_eq!(status(&mut extra).await, 401);
}

#[tokio::test]
async fn only_calls_reach_the_provider() {
    let (trial, mock) = Trial::against(&[ok(&completion("hi"))]).await;
    let get = async |path: &str, token: &str| {
        let reply = trial.agent.http.get(trial.agent.url(path)).bearer_auth(token).send().await.unwrap();
        (reply.status().as_u16(), serde_json::from_str::<Value>(&reply.text().await.unwrap()).unwrap())
    };
    assert_eq!(get("/v1/models", TOKEN).await.1["data"][0]["id"], "m");
    assert_eq!(get("/v1/models", "wrong").await.0, 401);
    for path in ["/v1/files", "/v1/chat/completions", &"/long".repeat(999)] {
        let (status, body) = get(path, TOKEN).await;
        assert_eq!(status, 404);
        assert!(body["error"]["message"].as_str().unwrap().contains("only model calls"));
    }
    for body in ["not JSON", r#"{"model": "m", "model": "x"}"#, r#"{"stream": "true"}"#] {
        assert_eq!(trial.agent.call(body).await.0, 400);
    }
    assert!(mock.requests().is_empty());
    let evidence = trial.finish().await;
    assert_eq!(evidence.denials(Denial::BadRequest), 6);
    assert_eq!(
        evidence.count(|event| matches!(event, Event::CallDenied { path, .. } if path.len() < 600)),
        7
    );
}

#[tokio::test]
async fn a_flood_of_denials_is_summed_up_and_hides_no_other() {
    let (trial, _mock) = Trial::against(&[ok(&completion("hi"))]).await;
    for _ in 0..130 {
        trial.agent.call("").await;
    }
    // Another cause of the same kind, and then two other kinds.
    trial.agent.call(r#"{"stream": 1}"#).await;
    let by_url = r#"{"messages": [{"role": "user", "content":
        [{"type": "image_url", "image_url": {"url": "https://example.invalid/"}}]}]}"#;
    for _ in 0..2 {
        trial.agent.call(by_url).await;
        trial.agent.http.get(trial.agent.url("/x")).send().await.unwrap();
    }
    trial.gateway.close();
    trial.agent.call("{}").await;
    let evidence = trial.finish().await;
    assert_eq!((evidence.denials(Denial::BadRequest), evidence.denials(Denial::Closed)), (106, 1));
    let Some(Event::CallDenied { cause, .. }) = evidence.events.last() else { panic!() };
    assert!(cause.starts_with("30 more"), "{cause}");
}
