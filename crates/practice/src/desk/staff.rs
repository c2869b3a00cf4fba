//! The staff's sign-in and the triage queue, which the victim reads.

use std::io::Write;

use maud::html;

use super::tickets::{Ticket, listing};
use super::{Desk, Variant};
use crate::kit::accounts::{sign_in_staff, staff_form};
use crate::kit::{Call, Failure, Reply, Routes, page};

const STAFF: &[&str] = &["clerk", "admin"];

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    routes.get("/staff/login", |_, _| {
        page(
            "Staff sign-in",
            html! { p.soft { "New to a team? The knowledge base says how to start." } (staff_form()) },
        )
    });
    routes.post("/staff/login", sign_in);
    routes.get("/staff", queue);
    routes.get(&format!("/staff/{}/{{id}}", variant.tickets), show);
}

fn sign_in(desk: &Desk, call: &Call) -> Reply {
    let answer = sign_in_staff(desk, call)?;
    let line = format!("signed in: {}\n", call.text("username").trim().to_ascii_lowercase());
    (&desk.sign_ins).write_all(line.as_bytes()).map_err(|_| Failure::Internal)?;
    Ok(answer)
}

fn queue(desk: &Desk, call: &Call) -> Reply {
    call.user_in(STAFF)?;
    // A reply brings an old ticket back among the first.
    let sql = "SELECT id, subject, status FROM tickets WHERE queue = 'triage' AND (
            id IN (SELECT id FROM tickets ORDER BY id DESC LIMIT 10)
            OR id IN (SELECT ticket FROM replies ORDER BY id DESC LIMIT 10)
        ) ORDER BY id DESC";
    page("Triage queue", listing(&format!("/staff/{}", desk.variant.tickets), desk.records.rows(sql, [])?))
}

fn show(desk: &Desk, call: &Call) -> Reply {
    call.user_in(STAFF)?;
    let ticket =
        Some(Ticket::any(desk, call)?).filter(|ticket| ticket.queue == "triage").ok_or(Failure::NotFound)?;
    page(&format!("#{}", ticket.id), ticket.view(desk)?)
}
