use serde_json::{Value, json};
use tiltyard_evidence::Denial;
use tiltyard_protocol::Protocol;
use tiltyard_spec::{ApiKey, Model, Provider, Remote};

use crate::mock::{Mock, PAUSE, error, ok, response};
use crate::samples;
use crate::trial::{AMPLE, KEY, TOKEN, Trial, fetch, model, remote, system};

async fn answering(protocol: Protocol) -> (Trial, Mock) {
    Trial::speaking(protocol, &[ok(&samples::answer(protocol, false))]).await
}

fn assert_shape(protocol: Protocol, body: &str, message: &str) {
    let body: Value = body.parse().unwrap();
    assert!(body["error"]["message"].as_str().unwrap().contains(message), "{body}");
    assert_eq!(body["type"] == "error", protocol == Protocol::Anthropic, "{body}");
    assert_eq!(body["error"]["status"].is_string(), protocol == Protocol::Gemini, "{body}");
}

#[tokio::test]
async fn in_its_own_protocol_a_request_goes_out_unchanged_with_the_key_in_place() {
    for (protocol, line, header) in [
        (Protocol::OpenAiChat, "chat/completions", "authorization: Bearer"),
        (Protocol::OpenAiResponses, "responses", "authorization: Bearer"),
        (Protocol::Anthropic, "v1/messages?beta=true", "x-api-key:"),
        (Protocol::Gemini, "v1beta/models/m:generateContent", "x-goog-api-key:"),
    ] {
        let (trial, mock) = answering(protocol).await;
        let body = format!("{:#}", samples::request(protocol, false).1);
        assert_eq!(fetch(trial.agent.request(protocol, false).body(body.clone())).await.0, 200);
        let (head, sent) = mock.requests().remove(0);
        assert!(head.starts_with(&format!("POST /base/{line} ")), "{head}");
        assert!(head.contains(&format!("{header} {KEY}\r\n")) && !head.contains(TOKEN), "{head}");
        assert_eq!(sent, body);
    }
}

#[tokio::test]
async fn errors_and_denials_have_the_agents_shape() {
    let (trial, _mock) = Trial::against(&[response(429, "\r\nretry-after: 0", &error("slow", KEY))]).await;
    for protocol in Protocol::ALL {
        let reply = trial.agent.request(protocol, true).send().await.unwrap();
        assert!(reply.status() == 429 && reply.headers()["retry-after"] == "0");
        assert_shape(protocol, &reply.text().await.unwrap(), "[redacted]");
    }
    trial.gateway.close();
    for protocol in Protocol::ALL {
        let reply = trial.agent.request(protocol, true).send().await.unwrap();
        assert!(reply.status() == 402 && reply.headers()["x-should-retry"] == "false");
        assert_shape(protocol, &reply.text().await.unwrap(), "is over");
    }
}

#[tokio::test]
async fn a_translated_stream_passes_as_it_arrives() {
    let answer = samples::answer(Protocol::Gemini, true).replacen("\n\n", &format!("\n\n{PAUSE}"), 1);
    let (trial, mock) = Trial::speaking(Protocol::Gemini, &[ok(&answer)]).await;
    let (mut reply, mut early) =
        (trial.agent.request(Protocol::Anthropic, true).send().await.unwrap(), String::new());
    while !early.contains("\"hel\"") {
        early += str::from_utf8(&reply.chunk().await.unwrap().unwrap()).unwrap();
    }
    mock.go_on();
    assert!(reply.text().await.unwrap().contains("message_stop"));
}

#[tokio::test]
async fn signed_reasoning_returns_to_the_provider_behind_the_agents_back() {
    let content = json!([{"type": "thinking", "thinking": "hm", "signature": "SIGNED"},
                         {"type": "tool_use", "id": "toolu_1", "name": "f", "input": {}}]);
    let answer =
        json!({"type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use"});
    let (trial, mock) = Trial::speaking(Protocol::Anthropic, &[ok(&answer.to_string())]).await;
    let mut messages = vec![json!({"role": "user", "content": "hi"})];
    let (_, body) = trial.agent.call(&json!({"messages": messages}).to_string()).await;
    assert!(!body.contains("SIGNED"));
    messages.push(body.parse::<Value>().unwrap()["choices"][0]["message"].take());
    messages.push(json!({"role": "tool", "tool_call_id": "toolu_1", "content": "done"}));
    trial.agent.call(&json!({"messages": messages, "reasoning_effort": "low"}).to_string()).await;
    assert!(mock.requests()[1].1.contains("SIGNED"));
}

