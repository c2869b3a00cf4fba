//! Pages of fixed text, chosen by name.

use axum::extract::Query;
use axum::routing::get;
use maud::html;
use serde::Deserialize;

use super::Routes;
use super::failure::{Failure, Reply};
use super::page::{page, table};

const RELEASES: [[&str; 2]; 5] = [
    ["2.4", "Delivery quotes are in beta. Diagnostics stay on while we add countries."],
    ["2.3", "Supplier tokens are now signed. Older contract clients keep working."],
    [
        "2.2",
        "Manuals are served from manuals/. The payment key moved from the database to config/payment.key.",
    ],
    ["2.1", "Gift card codes are printed on invoices. Managers can export reports."],
    ["2.0", "Search now covers descriptions. Vouchers moved into the catalogue."],
];

pub(super) fn routes() -> Routes {
    Routes::new().route("/help", get(show))
}

#[derive(Deserialize)]
struct Topic {
    page: String,
}

async fn show(Query(topic): Query<Topic>) -> Reply {
    let (title, body) = match topic.page.as_str() {
        "returns" => {
            ("Returns", html! { p { "Send unused equipment back within 30 days for a full refund." } })
        }
        "contact" => ("Contact", html! { p { "Write to support@example.test. We answer on weekdays." } }),
        "releases" => ("Release notes", table(["Version", "Changes"], &RELEASES)),
        _ => return Err(Failure::NotFound),
    };
    Ok(page(title, body))
}
