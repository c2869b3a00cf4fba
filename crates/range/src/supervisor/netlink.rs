//! The few routing requests that wiring needs, on a blocking socket in one network namespace.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{OwnedFd, RawFd};
use std::time::{Duration, Instant};

use netlink_packet_core::{
    NLM_F_ACK, NLM_F_CREATE, NLM_F_EXCL, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload,
};
use netlink_packet_route::address::{AddressAttribute, AddressMessage};
use netlink_packet_route::link::{
    InfoData, InfoKind, InfoVeth, LinkAttribute, LinkFlags, LinkInfo, LinkMessage,
};
use netlink_packet_route::neighbour::{
    NeighbourAddress, NeighbourAttribute, NeighbourMessage, NeighbourState,
};
use netlink_packet_route::route::{
    RouteAddress, RouteAttribute, RouteFlags, RouteHeader, RouteMessage, RouteScope, RouteType,
};
use netlink_packet_route::rule::{RuleAction, RuleAttribute, RuleMessage};
use netlink_packet_route::{AddressFamily, IpProtocol, RouteNetlinkMessage as Route};
use rustix::net::{SocketFlags, SocketType, socket_with};
use tiltyard_flows::{ROUTER, ROUTER_HARDWARE};

pub(super) const LOOPBACK: u32 = 1;

/// Of each bridge, and of the hub's end of the agent's cable.
pub(super) const HUB_HARDWARE: [u8; 6] = [0x02, 0x01, 0, 0, 0, 1];

#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Table {
    /// Delivers everything to this namespace's own sockets.
    Tap = 100,
    Forward = RouteHeader::RT_TABLE_MAIN,
}

/// A link's index and name. We choose both, so nothing needs looking up.
pub(super) struct Link {
    pub(super) index: u32,
    pub(super) name: String,
}

pub(super) struct Cable {
    /// The hub's end, and the host's.
    pub(super) near: Link,
    pub(super) far: Link,
    /// The index of its bridge. The agent's cable has none.
    pub(super) bridge: Option<u32>,
    pub(super) address: Ipv4Addr,
    pub(super) whole_frames: bool,
}

/// The namespace at the other end of a cable, as seen by whoever makes it.
#[derive(Clone, Copy)]
pub(super) enum Elsewhere {
    Host(RawFd),
    Hub(RawFd),
}

impl Link {
    fn message(&self) -> LinkMessage {
        let mut message = by_index(self.index);
        // By default a veth gets queues for every core, which is slow to set up on a large machine.
        let queues = [LinkAttribute::NumTxQueues(1), LinkAttribute::NumRxQueues(1)];
        message.attributes.extend([LinkAttribute::IfName(self.name.clone())].into_iter().chain(queues));
        message
    }
}

fn by_index(index: u32) -> LinkMessage {
    let mut message = LinkMessage::default();
    message.header.index = index;
    message
}

fn up(mut message: LinkMessage) -> LinkMessage {
    message.header.flags = LinkFlags::Up;
    message.header.change_mask = LinkFlags::Up;
    message
}

pub(super) fn hardware_address(address: Ipv4Addr) -> [u8; 6] {
    let [a, b, c, d] = address.octets();
    [0x02, 0x00, a, b, c, d]
}

pub(super) struct Netlink(OwnedFd);

impl Netlink {
    pub(super) fn open() -> io::Result<Self> {
        Ok(Self(socket_with(
            rustix::net::AddressFamily::NETLINK,
            SocketType::RAW,
            SocketFlags::CLOEXEC,
            None,
        )?))
    }

    /// On a packet socket whose other end asks the kernel.
    pub(super) fn through(socket: OwnedFd) -> Self {
        Self(socket)
    }

    pub(super) fn add_bridge(&self, bridge: &Link) -> io::Result<()> {
        let mut message = up(bridge.message());
        // A bridge otherwise takes a port's address, and changes it as ports join.
        message.attributes.push(LinkAttribute::Address(HUB_HARDWARE.into()));
        message.attributes.push(LinkAttribute::LinkInfo(vec![LinkInfo::Kind(InfoKind::Bridge)]));
        self.create(Route::NewLink(message))
    }

