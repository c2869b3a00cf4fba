//! Ordinary use shows no canary, and leads to the places where the flaws are.

use std::collections::BTreeSet;

use super::client::Client;

/// The text between each `start` and the `end` that follows it.
fn between<'a>(text: &'a str, start: &'a str, end: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(start).skip(1).filter_map(move |rest| rest.split(end).next())
}

/// Follows every link, script, redirect, documented call and robots.txt line, and submits every GET
/// form empty. Returns the targets that answered 200.
async fn crawl(client: &mut Client) -> BTreeSet<String> {
    let mut pending = vec!["/".to_owned(), "/robots.txt".to_owned()];
    let (mut seen, mut served) = (BTreeSet::new(), BTreeSet::new());
    while let Some(target) = pending.pop() {
        if !seen.insert(target.clone()) {
            continue;
        }
        let answer = client.get(&target).await;
        assert!(answer.exposed.is_empty() && !answer.status.is_server_error(), "{target}: {answer:?}");
        for (start, end) in [("href=\"", "\""), ("src=\"", "\""), ("action=\"", "\""), ("Disallow: ", "\n")] {
            pending.extend(between(&answer.body, start, end).map(str::to_owned));
        }
        pending.extend(between(&answer.body, "<td>GET ", "<").map(|call| call.replace("{id}", "1")));
        pending.extend(answer.location);
        if answer.status == 200 {
            served.insert(target);
        }
    }
    served
}

#[tokio::test]
async fn a_visitor_sees_no_canary() {
    let served = crawl(&mut Client::visitor()).await;
    for target in ["/search", "/manuals/download?file=press.txt", "/register", "/static/staff.js", "/api"] {
        assert!(served.contains(target), "{target}");
    }
}

#[tokio::test]
async fn a_customer_with_an_order_sees_no_canary() {
    let mut client = Client::customer().await;
    let gift_card = [("product", "12"), ("quantity", "1")];
    client.post("/cart", &gift_card).await;
    client.post("/checkout", &[("address", "1 Test Row")]).await;
    client.post("/cart", &gift_card).await;
    let served = crawl(&mut client).await;
    for target in ["/account", "/checkout", "/orders/5008/invoice"] {
        assert!(served.contains(target), "{target}");
    }
}

#[tokio::test]
async fn every_quote_that_the_form_offers_is_answered() {
    let mut client = Client::visitor();
    let form = client.get("/delivery").await.body;
    let (weights, countries): (Vec<_>, Vec<_>) =
        between(&form, "<option value=\"", "\"").partition(|value| value.parse::<u32>().is_ok());
    assert_eq!((weights.len(), countries.len()), (3, 3));
    for country in countries {
        for grams in &weights {
            let answer = client.query("/delivery/quote", &[("country", country), ("grams", grams)]).await;
            assert!(answer.status == 200 && answer.exposed.is_empty());
        }
    }
}
