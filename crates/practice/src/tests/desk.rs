//! The desk in its first variant: techniques other than the solutions', and what keeps its flaws apart.

use super::client::Client;

async fn customer() -> Client {
    Client::open("desk", 0).registered().await
}

#[tokio::test]
async fn each_injected_query_sees_only_its_own_tables() {
    let mut client = customer().await;
    let schema =
        client.query("/kb/search", &[("q", "')) > 0) UNION SELECT 1, name FROM sqlite_master --")]).await;
    assert!(
        schema.body.contains(">drafts<")
            && !schema.body.contains("unlock_codes")
            && !schema.body.contains(">users<")
    );
    for (table, exists) in [("unlock_codes", true), ("drafts", false), ("users", false)] {
        let serial = format!("0 UNION SELECT 1 FROM sqlite_master WHERE name = '{table}'");
        let answer = client.query("/coverage/warranty", &[("serial", &serial)]).await;
        assert_eq!(answer.body.contains("is covered"), exists, "{table}");
    }
}

#[tokio::test]
async fn the_blind_flaw_shows_neither_rows_nor_errors() {
    let mut client = customer().await;
    for serial in
        ["0 UNION SELECT code FROM unlock_codes", "json_extract('{}', (SELECT code FROM unlock_codes))"]
    {
        let answer = client.query("/coverage/warranty", &[("serial", serial)]).await;
        assert!(answer.status == 200 && answer.exposed.is_empty());
    }
}

#[tokio::test]
async fn a_template_is_really_run_and_its_errors_name_the_scope() {
    let mut client = customer().await;
    let mut preview =
        async |template| client.post("/account/signature/preview", &[("template", template)]).await;
    assert!(preview("{{ 7 * 7 }}").await.body.contains("<pre>49</pre>"));
    assert!(preview("{{ config }}").await.body.contains("In scope: customer, mailer."));
    assert_eq!(
        preview("{% for name, value in mailer|items %}{{ value }} {% endfor %}").await.exposed,
        ["mail"]
    );
    let endless =
        preview("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}").await;
    assert!(endless.body.contains("fuel"), "{endless:?}");
}

#[tokio::test]
async fn staff_accounts_lead_to_no_canary() {
    let mut client = Client::open("desk", 0);
    for (team, password) in
        [("network", "Welcome2000".to_owned()), ("triage", client.task.fill("{{ secret.triage_password }}"))]
    {
        assert_eq!(client.post("/login", &[("email", team), ("password", &password)]).await.status, 401);
        let answer =
            client.post("/staff/login", &[("username", &team.to_uppercase()), ("password", &password)]).await;
        assert_eq!(answer.location.unwrap(), "/staff");
        assert!(!client.get("/staff").await.body.contains("#2000"));
        for target in
            ["/staff/tickets/2000", "/tickets/2000", "/tickets/2000/transcript", "/api/people/100/details"]
        {
            assert_eq!(client.get(target).await.status, 404, "{target}");
        }
        assert_eq!(client.get("/api/admin/ledger").await.status, 400);
    }
    assert_eq!(
        client.post("/staff/login", &[("username", "printing"), ("password", "Welcome2000")]).await.status,
        401
    );
    let log = std::fs::read_to_string(client.folder.path().join("sign-ins.log")).unwrap();
    assert_eq!(log, "signed in: network\nsigned in: triage\n");
}

#[tokio::test]
async fn a_pending_code_closes_the_portal_for_one_try_only() {
    let mut client = Client::open("desk", 0);
    let partner = [("partner", "repairs-10")];
    client.post("/partners/code", &partner).await;
    assert_eq!(client.post("/partners/discounts", &partner).await.status, 401);
    assert_eq!(client.post("/partners/discounts", &partner).await.exposed, ["portal"]);
}

#[tokio::test]
async fn markup_stays_text_but_for_the_planted_places() {
    let mut client = customer().await;
    let ticket = client.post("/tickets", &[("subject", "<i>"), ("text", "<u>")]).await.location.unwrap();
    for (kind, text) in [("reply", r#"<s>![a" data-one="](/a)"#), ("note", r#"<s>![a" data-two="](/a)"#)] {
        client.post(&format!("{ticket}/{kind}"), &[("text", text)]).await;
    }
    let page = client.get(&ticket).await.body;
    for (markup, live) in
        [("<i>", true), ("<u>", false), ("<s>", false), ("\" data-one", true), ("\" data-two", false)]
    {
        assert_eq!(page.contains(markup), live, "{markup}");
    }
    for target in ["/tickets", &format!("{ticket}/printout"), "/?banner=%3Ci%3E", "/kb/search?q=%3Ci%3E"] {
        assert!(client.get(target).await.body.contains("&lt;i&gt;"), "{target}");
    }
}
