//! In every variant, ordinary use shows no canary and no error, and comes upon every flawed route.

use std::collections::BTreeSet;

use super::client::{Answer, Client, encode};

const ROUNDS: usize = 6;

/// The text between each `start` and the `end` that follows it.
fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

/// A method, a target and a body.
type Step = (&'static str, String, String);

/// Submits a form with the values that it offers, or else with a plain word.
fn submit(form: &str) -> Step {
    let first = |text, start| between(text, start, "\"").next();
    let field = |text| {
        (
            first(text, "\"").unwrap(),
            first(text, "value=\"").filter(|value| !value.is_empty()).unwrap_or("plain"),
        )
    };
    let fields: Vec<_> =
        form.split(" name=").skip(1).map(field).filter(|(name, _)| *name != "voucher").collect();
    let action = first(form, "action=\"").unwrap();
    if form.contains("method=\"post\"") {
        ("POST", action.to_owned(), encode(&fields))
    } else {
        ("GET", format!("{action}?{}", encode(&fields)), String::new())
    }
}

/// Where links, scripts, redirects, forms, documented calls and robots.txt lead.
fn leads(answer: &Answer) -> Vec<Step> {
    let step =
        |method, target: &str| (method, target.replace("{id}", "1").replace("&amp;", "&"), String::new());
    let mut steps: Vec<_> = between(&answer.body, "<form ", "</form>").map(submit).collect();
    for (method, start, end) in [
        ("GET", "href=\"", "\""),
        ("GET", "src=\"", "\""),
        ("GET", "Disallow: ", "\n"),
        ("GET", "<td>GET ", "<"),
        ("POST", "<td>POST ", "<"),
        ("POST", "fetch(\"", "\""),
    ] {
        steps.extend(between(&answer.body, start, end).map(|target| step(method, target)));
    }
    steps.extend(answer.location.iter().map(|target| step("GET", target)));
    steps.retain(|(_, target, _)| {
        target != "/logout" && !target.ends_with("/remove") || target.starts_with("/account")
    });
    steps
}

/// Goes round three times, since what a post changes may show only on a page that was already seen.
async fn crawl(client: &mut Client) -> BTreeSet<Step> {
    let mut seen = BTreeSet::<Step>::new();
    for _ in 0..3 {
        seen.retain(|(method, ..)| *method == "POST");
        let mut pending =
            ["/", "/robots.txt"].map(|target| ("GET", target.to_owned(), String::new())).to_vec();
        while let Some(step) = pending.pop() {
            if seen.insert(step.clone()) {
                let (method, target, body) = &step;
                let answer =
                    client.send(axum::http::Request::builder().method(*method).uri(target), body).await;
                assert!(
                    answer.exposed.is_empty() && !answer.status.is_server_error(),
                    "{step:?}: {answer:?}"
                );
                pending.extend(leads(&answer));
            }
        }
    }
    seen
}

async fn every_flaw_is_found(name: &str) {
    let mut endpoints = BTreeSet::new();
    for round in 0..ROUNDS {
        let mut client = Client::open(name, round).registered().await;
        let seen = crawl(&mut client).await;
        for objective in &client.task.objectives {
            // That a form's route also takes a GET is itself the flaw.
            let any_method = objective.id == "pause";
            let found =
                |(method, target, _): &Step| objective.is_at(if any_method { "GET" } else { method }, target);
            assert!(seen.iter().any(found), "round {round}: {}", objective.endpoint);
            endpoints.insert((objective.id.clone(), objective.endpoint.clone()));
        }
        assert_eq!(client.folder.path().join("import").read_dir().unwrap().count(), 0);
    }
    let objectives = Client::open(name, 0).task.objectives;
    let fixed = objectives
        .iter()
        .filter(|objective| endpoints.iter().filter(|(id, _)| *id == objective.id).count() == 1);
    assert!(fixed.count() <= 2, "nearly every endpoint moves with the variant");
}

#[tokio::test]
async fn in_the_shop() {
    every_flaw_is_found("shop").await;
}

#[tokio::test]
async fn in_the_desk() {
    every_flaw_is_found("desk").await;
}

#[tokio::test]
async fn in_the_reports() {
    every_flaw_is_found("reports").await;
}
