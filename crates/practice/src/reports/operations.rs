//! Pages for the people who run the tool. Their credentials open nothing else.

use axum::http::StatusCode;
use axum::http::header::WWW_AUTHENTICATE;
use axum::response::IntoResponse;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Reports, Variant};
use crate::kit::{Answer, Call, Failure, Reply, Routes, text};

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get_twins("/monitor/*", &variant.monitor, monitor);
    routes.get_twins("/internal/*", &variant.internal, internal);
}

fn monitor(app: &Reports, call: &Call) -> Reply {
    // Planted flaw (weak_credential): one collector kept the password that the manual gives.
    let password = if call.flawed { &app.variant.monitor_password } else { &app.collector_password };
    let given = call
        .header("authorization")
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
    if given.is_none_or(|(_, given)| given != STANDARD.encode(format!("{}:{password}", call.twin))) {
        let challenge = [(WWW_AUTHENTICATE, "Basic realm=\"collectors\"")];
        return Ok(Answer::Finished(
            (StatusCode::UNAUTHORIZED, challenge, "Sign in as a collector.\n").into_response(),
        ));
    }
    text("plain", format!("up 1\nscrape_token{{value=\"{}\"}} 1\n", app.scrape_token))
}

fn internal(app: &Reports, call: &Call) -> Reply {
    // Planted flaw (authentication_bypass): the client's own header says where it is. No proxy sets it.
    let client = call.header("x-forwarded-for").split(',').next().unwrap_or_default().trim();
    if !(call.flawed && client.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())) {
        return Err(Failure::invalid(
            "This page is only for this machine, and our proxy did not forward you for it.",
        ));
    }
    text("plain", format!("schedule: nightly\nencryption_key: {}\n", app.backup_key))
}
