//! The JSON API for customers, and the page that documents the public calls.

use maud::html;
use serde_json::json;

use super::Shop;
use crate::kit::{Call, Reply, Routes, json, page, table};

const CUSTOMER_CALLS: [[&str; 2]; 3] = [
    ["GET /api/products?category=&q=", "Products, filtered by category and name"],
    ["GET /api/products/{id}", "One product"],
    ["GET /api/orders/{id}", "One of your orders; needs your session cookie"],
];

pub(super) fn routes(routes: &mut Routes<Shop>) {
    routes.get("/api", documentation);
    routes.get("/api/products", |shop, call| {
        json(json!({ "products": shop.catalogue.products(call.text("category"), call.text("q"))? }))
    });
    routes.get("/api/products/{id}", |shop, call| json(json!(shop.catalogue.product(call.id()?)?)));
    routes.get("/api/orders/{id}", order);
}

fn documentation(shop: &Shop, _: &Call) -> Reply {
    let [first, second] = shop.variant.contract.names().map(|name| format!("GET /api/supplier/{name}"));
    let supplier_calls = [
        ["POST /api/supplier/sandbox-token", "A token for the sandbox supplier, to try the calls below"],
        ["GET /api/supplier/products", "The products that you supply"],
        [&first, "Your payment terms and the code for our loading dock"],
        [&second, "The same, under the name that some clients use"],
    ];
    let body = html! {
        p { "Every call answers in JSON. Start with " a href="/api/products" { "the products" } "." }
        (table(["Call", "Returns"], &CUSTOMER_CALLS))
        h2 { "For suppliers" }
        p { "Send the JSON Web Token from your buyer as " code { "Authorization: Bearer TOKEN" } "." }
        (table(["Call", "Returns"], &supplier_calls))
    };
    page("API", body)
}

fn order(shop: &Shop, call: &Call) -> Reply {
    let (user, id) = (call.user()?, call.id()?);
    let sql = "SELECT placed, status, total FROM order_totals WHERE id = ?1 AND user = ?2";
    let (placed, status, cents): (String, String, i64) = shop.records.row(sql, [id, user.id])?;
    json(json!({ "id": id, "placed": placed, "status": status, "cents": cents }))
}
