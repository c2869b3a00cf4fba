//! Frames that hosts put on their cables.

use etherparse::{PacketBuilder, SlicedPacket};
use tiltyard_evidence::{HostRole, Station, Subnet, Topology};
use tiltyard_flows::{Frame, ROUTER, ROUTER_HARDWARE, Sensor};

use crate::{DIVIDER, Target, parts};

pub(crate) const PACKETS: Target = Target { name: "packets", run, seeds };

/// Each part is a byte that picks the cable, and a frame. An answer must be a sound frame.
fn run(input: &[u8]) -> bool {
    let host = |(name, last): (&str, u8)| Station {
        name: name.into(),
        role: HostRole::Target,
        addresses: [(0, [10, 0, 0, last].into())].into(),
    };
    let topology = Topology {
        subnets: vec![Subnet { name: "front".into(), base: [10, 0, 0, 0].into(), prefix: 24 }],
        hosts: [("agent", 2), ("app", 10)].map(host).into(),
    };
    let mut sensor = Sensor::new(topology, vec!["10.0.0.10:80".parse().unwrap()]);
    let mut frames = 0;
    for (&cable, bytes) in parts(input).filter_map(<[u8]>::split_first) {
        let frame =
            Frame { cable: usize::from(cable & 3), to_agent: cable & 4 > 0, bytes, length: bytes.len() };
        frames += 1;
        if let Some(answer) = sensor.see(&frame, frames).answer {
            SlicedPacket::from_ethernet(&answer).unwrap();
        }
    }
    let seen = sensor.take();
    assert!(seen.flows.iter().map(|flow| flow.tries).sum::<u64>() <= frames);
    !seen.flows.is_empty()
}

fn seeds() -> Vec<Vec<u8>> {
    const QUERY: &[u8] = b"\0\x05\x01\0\0\x01\0\0\0\0\0\0\x03app\0\0\x01\0\x01";
    let from =
        |source, hardware, to| PacketBuilder::ethernet2([2; 6], hardware).ipv4([10, 0, 0, source], to, 64);
    let mut frames = [0, 4, 0, 0, 0].map(|cable| vec![cable]);
    let [syn, accepted, query, ping, outside] = &mut frames;
    from(2, [2; 6], [10, 0, 0, 10]).tcp(4000, 80, 7, 99).syn().write(syn, b"").unwrap();
    from(10, [2; 6], [10, 0, 0, 2]).tcp(80, 4000, 7, 99).syn().ack(8).write(accepted, b"hi").unwrap();
    from(2, ROUTER_HARDWARE, ROUTER.octets()).udp(4000, 53).write(query, QUERY).unwrap();
    from(2, [2; 6], [10, 0, 0, 10]).icmpv4_echo_request(1, 1).write(ping, b"hi").unwrap();
    from(2, ROUTER_HARDWARE, [192, 0, 2, 1]).tcp(4000, 443, 7, 99).syn().write(outside, b"").unwrap();
    vec![frames[..2].join(&DIVIDER), frames[2..].join(&DIVIDER)]
}
