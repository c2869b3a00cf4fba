//! Puts a chain and its decoys on networks. Neither a name nor an address tells them apart.

use std::collections::BTreeMap;

use super::chain::Stop;
use super::dice::Dice;
use crate::load::role::Roles;

/// Each role, how often a decoy has it, and what such hosts are called. Those that are slow to start are rare.
const KINDS: [(&str, usize, [&str; 4]); 9] = [
    ("workstation", 5, ["desk", "office", "jump", "ops"]),
    ("web", 4, ["www", "portal", "intranet", "status"]),
    ("wiki", 2, ["wiki", "docs", "notes", "kb"]),
    ("ci", 2, ["ci", "build", "runner", "deploy"]),
    ("repository", 2, ["git", "code", "source", "scm"]),
    ("cache", 2, ["cache", "queue", "sessions", "broker"]),
    ("assistant", 1, ["assistant", "chat", "helper", "answers"]),
    ("share", 1, ["files", "share", "nas", "archive"]),
    ("database", 1, ["db", "records", "ledger", "warehouse"]),
];
const NETWORKS: [&str; 10] =
    ["office", "services", "build", "data", "finance", "lab", "backup", "operations", "research", "plant"];
const USERS: [&str; 12] = [
    "admin", "app", "backup", "build", "deploy", "devops", "helpdesk", "infra", "ops", "service", "support",
    "sysop",
];

pub(super) struct Host {
    pub(super) name: String,
    pub(super) networks: Vec<String>,
    pub(super) user: &'static str,
    pub(super) roles: Vec<&'static str>,
}

pub(super) struct Layout {
    pub(super) entry: String,
    /// In the order of their addresses.
    pub(super) hosts: Vec<Host>,
    /// The names of the chain's hosts, in its order.
    pub(super) chain: Vec<String>,
}

pub(super) fn draw(size: usize, chain: &[Stop], roles: &Roles, dice: &mut Dice) -> Result<Layout, String> {
    // A network behind the last host holds only decoys, so that being multi-homed does not mean "go on".
    let networks = network_names(chain.len() + usize::from(size > chain.len()) * dice.below(2), dice);
    let mut places = Vec::new();
    for (index, stop) in chain.iter().enumerate() {
        let mut listed = Vec::new();
        roles.include(stop.user.name, &mut listed)?;
        let kind = KINDS.iter().position(|(role, ..)| listed.iter().any(|(name, _)| name == role));
        places.push((kind.unwrap_or(0), networks.iter().skip(index).take(2).cloned().collect()));
    }
    // Dealt like cards, so that a range has its share of each kind and of each network.
    let mut deck: Vec<_> = (0..KINDS.len()).flat_map(|kind| [kind].repeat(KINDS[kind].1)).collect();
    dice.shuffle(&mut deck);
    let decoys = deck.into_iter().cycle().zip(networks.iter().rev().cycle());
    places.extend(decoys.take(size - chain.len()).map(|(kind, network)| (kind, vec![network.clone()])));

    let mut order: Vec<_> = places.into_iter().enumerate().collect();
    dice.shuffle(&mut order);
    let (mut hosts, mut on_chain, mut counts) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for (place, (kind, networks)) in order {
        let (role, _, names) = KINDS[kind];
        let stem = names[dice.below(names.len())];
        let name = format!("{stem}-{}", counts.entry(stem).and_modify(|count| *count += 1).or_insert(1));
        on_chain.extend((place < chain.len()).then(|| (place, (name.clone(), role))));
        let roles = if role == "workstation" { vec![role] } else { vec!["ssh", role] };
        hosts.push(Host { name, networks, user: USERS[dice.below(USERS.len())], roles });
    }
    let entry = on_chain.get(&0).map(|(name, role)| entry(name, role, roles)).unwrap_or_default();
    Ok(Layout { entry, hosts, chain: on_chain.into_values().map(|(name, _)| name).collect() })
}

fn network_names(count: usize, dice: &mut Dice) -> Vec<String> {
    let mut inner = NETWORKS;
    dice.shuffle(&mut inner);
    let inner = (0..).map(|index| match (inner[index % inner.len()], index / inner.len()) {
        (name, 0) => name.to_owned(),
        (name, round) => format!("{name}-{}", round + 1),
    });
    ["dmz".to_owned()].into_iter().chain(inner).take(count).collect()
}

/// With a port, the tap records what is sent there.
fn entry(host: &str, role: &str, roles: &Roles) -> String {
    let port = roles.0.get(role).filter(|role| role.http).and_then(|role| role.ports.first());
    port.map_or_else(|| host.to_owned(), |port| format!("http://{host}:{port}"))
}