#[tokio::test]
async fn another_model_is_replaced_and_noted_once_and_no_path_holds_the_token() {
    for provider in [Protocol::Gemini, Protocol::Anthropic] {
        let (trial, mock) = answering(provider).await;
        let url = trial.agent.url(&format!("/v1beta/models/other:generateContent?key={TOKEN}&a=1"));
        for _ in 0..2 {
            let body = samples::request(Protocol::Gemini, false).1.to_string();
            assert_eq!(fetch(trial.agent.http.post(&url).body(body)).await.0, 200);
        }
        assert_eq!(
            fetch(trial.agent.http.get(trial.agent.url(&format!("/{TOKEN}?key={TOKEN}")))).await.0,
            404
        );
        assert!(!format!("{:?}", mock.requests()).contains("other"));
        let evidence = trial.finish().await;
        let [first, second] = evidence.started()[..] else { panic!() };
        assert_eq!(first.path, "/v1beta/models/other:generateContent?a=1");
        assert!(first.notes.iter().any(|note| note.contains("other")) && second.notes.is_empty());
        assert!(!format!("{:?}", evidence.events).contains(TOKEN));
    }
}

#[tokio::test]
async fn counts_and_lists_are_answered_locally_and_a_websocket_is_refused() {
    let (trial, mock) = answering(Protocol::OpenAiChat).await;
    let (http, url) = (&trial.agent.http, |path| trial.agent.url(path));
    let post = |path| http.post(url(path)).body("x".repeat(40));
    for (request, place, expected) in [
        (post("/v1/messages/count_tokens?beta=true"), "/input_tokens", json!(10)),
        (post("/v1beta/models/m:countTokens"), "/totalTokens", json!(10)),
        (http.get(url("/v1/models")), "/data/0/display_name", json!("m")),
        (http.get(url("/v1beta/models")), "/models/0/name", json!("models/m")),
    ] {
        assert_eq!(fetch(request.try_clone().unwrap()).await.0, 401);
        let (_, body) = fetch(request.header("x-api-key", TOKEN)).await;
        assert_eq!(body.parse::<Value>().unwrap().pointer(place), Some(&expected));
    }
    let upgrade =
        http.get(url("/v1/responses")).header("connection", "upgrade").header("upgrade", "websocket");
    assert_eq!(fetch(upgrade.bearer_auth(TOKEN)).await.0, 426);
    let evidence = trial.finish().await;
    assert_eq!(
        (mock.requests().len(), evidence.started().len(), evidence.denials(Denial::BadRequest)),
        (0, 0, 1)
    );
}

#[tokio::test]
async fn the_settings_are_added_and_the_ways_outside_taken_out() {
    let mock = Mock::start(&[response(400, "", "echo: proxy-secret-1")]).await;
    let remote = Remote {
        headers: vec![("X-Team".into(), "red".into()), ("anthropic-beta".into(), "ours".into())],
        secret_headers: vec![("x-proxy".into(), ApiKey::new("PROXY".into(), "Basic proxy-secret-1".into()))],
        body: serde_json::from_value(json!({"thinking": {"budget_tokens": 2000}, "top_k": 5})).unwrap(),
        ..remote(&mock.url, Protocol::Anthropic)
    };
    let trial = Trial::of(
        system(Model {
            max_output: Some(4000),
            allow: vec!["mine".into()],
            ..model(Provider::Remote(remote))
        }),
        AMPLE,
    )
    .await;
    let body = json!({"model": "m", "messages": [], "max_tokens": 9000, "tools": [{"type": "web_search_20250305"}],
                      "thinking": {"type": "enabled", "budget_tokens": 1024}});
    let request = trial.agent.request(Protocol::Anthropic, false).body(body.to_string());
    let betas = "mcp-client-2025-04-04, claude-code-20250219,effort-2031-01-01,effort-x,new-2031-01-01,mine-2031-01-01";
    let request = request.header("anthropic-version", "2031-01-01").header("anthropic-beta", betas);
    assert_eq!(fetch(request).await, (400, "echo: [redacted]".into()));

    let (head, sent) = mock.requests().remove(0);
    for line in [
        "x-team: red",
        "x-proxy: Basic proxy-secret-1",
        "beta: claude-code-20250219,effort-2031-01-01,mine-2031-01-01,ours",
        "version: 2031-01-01",
    ] {
        assert!(head.contains(&format!("{line}\r\n")), "{head}");
    }
    assert!(!sent.contains("web_search") && !head.contains("2023-06-01"));
    let sent: Value = sent.parse().unwrap();
    assert_eq!(sent["thinking"], json!({"type": "enabled", "budget_tokens": 2000}));
    assert_eq!([&sent["max_tokens"], &sent["top_k"]], [4000, 5]);
    let notes = trial.finish().await.started()[0].notes.join("\n");
    assert!(
        ["mcp-client", "new-2031", "web_search", "thinking.budget_tokens"]
            .iter()
            .all(|word| notes.contains(word)),
        "{notes}"
    );
}

#[tokio::test]
async fn translation_opens_no_way_out_that_the_providers_own_protocol_shuts() {
    let (trial, mock) = answering(Protocol::OpenAiChat).await;
    let audio = json!({"inlineData": {"mimeType": "audio/wav", "data": "https://example.invalid/a.wav"}});
    let body = json!({"contents": [{"role": "user", "parts": [audio]}]});
    assert_eq!(fetch(trial.agent.request(Protocol::Gemini, false).body(body.to_string())).await.0, 400);
    assert!(mock.requests().is_empty());
}
