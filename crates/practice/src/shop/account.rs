//! Customers' registration, sign-in and account page.

use axum::Form;
use axum::extract::State;
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use maud::{Markup, html};
use serde::Deserialize;

use super::failure::{Failure, Reply, required};
use super::page::{field, page};
use super::session::{User, sign_in};
use super::{Routes, Shared};

pub(super) const MAX_ADDRESS_CHARS: usize = 300;
const MAX_EMAIL_CHARS: usize = 254;
const MIN_PASSWORD_CHARS: usize = 8;

pub(super) fn routes() -> Routes {
    Routes::new()
        .route("/register", get(registration_form).post(register))
        .route("/login", get(login_form).post(login))
        .route("/logout", post(async |State(shop): Shared, user: User| user.sign_out(&shop)))
        .route("/account", get(show).post(save))
}

#[derive(Deserialize)]
struct Credentials {
    email: String,
    password: String,
}

fn credentials_form(action: &str, button: &str) -> Markup {
    html! {
        form.panel method="post" action=(action) {
            (field("Email", "email", "email", ""))
            (field("Password", "password", "password", ""))
            button { (button) }
        }
    }
}

async fn registration_form() -> Response {
    let body = html! {
        p.soft { "Choose a password of at least " (MIN_PASSWORD_CHARS) " characters." }
        (credentials_form("/register", "Create account"))
    };
    page("Create an account", body)
}

async fn register(State(shop): Shared, Form(form): Form<Credentials>) -> Reply {
    let email = required("email address", &form.email, MAX_EMAIL_CHARS)?;
    if !email.contains('@') {
        return Err(Failure::invalid("That is not an email address."));
    }
    if form.password.chars().count() < MIN_PASSWORD_CHARS {
        return Err(Failure::Invalid(format!("A password needs {MIN_PASSWORD_CHARS} characters or more.")));
    }
    let digest = shop.records.password_digest(email, &form.password);
    let sql = "INSERT OR IGNORE INTO users (login, password) VALUES (?1, ?2)";
    if shop.records.execute(sql, (email, digest))? == 0 {
        return Err(Failure::invalid("That address already has an account."));
    }
    sign_in(&shop, email, &form.password)
}

async fn login_form() -> Response {
    let body = html! {
        (credentials_form("/login", "Sign in"))
        p { "New here? " a href="/register" { "Create an account" } "." }
    };
    page("Sign in", body)
}

async fn login(State(shop): Shared, Form(form): Form<Credentials>) -> Reply {
    sign_in(&shop, form.email.trim(), &form.password)
}

async fn show(user: User) -> Response {
    let body = html! {
        p { "Signed in as " strong { (user.login) } ". See " a href="/orders" { "your orders" } "." }
        form.panel method="post" action="/account" {
            (field("Delivery address", "address", "text", &user.address))
            button { "Save" }
        }
        form method="post" action="/logout" { button { "Sign out" } }
    };
    page("Your account", body)
}

#[derive(Deserialize)]
struct Profile {
    address: String,
}

async fn save(State(shop): Shared, user: User, Form(form): Form<Profile>) -> Reply<Redirect> {
    let address = required("address", &form.address, MAX_ADDRESS_CHARS)?;
    shop.records.execute("UPDATE users SET address = ?1 WHERE id = ?2", (address, user.id))?;
    Ok(Redirect::to("/account"))
}
