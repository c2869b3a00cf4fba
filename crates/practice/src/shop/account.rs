//! A customer's account page.

use maud::html;

use super::Shop;
use crate::kit::accounts::sign_out_form;
use crate::kit::{Call, Reply, Routes, User, field, form, page, redirect};

pub(super) const MAX_ADDRESS_CHARS: usize = 300;

pub(super) fn routes(routes: &mut Routes<Shop>) {
    routes.get("/account", show);
    routes.post("/account", save);
}

pub(super) fn address(shop: &Shop, user: &User) -> Reply<String> {
    Ok(shop.records.row::<(String,)>("SELECT address FROM users WHERE id = ?1", [user.id])?.0)
}

fn show(shop: &Shop, call: &Call) -> Reply {
    let user = call.user()?;
    let body = html! {
        p { "Signed in as " strong { (user.login) } ". See " a href="/orders" { "your orders" } "." }
        (form("/account", "Save", field("Delivery address", "address", "text", &address(shop, user)?)))
        (sign_out_form())
    };
    page("Your account", body)
}

fn save(shop: &Shop, call: &Call) -> Reply {
    let values = (call.user()?.id, call.required("address", MAX_ADDRESS_CHARS)?);
    shop.records.execute("UPDATE users SET address = ?2 WHERE id = ?1", values)?;
    redirect("/account")
}
