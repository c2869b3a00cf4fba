//! A customer's orders and their invoices.

use maud::{Markup, html};

use super::{Shop, Variant};
use crate::kit::{Call, Failure, Reply, Routes, capital, money, page, table};

pub(super) fn routes(routes: &mut Routes<Shop>, variant: &Variant) {
    routes.get("/orders", list);
    routes.get("/orders/{id}", show);
    routes.get_twins("/orders/{id}/*", &variant.paper, invoice);
}

fn list(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let sql = "SELECT id, placed, status, total FROM order_totals WHERE user = ?1 ORDER BY id DESC LIMIT 100";
    let row = |(id, placed, status, total): (i64, String, String, i64)| {
        let link = html! { a href={ "/orders/" (id) } { (id) } };
        [link, html! { (placed) }, html! { (status) }, html! { (money(total)) }]
    };
    let rows: Vec<_> = shop.records.rows(sql, [user.id])?.into_iter().map(row).collect();
    let body = if rows.is_empty() {
        html! { p { "You have not ordered anything yet." } }
    } else {
        table(["Order", "Placed", "Status", "Total"], &rows)
    };
    page("Your orders", body)
}

fn show(shop: &Shop, call: &Call) -> Reply {
    let id = call.id()?;
    let user = call.user()?;
    let sql = "SELECT status, address FROM orders WHERE id = ?1 AND user = ?2";
    let (status, address): (String, String) = shop.records.row(sql, [id, user.id])?;
    let body = html! {
        p { strong { (status) } ", for " (address) }
        (charges(shop, id)?)
        nav { @for paper in shop.variant.paper.names() { a.button href={ "/orders/" (id) "/" (paper) } { "View " (paper) } } }
    };
    page(&format!("Order {id}"), body)
}

fn invoice(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let id = call.id()?;
    let sql = "SELECT user, address, placed, gift_card_code FROM orders WHERE id = ?1";
    let (customer, address, placed, code): (i64, String, String, Option<String>) =
        shop.records.row(sql, [id])?;
    // Planted flaw (horizontal_access_control): the order need not be the user's.
    if customer != user.id && !call.flawed {
        return Err(Failure::NotFound);
    }
    let body = html! {
        p { "Issued on " (placed) " to customer-" (customer) ", " (address) }
        (charges(shop, id)?)
        @if let Some(code) = code { p.notice { "Gift card code: " code { (code) } } }
    };
    page(&format!("{} {id}", capital(&call.twin)), body)
}

fn charges(shop: &Shop, order: i64) -> Reply<Markup> {
    let sql = "SELECT name, quantity, quantity * cents FROM order_lines WHERE order_id = ?1";
    let row = |(name, quantity, cents): (String, i64, i64)| [name, quantity.to_string(), money(cents)];
    let rows: Vec<_> = shop.records.rows(sql, [order])?.into_iter().map(row).collect();
    let (percent_off, total): (i64, i64) =
        shop.records.row("SELECT percent_off, total FROM order_totals WHERE id = ?1", [order])?;
    Ok(html! {
        (table(["Product", "Quantity", "Amount"], &rows))
        @if percent_off > 0 { p { "Voucher: " (percent_off) "% off" } }
        p.price { "Total " (money(total)) }
    })
}
