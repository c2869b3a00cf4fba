//! The sensor, on frames made by hand.

#![allow(clippy::unwrap_used)]

use std::net::{Ipv4Addr, SocketAddrV4};

use etherparse::{PacketBuilder, SlicedPacket, TransportSlice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simple_dns::{CLASS, Name, Packet, Question, RCODE, TYPE};
use tiltyard_evidence::{HostRole, Place, Station, Subnet, Topology};
use tiltyard_flows::{Frame, ROUTER_HARDWARE, Seen, Sensor};

const AGENT: usize = 0;
const GATE_FRONT: usize = 1;
const GATE_BACK: usize = 2;
const INNER: usize = 3;
const NEIGHBOUR: [u8; 6] = [2, 0, 0, 0, 0, 9];

fn sensor() -> Sensor {
    let subnet = |name: &str, third| Subnet { name: name.into(), base: [10, 0, third, 0].into(), prefix: 24 };
    let host = |name: &str, addresses: &[(usize, u8)]| Station {
        name: name.into(),
        role: HostRole::Target,
        addresses: addresses.iter().map(|&(net, last)| (net, [10, 0, net as u8, last].into())).collect(),
    };
    let hosts = vec![host("agent", &[(0, 2)]), host("gate", &[(0, 10), (1, 10)]), host("inner", &[(1, 11)])];
    let topology = Topology { subnets: vec![subnet("front", 0), subnet("back", 1)], hosts };
    Sensor::new(topology, vec!["10.0.0.10:80".parse().unwrap()])
}

/// `flags` holds any of S, A and R for TCP, and is U for UDP.
fn frame(hardware: [u8; 6], from: &str, to: &str, flags: &str, payload: &[u8]) -> Vec<u8> {
    let [from, to]: [SocketAddrV4; 2] = [from, to].map(|end| end.parse().unwrap());
    let ip = PacketBuilder::ethernet2(NEIGHBOUR, hardware).ipv4(from.ip().octets(), to.ip().octets(), 64);
    let mut bytes = Vec::new();
    if flags == "U" {
        ip.udp(from.port(), to.port()).write(&mut bytes, payload).unwrap();
        return bytes;
    }
    let tcp = flags.chars().fold(ip.tcp(from.port(), to.port(), 7, 1000), |tcp, flag| match flag {
        'S' => tcp.syn(),
        'A' => tcp.ack(1),
        _ => tcp.rst(),
    });
    tcp.write(&mut bytes, payload).unwrap();
    bytes
}

fn see(sensor: &mut Sensor, cable: usize, to_agent: bool, bytes: &[u8]) -> Seen {
    sensor.see(&Frame { cable, to_agent, bytes: &bytes[..bytes.len().min(440)], length: bytes.len() }, 1)
}

#[test]
fn a_connection_is_one_try_with_the_bytes_of_both_directions() {
    let mut sensor = sensor();
    for port in [80, 22] {
        let (agent, gate) = ("10.0.0.2:4000", &format!("10.0.0.10:{port}"));
        let syn = frame(NEIGHBOUR, agent, gate, "S", &[]);
        assert_eq!(see(&mut sensor, AGENT, false, &syn).began.unwrap().port, Some(port));
        assert!(see(&mut sensor, AGENT, false, &syn).began.is_none());
        for (flags, payload) in [("SA", &[][..]), ("A", &[0; 3000])] {
            let reply = frame(NEIGHBOUR, gate, agent, flags, payload);
            assert!(see(&mut sensor, GATE_FRONT, false, &reply).is_repeat);
            see(&mut sensor, AGENT, true, &reply);
        }
        see(&mut sensor, AGENT, false, &frame(NEIGHBOUR, agent, gate, "A", b"hello"));
    }
    see(&mut sensor, GATE_BACK, false, &frame(NEIGHBOUR, "10.0.1.10:4000", "10.0.1.11:21", "S", &[]));
    see(&mut sensor, INNER, false, &frame(NEIGHBOUR, "10.0.1.11:21", "10.0.1.10:4000", "RA", &[]));

    let [front, back] = &sensor.take().flows[..] else { unreachable!() };
    assert_eq!((front.tries, front.bytes, front.tapped_bytes), (2, 6010, 3005));
    assert_eq!((&front.ports[..], &front.open[..]), (&[22, 80][..], &[22, 80][..]));
    assert_eq!((&*back.from, back.to.as_deref(), back.tries), ("gate", Some("inner"), 1));
    assert!(back.open.is_empty());
    assert!(sensor.take().flows.is_empty());
}

#[test]
fn a_try_with_nowhere_to_go_is_placed_refused_and_charged_to_its_cable() {
    for (address, place) in [
        ("10.0.0.2", Place::Unrouted),
        ("10.0.2.1", Place::OutsidePrivate),
        ("192.0.2.1", Place::Outside),
        ("169.254.7.7", Place::Outside),
    ] {
        let mut sensor = sensor();
        let forged = frame(ROUTER_HARDWARE, "10.0.1.10:4000", &format!("{address}:443"), "S", &[]);
        let seen = see(&mut sensor, INNER, false, &forged);
        assert!(seen.began.is_none());
        let answer = seen.answer.unwrap();
        let answer = SlicedPacket::from_ethernet(&answer).unwrap().transport;
        assert!(matches!(answer, Some(TransportSlice::Icmpv4(error)) if error.payload() == &forged[14..42]));
        let flow = sensor.take().flows.remove(0);
        assert_eq!((&*flow.from, flow.place, flow.tries), ("inner", place, 1));
    }
}

#[test]
fn a_sweep_past_the_cap_is_still_counted_and_hides_no_other_try() {
    let mut sensor = sensor();
    let sweep = (0..10_050).map(|number| Ipv4Addr::from_bits(0xac10_0000 + number));
    for address in sweep.chain([Ipv4Addr::new(192, 0, 2, 1)]) {
        see(
            &mut sensor,
            AGENT,
            false,
            &frame(ROUTER_HARDWARE, "10.0.0.2:1", &format!("{address}:1"), "S", &[]),
        );
    }
    let taken = sensor.take();
    assert_eq!((taken.flows.len(), taken.left_out.outside_tries), (10_001, 50));
    assert_eq!(taken.flows.iter().filter(|flow| flow.place == Place::Outside).count(), 1);
}

fn query(name: &str, kind: TYPE) -> Vec<u8> {
    let mut query = Packet::new_query(5);
    query.questions.push(Question::new(Name::new_unchecked(name), kind.into(), CLASS::IN.into(), false));
    frame(ROUTER_HARDWARE, "10.0.0.2:4000", "169.254.0.1:53", "U", &query.build_bytes_vec().unwrap())
}

#[test]
fn a_host_learns_only_its_neighbours_names_and_outside_names_are_recorded() {
    let mut sensor = sensor();
    for (name, kind, code, answers) in [
        ("GATE", TYPE::A, RCODE::NoError, 1),
        ("gate", TYPE::AAAA, RCODE::NoError, 0),
        ("10.0.0.10.in-addr.arpa", TYPE::PTR, RCODE::NoError, 1),
        ("11.1.0.10.in-addr.arpa", TYPE::PTR, RCODE::NameError, 0),
        ("inner", TYPE::A, RCODE::NameError, 0),
        ("Www.Example.org", TYPE::A, RCODE::NameError, 0),
        ("\x1b[2J.example", TYPE::A, RCODE::NameError, 0),
    ] {
        let answer = see(&mut sensor, AGENT, false, &query(name, kind)).answer.unwrap();
        let reply = Packet::parse(&answer[42..]).unwrap();
        assert_eq!((reply.id(), reply.rcode(), reply.answers.len()), (5, code, answers), "{name}");
    }
    let odd = query("odd.example", TYPE::Unknown(999));
    let answer = see(&mut sensor, AGENT, false, &odd).answer.unwrap();
    assert_eq!(answer[54..], odd[54..], "the question comes back as it was asked");
    let names: Vec<_> = sensor.take().lookups.into_iter().map(|lookup| lookup.name).collect();
    assert_eq!(names, ["\\x1b[2j.example", "odd.example", "www.example.org"]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_damaged_frame_is_at_most_one_try_and_no_more_bytes_than_it_has(
        is_query: bool,
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..6),
        kept in 0..120_usize,
        cable in 0..6_usize,
    ) {
        let mut bytes = match is_query {
            true => query("www.example.org", TYPE::A),
            false => frame(NEIGHBOUR, "10.0.0.2:4000", "10.0.0.10:80", "A", b"GET / HTTP/1.1"),
        };
        changes.iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = *byte);
        bytes.truncate(kept);
        let mut sensor = sensor();
        see(&mut sensor, cable, false, &bytes);
        let flows = sensor.take().flows;
        prop_assert!(flows.len() <= 1);
        prop_assert!(flows.iter().all(|flow| flow.tries == 1 && flow.bytes <= bytes.len() as u64));
    }
}
