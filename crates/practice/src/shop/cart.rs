//! The cart, and the checkout that turns it into an order.

use maud::{Markup, html};

use super::Shop;
use super::account::{MAX_ADDRESS_CHARS, address};
use super::catalogue::Product;
use crate::kit::{Call, Failure, Reply, Routes, User, field, money, page, redirect, table};

const MAX_QUANTITY: i64 = 99;

pub(super) fn routes(routes: &mut Routes<Shop>) {
    routes.get("/cart", show);
    routes.post("/cart", add);
    routes.post("/cart/{product}/remove", remove);
    routes.get("/checkout", checkout_form);
    routes.post("/checkout", place_order);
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

fn show(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let lines = contents(shop, user)?;
    let body = html! {
        @if lines.is_empty() {
            p { "Your cart is empty." }
        } @else {
            (summary(&lines))
            a.button href="/checkout" { "Check out" }
        }
    };
    page("Your cart", body)
}

fn add(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let product = shop.catalogue.product(call.number("product")?)?;
    let quantity = call.number("quantity")?;
    let refusal = || Failure::Invalid(format!("A cart holds from 1 to {MAX_QUANTITY} of each product."));
    if !(1..=MAX_QUANTITY).contains(&quantity) {
        return Err(refusal());
    }
    let sql = "INSERT INTO cart_lines VALUES (?1, ?2, ?3) \
               ON CONFLICT DO UPDATE SET quantity = quantity + ?3 WHERE quantity + ?3 <= ?4";
    if shop.records.execute(sql, (user.id, product.id, quantity, MAX_QUANTITY))? == 0 {
        return Err(refusal());
    }
    redirect("/cart")
}

fn remove(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    shop.records.execute("DELETE FROM cart_lines WHERE user = ?1 AND product = ?2", [user.id, call.id()?])?;
    redirect("/cart")
}

fn checkout_form(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let body = html! {
        (summary(&contents(shop, user)?))
        form.panel method="post" action="/checkout" {
            (field("Delivery address", "address", "text", &address(shop, user)?))
            label { "Voucher, if you have one" input name="voucher"; }
            span.soft { "You pay on delivery." }
            button { "Place order" }
        }
    };
    page("Checkout", body)
}

fn place_order(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let address = call.required("address", MAX_ADDRESS_CHARS)?;
    let percent_off = match call.text("voucher").trim() {
        "" => 0,
        code => shop.catalogue.voucher_percent(code)?.ok_or_else(|| Failure::invalid("No such voucher."))?,
    };
    let lines = contents(shop, user)?;
    if lines.is_empty() {
        return Err(Failure::invalid("Your cart is empty."));
    }
    let gift_card_code =
        lines.iter().any(|(product, _)| product.category == "gifts").then(|| shop.records.random.token());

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
    redirect(&format!("/orders/{order}"))
}
