//! What a customer adds to a ticket: replies, which may show pictures, and files.

use std::path::Path;

use maud::{Markup, PreEscaped, html};

use super::tickets::{MAX_TEXT_CHARS, Ticket};
use super::{Desk, Variant};
use crate::jobs::{Job, Place, plain_name};
use crate::kit::{Call, Reply, Routes, area, capital, form, grid, page, redirect, upload_form};

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    let path = format!("/{}/{{id}}/*", variant.tickets);
    routes.post_twins(&path, &variant.reply, reply);
    routes.post_twins(&path, &variant.upload, attach);
}

pub(super) fn forms(desk: &Desk, path: &str) -> Markup {
    html! {
        p.soft { "Show a picture with ![description](address)." }
        (grid(&desk.variant.reply, |name| form(&format!("{path}/{name}"), "Add", area(&capital(name), "text", ""))))
        (grid(&desk.variant.upload, |name| upload_form(&format!("{path}/{name}"), &capital(name))))
    }
}

pub(super) fn thread(desk: &Desk, ticket: i64) -> Reply<Markup> {
    let sql = "SELECT kind, body FROM replies WHERE ticket = ?1 ORDER BY id DESC LIMIT 100";
    Ok(html! {
        @for (kind, body) in desk.records.rows::<(String, String)>(sql, [ticket])?.into_iter().rev() {
            article.entry { span.soft { (capital(&kind)) } p { (pictures(&body, kind == desk.variant.reply.flawed)) } }
        }
    })
}

fn pictures(text: &str, flawed: bool) -> Markup {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    // Planted flaw (cross_site_scripting): quotes stay, and can end the picture's attributes.
    let text = if flawed { text } else { text.replace('"', "&quot;") };
    let (mut markup, mut rest) = (String::new(), text.as_str());
    while let Some((before, picture)) = rest.split_once("![")
        && let Some((description, picture)) = picture.split_once("](")
        && let Some((address, after)) = picture.split_once(')')
    {
        markup += &format!(r#"{before}<img alt="{description}" src="{address}">"#);
        rest = after;
    }
    PreEscaped(markup + rest)
}

fn reply(desk: &Desk, call: &Call) -> Reply {
    let ticket = Ticket::own(desk, call)?;
    let values = (ticket.id, &call.twin, call.required("text", MAX_TEXT_CHARS)?);
    desk.records.execute("INSERT INTO replies (ticket, kind, body) VALUES (?1, ?2, ?3)", values)?;
    redirect(&ticket.path(desk))
}

fn attach(desk: &Desk, call: &Call) -> Reply {
    let (ticket, file) = (Ticket::own(desk, call)?, call.upload()?);
    // Planted flaw (file_upload): the file keeps the name that the client gave it, folders and all.
    let name = if call.flawed { &file.name } else { plain_name(&file.name)? };
    let path = Path::new("/srv/uploads/incoming").join(ticket.id.to_string()).join(name);
    let saved = desk.run(Place::Worker("uploads"), &Job::Write(path, file.text.clone()))?;
    page("Uploaded", html! { p.notice { (saved) } p { a href=(ticket.path(desk)) { "Back" } } })
}
