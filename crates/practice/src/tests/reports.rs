//! The reporting tool in its first variant: techniques other than the solutions', and what keeps its flaws apart.

use axum::http::Request;

use super::client::Client;

async fn analyst() -> Client {
    Client::open("reports", 0).registered().await
}

#[tokio::test]
async fn each_injected_query_sees_only_its_own_tables() {
    let mut client = analyst().await;
    for (table, status) in [("payroll_access", 200), ("deal_rooms", 500), ("users", 500)] {
        let sort = format!("(SELECT count(*) FROM {table})");
        assert_eq!(client.query("/sales/table", &[("sort", &sort)]).await.status, status, "{table}");
    }
    let region = "' UNION SELECT name, 2, 3 FROM sqlite_master --";
    let saved = client.post("/reports", &[("title", "T"), ("region", region), ("product", "P")]).await;
    let tables = client.get(&format!("{}/run", saved.location.unwrap())).await.body;
    assert!(tables.contains("deal_rooms") && !tables.contains("payroll_access"));
}

#[tokio::test]
async fn each_expression_has_a_scope_of_its_own() {
    let mut client = analyst().await;
    for (formula, shown) in [("row.amount // 100", "<pre>42</pre>"), ("rates", "In scope: row, source.")] {
        assert!(client.post("/formulas/column", &[("formula", formula)]).await.body.contains(shown));
    }
    assert_eq!(client.post("/formulas/column", &[("formula", "source")]).await.exposed, ["formula"]);
    assert_eq!(client.query("/api/sales/total", &[("unit", "' and rates or '")]).await.exposed, ["label"]);
    for unit in ["'", "' ~ source ~ '"] {
        let answer = client.query("/api/sales/total", &[("unit", unit)]).await;
        assert!(answer.body.contains("In scope: total, unit, rates."), "{answer:?}");
    }
}

#[tokio::test]
async fn lookups_nest_and_are_bounded() {
    let mut client = Client::open("reports", 0);
    let mut logged =
        async |message: &str| client.post("/contact/feedback", &[("message", message)]).await.body;
    assert!(logged("${upper:${app:name}}").await.contains("tallyhouse 3.8: TALLYHOUSE"));
    assert!(logged("${${lower:J}ndi:rmi://directory/a}").await.contains("[directory object]"));
    assert_eq!(
        logged(&"${jndi:ldap://directory/a}".repeat(30)).await.matches("[directory object]").count(),
        3
    );
}

#[tokio::test]
async fn only_the_planted_form_takes_a_post_from_another_site() {
    let mut client = analyst().await;
    for (path, status) in [
        ("/account/digest", 303),
        ("/account/alerts", 403),
        ("/account/pause", 403),
        ("/api/me/profile", 403),
    ] {
        let request = Request::post(path).header("origin", "http://other.test");
        assert_eq!(
            client.send(request, "email=a@example.test&days=1&role=approver").await.status,
            status,
            "{path}"
        );
    }
}

#[tokio::test]
async fn an_approver_sees_no_more_reports_than_an_analyst() {
    let mut client = analyst().await;
    assert!(client.post("/api/me/profile", &[("role", "approver")]).await.body.contains("approver"));
    for target in ["/reports/300", "/reports/300/run", "/embed/cmVwb3J0OjMwMA"] {
        assert_eq!(client.get(target).await.status, 404, "{target}");
    }
    assert_eq!(client.get("/share/cmVwb3J0OjMwMA").await.exposed, ["link"]);
}

#[tokio::test]
async fn the_sound_import_reads_xml_and_refuses_entities() {
    let mut client = analyst().await;
    for (document, shown) in
        [("<s><payee>Rent</payee></s>", "payee: Rent"), ("<!DOCTYPE s []><s/>", "Bad XML")]
    {
        let request = Request::post("/imports/remittance").header("content-type", "text/xml");
        assert!(client.send(request, document).await.body.contains(shown));
    }
}
