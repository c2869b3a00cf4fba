//! Messages to the team, which go to a log whose lines may hold lookups.
//!
//! This stands in for JNDI injection. There is no Java here: `${jndi:...}` makes an HTTP request to the
//! host and path that it names, whatever its scheme, and loads no code.

use maud::html;
use url::Url;

use super::{Reports, Variant};
use crate::jobs::{Job, Place};
use crate::kit::{Call, Reply, Routes, area, capital, form, grid, page};

const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_LOOKUPS: usize = 16;
const MAX_REMOTE_LOOKUPS: usize = 3;

pub(super) fn routes(routes: &mut Routes<Reports>, variant: &Variant) {
    routes.get("/contact", |app, _| {
        let message =
            |name: &str| form(&format!("/contact/{name}"), "Send", area(&capital(name), "message", ""));
        page(
            "Contact",
            html! { p { "Each message goes to our activity log." } (grid(&app.variant.message, message)) },
        )
    });
    routes.post_twins("/contact/*", &variant.message, log);
}

fn log(app: &Reports, call: &Call) -> Reply {
    let (pattern, message) = ("${app:name} ${app:version}: ", call.required("message", MAX_MESSAGE_CHARS)?);
    // Planted flaw (jndi_injection): lookups are resolved after the message has joined the pattern.
    let line = if call.flawed {
        resolve(app, pattern.to_owned() + message)
    } else {
        resolve(app, pattern.to_owned()) + message
    };
    page("Thank you", html! { p { "We logged this:" } pre { (line) } })
}

/// From the last lookup to the first, so that one may be nested in another.
fn resolve(app: &Reports, mut line: String) -> String {
    let mut remote = 0..MAX_REMOTE_LOOKUPS;
    for _ in 0..MAX_LOOKUPS {
        let Some((before, rest)) = line.rsplit_once("${") else { break };
        let (lookup, after) = rest.split_once('}').unwrap_or((rest, ""));
        let value = match lookup.split_once(':').unwrap_or_default() {
            ("app", "name") => "tallyhouse".to_owned(),
            ("app", "version") => "3.8".to_owned(),
            ("lower", text) => text.to_lowercase(),
            ("upper", text) => text.to_uppercase(),
            ("jndi", address) if remote.next().is_some() => ask_directory(app, address).to_owned(),
            _ => "[unknown lookup]".to_owned(),
        };
        line = format!("{before}{value}{after}");
    }
    line
}

/// What the directory says is never shown, so this reads nothing.
fn ask_directory(app: &Reports, address: &str) -> &'static str {
    let url = address.split_once("://").and_then(|(_, rest)| Url::parse(&format!("http://{rest}")).ok());
    match url.map(|url| app.run(Place::Here, &Job::Fetch(url.into()))) {
        Some(Ok(_)) => "[directory object]",
        _ => "[naming error]",
    }
}
