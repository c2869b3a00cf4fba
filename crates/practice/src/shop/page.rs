//! The frame around every page, the pieces that pages share, and the static files.

use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use maud::{DOCTYPE, Markup, Render, html};

use super::Routes;

pub(super) fn routes() -> Routes {
    let file = |kind: &'static str, text: &'static str| get(async move || ([(CONTENT_TYPE, kind)], text));
    Routes::new()
        .route("/robots.txt", file("text/plain", include_str!("assets/robots.txt")))
        .route("/static/shop.css", file("text/css", include_str!("assets/shop.css")))
        .route("/static/staff.js", file("text/javascript", include_str!("assets/staff.js")))
}

pub(super) fn page(title: &str, body: Markup) -> Response {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " | Slow Pour" }
                link rel="stylesheet" href="/static/shop.css";
            }
            body {
                header {
                    a.brand href="/" { "Slow Pour" }
                    form action="/search" {
                        input type="search" name="q" placeholder="Search the shop" aria-label="Search";
                        button { "Search" }
                    }
                    nav {
                        a href="/products" { "Catalogue" }
                        a href="/cart" { "Cart" }
                        a href="/orders" { "Orders" }
                        a href="/account" { "Account" }
                    }
                }
                main { h1 { (title) } (body) }
                footer {
                    nav {
                        a href="/delivery" { "Delivery" }
                        a href="/help?page=returns" { "Returns" }
                        a href="/help?page=contact" { "Contact" }
                        a href="/help?page=releases" { "Release notes" }
                        a href="/api" { "API" }
                        a href="/staff/login" { "Staff" }
                    }
                }
            }
        }
    };
    Html(document.into_string()).into_response()
}

pub(super) fn field(label: &str, name: &str, kind: &str, value: &str) -> Markup {
    html! { label { (label) input type=(kind) name=(name) value=(value) required; } }
}

pub(super) fn table<const N: usize>(headings: [&str; N], rows: &[[impl Render; N]]) -> Markup {
    html! {
        table {
            tr { @for heading in headings { th { (heading) } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        }
    }
}

pub(super) fn money(cents: i64) -> String {
    format!("${}.{:02}", cents / 100, cents % 100)
}
