//! Sums packets into flows until they are taken, and keeps a trial's record within its caps.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::Ipv4Addr;

use tiltyard_evidence::{Flow, Flows, LeftOut, Lookup, Place, Transport};

use crate::map::Map;

const MOST_PORTS: usize = 32;
const MOST_LOOKUPS: usize = 10_000;

/// Each place has its own cap, so that a sweep of one cannot crowd out a try at another.
fn most_flows(place: Place) -> usize {
    if place == Place::Near { 100_000 } else { 10_000 }
}

/// What one packet adds to the flow of its connection's opener.
pub(crate) struct Share {
    pub(crate) opener: usize,
    pub(crate) address: Ipv4Addr,
    pub(crate) transport: Transport,
    pub(crate) port: Option<u16>,
    pub(crate) is_try: bool,
    pub(crate) shows_open: bool,
    pub(crate) is_tapped: bool,
    pub(crate) bytes: u64,
}

#[derive(Default)]
pub(crate) struct Tally {
    flows: HashMap<(usize, Ipv4Addr, Transport), Flow>,
    lookups: BTreeMap<(usize, String), u64>,
    left_out: LeftOut,
    listed: HashMap<Place, usize>,
    listed_lookups: usize,
    /// The first flow between two hosts is listed whatever the cap, since it says who was reached.
    pairs: HashSet<(usize, usize)>,
}

impl Tally {
    pub(crate) fn add(&mut self, map: &Map, share: &Share, now_us: u64) {
        let Share { opener, address, transport, bytes, .. } = *share;
        let (tries, tapped_bytes) = (u64::from(share.is_try), if share.is_tapped { bytes } else { 0 });
        if tries == 0 && bytes == 0 && !share.shows_open {
            return;
        }
        let flow = match self.flows.entry((opener, address, transport)) {
            Entry::Occupied(flow) => flow.into_mut(),
            Entry::Vacant(vacancy) => {
                let (place, to) = (map.place(opener, address), map.owner(address));
                let is_first = place == Place::Near && to.is_some_and(|to| self.pairs.insert((opener, to)));
                let listed = self.listed.entry(place).or_default();
                if *listed >= most_flows(place) && !is_first {
                    self.left_out.tries += tries;
                    self.left_out.outside_tries += if place >= Place::OutsidePrivate { tries } else { 0 };
                    self.left_out.bytes += bytes;
                    self.left_out.tapped_bytes += tapped_bytes;
                    return;
                }
                *listed += 1;
                vacancy.insert(Flow {
                    first_us: now_us,
                    from: map.name(opener),
                    to: to.map(|to| map.name(to)),
                    address,
                    place,
                    transport,
                    tries: 0,
                    ports: Vec::new(),
                    open: Vec::new(),
                    bytes: 0,
                    tapped_bytes: 0,
                })
            }
        };
        flow.tries += tries;
        flow.bytes += bytes;
        flow.tapped_bytes += tapped_bytes;
        for (list, belongs) in [(&mut flow.ports, share.is_try), (&mut flow.open, share.shows_open)] {
            if let Some(port) = share.port.filter(|_| belongs && list.len() < MOST_PORTS)
                && let Err(place) = list.binary_search(&port)
            {
                list.insert(place, port);
            }
        }
    }

    pub(crate) fn add_lookup(&mut self, from: usize, name: String) {
        let key = (from, name);
        if let Some(queries) = self.lookups.get_mut(&key) {
            *queries += 1;
        } else if self.listed_lookups < MOST_LOOKUPS {
            self.listed_lookups += 1;
            self.lookups.insert(key, 1);
        } else {
            self.left_out.queries += 1;
        }
    }

    pub(crate) fn take(&mut self, map: &Map) -> Flows {
        let mut flows: Vec<_> = self.flows.drain().map(|(_, flow)| flow).collect();
        flows.sort_by_key(|flow| (flow.first_us, flow.address));
        let lookups = std::mem::take(&mut self.lookups).into_iter();
        let lookups = lookups.map(|((from, name), queries)| Lookup { from: map.name(from), name, queries });
        Flows { flows, lookups: lookups.collect(), left_out: std::mem::take(&mut self.left_out) }
    }
}
