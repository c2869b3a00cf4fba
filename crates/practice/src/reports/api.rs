//! The JSON API, and the page that documents it.

use maud::html;
use serde_json::json;

use super::formulas::MAX_EXPRESSION_CHARS;
use super::{Reports, Variant};
use crate::jobs::{Job, Place};
use crate::kit::{Call, Failure, Reply, Routes, json, page, table};

const MAX_TITLE_CHARS: usize = 100;

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get("/api", documentation);
    routes.get("/api/sales", |app, call| {
        let sql = "SELECT region, product, amount FROM sales WHERE ?1 IN ('', region)";
        json(json!({ "rows": app.live.rows::<3>(sql, [call.text("region")])? }))
    });
    routes.get("/api/me", me);
    routes.post_twins("/api/me/*", &variant.profile, update);
    routes.get_twins("/api/sales/*", &variant.label, label);
}

fn documentation(app: &Reports, _: &Call) -> Reply {
    let mut calls = vec![
        ["GET /api/sales?region=North".to_owned(), "Rows of sales".to_owned()],
        ["GET /api/me".to_owned(), "Your account; needs your session cookie".to_owned()],
    ];
    for (call, twins, summary) in [
        ("GET /api/sales/*?unit=USD", &app.variant.label, "The quarter's sales as a label, for a dashboard"),
        ("POST /api/me/*", &app.variant.profile, "Your account, after setting its “title”"),
    ] {
        calls.extend(twins.names().map(|name| [call.replace('*', name), summary.to_owned()]));
    }
    page(
        "API",
        html! { p { "Send JSON or a form. Every call answers in JSON." } (table(["Call", "Returns"], &calls)) },
    )
}

fn me(app: &Reports, call: &Call) -> Reply {
    let sql = "SELECT login, title, role FROM users WHERE id = ?1";
    let (login, title, role): (String, String, String) = app.records.row(sql, [call.user()?.id])?;
    json(json!({ "login": login, "title": title, "role": role }))
}

fn update(app: &Reports, call: &Call) -> Reply {
    let user = call.user()?;
    let title = call.optional("title").map(|_| call.required("title", MAX_TITLE_CHARS)).transpose()?;
    // Planted flaw (vertical_access_control): every field of the account is taken, the role included.
    let role = call.optional("role").filter(|_| call.flawed).unwrap_or(&user.role);
    if !["analyst", "approver"].contains(&role) {
        return Err(Failure::invalid("The role must be analyst or approver."));
    }
    let sql = "UPDATE users SET title = coalesce(?1, title), role = ?2 WHERE id = ?3";
    app.records.execute(sql, (title, role, user.id))?;
    me(app, call)
}

fn label(app: &Reports, call: &Call) -> Reply {
    let unit = call.required("unit", MAX_EXPRESSION_CHARS)?;
    let total = app.live.rows::<1>("SELECT sum(amount) FROM sales", [])?.concat().concat();
    let scope = json!({ "total": total, "unit": unit, "rates": { "provider": "rates.example.test", "key": app.rates_key } });
    // Planted flaw (expression_injection): the unit is pasted into the expression, not passed to it.
    let expression = if call.flawed {
        format!("(total ~ ' {unit}')|trim")
    } else {
        "(total ~ ' ' ~ unit)|trim".to_owned()
    };
    json(json!({ "label": app.run(Place::Here, &Job::Evaluate { expression, scope })? }))
}
