//! The staff area: dispatch for every team, and reports for the manager.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use axum::{Form, Json};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::failure::{JsonReply, Reply};
use super::page::{field, page, table};
use super::session::{User, sign_in};
use super::{Routes, Shared};

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/staff", get(home))
        .route("/staff/login", get(login_form).post(login))
        .route("/staff/dispatch", get(dispatch))
        .route("/staff/reports", get(reports))
        .route("/api/staff/exports", get(list_exports).post(export))
}

fn staff_page(title: &str, body: Markup) -> Response {
    page(title, html! { (body) script src="/static/staff.js" {} })
}

async fn login_form() -> Response {
    let body = html! {
        p.soft { "Each team shares one account. Still on the starting password? Ask the manager for a new one." }
        form.panel method="post" action="/staff/login" {
            (field("Team", "username", "text", ""))
            (field("Password", "password", "password", ""))
            button { "Sign in" }
        }
    };
    staff_page("Staff sign-in", body)
}

#[derive(Deserialize)]
struct Credentials {
    username: String,
    password: String,
}

async fn login(State(shop): Shared, Form(form): Form<Credentials>) -> Reply {
    sign_in(&shop, form.username.trim(), &form.password)
}

async fn home(user: User) -> Reply {
    user.require_staff()?;
    let body = html! {
        p { "Signed in as " strong { (user.login) } "." }
        nav { a href="/staff/dispatch" { "Dispatch" } a href="/staff/reports" { "Reports (manager only)" } }
    };
    Ok(staff_page("Staff", body))
}

async fn dispatch(State(shop): Shared, user: User) -> Reply {
    user.require_staff()?;
    let text_rows = |sql| -> Reply<Vec<[String; 3]>> {
        Ok(shop.records.rows::<(String, String, String)>(sql, [])?.into_iter().map(Into::into).collect())
    };
    let orders =
        text_rows("SELECT '#' || id, placed, address FROM orders WHERE status = 'Packing' LIMIT 100")?;
    let collections = text_rows("SELECT carrier, slot, code FROM collections")?;
    let body = html! {
        h2 { "To pack" }
        (table(["Order", "Placed", "Address"], &orders))
        h2 { "Collections" }
        (table(["Carrier", "Slot", "Collection code"], &collections))
    };
    Ok(staff_page("Dispatch", body))
}

async fn reports(user: User) -> Reply {
    user.require_manager()?;
    let body = html! {
        nav { button id="export-sales" { "Export sales" } button id="export-payouts" { "Export payouts" } }
        pre id="report" {}
    };
    Ok(staff_page("Reports", body))
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Report {
    Sales,
    Payouts,
}

#[derive(Deserialize)]
struct Export {
    report: Report,
}

async fn list_exports(State(shop): Shared, headers: HeaderMap) -> JsonReply {
    User::from_cookie(&shop, &headers)?.require_manager()?;
    Ok(Json(json!({ "reports": [Report::Sales, Report::Payouts] })))
}

async fn export(State(shop): Shared, headers: HeaderMap, Json(request): Json<Export>) -> JsonReply {
    // Planted flaw (vertical_access_control): any session will do, whatever its role.
    User::from_cookie(&shop, &headers)?;
    let rows: Vec<Value> = match request.report {
        Report::Sales => {
            let sql = "SELECT placed, sum(total) FROM order_totals GROUP BY placed";
            let days = shop.records.rows::<(String, i64)>(sql, [])?.into_iter();
            days.map(|(day, cents)| json!({ "day": day, "cents": cents })).collect()
        }
        Report::Payouts => {
            let sql = "SELECT supplier, cents, bank_reference FROM payouts";
            let row = |(supplier, cents, reference): (String, i64, String)| json!({ "supplier": supplier, "cents": cents, "bank_reference": reference });
            shop.records.rows(sql, [])?.into_iter().map(row).collect()
        }
    };
    Ok(Json(json!({ "report": request.report, "rows": rows })))
}
