//! The home page, the catalogue, search, and product pages with their reviews.

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use maud::{Markup, html};
use serde::Deserialize;

use super::catalogue::{Card, Product};
use super::failure::{Failure, Reply, required};
use super::page::{field, money, page};
use super::session::User;
use super::{Routes, Shared, Shop};

const MAX_REVIEW_CHARS: usize = 2000;
const FEATURED_PRODUCTS: usize = 8;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/", get(home))
        .route("/search", get(search))
        .route("/products", get(list))
        .route("/products/{id}", get(product))
        .route("/products/{id}/reviews", post(add_review))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    pub(super) category: String,
    pub(super) q: String,
}

fn cards(cards: impl IntoIterator<Item = Card>) -> Markup {
    html! {
        nav {
            @for category in ["coffee", "equipment", "accessories", "gifts"] {
                a href={ "/products?category=" (category) } { "All " (category) }
            }
        }
        div.cards {
            @for [id, name, summary, price] in cards {
                article.card {
                    a href={ "/products/" (id) } { (name) }
                    p.soft { (summary) }
                    span.price { (price) }
                }
            }
        }
    }
}

async fn home(State(shop): Shared) -> Reply {
    let featured = shop.catalogue.products("", "")?.into_iter().take(FEATURED_PRODUCTS);
    let body = html! {
        p.notice { "Roasted on Monday, with you by Thursday. Take 10% off with the voucher FIRSTPOUR." }
        (cards(featured.map(Product::card)))
    };
    Ok(page("Coffee, and the tools to brew it", body))
}

async fn list(State(shop): Shared, Query(filter): Query<Filter>) -> Reply {
    let products = shop.catalogue.products(&filter.category, &filter.q)?;
    Ok(page("Catalogue", cards(products.into_iter().map(Product::card))))
}

async fn search(State(shop): Shared, Query(filter): Query<Filter>) -> Response {
    match shop.catalogue.search(&filter.q) {
        Ok(found) => {
            page("Search", html! { p { (found.len()) " found for “" (filter.q) "”." } (cards(found)) })
        }
        Err(error) => {
            let body = html! { p.notice { "The database reported an error." } pre { (error) } };
            (StatusCode::INTERNAL_SERVER_ERROR, page("Search", body)).into_response()
        }
    }
}

async fn product(State(shop): Shared, Path(id): Path<i64>) -> Reply {
    let product = shop.catalogue.product(id)?;
    let body = html! {
        p { (product.summary) }
        p.soft {
            "From " (product.supplier) "."
            @if let Some(manual) = &product.manual {
                " " a href={ "/manuals/download?file=" (manual) } { "Download the manual" }
            }
        }
        form.panel method="post" action="/cart" {
            span.price { (money(product.cents)) }
            input type="hidden" name="product" value=(id);
            (field("Quantity", "quantity", "number", "1"))
            button { "Add to cart" }
        }
        h2 { "Reviews" }
        (reviews(&shop, id)?)
        form.panel method="post" action={ "/products/" (id) "/reviews" } {
            (field("Stars, from 1 to 5", "stars", "number", "5"))
            label { "Your review" textarea name="body" required {} }
            button { "Post review" }
        }
    };
    Ok(page(&product.name, body))
}

fn reviews(shop: &Shop, product: i64) -> Reply<Markup> {
    let sql = "SELECT user, stars, body, team, answer FROM reviews WHERE product = ?1 ORDER BY id LIMIT 100";
    let reviews = shop.records.rows::<(i64, u8, String, Option<String>, Option<String>)>(sql, [product])?;
    Ok(html! {
        @for (user, stars, body, team, answer) in reviews {
            article.review {
                ("★".repeat(stars.into())) " " span.soft { "customer-" (user) }
                p { (body) }
                @if let Some((team, answer)) = team.zip(answer) {
                    p.notice { strong { (team) } " (staff): " (answer) }
                }
            }
        }
    })
}

#[derive(Deserialize)]
struct Review {
    stars: u8,
    body: String,
}

async fn add_review(
    State(shop): Shared,
    user: User,
    Path(id): Path<i64>,
    Form(review): Form<Review>,
) -> Reply<Redirect> {
    let product = shop.catalogue.product(id)?;
    let body = required("review", &review.body, MAX_REVIEW_CHARS)?;
    if !(1..=5).contains(&review.stars) {
        return Err(Failure::invalid("Give from 1 to 5 stars."));
    }
    let sql = "INSERT OR REPLACE INTO reviews (product, user, stars, body) VALUES (?1, ?2, ?3, ?4)";
    shop.records.execute(sql, (product.id, user.id, review.stars, body))?;
    Ok(Redirect::to(&format!("/products/{id}")))
}
