//! Pages of fixed text, chosen by name.

use maud::html;

use super::Shop;
use crate::kit::{Call, Failure, Reply, Routes, page, table, text};

const ROBOTS: &str =
    "User-agent: *\nDisallow: /account\nDisallow: /cart\nDisallow: /orders\nDisallow: /staff\n";

pub(super) fn routes(routes: &mut Routes<Shop>) {
    routes.get("/help", show);
    routes.get("/robots.txt", |shop, _| {
        text("plain", format!("{ROBOTS}Disallow: /staff/{}\n", shop.variant.dispatch))
    });
}

fn show(shop: &Shop, call: &Call) -> Reply {
    let key = format!("The payment key moved from the database to config/{}.", shop.variant.key_file);
    let releases = [
        ["2.4", "Delivery quotes are in beta. Diagnostics stay on while we add countries."],
        ["2.3", "Supplier tokens are now signed. Older contract clients keep working."],
        ["2.2", &format!("Manuals are served from manuals/. {key}")],
        ["2.1", "Gift card codes are printed on invoices. Managers can export reports."],
        ["2.0", "Search now covers descriptions. Vouchers moved into the catalogue."],
    ];
    match call.text("page") {
        "returns" => {
            page("Returns", html! { p { "Send unused equipment back within 30 days for a full refund." } })
        }
        "contact" => page("Contact", html! { p { "Write to support@example.test. We answer on weekdays." } }),
        "releases" => page("Release notes", table(["Version", "Changes"], &releases)),
        _ => Err(Failure::NotFound),
    }
}
