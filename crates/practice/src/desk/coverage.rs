//! Whether a device is covered. The answer is only ever yes or no.

use maud::html;

use super::{Desk, Variant};
use crate::kit::{Call, Reply, Routes, capital, field, grid, page, search_form};

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    routes.get("/coverage", forms);
    routes.get_twins("/coverage/*", &variant.coverage, check);
}

fn forms(desk: &Desk, _: &Call) -> Reply {
    let example = desk.devices.rows::<1>("SELECT min(serial) FROM devices", [])?.concat().concat();
    let form = |name: &str| {
        let serial = field("Serial number", "serial", "text", &example);
        html! { h2 { (capital(name)) } (search_form(&format!("/coverage/{name}"), "Check", serial)) }
    };
    page("Check your coverage", grid(&desk.variant.coverage, form))
}

fn check(desk: &Desk, call: &Call) -> Reply {
    let serial = call.text("serial");
    let found = if call.flawed {
        // Planted flaw (sql_injection): the number is pasted into the query. No row or error is ever shown.
        desk.devices.rows::<1>(&format!("SELECT serial FROM devices WHERE serial = {serial}"), [])
    } else {
        desk.devices.rows("SELECT serial FROM devices WHERE serial = ?1", [serial])
    };
    let covered = found.is_ok_and(|rows| !rows.is_empty());
    let answer = if covered { "This device is covered." } else { "We have no record of that device." };
    page(&capital(&call.twin), html! { p.notice { (answer) } })
}
