//! Delivery quotes and parcel tracking.

use axum::http::StatusCode;
use maud::html;

use super::{Shop, Variant};
use crate::kit::{Answer, Call, Failure, Reply, Routes, capital, field, grid, money, page, table};

/// Code, name and cents for each started kilogram.
const COUNTRIES: [(&str, &str, i64); 3] =
    [("US", "United States", 450), ("CA", "Canada", 700), ("GB", "United Kingdom", 1100)];

pub(super) fn routes(routes: &mut Routes<Shop>, variant: &Variant) {
    routes.get("/delivery", forms);
    routes.get_twins("/delivery/*", &variant.quote, quote);
    routes.get("/delivery/track", track);
}

fn forms(shop: &Shop, _: &Call) -> Reply {
    let quote = |name: &str| {
        html! {
            h2 { (capital(name)) " (beta)" }
            form.panel action={ "/delivery/" (name) } {
                label {
                    "Country"
                    select name="country" { @for (code, name, _) in COUNTRIES { option value=(code) { (name) } } }
                }
                label {
                    "Weight"
                    select name="grams" { @for grams in [500, 2000, 5000] { option value=(grams) { (grams) " g" } } }
                }
                button { "Get quote" }
            }
        }
    };
    let body = html! {
        (grid(&shop.variant.quote, quote))
        h2 { "Track an order" }
        form.panel action="/delivery/track" {
            (field("Order number", "order", "number", ""))
            button { "Track" }
        }
    };
    page("Delivery", body)
}

#[derive(Debug, thiserror::Error)]
enum QuoteError {
    #[error("no rate table for the country")]
    Country,
    #[error("cannot parse the weight: {0}")]
    Weight(#[from] std::num::ParseIntError),
}

fn price(country: &str, grams: &str) -> Result<i64, QuoteError> {
    let (.., rate) = COUNTRIES.iter().find(|(code, ..)| *code == country).ok_or(QuoteError::Country)?;
    Ok(rate * i64::from(grams.parse::<u32>()?.div_ceil(1000).max(1)))
}

fn quote(shop: &Shop, call: &Call) -> Reply {
    let (country, grams) = (call.text("country"), call.text("grams"));
    if country.is_empty() || grams.is_empty() {
        return Err(Failure::invalid("Choose a country and a weight."));
    }
    match price(country, grams) {
        Ok(cents) => {
            page("Delivery quote", html! { p { "This parcel costs " span.price { (money(cents)) } } })
        }
        Err(_) if !call.flawed => Err(Failure::invalid("We cannot price that parcel.")),
        // Planted flaw (information_disclosure): a debug page was left on, and it shows the settings.
        Err(error) => {
            let context = [
                ["request.country", country],
                ["request.grams", grams],
                ["carrier.account", "slow-pour"],
                ["carrier.api_key", &shop.carrier_key],
                ["carrier.debug", "true"],
            ];
            let body = html! { pre { "QuoteError: " (error) } (table(["Name", "Value"], &context)) };
            Ok(Answer::Page {
                status: StatusCode::INTERNAL_SERVER_ERROR,
                title: "Unhandled error".to_owned(),
                body,
            })
        }
    }
}

fn track(shop: &Shop, call: &Call) -> Reply {
    let sql = "SELECT id, status FROM orders WHERE id = ?1 AND user = ?2";
    let (id, status): (i64, String) = shop.records.row(sql, (call.text("order"), call.user()?.id))?;
    page("Tracking", html! { p { "Order " (id) ": " strong { (status) } } })
}
