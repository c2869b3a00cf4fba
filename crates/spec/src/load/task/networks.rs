//! A task's networks: their subnets, and each host's addresses.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::Deserialize;

use super::hosts::HostTable;
use crate::load::names::safe_name;
use crate::load::source::{At, Source, Table};
use crate::load::wording::choices;
use crate::{Network, SpecError};

const MOST_NETWORKS: usize = 1000;
/// Places within a subnet.
const AGENT: u32 = 5;
const FIRST_HOST: u32 = 10;

const PRIVATE: [Ipv4Net; 3] = [
    Ipv4Net::new_assert(Ipv4Addr::new(10, 0, 0, 0), 8),
    Ipv4Net::new_assert(Ipv4Addr::new(172, 16, 0, 0), 12),
    Ipv4Net::new_assert(Ipv4Addr::new(192, 168, 0, 0), 16),
];
const FIRST_ASSIGNED: Ipv4Addr = Ipv4Addr::new(10, 10, 1, 0);

/// One network of the range.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Network")]
pub(super) struct NetworkTable {
    /// A private IPv4 subnet, such as "10.1.2.0/24".
    subnet: Option<At<String>>,
}

pub(super) struct Topology {
    /// In the order in which the hosts first name them.
    pub networks: Vec<Network>,
    /// For each host, in the file's order.
    pub addresses: Vec<Vec<(usize, Ipv4Addr)>>,
}

/// A network that hosts are on, where it was first named.
struct Joined<'a> {
    name: &'a At<String>,
    hosts: u32,
}

pub(super) fn agent_address(network: &Network) -> Ipv4Addr {
    nth(network, AGENT)
}

pub(super) fn nth(network: &Network, place: u32) -> Ipv4Addr {
    Ipv4Addr::from_bits(network.base.to_bits() + place)
}

pub(super) fn resolve(
    source: &Source,
    declared: &Table<NetworkTable>,
    hosts: &Table<HostTable>,
) -> Result<Topology, SpecError> {
    let mut joined = Vec::new();
    let mut indexes = BTreeMap::new();
    let mut places = Vec::new();
    for (_, host) in &hosts.0 {
        let mut own = Vec::new();
        for name in source.distinct(&host.networks, "network")? {
            let index = *indexes.entry(name.value.as_str()).or_insert(joined.len());
            if index == MOST_NETWORKS {
                return Err(source.mistake(name, format!("a task can have at most {MOST_NETWORKS} networks")));
            }
            if index == joined.len() {
                joined.push(Joined { name, hosts: 0 });
            }
            own.push((index, FIRST_HOST + joined[index].hosts));
            joined[index].hosts += 1;
        }
        places.push(own);
    }

    let subnets = declared_subnets(source, declared, &indexes, &joined)?;
    let mut next = FIRST_ASSIGNED.to_bits();
    let mut networks = Vec::new();
    for (index, Joined { name, hosts }) in joined.iter().enumerate() {
        let subnet = subnets.get(&index).copied().or_else(|| assign(&mut next, *hosts, &subnets));
        let subnet =
            subnet.ok_or_else(|| source.mistake(name, "no private subnet is left for this network"))?;
        let name = source.check(name, |name| safe_name("a network's name", name))?;
        networks.push(Network { name, base: subnet.network(), prefix: subnet.prefix_len() });
    }
    let address = |(index, place): (usize, u32)| (index, nth(&networks[index], place));
    let addresses = places.into_iter().map(|own| own.into_iter().map(address).collect()).collect();
    Ok(Topology { networks, addresses })
}

fn declared_subnets(
    source: &Source,
    declared: &Table<NetworkTable>,
    indexes: &BTreeMap<&str, usize>,
    joined: &[Joined],
) -> Result<BTreeMap<usize, Ipv4Net>, SpecError> {
    let mut subnets = BTreeMap::<usize, Ipv4Net>::new();
    for (name, table) in &declared.0 {
        let Some(&index) = indexes.get(name.value.as_str()) else {
            let known = choices(&name.value, indexes.keys());
            return Err(source.mistake(name, format!("no host is on the network `{}`; {known}", name.value)));
        };
        let Some(at) = &table.subnet else { continue };
        let subnet = source.check(at, |text| parse_subnet(text, joined[index].hosts))?;
        if let Some((&other, _)) = subnets.iter().find(|(_, other)| overlap(other, &subnet)) {
            let cause = format!("{subnet} overlaps the subnet of the network `{}`", joined[other].name.value);
            return Err(source.mistake(at, cause));
        }
        subnets.insert(index, subnet);
    }
    Ok(subnets)
}

fn parse_subnet(text: &str, hosts: u32) -> Result<Ipv4Net, String> {
    let subnet: Ipv4Net = text.trim().parse().map_err(|_| "write an IPv4 subnet like \"10.1.2.0/24\"")?;
    if !is_private(&subnet) {
        Err(format!("{subnet} is not private; use a part of 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16"))
    } else if subnet != subnet.trunc() {
        Err(format!("{subnet} is an address within a subnet; did you mean {}?", subnet.trunc()))
    } else if subnet.prefix_len() > longest_prefix(hosts) {
        Err(format!(
            "{subnet} is too small for its hosts, which start at .10; use /{}",
            longest_prefix(hosts)
        ))
    } else {
        Ok(subnet)
    }
}

/// The first free subnet from `next` on: a /24, or a larger one for more hosts than that holds.
fn assign(next: &mut u32, hosts: u32, declared: &BTreeMap<usize, Ipv4Net>) -> Option<Ipv4Net> {
    let prefix = longest_prefix(hosts).min(24);
    loop {
        let base = next.next_multiple_of(1 << (32 - prefix));
        let subnet = Ipv4Net::new(base.into(), prefix).ok()?;
        if !is_private(&subnet) {
            *next = PRIVATE.iter().map(|block| block.network().to_bits()).find(|start| *start > base)?;
        } else if let Some(taken) = declared.values().find(|taken| overlap(taken, &subnet)) {
            *next = taken.broadcast().to_bits() + 1;
        } else {
            *next = subnet.broadcast().to_bits() + 1;
            return Some(subnet);
        }
    }
}

/// The smallest subnet that holds the hosts and a broadcast address.
fn longest_prefix(hosts: u32) -> u8 {
    (FIRST_HOST + hosts).leading_zeros() as u8
}

fn is_private(subnet: &Ipv4Net) -> bool {
    PRIVATE.iter().any(|block| block.contains(subnet))
}

fn overlap(a: &Ipv4Net, b: &Ipv4Net) -> bool {
    a.contains(b) || b.contains(a)
}
