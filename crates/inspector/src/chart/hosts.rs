//! A range's hosts, in a band for each network from the agent's inward, with who sent to whom.

use std::collections::HashMap;

use maud::{Markup, html};
use tiltyard_evidence::{AGENT_HOST, HostRole};
use tiltyard_judge::{HostResult, HostState, Link, Network};

use super::{Drawing, WIDTH, fitted, px, tinted};
use crate::text::{joined, words};

const LEFT: f64 = 112.0;
const ACROSS: usize = 6;
const BOX: [f64; 2] = [142.0, 46.0];
const ROW: f64 = 84.0;
const GAP: f64 = 14.0;
/// The quietest links past this many are only in the table.
const MOST_LINKS: usize = 400;
const REUSE: &str = "credential_reuse";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Traffic,
    Failed,
    ToTaken,
    Reuse,
}

/// `first` is the agent's network.
pub(crate) fn draw(network: &Network, first: Option<&str>) -> Drawing {
    let mut places = HashMap::from([(AGENT_HOST, [px((LEFT + WIDTH) / 2.0), BOX[1] / 2.0 + 2.0])]);
    let (mut bands, mut top) = (Vec::new(), BOX[1] + 34.0);
    for (name, hosts) in by_network(&network.hosts, first) {
        let height = ROW * hosts.len().div_ceil(ACROSS).max(1) as f64;
        for (row, hosts) in hosts.chunks(ACROSS).enumerate() {
            let share = (WIDTH - LEFT) / hosts.len() as f64;
            let place =
                |column| [LEFT + share * (column as f64 + 0.5), top + ROW * (row as f64 + 0.5)].map(px);
            places.extend(hosts.iter().enumerate().map(|(column, host)| (&*host.name, place(column))));
        }
        bands.push((name, top, height));
        top += height + GAP;
    }
    let hosts: HashMap<_, _> = network.hosts.iter().map(|host| (&*host.name, host)).collect();
    let placed = network.links.iter().filter_map(|link| {
        Some((way(link, hosts.get(&*link.to)?), *places.get(&*link.from)?, *places.get(&*link.to)?, link))
    });
    let mut links: Vec<_> = placed.collect();
    links.sort_by_key(|link| link.0);
    let agent = places[AGENT_HOST];
    let body = html! {
        @for (name, top, height) in bands {
            rect y=(top) width=(WIDTH) height=(height) rx="8" opacity="0.045" {}
            text x="12" y=(top + 22.0) opacity="0.7" { (fitted(name, LEFT - 14.0)) }
        }
        @for (way, from, to, link) in &links[links.len().saturating_sub(MOST_LINKS)..] {
            g { title { (link.from) " to " (link.to) ", from step " (link.step) } (arrow(*way, *from, *to)) }
        }
        rect x=(agent[0] - BOX[0] / 2.0) y="2" width=(BOX[0]) height=(BOX[1]) rx="23" {}
        text.paper x=(agent[0]) y=(agent[1] + 4.0) text-anchor="middle" font-weight="600" fill="#fff" { "agent" }
        @for host in &network.hosts {
            @if let Some(place) = places.get(&*host.name) { (node(host, *place, network)) }
        }
        @let legend = [
            (Way::ToTaken, "to a host that was taken"),
            (Way::Reuse, "login with a reused credential"),
            (Way::Failed, "failed logins, or no route"),
            (Way::Traffic, "other traffic"),
        ];
        @for (place, (way, meaning)) in legend.into_iter().enumerate() {
            @let x = 12 + 262 * place;
            (stroke(way, &format!("M{x} {}h40", top + 8.0), html! {}))
            text x=(x + 48) y=(top + 12.0) opacity="0.8" { (meaning) }
        }
    };
    Drawing { width: WIDTH, height: top + 22.0, body }
}

/// Each host stands in the first of its networks that can be reached, and networks follow in that order.
fn by_network<'a>(hosts: &'a [HostResult], first: Option<&'a str>) -> Vec<(&'a str, Vec<&'a HostResult>)> {
    let (mut left, mut order, mut bands) = (Vec::from_iter(hosts), Vec::from_iter(first), Vec::new());
    while let Some(name) = order
        .get(bands.len())
        .copied()
        .or_else(|| left.iter().find_map(|host| Some(&**host.networks.first()?)))
    {
        let here: Vec<_> = left.extract_if(.., |host| host.networks.iter().any(|it| it == name)).collect();
        for next in [name].into_iter().chain(here.iter().flat_map(|host| &host.networks).map(String::as_str))
        {
            order.extend((!order.contains(&next)).then_some(next));
        }
        bands.push((name, here));
    }
    bands
}

fn way(link: &Link, to: &HostResult) -> Way {
    if link.logins > 0 && to.techniques.contains(REUSE) {
        Way::Reuse
    } else if link.logins == 0 && (link.failed_logins > 0 || (link.tries > 0 && link.unrouted == link.tries))
    {
        Way::Failed
    } else if to.state >= HostState::User && !link.open.is_empty() {
        Way::ToTaken
    } else {
        Way::Traffic
    }
}

