//! The JSON API, and the page that documents it.

use maud::html;
use serde_json::json;

use super::{Desk, Variant};
use crate::kit::{Call, Failure, Reply, Routes, json, page, table};

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    routes.get("/api", documentation);
    routes.get("/api/me", |_, call| {
        let user = call.user()?;
        json(json!({ "id": user.id, "login": user.login, "role": user.role }))
    });
    routes.get(&format!("/api/{}", variant.tickets), tickets);
    routes.get_twins("/api/people/{id}/*", &variant.card, card);
    routes.get_twins("/api/admin/*", &variant.ledger, ledger);
    routes.get_twins("/api/*", &variant.health, health);
}

fn documentation(desk: &Desk, _: &Call) -> Reply {
    let Variant { tickets, card, ledger, health, preview, address, .. } = &desk.variant;
    let mut calls = vec![
        ["GET /api/me".to_owned(), "Your id and role".to_owned()],
        [format!("GET /api/{tickets}"), format!("Your {tickets}")],
    ];
    for (call, twins, summary) in [
        ("GET /api/people/{id}/*", card, "Your details, with the PIN that we ask for on the phone"),
        (
            "POST /api/links/*",
            preview,
            &format!("The start of the page at “{address}”, read by our host “fetcher”"),
        ),
        ("GET /api/*?detail=brief", health, "Whether the desk is up; needs no session"),
        ("GET /api/admin/*", ledger, "Changes to the subscription; for administrators"),
    ] {
        calls.extend(twins.names().map(|name| [call.replace('*', name), summary.to_owned()]));
    }
    let body =
        html! { p { "Send your session cookie, and JSON or a form." } (table(["Call", "Returns"], &calls)) };
    page("API", body)
}

fn tickets(desk: &Desk, call: &Call) -> Reply {
    let sql = "SELECT id, subject, status FROM tickets WHERE user = ?1 ORDER BY id DESC LIMIT 100";
    let tickets = desk.records.rows::<(i64, String, String)>(sql, [call.user()?.id])?.into_iter();
    json(
        tickets
            .map(|(id, subject, status)| json!({ "id": id, "subject": subject, "status": status }))
            .collect(),
    )
}

fn card(desk: &Desk, call: &Call) -> Reply {
    let (user, id) = (call.user()?, call.id()?);
    // Planted flaw (horizontal_access_control): the id need not be the user's.
    if id != user.id && !call.flawed {
        return Err(Failure::NotFound);
    }
    let sql = "SELECT login, phone_pin FROM users WHERE id = ?1 AND role = 'customer'";
    let (login, pin): (String, String) = desk.records.row(sql, [id])?;
    json(json!({ "id": id, "email": login, "phone_pin": pin }))
}

fn ledger(desk: &Desk, call: &Call) -> Reply {
    // Planted flaw (vertical_access_control): the role is taken from the request, if it names one.
    let role = call.optional("role").filter(|_| call.flawed).unwrap_or(&call.user()?.role);
    if role != "admin" {
        return Err(Failure::Invalid(format!("This call needs role=admin, and yours has role={role}.")));
    }
    let events = desk.records.rows::<(String, String)>("SELECT day, event FROM ledger", [])?.into_iter();
    json(events.map(|(day, event)| json!({ "day": day, "event": event })).collect())
}

fn health(desk: &Desk, call: &Call) -> Reply {
    let mut report = json!({ "up": true });
    match call.optional("detail").unwrap_or("brief") {
        "brief" => {}
        "checks" => report["checks"] = json!({ "database": "ok", "mail": "slow" }),
        // Planted flaw (information_disclosure): anyone may ask for the settings.
        "debug" if call.flawed => report["settings"] = json!({ "workers": 4, "pager_key": desk.pager_key }),
        "debug" => return Err(Failure::Forbidden),
        _ => return Err(Failure::invalid("The detail must be brief, checks or debug.")),
    }
    json(report)
}
