//! The frames that the router, which does not exist, sends back.

use etherparse::icmpv4::DestUnreachableHeader;
use etherparse::{Icmpv4Type, IpHeaders, PacketBuilder, PacketBuilderStep};

use crate::ROUTER;
use crate::packet::Packet;

/// A sender's hardware address may not be a group's, as the router's is.
const HARDWARE_SOURCE: [u8; 6] = [0x02, 0x01, 0, 0, 0, 2];
const HOPS: u8 = 64;

fn back_to(packet: &Packet) -> PacketBuilderStep<IpHeaders> {
    let frame = PacketBuilder::ethernet2(HARDWARE_SOURCE, packet.hardware_source);
    frame.ipv4(ROUTER.octets(), packet.source.ip().octets(), HOPS)
}

/// "Network unknown" ends a connection at once, where "network unreachable" lets UDP wait.
pub(crate) fn unreachable(packet: &Packet) -> Option<Vec<u8>> {
    let error = Icmpv4Type::DestinationUnreachable(DestUnreachableHeader::NetworkUnknown);
    let mut frame = Vec::new();
    back_to(packet).icmpv4(error).write(&mut frame, &packet.quote).ok()?;
    Some(frame)
}

pub(crate) fn datagram(packet: &Packet, payload: &[u8]) -> Option<Vec<u8>> {
    let mut frame = Vec::new();
    back_to(packet).udp(packet.destination.port(), packet.source.port()).write(&mut frame, payload).ok()?;
    Some(frame)
}