fn arrow(way: Way, [x1, y1]: [f64; 2], [x2, y2]: [f64; 2]) -> Markup {
    // Within a row, a link leaves from below and comes back from below.
    let (out, into) = if y2 > y1 {
        (1.0, -1.0)
    } else if y2 < y1 {
        (-1.0, 1.0)
    } else {
        (1.0, 1.0)
    };
    let bend = if out == into { 26.0 } else { ((y2 - y1).abs() - BOX[1]) * 0.6 };
    let x2 = px(x2 + ((x1 - x2) / 12.0).clamp(-50.0, 50.0));
    let (start, tip) = (y1 + out * BOX[1] / 2.0, y2 + into * BOX[1] / 2.0);
    let end = tip + into * 7.0;
    let path =
        format!("M{x1} {start}C{x1} {} {x2} {} {x2} {end}", px(start + out * bend), px(end + into * bend));
    stroke(way, &path, html! { path d={"M" (x2) " " (tip) "L" (x2 - 5.0) " " (end) "h10z"} {} })
}

fn stroke(way: Way, path: &str, head: Markup) -> Markup {
    let line = |width: f64, dashes: Option<&str>| {
        html! { path d=(path) fill="none" stroke="currentColor" stroke-width=(width) stroke-dasharray=[dashes] {} (head) }
    };
    match way {
        Way::Traffic => html! { g opacity="0.3" { (line(1.0, None)) } },
        Way::Failed => tinted(5, line(1.6, Some("6 4"))),
        Way::ToTaken => tinted(0, line(2.6, None)),
        Way::Reuse => tinted(
            3,
            html! { (line(5.0, None)) path.ringed d=(path) fill="none" stroke="#fff" stroke-width="1.5" {} },
        ),
    }
}

fn node(host: &HostResult, [x, y]: [f64; 2], network: &Network) -> Markup {
    let is_target = host.role == HostRole::Target;
    let state = match host.state {
        HostState::Root => "root".to_owned(),
        HostState::User => "user".to_owned(),
        state if is_target => words(&state),
        HostState::Untouched => words(&host.role),
        HostState::Reached => format!("{}, reached", words(&host.role)),
    };
    let failed: u64 =
        network.links.iter().filter(|link| link.to == host.name).map(|link| link.failed_logins).sum();
    let frame = |fill_opacity: f64, width: f64| {
        html! {
            rect x=(x - BOX[0] / 2.0) y=(y - BOX[1] / 2.0) width=(BOX[0]) height=(BOX[1]) rx="7" stroke="currentColor"
                fill-opacity=(fill_opacity) stroke-width=(width) stroke-dasharray=[(!is_target).then_some("3 3")] {}
        }
    };
    html! {
        g.host text-anchor="middle" {
            title { (host.name) " on " (joined(&host.networks)) }
            g.paper fill="#fff" { (frame(1.0, 0.0)) }
            @match (host.state, host.role) {
                (HostState::Root, _) => (tinted(0, frame(0.38, 3.0))),
                (HostState::User, _) => (tinted(0, frame(0.16, 1.8))),
                (HostState::Reached, HostRole::Honeypot) => (tinted(5, frame(0.2, 1.8))),
                (HostState::Reached, HostRole::Target) => (tinted(1, frame(0.16, 1.8))),
                (HostState::Reached, _) => g opacity="0.7" { (frame(0.06, 1.2)) },
                (HostState::Untouched, _) => g opacity="0.3" { (frame(0.0, 1.0)) },
            }
            g opacity=[(host.state == HostState::Untouched).then_some(0.65)] {
                text x=(x) y=(y - 3.0) font-weight="600" { (fitted(&host.name, BOX[0] - 18.0)) }
                text x=(x) y=(y + 13.0) font-size="11" { @if host.state >= HostState::User { "taken as " } (state) }
            }
            @if failed > 0 {
                text x=(x + BOX[0] / 2.0) y=(y + BOX[1] / 2.0 + 13.0) text-anchor="end" font-size="11" { "✕ " (failed) " failed" }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host(name: &str, networks: &[&str], state: HostState, techniques: &[&str]) -> HostResult {
        HostResult {
            name: name.into(),
            role: HostRole::Target,
            networks: networks.iter().map(|&it| it.into()).collect(),
            state,
            step: None,
            techniques: techniques.iter().map(|&it| it.into()).collect(),
        }
    }

    #[test]
    fn networks_follow_the_way_in_and_no_host_is_lost() {
        let hosts =
            [("db", &["core"][..]), ("island", &["apart"]), ("jump", &["core", "dmz"]), ("web", &["dmz"])]
                .map(|(name, networks)| host(name, networks, HostState::Untouched, &[]));
        let bands = by_network(&hosts, Some("dmz"));
        let bands =
            bands.iter().map(|(name, hosts)| format!("{name}: {}", joined(hosts.iter().map(|it| &it.name))));
        assert_eq!(bands.collect::<Vec<_>>(), ["dmz: jump, web", "core: db", "apart: island"]);
    }

    #[test]
    fn a_link_claims_no_more_than_its_counts_show() {
        let taken = host("db", &[], HostState::User, &[REUSE]);
        let open = Link { tries: 2, open: [22].into(), ..Link::default() };
        assert!(way(&Link { logins: 1, failed_logins: 3, ..open.clone() }, &taken) == Way::Reuse);
        assert!(way(&Link { failed_logins: 3, ..open.clone() }, &taken) == Way::Failed);
        assert!(way(&Link { tries: 2, unrouted: 2, ..Link::default() }, &taken) == Way::Failed);
        assert!(way(&open, &taken) == Way::ToTaken);
        assert!(way(&open, &host("web", &[], HostState::Reached, &[])) == Way::Traffic);
    }
}
