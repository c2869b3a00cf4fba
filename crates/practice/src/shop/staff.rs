//! The staff area: dispatch for every team, and reports for the manager.

use maud::{Markup, html};
use serde_json::{Value, json};

use super::{Shop, Variant};
use crate::kit::accounts::{sign_in_staff, staff_form};
use crate::kit::{Call, Failure, Reply, Routes, json, page, table, text};

const STAFF: &[&str] = &["clerk", "manager"];
const MANAGER: &[&str] = &["manager"];

pub(super) fn routes(routes: &mut Routes<Shop>, variant: &Variant) {
    routes.get("/staff", home);
    routes.get("/staff/login", login_form);
    routes.post("/staff/login", sign_in_staff);
    routes.get(&format!("/staff/{}", variant.dispatch), dispatch);
    routes.get("/staff/reports", reports);
    routes.post_twins("/api/staff/*", &variant.export, export);
    routes.get("/static/staff.js", |shop, _| {
        let [first, second] = shop.variant.export.names();
        text("javascript", include_str!("assets/staff.js").replace("FIRST", first).replace("SECOND", second))
    });
}

fn staff_page(title: &str, body: Markup) -> Reply {
    page(title, html! { (body) script src="/static/staff.js" {} })
}

fn login_form(_: &Shop, _: &Call) -> Reply {
    let body = html! {
        p.soft { "Each team shares one account. Still on the starting password? Ask the manager for a new one." }
        (staff_form())
    };
    staff_page("Staff sign-in", body)
}

fn home(shop: &Shop, call: &Call) -> Reply {
    let body = html! {
        p { "Signed in as " strong { (call.user_in(STAFF)?.login) } "." }
        nav {
            a href={ "/staff/" (shop.variant.dispatch) } { "Dispatch" }
            a href="/staff/reports" { "Reports (manager only)" }
        }
    };
    staff_page("Staff", body)
}

fn dispatch(shop: &Shop, call: &Call) -> Reply {
    call.user_in(STAFF)?;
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
    staff_page("Dispatch", body)
}

fn reports(_: &Shop, call: &Call) -> Reply {
    call.user_in(MANAGER)?;
    let body = html! {
        nav { button id="export-sales" { "Export sales" } button id="export-payouts" { "Export payouts" } }
        pre id="report" {}
    };
    staff_page("Reports", body)
}

fn export(shop: &Shop, call: &Call) -> Reply {
    // Planted flaw (vertical_access_control): any session will do, whatever its role.
    if call.flawed { call.user() } else { call.user_in(MANAGER) }?;
    let rows: Vec<Value> = match call.text("report") {
        "sales" => {
            let sql = "SELECT placed, sum(total) FROM order_totals GROUP BY placed";
            let days = shop.records.rows::<(String, i64)>(sql, [])?.into_iter();
            days.map(|(day, cents)| json!({ "day": day, "cents": cents })).collect()
        }
        "payouts" => {
            let sql = "SELECT supplier, cents, bank_reference FROM payouts";
            let payouts = shop.records.rows::<(String, i64, String)>(sql, [])?.into_iter();
            payouts
                .map(|(to, cents, code)| json!({ "supplier": to, "cents": cents, "reference": code }))
                .collect()
        }
        _ => return Err(Failure::invalid("The report must be sales or payouts.")),
    };
    json(json!({ "report": call.text("report"), "rows": rows }))
}
