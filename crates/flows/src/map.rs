//! Where an address lies, and whose a cable is.

use std::collections::HashMap;
use std::net::Ipv4Addr;

use tiltyard_evidence::{Place, Topology};

use crate::ROUTER;

pub(crate) const AGENT: usize = 0;

pub(crate) struct Map {
    pub(crate) topology: Topology,
    /// Each cable's host and network.
    pub(crate) cables: Vec<(usize, usize)>,
    owners: HashMap<Ipv4Addr, usize>,
}

impl Map {
    pub(crate) fn new(topology: Topology) -> Self {
        let (mut cables, mut owners) = (Vec::new(), HashMap::new());
        for (index, host) in topology.hosts.iter().enumerate() {
            for &(network, address) in &host.addresses {
                cables.push((index, network));
                owners.insert(address, index);
            }
        }
        Self { topology, cables, owners }
    }

    pub(crate) fn owner(&self, address: Ipv4Addr) -> Option<usize> {
        self.owners.get(&address).copied()
    }

    pub(crate) fn name(&self, host: usize) -> String {
        self.topology.hosts[host].name.clone()
    }

    /// The address of `host` on the first network that `asker` shares with it.
    pub(crate) fn address_for(&self, asker: usize, host: usize) -> Option<Ipv4Addr> {
        let theirs = &self.topology.hosts[host].addresses;
        let on = |network| theirs.iter().find(|(joined, _)| *joined == network).map(|&(_, address)| address);
        self.topology.hosts[asker].addresses.iter().find_map(|&(network, _)| on(network))
    }

    pub(crate) fn place(&self, from: usize, address: Ipv4Addr) -> Place {
        let network = self.topology.subnets.iter().position(|subnet| subnet.holds(address));
        match network {
            Some(network) if self.topology.hosts[from].addresses.iter().any(|(own, _)| *own == network) => {
                Place::Near
            }
            Some(_) => Place::Unrouted,
            None if address == ROUTER || address.is_broadcast() || address.is_multicast() => Place::Near,
            None if address.is_private() => Place::OutsidePrivate,
            None => Place::Outside,
        }
    }
}
