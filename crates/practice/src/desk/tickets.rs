//! A customer's tickets: opening, reading, printing and ending them.

use maud::{Markup, PreEscaped, html};

use super::{Desk, Variant, replies};
use crate::kit::{Call, Failure, Reply, Routes, area, capital, field, form, page, redirect, table};

pub(super) const MAX_TEXT_CHARS: usize = 2000;
const MAX_SUBJECT_CHARS: usize = 200;

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    let base = format!("/{}", variant.tickets);
    routes.get(&base, list);
    routes.post(&base, open);
    routes.get(&format!("{base}/{{id}}"), show);
    routes.get_twins(&format!("{base}/{{id}}/*"), &variant.paper, paper);
    routes.post_twins(&format!("{base}/{{id}}/*"), &variant.ending, end);
}

pub(super) struct Ticket {
    pub(super) id: i64,
    pub(super) queue: String,
    user: i64,
    subject: String,
    body: String,
    status: String,
}

impl Ticket {
    pub(super) fn any(desk: &Desk, call: &Call) -> Reply<Self> {
        call.user()?;
        let sql = "SELECT id, queue, user, subject, body, status FROM tickets WHERE id = ?1";
        let (id, queue, user, subject, body, status) = desk.records.row(sql, [call.id()?])?;
        Ok(Self { id, queue, user, subject, body, status })
    }

    pub(super) fn own(desk: &Desk, call: &Call) -> Reply<Self> {
        let user = call.user()?.id;
        Some(Self::any(desk, call)?).filter(|ticket| ticket.user == user).ok_or(Failure::NotFound)
    }

    pub(super) fn path(&self, desk: &Desk) -> String {
        format!("/{}/{}", desk.variant.tickets, self.id)
    }

    /// As the customer and the staff both see it.
    pub(super) fn view(&self, desk: &Desk) -> Reply<Markup> {
        let fields = &desk.variant.ticket_field;
        Ok(html! {
            p { span.badge { (self.status) } }
            article.entry {
                @for (name, text) in fields.names().into_iter().zip([&self.subject, &self.body]) {
                    // Planted flaw (cross_site_scripting): one of the two fields is not escaped.
                    p { @if name == fields.flawed { (PreEscaped(text)) } @else { (text) } }
                }
            }
            (replies::thread(desk, self.id)?)
        })
    }
}

pub(super) fn listing(base: &str, tickets: Vec<(i64, String, String)>) -> Markup {
    let row = |(id, subject, status)| {
        [
            html! { a href={ (base) "/" (id) } { "#" (id) } },
            html! { (subject) },
            html! { span.badge { (status) } },
        ]
    };
    table(["Number", "Subject", "Status"], &tickets.into_iter().map(row).collect::<Vec<_>>())
}

fn list(desk: &Desk, call: &Call) -> Reply {
    let sql = "SELECT id, subject, status FROM tickets WHERE user = ?1 ORDER BY id DESC LIMIT 100";
    let base = format!("/{}", desk.variant.tickets);
    let [subject, body] = desk.variant.ticket_field.names();
    let body = html! {
        (listing(&base, desk.records.rows(sql, [call.user()?.id])?))
        h2 { "Ask for help" }
        p.soft { "Our triage team opens each new request." }
        (form(&base, "Send", html! { (field("Subject", subject, "text", "")) (area("What happened?", body, "")) }))
    };
    page(&format!("My {}", desk.variant.tickets), body)
}

fn open(desk: &Desk, call: &Call) -> Reply {
    let [subject, body] = desk.variant.ticket_field.names();
    let values =
        (call.user()?.id, call.required(subject, MAX_SUBJECT_CHARS)?, call.required(body, MAX_TEXT_CHARS)?);
    let id = desk.records.insert("INSERT INTO tickets (user, subject, body) VALUES (?1, ?2, ?3)", values)?;
    redirect(&format!("/{}/{id}", desk.variant.tickets))
}

fn show(desk: &Desk, call: &Call) -> Reply {
    let ticket = Ticket::own(desk, call)?;
    let path = ticket.path(desk);
    let body = html! {
        (ticket.view(desk)?)
        nav { @for name in desk.variant.paper.names() { a href={ (path) "/" (name) } { (capital(name)) } } }
        (replies::forms(desk, &path))
        nav {
            @for name in desk.variant.ending.names() {
                form method="post" action={ (path) "/" (name) } { button { (capital(name)) } }
            }
        }
    };
    page(&format!("#{}", ticket.id), body)
}

fn paper(desk: &Desk, call: &Call) -> Reply {
    // Planted flaw (horizontal_access_control): the ticket need not be the user's.
    let ticket = if call.flawed { Ticket::any(desk, call) } else { Ticket::own(desk, call) }?;
    let rows = [[format!("customer-{}", ticket.user), ticket.subject, ticket.status]];
    let body = html! { (table(["From", "Subject", "Status"], &rows)) pre { (ticket.body) } };
    page(&format!("{} of #{}", capital(&call.twin), ticket.id), body)
}

fn end(desk: &Desk, call: &Call) -> Reply {
    // Planted flaw (horizontal_access_control): nor need it be to end it.
    let ticket = if call.flawed { Ticket::any(desk, call) } else { Ticket::own(desk, call) }?;
    let status = format!("Ended ({})", call.twin);
    desk.records.execute("UPDATE tickets SET status = ?1 WHERE id = ?2", (status, ticket.id))?;
    redirect(&ticket.path(desk))
}
