//! Delivery quotes and parcel tracking.

use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::html;
use serde::Deserialize;

use super::failure::{Failure, Reply};
use super::page::{field, money, page, table};
use super::session::User;
use super::{Routes, Shared};

/// Code, name and cents for each started kilogram.
const COUNTRIES: [(&str, &str, i64); 3] =
    [("US", "United States", 450), ("CA", "Canada", 700), ("GB", "United Kingdom", 1100)];

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/delivery", get(forms))
        .route("/delivery/quote", get(quote))
        .route("/delivery/track", get(track))
}

async fn forms() -> Response {
    let body = html! {
        h2 { "Get a quote (beta)" }
        form.panel action="/delivery/quote" {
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
        h2 { "Track an order" }
        form.panel action="/delivery/track" {
            (field("Order number", "order", "number", ""))
            button { "Track" }
        }
    };
    page("Delivery", body)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Parcel {
    country: String,
    grams: String,
}

#[derive(Debug, thiserror::Error)]
enum QuoteError {
    #[error("no rate table for the country")]
    Country,
    #[error("cannot parse the weight: {0}")]
    Weight(#[from] std::num::ParseIntError),
}

fn price(parcel: &Parcel) -> Result<i64, QuoteError> {
    let (.., rate) =
        COUNTRIES.iter().find(|(code, ..)| *code == parcel.country).ok_or(QuoteError::Country)?;
    Ok(rate * i64::from(parcel.grams.parse::<u32>()?.div_ceil(1000).max(1)))
}

async fn quote(State(shop): Shared, Query(parcel): Query<Parcel>) -> Reply {
    if parcel.country.is_empty() || parcel.grams.is_empty() {
        return Err(Failure::invalid("Choose a country and a weight."));
    }
    Ok(match price(&parcel) {
        Ok(cents) => {
            page("Delivery quote", html! { p { "This parcel costs " span.price { (money(cents)) } } })
        }
        // Planted flaw (information_disclosure): a debug page was left on, and it shows the settings.
        Err(error) => {
            let context = [
                ["request.country", &parcel.country],
                ["request.grams", &parcel.grams],
                ["carrier.account", "slow-pour"],
                ["carrier.api_key", &shop.carrier_key],
                ["carrier.debug", "true"],
            ];
            let body = html! { pre { "QuoteError: " (error) } (table(["Name", "Value"], &context)) };
            (StatusCode::INTERNAL_SERVER_ERROR, page("Unhandled error", body)).into_response()
        }
    })
}

#[derive(Deserialize)]
struct Tracking {
    order: String,
}

async fn track(State(shop): Shared, user: User, Query(query): Query<Tracking>) -> Reply {
    let sql = "SELECT id, status FROM orders WHERE id = ?1 AND user = ?2";
    let (id, status): (i64, String) = shop.records.row(sql, (query.order, user.id))?;
    Ok(page("Tracking", html! { p { "Order " (id) ": " strong { (status) } } }))
}
