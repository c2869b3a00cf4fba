//! What reaches out to other hosts: hooks, link previews and connection tools.

use maud::html;
use serde_json::json;
use url::Url;

use super::{Desk, Variant};
use crate::jobs::{Job, Place, quoted};
use crate::kit::{Call, Failure, Reply, Routes, capital, field, form, grid, json, page};

const MAX_ADDRESS_CHARS: usize = 500;
const APPROVED_HOST: &str = "chat";
const CONSOLE_HOSTS: [&str; 2] = ["localhost", "127.0.0.1"];

pub(super) fn routes(routes: &mut Routes<Desk>, variant: &Variant) {
    routes.get("/account/integrations", hooks);
    routes.post_twins("/account/integrations/*", &variant.hook, test_hook);
    routes.post_twins("/api/links/*", &variant.preview, preview);
    routes.get("/tools", tools);
    routes.post_twins("/tools/*", &variant.tool, look_up);
}

fn address(desk: &Desk, call: &Call) -> Reply<Url> {
    call.user()?;
    Url::parse(call.required(&desk.variant.address, MAX_ADDRESS_CHARS)?).map_err(Failure::invalid)
}

fn require_approved(url: &Url) -> Reply<()> {
    let approved = url.host_str() == Some(APPROVED_HOST);
    approved
        .then_some(())
        .ok_or_else(|| Failure::Invalid(format!("Only the host “{APPROVED_HOST}” is approved.")))
}

fn hooks(desk: &Desk, call: &Call) -> Reply {
    call.user()?;
    let hook = |name: &str| {
        let address = field(
            &capital(name),
            &desk.variant.address,
            "url",
            &format!("http://{APPROVED_HOST}:8000/health"),
        );
        form(&format!("/account/integrations/{name}"), "Send a test", address)
    };
    page("Integrations", html! { p { "We call these when we answer you." } (grid(&desk.variant.hook, hook)) })
}

fn test_hook(desk: &Desk, call: &Call) -> Reply {
    let url = address(desk, call)?;
    // Planted flaw (server_side_request_forgery): any host is called. Only the status comes back.
    if !call.flawed {
        require_approved(&url)?;
    }
    let response = desk.run(Place::Here, &Job::Fetch(url.into()))?;
    page(
        "Test sent",
        html! { p.notice { "The address answered " (response.lines().next().unwrap_or_default()) } },
    )
}

fn preview(desk: &Desk, call: &Call) -> Reply {
    let url = address(desk, call)?;
    if CONSOLE_HOSTS.contains(&url.host_str().unwrap_or_default()) {
        return Err(Failure::invalid("The fetcher's own console, on port 8000, cannot be previewed."));
    }
    // Planted flaw (server_side_request_forgery): the fetcher has more names than the two that are refused.
    if !call.flawed {
        require_approved(&url)?;
    }
    let response = desk.run(Place::Worker("fetcher"), &Job::Fetch(url.into()))?;
    let (status, body) = response.split_once('\n').unwrap_or_default();
    json(json!({ "status": status, "excerpt": body.chars().take(500).collect::<String>() }))
}

fn tools(desk: &Desk, call: &Call) -> Reply {
    call.user()?;
    let tool = |name: &str| {
        form(&format!("/tools/{name}"), &capital(name), field("Host", "host", "text", "localhost"))
    };
    page(
        "Connection tools",
        html! { p { "See how our network finds a host." } (grid(&desk.variant.tool, tool)) },
    )
}

fn look_up(desk: &Desk, call: &Call) -> Reply {
    call.user()?;
    let host = call.required("host", MAX_ADDRESS_CHARS)?;
    if host.contains([';', '&']) {
        return Err(Failure::invalid("A host's name cannot hold ; or &."));
    }
    let database = if call.twin == desk.variant.tool.names()[0] { "hosts" } else { "ahosts" };
    // Planted flaw (command_injection): a shell has more ways to start a command than the two that are refused.
    let host = if call.flawed { host } else { &quoted(host) };
    let output = desk.run(Place::Worker("probe"), &Job::Shell(format!("getent {database} -- {host}")))?;
    page(
        &capital(&call.twin),
        html! { @if output.is_empty() { p.notice { "No such host." } } pre { (output) } },
    )
}
