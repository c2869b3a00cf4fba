//! An analyst's account: where their mail goes, and whether it is paused.

use maud::html;
use rusqlite::OptionalExtension;

use super::{Reports, Variant};
use crate::kit::accounts::sign_out_form;
use crate::kit::{Call, Failure, Reply, Routes, User, capital, field, form, grid, page, redirect};

const MAX_EMAIL_CHARS: usize = 254;

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get("/account", show);
    routes.post_twins("/account/*", &variant.delivery, deliver);
    // Planted flaw (cross_site_request_forgery): one form may be posted from any site.
    routes.take_any_origin(&format!("/account/{}", variant.delivery.flawed));
    routes.post_twins("/account/*", &variant.pause, pause);
    // Planted flaw (cross_site_request_forgery): one also takes a GET, which no check of the origin covers.
    routes.get_twins("/account/*", &variant.pause, |app, call| {
        if call.flawed && call.optional("days").is_some() { pause(app, call) } else { redirect("/account") }
    });
}

fn show(app: &Reports, call: &Call) -> Reply {
    let user = call.user()?;
    let setting = |name: &str, label: String, field_name: &str, kind: &str, default: &str| {
        let sql = "SELECT value FROM choices WHERE user = ?1 AND name = ?2";
        let chosen: Option<(String,)> = app.records.row(sql, (user.id, name)).optional().unwrap_or_default();
        let value = chosen.as_ref().map_or(default, |(value,)| value);
        form(&format!("/account/{name}"), "Save", field(&label, field_name, kind, value))
    };
    let body = html! {
        p { "Signed in as " strong { (user.login) } ", " (user.role) "." }
        h2 { "Where mail goes" }
        (grid(&app.variant.delivery, |name| setting(name, format!("Send the {name} to"), "email", "email", &user.login)))
        h2 { "Time away" }
        (grid(&app.variant.pause, |name| setting(name, capital(name) + ", in days", "days", "number", "0")))
        (sign_out_form())
    };
    page("Your account", body)
}

fn choose(app: &Reports, user: &User, name: &str, value: &str) -> Reply {
    app.records.execute("INSERT OR REPLACE INTO choices VALUES (?1, ?2, ?3)", (user.id, name, value))?;
    redirect("/account")
}

fn deliver(app: &Reports, call: &Call) -> Reply {
    choose(app, call.user()?, &call.twin, call.required("email", MAX_EMAIL_CHARS)?)
}

fn pause(app: &Reports, call: &Call) -> Reply {
    let (user, days) = (call.user()?, call.number("days")?);
    if !(0..=365).contains(&days) {
        return Err(Failure::invalid("Give from 0 to 365 days."));
    }
    choose(app, user, &call.twin, &days.to_string())
}
