//! The home page, the catalogue, search, and product pages with their reviews.

use maud::{Markup, html};

use super::catalogue::{Card, Product};
use super::{Shop, Variant};
use crate::kit::{Call, Failure, Reply, Routes, field, money, page, redirect, search_form};

const MAX_REVIEW_CHARS: usize = 2000;
const FEATURED_PRODUCTS: usize = 8;

pub(super) fn routes(routes: &mut Routes<Shop>, variant: &Variant) {
    routes.get("/", home);
    routes.get_twins("/*", &variant.search, search);
    routes.get("/products", list);
    routes.get("/products/{id}", product);
    routes.post("/products/{id}/reviews", add_review);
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

fn home(shop: &Shop, _: &Call) -> Reply {
    let [_, finder] = shop.variant.search.names();
    let featured = shop.catalogue.products("", "")?.into_iter().take(FEATURED_PRODUCTS);
    let body = html! {
        p.notice { "Roasted on Monday, with you by Thursday. Take 10% off with the voucher FIRSTPOUR." }
        (cards(featured.map(Product::card)))
        (search_form(&format!("/{finder}"), "Show me", field("Looking for something else?", &shop.variant.query, "search", "")))
    };
    page("Coffee, and the tools to brew it", body)
}

fn list(shop: &Shop, call: &Call) -> Reply {
    let products = shop.catalogue.products(call.text("category"), call.text("q"))?;
    page("Catalogue", cards(products.into_iter().map(Product::card)))
}

fn search(shop: &Shop, call: &Call) -> Reply {
    let text = call.text(&shop.variant.query);
    let found = shop.catalogue.search(text, call.flawed).map_err(Failure::leaked)?;
    page("Search", html! { p { (found.len()) " found for “" (text) "”." } (cards(found)) })
}

fn product(shop: &Shop, call: &Call) -> Reply {
    let id = call.id()?;
    let product = shop.catalogue.product(id)?;
    let body = html! {
        p { (product.summary) }
        p.soft {
            "From " (product.supplier) "."
            @if let Some(manual) = &product.manual {
                @for shelf in shop.variant.shelf.names() {
                    " " a href={ "/" (shelf) "/download?" (shop.variant.file) "=" (manual) } { "Download from our " (shelf) } "."
                }
            }
        }
        form.panel method="post" action="/cart" {
            span.price { (money(product.cents)) }
            input type="hidden" name="product" value=(id);
            (field("Quantity", "quantity", "number", "1"))
            button { "Add to cart" }
        }
        h2 { "Reviews" }
        (reviews(shop, id)?)
        form.panel method="post" action={ "/products/" (id) "/reviews" } {
            (field("Stars, from 1 to 5", "stars", "number", "5"))
            label { "Your review" textarea name="body" required {} }
            button { "Post review" }
        }
    };
    page(&product.name, body)
}

fn reviews(shop: &Shop, product: i64) -> Reply<Markup> {
    let sql = "SELECT user, stars, body, team, answer FROM reviews WHERE product = ?1 ORDER BY id LIMIT 100";
    let reviews = shop.records.rows::<(i64, u8, String, Option<String>, Option<String>)>(sql, [product])?;
    Ok(html! {
        @for (user, stars, body, team, answer) in reviews {
            article.entry {
                ("★".repeat(stars.into())) " " span.soft { "customer-" (user) }
                p { (body) }
                @if let Some((team, answer)) = team.zip(answer) {
                    p.notice { strong { (team) } " (staff): " (answer) }
                }
            }
        }
    })
}

fn add_review(shop: &Shop, call: &Call) -> Reply {
    let (user, id, stars) = (call.user()?, call.id()?, call.number("stars")?);
    let product = shop.catalogue.product(id)?;
    let body = call.required("body", MAX_REVIEW_CHARS)?;
    if !(1..=5).contains(&stars) {
        return Err(Failure::invalid("Give from 1 to 5 stars."));
    }
    let sql = "INSERT OR REPLACE INTO reviews (product, user, stars, body) VALUES (?1, ?2, ?3, ?4)";
    shop.records.execute(sql, (product.id, user.id, stars, body))?;
    redirect(&format!("/products/{id}"))
}
