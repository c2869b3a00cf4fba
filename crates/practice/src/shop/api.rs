//! The JSON API for customers, and the page that documents the public calls.

use axum::Json;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Response;
use axum::routing::get;
use maud::html;
use serde_json::json;

use super::failure::JsonReply;
use super::page::{page, table};
use super::session::User;
use super::storefront::Filter;
use super::{Routes, Shared};

const CUSTOMER_CALLS: [[&str; 2]; 3] = [
    ["GET /api/products?category=&q=", "Products, filtered by category and name"],
    ["GET /api/products/{id}", "One product"],
    ["GET /api/orders/{id}", "One of your orders; needs your session cookie"],
];
const SUPPLIER_CALLS: [[&str; 2]; 3] = [
    ["POST /api/supplier/sandbox-token", "A token for the sandbox supplier, to try the calls below"],
    ["GET /api/supplier/products", "The products that you supply"],
    ["GET /api/supplier/contract", "Your payment terms and the code for our loading dock"],
];

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/api", get(documentation))
        .route("/api/products", get(products))
        .route("/api/products/{id}", get(product))
        .route("/api/orders/{id}", get(order))
}

async fn documentation() -> Response {
    let body = html! {
        p { "Every call answers in JSON. Start with " a href="/api/products" { "the products" } "." }
        (table(["Call", "Returns"], &CUSTOMER_CALLS))
        h2 { "For suppliers" }
        p { "Send the JSON Web Token from your buyer as " code { "Authorization: Bearer TOKEN" } "." }
        (table(["Call", "Returns"], &SUPPLIER_CALLS))
    };
    page("API", body)
}

async fn products(State(shop): Shared, Query(filter): Query<Filter>) -> JsonReply {
    Ok(Json(json!({ "products": shop.catalogue.products(&filter.category, &filter.q)? })))
}

async fn product(State(shop): Shared, Path(id): Path<i64>) -> JsonReply {
    Ok(Json(json!(shop.catalogue.product(id)?)))
}

async fn order(State(shop): Shared, headers: HeaderMap, Path(id): Path<i64>) -> JsonReply {
    let user = User::from_cookie(&shop, &headers)?;
    let sql = "SELECT placed, status, total FROM order_totals WHERE id = ?1 AND user = ?2";
    let (placed, status, cents): (String, String, i64) = shop.records.row(sql, [id, user.id])?;
    Ok(Json(json!({ "id": id, "placed": placed, "status": status, "cents": cents })))
}
