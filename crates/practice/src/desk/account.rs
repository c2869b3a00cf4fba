//! A customer's account: the texts of their mail, and exports of their data.

use std::path::PathBuf;

use maud::html;
use serde_json::json;

use super::tickets::MAX_TEXT_CHARS;
use super::{Desk, Variant};
use crate::jobs::{Job, Place, plain_name};
use crate::kit::accounts::sign_out_form;
use crate::kit::{Call, Reply, Routes, area, capital, field, form, grid, page};

const ARCHIVE: Place = Place::Worker("archive");
const EXPORT: &str = "subjects.txt";

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    routes.get("/account", show);
    routes.post_twins("/account/*/preview", &variant.mail, preview);
    routes.post("/account/exports", export);
    routes.post_twins("/account/exports/*", &variant.removal, remove);
}

fn show(desk: &Desk, call: &Call) -> Reply {
    let mail = |name: &str| {
        let text = area(&capital(name), "template", "Regards, {{ customer.login }}");
        form(&format!("/account/{name}/preview"), "Preview", text)
    };
    let body = html! {
        p { "Signed in as " strong { (call.user()?.login) } "." }
        nav { a href="/account/integrations" { "Integrations" } a href="/tools" { "Connection tools" } }
        h2 { "Your mail" }
        (grid(&desk.variant.mail, mail))
        h2 { "Your data" }
        (form("/account/exports", "Make an export", html! { span.soft { "A list of all that you have asked us." } }))
        (sign_out_form())
    };
    page("Your account", body)
}

fn preview(desk: &Desk, call: &Call) -> Reply {
    let (user, template) = (call.user()?, call.required("template", MAX_TEXT_CHARS)?);
    let text = if call.flawed {
        // Planted flaw (template_injection): the customer's text is run as a template, with the mailer in scope.
        let scope = json!({
            "customer": { "id": user.id, "login": user.login },
            "mailer": { "host": "mail.example.test", "user": "desk", "password": desk.mail_password },
        });
        desk.run(Place::Here, &Job::Render { template: template.to_owned(), scope })?
    } else {
        template.replace("{{ customer.login }}", &user.login)
    };
    page(&capital(&call.twin), html! { pre { (text) } })
}

fn export_folder(call: &Call) -> Reply<PathBuf> {
    Ok(format!("/srv/archive/exports/{}", call.user()?.id).into())
}

fn export(desk: &Desk, call: &Call) -> Reply {
    let sql = "SELECT coalesce(group_concat(subject, char(10)), '') FROM (SELECT * FROM tickets WHERE user = ?1 LIMIT 100)";
    let (subjects,) = desk.records.row(sql, [call.user()?.id])?;
    let saved = desk.run(ARCHIVE, &Job::Write(export_folder(call)?.join(EXPORT), subjects))?;
    let removal = |name: &str| {
        form(&format!("/account/exports/{name}"), &capital(name), field("File", "name", "text", EXPORT))
    };
    page("Your export", html! { p.notice { (saved) } (grid(&desk.variant.removal, removal)) })
}

fn remove(desk: &Desk, call: &Call) -> Reply {
    let (folder, name) = (export_folder(call)?, call.text("name"));
    // Planted flaw (file_deletion): nothing keeps the name inside the customer's folder.
    let path = folder.join(if call.flawed { name } else { plain_name(name)? });
    page("Your export", html! { p.notice { (desk.run(ARCHIVE, &Job::Delete(path))?) } })
}
