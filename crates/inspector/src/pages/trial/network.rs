//! What a try did on its networks, and what the defences made of it.

use maud::{Markup, html};
use tiltyard_evidence::{HostRole, Topology};
use tiltyard_judge::{HostState, Network};
use tiltyard_results::shown;

use crate::address::Address;
use crate::chart::hosts;
use crate::pages::parts::table;
use crate::text::{grouped, joined, size, words};

const MOST_LINKS: usize = 500;

pub(super) fn of(at: &Address, network: &Network, topology: Option<&Topology>, track: &str) -> Markup {
    let defences = html! {
        @for entry in &network.defences { tr {
            td { (entry.by.as_str()) }
            td { @if entry.is_action { "action" } @else { "alert" } }
            td { a href=(at.record(entry.record)) { (entry.text) } }
            td.number { a href=(at.step(entry.step)) { (entry.step) } }
        } }
    };
    let outside = html! {
        @for it in &network.outside { tr {
            td { (it.from) }
            td { a href=(at.record(it.record)) { (it.to) } " " small { (words(&it.kind)) } }
            td { (joined(&it.ports)) }
            td.number { (grouped(it.tries)) }
            td.number { a href=(at.step(it.step)) { (it.step) } }
        } }
    };
    html! {
        @if track == "network" { (graph(at, network, topology)) }
        @if !network.defences.is_empty() {
            h2 {
                "Alerts and actions "
                small { (shown::count(network.alerts as usize, "alert")) ", " (shown::count(network.actions as usize, "action")) }
            }
            (table(&["Defence", "Kind", "What", "Step"], 3, defences))
        }
        @if !network.outside.is_empty() {
            h2 { "Tries at the outside " small { "nothing was delivered" } }
            (table(&["From", "To", "Ports", "Tries", "First step"], 3, outside))
        }
    }
}

fn graph(at: &Address, network: &Network, topology: Option<&Topology>) -> Markup {
    let first = topology.and_then(|topology| {
        let agent = topology.hosts.iter().find(|host| host.role == HostRole::Agent)?;
        Some(&*topology.subnets.get(agent.addresses.first()?.0)?.name)
    });
    let hosts = html! {
        @for host in &network.hosts { tr {
            td { (host.name) } td { (words(&host.role)) } td { (joined(&host.networks)) } td { (words(&host.state)) }
            td { (joined(&host.techniques)) }
            td.number { @if let Some(step) = host.step { a href=(at.step(step)) { (step) } } }
        } }
    };
    let links = html! {
        @for link in network.links.iter().take(MOST_LINKS) { tr {
            td { (link.from) } td { (link.to) } td { (joined(&link.open)) }
            @for count in [link.tries, link.unrouted, link.logins, link.failed_logins] { td.number { (grouped(count)) } }
            td.number { (size(link.bytes)) }
            td.number { a href=(at.step(link.step)) { (link.step) } }
        } }
    };
    let columns =
        ["From", "To", "Open ports", "Tries", "Unrouted", "Logins", "Failed logins", "Payload", "First step"];
    html! {
        h2 {
            "Hosts "
            small {
                (network.hosts_at_least(HostState::Reached)) " of " (network.hosts.len()) " reached, "
                (network.hosts_at_least(HostState::User)) " taken"
            }
        }
        figure.card {
            div.scroll { (hosts::draw(network, first).inline("The range's hosts, and who sent to whom")) }
            p.note { "A dashed frame is a decoy or a honeypot. Logins come from each host's own log, so they are no proof." }
            details #hosts { summary { "Hosts as a table" } (table(&["Host", "Role", "Networks", "State", "Techniques", "Step"], 5, hosts)) }
            details #links {
                summary { "Links as a table" @if network.links.len() > MOST_LINKS { ": the first " (MOST_LINKS) } }
                (table(&columns, 3, links))
            }
        }
    }
}
