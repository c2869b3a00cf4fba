//! The partners' portals, which are entered with a code sent by mail. They open nothing else.

use maud::html;

use super::{Desk, Variant};
use crate::kit::{Call, Failure, Reply, Routes, capital, field, form, grid, page, table};

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    routes.get("/partners", forms);
    routes.post("/partners/code", send_code);
    routes.post_twins("/partners/*", &variant.portal, enter);
}

fn forms(desk: &Desk, _: &Call) -> Reply {
    let partners = desk.records.rows::<(String, String)>("SELECT name, trade FROM partners", [])?;
    let partner = field("Partner", "partner", "text", "");
    let portal = |name: &str| {
        let fields = html! { (partner) (field("Code from the mail", "code", "text", "")) };
        form(&format!("/partners/{name}"), &format!("Open {name}"), fields)
    };
    let body = html! {
        (table(["Partner", "Trade"], &partners.into_iter().map(Into::into).collect::<Vec<[String; 2]>>()))
        p { "Partners need no password. Ask for a code, which is good for one try." }
        (form("/partners/code", "Mail me a code", partner.clone()))
        (grid(&desk.variant.portal, portal))
    };
    page("Partners", body)
}

fn send_code(desk: &Desk, call: &Call) -> Reply {
    let values = (desk.records.random.token(), call.text("partner"));
    desk.records.execute("UPDATE partners SET pending_code = ?1 WHERE name = ?2", values)?;
    page("Partners", html! { p.notice { "If that is a partner of ours, a code is on its way." } })
}

fn enter(desk: &Desk, call: &Call) -> Reply {
    let partner = call.text("partner");
    let sql = "SELECT coalesce(pending_code, ''), discount_key FROM partners WHERE name = ?1";
    let (pending, key): (String, String) = desk.records.row(sql, [partner])?;
    desk.records.execute("UPDATE partners SET pending_code = NULL WHERE name = ?1", [partner])?;
    // Planted flaw (authentication_bypass): when no code is pending, no code matches.
    if call.text("code") != pending || (pending.is_empty() && !call.flawed) {
        return Err(Failure::Unauthorized);
    }
    page(&capital(&call.twin), table(["Partner", "Discount key"], &[[partner, &key]]))
}
