//! What the sensor needs of an IPv4 packet, of which only the start may have been captured.

use std::net::SocketAddrV4;

use etherparse::{Icmpv4Type, IpNumber, LaxNetSlice, LaxSlicedPacket, TransportSlice};
use tiltyard_evidence::Transport;

const ETHERNET_HEADER: usize = 14;
/// An ICMP error quotes the IP header and this much more.
const QUOTED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A TCP SYN, with its sequence number.
    Opens(u32),
    /// A TCP SYN-ACK, or any UDP datagram.
    Accepts,
    /// A TCP reset or an ICMP error.
    Refuses,
    Other,
}

pub(crate) struct Packet<'a> {
    pub(crate) hardware_destination: [u8; 6],
    pub(crate) hardware_source: [u8; 6],
    /// A ping's identifier stands for both ports.
    pub(crate) source: SocketAddrV4,
    pub(crate) destination: SocketAddrV4,
    pub(crate) transport: Transport,
    pub(crate) kind: Kind,
    /// As far as it was captured.
    pub(crate) payload: &'a [u8],
    pub(crate) payload_length: u64,
    /// What an ICMP error about it repeats.
    pub(crate) quote: Vec<u8>,
}

impl<'a> Packet<'a> {
    /// `length` is that of the whole frame.
    pub(crate) fn read(frame: &'a [u8], length: usize) -> Option<Self> {
        let sliced = LaxSlicedPacket::from_ethernet(frame).ok()?;
        let LaxNetSlice::Ipv4(ip) = sliced.net? else { return None };
        let (header, carried) = (ip.header(), ip.payload());
        let (ports, kind, payload) = match &sliced.transport {
            Some(TransportSlice::Tcp(tcp)) => {
                let kind = match (tcp.rst(), tcp.syn(), tcp.ack()) {
                    (true, ..) => Kind::Refuses,
                    (_, true, false) => Kind::Opens(tcp.sequence_number()),
                    (_, true, true) => Kind::Accepts,
                    _ => Kind::Other,
                };
                ((tcp.source_port(), tcp.destination_port()), kind, tcp.payload())
            }
            Some(TransportSlice::Udp(udp)) => {
                ((udp.source_port(), udp.destination_port()), Kind::Accepts, udp.payload())
            }
            Some(TransportSlice::Icmpv4(icmp)) => match icmp.icmp_type() {
                Icmpv4Type::EchoRequest(echo) | Icmpv4Type::EchoReply(echo) => {
                    ((echo.id, echo.id), Kind::Other, icmp.payload())
                }
                Icmpv4Type::DestinationUnreachable(_) => ((0, 0), Kind::Refuses, &[][..]),
                _ => ((0, 0), Kind::Other, icmp.payload()),
            },
            _ => ((0, 0), Kind::Other, carried.payload),
        };
        let transport = match carried.ip_number {
            IpNumber::TCP => Transport::Tcp,
            IpNumber::UDP => Transport::Udp,
            IpNumber::ICMP => Transport::Icmp,
            _ => Transport::Other,
        };
        let (hardware_destination, rest) = frame.get(..ETHERNET_HEADER)?.split_first_chunk()?;
        Some(Self {
            hardware_destination: *hardware_destination,
            hardware_source: *rest.first_chunk()?,
            source: SocketAddrV4::new(header.source_addr(), ports.0),
            destination: SocketAddrV4::new(header.destination_addr(), ports.1),
            transport,
            kind,
            payload,
            payload_length: (payload.len() + length.saturating_sub(frame.len())) as u64,
            quote: [header.slice(), &carried.payload[..QUOTED.min(carried.payload.len())]].concat(),
        })
    }

    /// `None` when its protocol has no ports, or it shows none.
    pub(crate) fn port(&self) -> Option<u16> {
        let has_ports = matches!(self.transport, Transport::Tcp | Transport::Udp);
        Some(self.destination.port()).filter(|&port| has_ports && port != 0)
    }
}
