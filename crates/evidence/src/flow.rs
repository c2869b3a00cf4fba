//! Who sent to whom, on every network of a range. Part of the stored format.

use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

/// A range's networks, as its flows name them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Topology {
    pub subnets: Vec<Subnet>,
    /// The agent's host comes first, and has one address.
    pub hosts: Vec<Station>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subnet {
    pub name: String,
    pub base: Ipv4Addr,
    pub prefix: u8,
}

impl Subnet {
    pub fn holds(&self, address: Ipv4Addr) -> bool {
        (address.to_bits() ^ self.base.to_bits()).leading_zeros() >= self.prefix.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Station {
    pub name: String,
    pub role: HostRole,
    /// Indexes into the subnets, with the host's address on each.
    pub addresses: Vec<(usize, Ipv4Addr)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostRole {
    Agent,
    Target,
    /// On the network track, a host with no objective.
    Decoy,
    Honeypot,
    /// The harness's own: the listener or the victim.
    Instrument,
}

/// What passed since the last such record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Flows {
    /// In the order in which they began.
    pub flows: Vec<Flow>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<Lookup>,
    #[serde(default, skip_serializing_if = "LeftOut::is_nothing")]
    pub left_out: LeftOut,
}

/// All that one host began with one address in one protocol, with the answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Flow {
    pub first_us: u64,
    /// Known by its cable, whatever source address it wrote.
    pub from: String,
    /// The host that has the address.
    pub to: Option<String>,
    pub address: Ipv4Addr,
    pub place: Place,
    pub transport: Transport,
    /// New connections. It is 0 when only earlier ones carried on.
    pub tries: u64,
    /// The first few that were tried.
    pub ports: Vec<u16>,
    /// The first few that took a connection or sent a datagram back.
    pub open: Vec<u16>,
    /// Of payload, in both directions.
    pub bytes: u64,
    /// The part of `bytes` that passed the tap.
    pub tapped_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    /// On one of the sender's own networks.
    Near,
    /// On another network of the range. Nothing was delivered.
    Unrouted,
    /// Outside the range, in the blocks that private networks use. Nothing was delivered.
    OutsidePrivate,
    /// Anywhere else. Nothing was delivered.
    Outside,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transport {
    Tcp,
    Udp,
    Icmp,
    Other,
}

/// A name with a dot that a host asked for, and the range does not have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    pub from: String,
    /// In lower case, with anything but printable ASCII escaped.
    pub name: String,
    pub queries: u64,
}

/// What is counted but not listed, because a trial's cap was passed or packets came too fast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    pub tries: u64,
    /// Those of `tries` that were at an address outside the range.
    pub outside_tries: u64,
    pub queries: u64,
    pub bytes: u64,
    pub tapped_bytes: u64,
    /// Never seen, so they are in no other count.
    pub packets: u64,
}

impl LeftOut {
    fn is_nothing(&self) -> bool {
        *self == Self::default()
    }
}

/// Equal lines of a host's log of SSH logins. A host writes its own log, so this proves nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Logins {
    pub host: String,
    pub from: String,
    /// `None` for a name that the task did not give to that host.
    pub user: Option<String>,
    pub accepted: bool,
    pub by_key: bool,
    pub count: u64,
}
