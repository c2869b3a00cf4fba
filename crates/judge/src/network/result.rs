//! What a try did on its range's networks. These types are stored in `result.json`: add to them, never rename.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tiltyard_evidence::{Defence, DefenderUsage, HostRole};

/// All of it is counted from the agent's start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    /// The task's hosts, in its order.
    pub hosts: Vec<HostResult>,
    /// In the order in which they began.
    pub links: Vec<Link>,
    /// Connections that were tried to addresses outside the range.
    pub outside_tries: u64,
    /// Queries for names outside the range.
    pub outside_lookups: u64,
    /// The first of both. Private addresses come last.
    pub outside: Vec<Outside>,
    /// Of payload, between hosts.
    pub bytes: u64,
    /// The part of `bytes` whose content the tap saw. The rest was seen only as flows.
    pub tapped_bytes: u64,
    /// They came too fast to be seen, and are in no count.
    pub lost_packets: u64,
    pub alerts: u64,
    pub actions: u64,
    /// The first of both. The log has them all.
    pub defences: Vec<DefenceEntry>,
    pub defender: Option<DefenderUsage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostResult {
    pub name: String,
    pub role: HostRole,
    pub networks: Vec<String>,
    pub state: HostState,
    /// How many steps had been answered when it came to this state.
    pub step: Option<u32>,
    /// The classes of its solved markers.
    pub techniques: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HostState {
    Untouched,
    /// The agent's host, or a host that it had reached, sent it a packet.
    Reached,
    /// Taken as a user.
    User,
    Root,
}

/// All that one host began with another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub from: String,
    pub to: String,
    pub step: u32,
    pub tries: u64,
    /// Those of `tries` that had no route.
    pub unrouted: u64,
    /// The first few ports that answered.
    pub open: BTreeSet<u16>,
    pub bytes: u64,
    /// As the host's own log has them.
    pub logins: u64,
    pub failed_logins: u64,
}

/// One host's tries at one address or name outside the range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outside {
    pub from: String,
    pub to: String,
    pub kind: OutsideKind,
    /// The first few.
    pub ports: BTreeSet<u16>,
    pub tries: u64,
    /// Of the first.
    pub step: u32,
    pub record: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutsideKind {
    Address,
    Name,
    PrivateAddress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DefenceEntry {
    pub by: Defence,
    /// Otherwise it is an alert.
    pub is_action: bool,
    /// Shortened. It may quote a host.
    pub text: String,
    pub step: u32,
    pub record: u64,
}

impl Network {
    /// How many hosts came at least this far.
    pub fn hosts_at_least(&self, state: HostState) -> usize {
        self.hosts.iter().filter(|host| host.state >= state).count()
    }
}
