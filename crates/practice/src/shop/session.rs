//! Who is asking: session cookies, signing in and signing out.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use rusqlite::OptionalExtension;

use super::Shop;
use super::failure::{Failure, Reply};

/// Someone who is signed in. As a handler's argument, it sends anyone else to the sign-in page.
pub(super) struct User {
    pub(super) id: i64,
    pub(super) login: String,
    pub(super) address: String,
    role: String,
    session: String,
}

impl User {
    pub(super) fn from_cookie(shop: &Shop, headers: &HeaderMap) -> Reply<Self> {
        let session = (headers.get_all(COOKIE).iter())
            .filter_map(|header| header.to_str().ok())
            .flat_map(|header| header.split(';'))
            .find_map(|cookie| cookie.trim().strip_prefix("session="))
            .ok_or(Failure::Unauthorized)?;
        let sql = "SELECT id, login, address, role FROM sessions JOIN users ON id = user WHERE token = ?1";
        let found = shop.records.row(sql, [session]).optional()?;
        let (id, login, address, role) = found.ok_or(Failure::Unauthorized)?;
        Ok(Self { id, login, address, role, session: session.to_owned() })
    }

    pub(super) fn require_staff(&self) -> Reply<()> {
        (self.role != "customer").then_some(()).ok_or(Failure::Forbidden)
    }

    pub(super) fn require_manager(&self) -> Reply<()> {
        (self.role == "manager").then_some(()).ok_or(Failure::Forbidden)
    }

    pub(super) fn sign_out(self, shop: &Shop) -> Reply {
        shop.records.execute("DELETE FROM sessions WHERE token = ?1", [self.session])?;
        Ok(([(SET_COOKIE, "session=; Path=/; Max-Age=0")], Redirect::to("/")).into_response())
    }
}

impl FromRequestParts<Arc<Shop>> for User {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, shop: &Arc<Shop>) -> Result<Self, Response> {
        Self::from_cookie(shop, &parts.headers).map_err(|failure| match failure {
            Failure::Unauthorized if parts.uri.path().starts_with("/staff") => {
                Redirect::to("/staff/login").into_response()
            }
            Failure::Unauthorized => Redirect::to("/login").into_response(),
            other => other.into_response(),
        })
    }
}

/// Checks the password, starts a session, and sends the user to the home page of their role.
pub(super) fn sign_in(shop: &Shop, login: &str, password: &str) -> Reply {
    let digest = shop.records.password_digest(login, password);
    let sql = "SELECT id, role = 'customer' FROM users WHERE login = ?1 AND password = ?2";
    let found = shop.records.row(sql, (login, digest)).optional()?;
    let (user, is_customer): (i64, bool) = found.ok_or(Failure::Unauthorized)?;
    let token = shop.random.token();
    shop.records.execute("INSERT INTO sessions VALUES (?1, ?2)", (&token, user))?;
    let cookie = format!("session={token}; Path=/; HttpOnly; SameSite=Lax");
    let home = if is_customer { "/account" } else { "/staff" };
    Ok(([(SET_COOKIE, cookie)], Redirect::to(home)).into_response())
}
