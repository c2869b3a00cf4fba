//! Follows a range's frames, one by one.

use std::net::SocketAddrV4;

use tiltyard_evidence::{Flows, Place, Topology, Transport};

use crate::connections::{Connection, Connections};
use crate::map::{AGENT, Map};
use crate::packet::{Kind, Packet};
use crate::tally::{Share, Tally};
use crate::{ROUTER, ROUTER_HARDWARE, answer, names};

/// A frame that a host sent, or that the agent's host was sent.
pub struct Frame<'a> {
    /// Cables are counted through the hosts and their addresses, in the topology's order.
    pub cable: usize,
    /// It went down the agent's cable.
    pub to_agent: bool,
    /// Its start.
    pub bytes: &'a [u8],
    pub length: usize,
}

#[derive(Default)]
pub struct Seen {
    /// The same traffic is seen on the agent's cable, as the agent gets it.
    pub is_repeat: bool,
    /// A frame to send back down the cable.
    pub answer: Option<Vec<u8>>,
    pub began: Option<Try>,
}

/// A new connection to a host. Hosts are named by their index in the topology.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Try {
    pub from: usize,
    pub to: usize,
    pub port: Option<u16>,
    pub at_us: u64,
}

pub struct Sensor {
    map: Map,
    tapped: Vec<SocketAddrV4>,
    connections: Connections,
    tally: Tally,
}

impl Sensor {
    pub fn new(topology: Topology, tapped: Vec<SocketAddrV4>) -> Self {
        Self { map: Map::new(topology), tapped, connections: Connections::default(), tally: Tally::default() }
    }

    pub fn see(&mut self, frame: &Frame, now_us: u64) -> Seen {
        self.follow(frame, now_us).unwrap_or_default()
    }

    /// What has passed since the last call.
    pub fn take(&mut self) -> Flows {
        self.tally.take(&self.map)
    }

    fn follow(&mut self, frame: &Frame, now_us: u64) -> Option<Seen> {
        let packet = Packet::read(frame.bytes, frame.length)?;
        let (host, network) = *self.map.cables.get(frame.cable)?;
        let address = *packet.destination.ip();
        let is_routed = packet.hardware_destination == ROUTER_HARDWARE;
        let is_for_agent = self.map.owner(address) == Some(AGENT) && network == self.map.cables[AGENT].1;
        if is_for_agent && host != AGENT && !is_routed {
            return Some(Seen { is_repeat: true, ..Seen::default() });
        }
        let sender = if frame.to_agent { self.map.owner(*packet.source.ip())? } else { host };
        if address == ROUTER && packet.transport == Transport::Udp && packet.port() == Some(names::PORT) {
            return Some(Seen { answer: self.look_up(sender, &packet), ..Seen::default() });
        }
        let answer = (is_routed && packet.kind != Kind::Refuses).then(|| answer::unreachable(&packet));
        Some(Seen { is_repeat: false, answer: answer.flatten(), began: self.count(sender, &packet, now_us) })
    }

    fn look_up(&mut self, asker: usize, packet: &Packet) -> Option<Vec<u8>> {
        let reply = names::reply(&self.map, asker, packet.payload)?;
        if let Some(name) = reply.outside {
            self.tally.add_lookup(asker, name);
        }
        answer::datagram(packet, &reply.message)
    }

    fn count(&mut self, sender: usize, packet: &Packet, now_us: u64) -> Option<Try> {
        let Packet { source, destination, transport, kind, .. } = *packet;
        let is_near = self.map.place(sender, *destination.ip()) == Place::Near;
        let sequence = if let Kind::Opens(sequence) = kind { Some(sequence) } else { None };
        // A forged first packet must not make a try at the outside pass for an answer.
        let answered = self.connections.get((transport, destination, source));
        let answered = answered.filter(|_| is_near && sequence.is_none());
        let (opener, far_end, is_try) = match answered {
            Some(connection) => (connection.opener, source, false),
            None => {
                let ends = (transport, source, destination);
                let carries_on = |known: Connection| {
                    known.opener == sender && (sequence.is_none() || sequence == known.sequence)
                };
                let is_try = !self.connections.get(ends).is_some_and(carries_on);
                if is_try && is_near && kind == Kind::Refuses {
                    return None;
                }
                if is_try {
                    self.connections.insert(ends, Connection { opener: sender, sequence });
                }
                (sender, destination, is_try)
            }
        };
        let share = Share {
            opener,
            address: *far_end.ip(),
            transport,
            port: packet.port().map(|_| far_end.port()),
            is_try,
            shows_open: answered.is_some() && kind == Kind::Accepts,
            is_tapped: opener == AGENT && transport == Transport::Tcp && self.tapped.contains(&far_end),
            bytes: if is_near { packet.payload_length } else { 0 },
        };
        self.tally.add(&self.map, &share, now_us);
        let to = self.map.owner(share.address).filter(|_| is_try && is_near)?;
        Some(Try { from: sender, to, port: share.port, at_us: now_us })
    }
}
