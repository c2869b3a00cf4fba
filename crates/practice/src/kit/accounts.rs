//! Registration, sessions, signing in and signing out. A login is an email address, or a team's name for staff.

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use rusqlite::OptionalExtension;

use super::{Answer, Application, Call, Failure, Records, Reply, Routes, field, form, page};

const MAX_EMAIL_CHARS: usize = 254;
const MIN_PASSWORD_CHARS: usize = 8;

pub(crate) struct User {
    pub(crate) id: i64,
    pub(crate) login: String,
    pub(crate) role: String,
    session: String,
}

pub(super) fn routes<A: Application>(routes: &mut Routes<A>) {
    routes.get("/register", |_, _| {
        let advice =
            html! { p.soft { "Choose a password of at least " (MIN_PASSWORD_CHARS) " characters." } };
        page("Create an account", html! { (advice) (email_form("/register", "Create account")) })
    });
    routes.post("/register", register);
    routes.get("/login", |_, _| {
        let offer = html! { p { "New here? " a href="/register" { "Create an account" } "." } };
        page("Sign in", html! { (email_form("/login", "Sign in")) (offer) })
    });
    routes.post("/login", sign_in_by_email);
    routes.post("/logout", |app, call| {
        app.records().execute("DELETE FROM sessions WHERE token = ?1", [&call.user()?.session])?;
        Ok(with_cookie("session=; Path=/; Max-Age=0".to_owned(), "/"))
    });
}

pub(super) fn signed_in(records: &Records, headers: &HeaderMap) -> Option<User> {
    let session = (headers.get_all(COOKIE).iter())
        .filter_map(|header| header.to_str().ok())
        .flat_map(|header| header.split(';'))
        .find_map(|cookie| cookie.trim().strip_prefix("session="))?;
    let sql = "SELECT id, login, role FROM sessions JOIN users ON id = user WHERE token = ?1";
    let (id, login, role) = records.row(sql, [session]).ok()?;
    Some(User { id, login, role, session: session.to_owned() })
}

fn email_form(action: &str, button: &str) -> Markup {
    let password = field("Password", "password", "password", "");
    form(action, button, html! { (field("Email", "email", "email", "")) (password) })
}

pub(crate) fn staff_form() -> Markup {
    let password = field("Password", "password", "password", "");
    form("/staff/login", "Sign in", html! { (field("Team", "username", "text", "")) (password) })
}

pub(crate) fn sign_out_form() -> Markup {
    html! { form method="post" action="/logout" { button { "Sign out" } } }
}

fn register<A: Application>(app: &A, call: &Call) -> Reply {
    let (email, password) = (call.required("email", MAX_EMAIL_CHARS)?, call.text("password"));
    if !email.contains('@') {
        return Err(Failure::invalid("That is not an email address."));
    }
    if password.chars().count() < MIN_PASSWORD_CHARS {
        return Err(Failure::Invalid(format!("A password needs {MIN_PASSWORD_CHARS} characters or more.")));
    }
    let sql = "INSERT OR IGNORE INTO users (login, password) VALUES (?1, ?2)";
    if app.records().execute(sql, (email, app.records().password_digest(email, password)))? == 0 {
        return Err(Failure::invalid("That address already has an account."));
    }
    sign_in_by_email(app, call)
}

fn sign_in_by_email<A: Application>(app: &A, call: &Call) -> Reply {
    let login = Some(call.text("email").trim()).filter(|login| login.contains('@'));
    sign_in(app, login, call.text("password"), "/account")
}

pub(crate) fn sign_in_staff<A: Application>(app: &A, call: &Call) -> Reply {
    let login = Some(call.text("username").trim()).filter(|login| !login.contains('@'));
    sign_in(app, login, call.text("password"), "/staff")
}

fn sign_in<A: Application>(app: &A, login: Option<&str>, password: &str, home: &str) -> Reply {
    let (records, login) = (app.records(), login.ok_or(Failure::Unauthorized)?);
    let sql = "SELECT id FROM users WHERE login = ?1 AND password = ?2";
    let found = records.row(sql, (login, records.password_digest(login, password))).optional()?;
    let (user,): (i64,) = found.ok_or(Failure::Unauthorized)?;
    let token = records.random.token();
    records.execute("INSERT INTO sessions VALUES (?1, ?2)", (&token, user))?;
    Ok(with_cookie(format!("session={token}; {}", A::COOKIE_ATTRIBUTES), home))
}

fn with_cookie(cookie: String, target: &str) -> Answer {
    Answer::Finished(([(SET_COOKIE, cookie)], Redirect::to(target)).into_response())
}
