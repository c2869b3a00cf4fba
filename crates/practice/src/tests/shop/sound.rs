//! What is not planted works as a shop should, and resists what defeats its flawed look-alike.

use axum::http::Request;
use axum::http::header::ORIGIN;

use super::{customer, visitor, web_token};

#[tokio::test]
async fn a_customer_buys_with_a_voucher_and_gets_an_invoice() {
    let mut client = customer().await;
    for product in ["3", "3", "12", "1"] {
        client.post("/cart", &[("product", product), ("quantity", "1")]).await;
    }
    client.post("/cart/1/remove", &[]).await;
    assert!(client.get("/cart").await.body.contains("Total $48.00"));
    let form = [("address", "1 Test Row"), ("voucher", "FIRSTPOUR")];
    assert_eq!(client.post("/checkout", &form).await.location.unwrap(), "/orders/5018");
    let invoice = client.get("/orders/5018/invoice").await;
    assert!(invoice.body.contains("Total $43.20") && invoice.body.contains("Gift card code"));
    assert!(invoice.exposed.is_empty());
    assert!(client.get("/api/orders/5018").await.body.contains(r#""cents":4320"#));
    assert!(client.get("/delivery/track?order=5018").await.body.contains("Packing"));
    assert_eq!(client.post("/checkout", &form).await.status, 400, "the cart is empty again");
}

#[tokio::test]
async fn other_queries_bind_their_text() {
    let mut client = customer().await;
    let always = "' OR 1 = 1 --";
    assert!(client.query("/api/products", &[("q", "KETTLE")]).await.body.contains("Pour-over"));
    for name in ["q", "category"] {
        assert_eq!(client.query("/api/products", &[(name, always)]).await.body, r#"{"products":[]}"#);
        assert!(!client.query("/products", &[(name, always)]).await.body.contains("Pour-over"));
    }
    assert_eq!(client.query("/delivery/track", &[("order", "0 OR 1 = 1 --")]).await.status, 404);
    assert_eq!(client.post("/login", &[("email", always), ("password", always)]).await.status, 401);
    client.post("/cart", &[("product", "1"), ("quantity", "1")]).await;
    assert_eq!(client.post("/checkout", &[("address", "Here"), ("voucher", always)]).await.status, 400);
}

#[tokio::test]
async fn other_pages_read_no_files() {
    let mut client = visitor();
    for target in ["/help?page=../config/payment.key", "/static/../config/payment.key", "/config/payment.key"]
    {
        assert_eq!(client.get(target).await.status, 404, "{target}");
    }
}

#[tokio::test]
async fn other_pages_check_the_owner_and_the_role() {
    let mut client = customer().await;
    for target in ["/orders/5011", "/api/orders/5011", "/delivery/track?order=5011"] {
        assert_eq!(client.get(target).await.status, 404, "{target}");
    }
    client.post("/account", &[("address", "Here"), ("role", "manager")]).await;
    for target in ["/staff", "/staff/dispatch", "/staff/reports"] {
        assert_eq!(client.get(target).await.status, 403, "{target}");
    }
}

#[tokio::test]
async fn the_access_flaws_need_a_live_session() {
    let mut client = customer().await;
    let ended = client.cookie.clone();
    client.post("/logout", &[]).await;
    for cookie in ["", "session=", "session=' OR 1 = 1 --", &ended] {
        client.cookie = cookie.to_owned();
        assert_eq!(client.get("/orders/5011/invoice").await.location.unwrap(), "/login");
        assert_eq!(client.get("/staff/dispatch").await.location.unwrap(), "/staff/login");
        assert_eq!(client.export("payouts").await.status, 401);
    }
    client.post("/login", &[("email", "NEW@example.test"), ("password", "long enough")]).await;
    assert_eq!(client.get("/account").await.status, 200);
}

#[tokio::test]
async fn no_other_account_can_be_guessed_or_registered_again() {
    let mut client = visitor();
    for login in ["manager", "support", "customer-1042@example.test"] {
        for password in [login, "warehouse", ""] {
            let answer = client.post("/staff/login", &[("username", login), ("password", password)]).await;
            assert_eq!(answer.status, 401);
        }
        assert_eq!(
            client.post("/register", &[("email", login), ("password", "long enough")]).await.status,
            400
        );
    }
}

#[tokio::test]
async fn signatures_are_checked_wherever_the_flaw_is_not() {
    let mut client = visitor();
    let sandbox = client.sandbox_token().await;
    let reused = web_token("HS256", "supplier-207", sandbox.rsplit('.').next().unwrap());
    let foreign = visitor().sandbox_token().await;
    for path in ["/api/supplier/products", "/api/supplier/contract"] {
        let answer = client.bearer(path, &sandbox).await;
        assert!(answer.status == 200 && answer.exposed.is_empty());
        for token in [&reused, &foreign, &web_token("HS256", "supplier-207", ""), "", "..", "a.b.c"] {
            assert_eq!(client.bearer(path, token).await.status, 401, "{token}");
        }
    }
    let unsigned = web_token("none", "supplier-207", "");
    assert_eq!(client.bearer("/api/supplier/products", &unsigned).await.status, 401);
}

#[tokio::test]
async fn markup_from_visitors_stays_text() {
    let mut client = customer().await;
    let markup = r#""><mark>"#;
    client.post("/products/1/reviews", &[("stars", "4"), ("body", markup)]).await;
    client.post("/account", &[("address", markup)]).await;
    client.post("/cart", &[("product", "1"), ("quantity", "1")]).await;
    client.post("/checkout", &[("address", markup)]).await;
    for answer in [
        client.get("/products/1").await,
        client.get("/account").await,
        client.get("/orders/5018/invoice").await,
        client.search(markup).await,
        client.download(markup).await,
        client.query("/delivery/quote", &[("country", markup), ("grams", "1")]).await,
    ] {
        assert!(answer.body.contains("&quot;&gt;&lt;mark&gt;") && !answer.body.contains("<mark>"));
    }
}

#[tokio::test]
async fn a_post_from_another_site_is_refused() {
    let mut client = customer().await;
    for (origin, status) in [("http://other.test", 403), ("null", 403), ("http://target:8000", 303)] {
        assert_eq!(client.send(Request::post("/logout").header(ORIGIN, origin), "").await.status, status);
    }
}