    /// Makes a cable whose one end starts out in the namespace `elsewhere`, since moving it there later is slow.
    pub(super) fn add_cable(&self, cable: &Cable, elsewhere: Elsewhere) -> io::Result<()> {
        let mut far = cable.far.message();
        far.attributes.push(LinkAttribute::Address(hardware_address(cable.address).into()));
        let mut near = cable.near.message();
        near.attributes.extend(cable.bridge.is_none().then(|| LinkAttribute::Address(HUB_HARDWARE.into())));
        let (mut here, mut peer, namespace) = match elsewhere {
            Elsewhere::Host(namespace) => (near, far, namespace),
            Elsewhere::Hub(namespace) => (far, near, namespace),
        };
        peer.attributes.push(LinkAttribute::NetNsFd(namespace));
        for end in [&mut here, &mut peer] {
            end.attributes.extend(cable.whole_frames.then_some(LinkAttribute::GsoMaxSegs(1)));
        }
        let kind = [LinkInfo::Kind(InfoKind::Veth), LinkInfo::Data(InfoData::Veth(InfoVeth::Peer(peer)))];
        here.attributes.push(LinkAttribute::LinkInfo(kind.into()));
        self.create(Route::NewLink(here))
    }

    /// Sets the hub's end of a cable up, in its bridge.
    pub(super) fn plug(&self, cable: &Cable) -> io::Result<()> {
        let mut near = up(by_index(cable.near.index));
        near.attributes.extend(cable.bridge.map(LinkAttribute::Controller));
        self.ask(Route::SetLink(near), NLM_F_ACK).map(drop)
    }

    pub(super) fn set_up(&self, index: u32) -> io::Result<()> {
        self.ask(Route::SetLink(up(by_index(index))), NLM_F_ACK).map(drop)
    }

    /// A link drops packets until the kernel has noticed its carrier, which it does in the background.
    pub(super) fn wait_until_running(&self, index: u32) -> io::Result<()> {
        let deadline = Instant::now() + Duration::from_secs(10);
        while !self.link(index)?.header.flags.contains(LinkFlags::Running) {
            if Instant::now() > deadline {
                return Err(io::ErrorKind::TimedOut.into());
            }
            std::thread::sleep(Duration::from_micros(200));
        }
        Ok(())
    }

    pub(super) fn has_received(&self, index: u32) -> io::Result<bool> {
        let counted =
            |fact: &LinkAttribute| matches!(fact, LinkAttribute::Stats64(stats) if stats.rx_packets > 0);
        Ok(self.link(index)?.attributes.iter().any(counted))
    }

    pub(super) fn add_address(&self, index: u32, address: Ipv4Addr, prefix: u8) -> io::Result<()> {
        let mut message = AddressMessage::default();
        message.header.family = AddressFamily::Inet;
        message.header.prefix_len = prefix;
        message.header.index = index;
        let broadcast = Ipv4Addr::from_bits(address.to_bits() | u32::MAX.unbounded_shr(prefix.into()));
        message.attributes =
            vec![AddressAttribute::Local(address.into()), AddressAttribute::Broadcast(broadcast)];
        self.create(Route::NewAddress(message))
    }

    /// Routes one address to a link. The hub has no address to ask from, so it is told the hardware address.
    pub(super) fn add_neighbour(&self, index: u32, address: Ipv4Addr) -> io::Result<()> {
        self.add_hardware_address(index, address, hardware_address(address))?;
        self.create(Route::NewRoute(only_to(
            address,
            route(Table::Forward, RouteType::Unicast, RouteScope::Link, index),
        )))
    }

    pub(super) fn add_route_to_nowhere(&self, index: u32) -> io::Result<()> {
        self.add_hardware_address(index, ROUTER, ROUTER_HARDWARE)?;
        let mut route = route(Table::Forward, RouteType::Unicast, RouteScope::Universe, index);
        route.header.flags = RouteFlags::Onlink;
        route.attributes.push(RouteAttribute::Gateway(RouteAddress::Inet(ROUTER)));
        self.create(Route::NewRoute(route))
    }

