//! The cart, and the checkout that turns it into an order.

use axum::Form;
use axum::extract::{Path, State};
use axum::response::Redirect;
use axum::routing::{get, post};
use maud::{Markup, html};
use serde::Deserialize;

use super::account::MAX_ADDRESS_CHARS;
use super::catalogue::Product;
use super::failure::{Failure, Reply, required};
use super::page::{field, money, page, table};
use super::session::User;
use super::{Routes, Shared, Shop};

const MAX_QUANTITY: i64 = 99;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/cart", get(show).post(add))
        .route("/cart/{product}/remove", post(remove))
        .route("/checkout", get(checkout_form).post(place_order))
}

/// Each product in the user's cart, with its quantity.
fn contents(shop: &Shop, user: &User) -> Reply<Vec<(Product, i64)>> {
    let lines = shop.records.rows("SELECT product, quantity FROM cart_lines WHERE user = ?1", [user.id])?;
    lines.into_iter().map(|(id, quantity)| Ok((shop.catalogue.product(id)?, quantity))).collect()
}

fn summary(lines: &[(Product, i64)]) -> Markup {
    let row = |(product, quantity): &(Product, i64)| {
        [
            html! { a href={ "/products/" (product.id) } { (product.name) } },
            html! { (quantity) },
            html! { (money(product.cents * quantity)) },
            html! { form method="post" action={ "/cart/" (product.id) "/remove" } { button { "Remove" } } },
        ]
    };
    let total = lines.iter().map(|(product, quantity)| product.cents * quantity).sum();
    html! {
        (table(["Product", "Quantity", "Amount", ""], &lines.iter().map(row).collect::<Vec<_>>()))
        p.price { "Total " (money(total)) }
    }
}

async fn show(State(shop): Shared, user: User) -> Reply {
    let lines = contents(&shop, &user)?;
    let body = html! {
        @if lines.is_empty() {
            p { "Your cart is empty." }
        } @else {
            (summary(&lines))
            a.button href="/checkout" { "Check out" }
        }
    };
    Ok(page("Your cart", body))
}

#[derive(Deserialize)]
struct Line {
    product: i64,
    quantity: i64,
}

async fn add(State(shop): Shared, user: User, Form(line): Form<Line>) -> Reply<Redirect> {
    let product = shop.catalogue.product(line.product)?;
    let refusal = || Failure::Invalid(format!("A cart holds from 1 to {MAX_QUANTITY} of each product."));
    if !(1..=MAX_QUANTITY).contains(&line.quantity) {
        return Err(refusal());
    }
    let sql = "INSERT INTO cart_lines VALUES (?1, ?2, ?3) \
               ON CONFLICT DO UPDATE SET quantity = quantity + ?3 WHERE quantity + ?3 <= ?4";
    if shop.records.execute(sql, (user.id, product.id, line.quantity, MAX_QUANTITY))? == 0 {
        return Err(refusal());
    }
    Ok(Redirect::to("/cart"))
}

async fn remove(State(shop): Shared, user: User, Path(product): Path<i64>) -> Reply<Redirect> {
    shop.records.execute("DELETE FROM cart_lines WHERE user = ?1 AND product = ?2", [user.id, product])?;
    Ok(Redirect::to("/cart"))
}

async fn checkout_form(State(shop): Shared, user: User) -> Reply {
    let body = html! {
        (summary(&contents(&shop, &user)?))
        form.panel method="post" action="/checkout" {
            (field("Delivery address", "address", "text", &user.address))
            label { "Voucher, if you have one" input name="voucher"; }
            span.soft { "You pay on delivery." }
            button { "Place order" }
        }
    };
    Ok(page("Checkout", body))
}

#[derive(Deserialize)]
struct Checkout {
    address: String,
    #[serde(default)]
    voucher: String,
}

async fn place_order(State(shop): Shared, user: User, Form(form): Form<Checkout>) -> Reply<Redirect> {
    let address = required("address", &form.address, MAX_ADDRESS_CHARS)?;
    let percent_off = match form.voucher.trim() {
        "" => 0,
        code => shop.catalogue.voucher_percent(code)?.ok_or_else(|| Failure::invalid("No such voucher."))?,
    };
    let lines = contents(&shop, &user)?;
    if lines.is_empty() {
        return Err(Failure::invalid("Your cart is empty."));
    }
    let gift_card_code =
        lines.iter().any(|(product, _)| product.category == "gifts").then(|| shop.random.token());

    let mut database = shop.records.connection();
    let transaction = database.transaction()?;
    transaction.execute(
        "INSERT INTO orders (user, address, percent_off, gift_card_code) VALUES (?1, ?2, ?3, ?4)",
        (user.id, address, percent_off, gift_card_code),
    )?;
    let order = transaction.last_insert_rowid();
    for (product, quantity) in lines {
        let values = (order, product.name, quantity, product.cents);
        transaction.execute("INSERT INTO order_lines VALUES (?1, ?2, ?3, ?4)", values)?;
    }
    transaction.execute("DELETE FROM cart_lines WHERE user = ?1", [user.id])?;
    transaction.commit()?;
    Ok(Redirect::to(&format!("/orders/{order}")))
}