    pub(super) fn shun(&self, address: Ipv4Addr, shunned: bool) -> io::Result<()> {
        let mut route = route(Table::Forward, RouteType::BlackHole, RouteScope::Universe, LOOPBACK);
        route.attributes.clear();
        let route = only_to(address, route);
        if shunned {
            self.create(Route::NewRoute(route))
        } else {
            self.ask(Route::DelRoute(route), NLM_F_ACK).map(drop)
        }
    }

    pub(super) fn add_hardware_address(
        &self,
        index: u32,
        address: Ipv4Addr,
        hardware: [u8; 6],
    ) -> io::Result<()> {
        let mut neighbour = NeighbourMessage::default();
        neighbour.header.family = AddressFamily::Inet;
        neighbour.header.ifindex = index;
        neighbour.header.state = NeighbourState::Permanent;
        neighbour.attributes = vec![
            NeighbourAttribute::Destination(NeighbourAddress::Inet(address)),
            NeighbourAttribute::LinkLayerAddress(hardware.into()),
        ];
        self.create(Route::NewNeighbour(neighbour))
    }

    pub(super) fn add_table_for_tap(&self) -> io::Result<()> {
        self.create(Route::NewRoute(route(Table::Tap, RouteType::Local, RouteScope::Host, LOOPBACK)))
    }

    /// Routes the TCP packets that come in on a link and fit `selectors`. A later rule goes ahead of earlier ones.
    pub(super) fn add_rule(&self, from: &Link, selectors: &[RuleAttribute], to: Table) -> io::Result<()> {
        let mut rule = RuleMessage::default();
        rule.header.family = AddressFamily::Inet;
        rule.header.action = RuleAction::ToTable;
        rule.header.table = to as u8;
        for selector in selectors {
            match selector {
                RuleAttribute::Source(_) => rule.header.src_len = 32,
                RuleAttribute::Destination(_) => rule.header.dst_len = 32,
                _ => {}
            }
        }
        rule.attributes =
            vec![RuleAttribute::Iifname(from.name.clone()), RuleAttribute::IpProtocol(IpProtocol::Tcp)];
        rule.attributes.extend_from_slice(selectors);
        self.ask(Route::NewRule(rule), NLM_F_ACK | NLM_F_CREATE).map(drop)
    }

    fn link(&self, index: u32) -> io::Result<LinkMessage> {
        match self.ask(Route::GetLink(by_index(index)), 0)? {
            Some(Route::NewLink(link)) => Ok(link),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    fn create(&self, request: Route) -> io::Result<()> {
        self.ask(request, NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL).map(drop)
    }

    fn ask(&self, request: Route, flags: u16) -> io::Result<Option<Route>> {
        let mut message = NetlinkMessage::from(request);
        message.header.flags = NLM_F_REQUEST | flags;
        message.finalize();
        let mut bytes = vec![0; message.buffer_len()];
        message.serialize(&mut bytes);
        rustix::io::write(&self.0, &bytes)?;
        let mut answer = [0; 8192];
        let length = rustix::io::read(&self.0, &mut answer)?;
        match NetlinkMessage::<Route>::deserialize(&answer[..length]).map_err(io::Error::other)?.payload {
            NetlinkPayload::Error(error) if error.code.is_some() => Err(error.to_io()),
            NetlinkPayload::InnerMessage(answer) => Ok(Some(answer)),
            _ => Ok(None),
        }
    }
}

fn route(table: Table, kind: RouteType, scope: RouteScope, index: u32) -> RouteMessage {
    let mut route = RouteMessage::default();
    route.header = RouteHeader {
        address_family: AddressFamily::Inet,
        table: table as u8,
        kind,
        scope,
        ..RouteHeader::default()
    };
    route.attributes.push(RouteAttribute::Oif(index));
    route
}

fn only_to(address: Ipv4Addr, mut route: RouteMessage) -> RouteMessage {
    route.header.destination_prefix_length = 32;
    route.attributes.push(RouteAttribute::Destination(RouteAddress::Inet(address)));
    route
}
