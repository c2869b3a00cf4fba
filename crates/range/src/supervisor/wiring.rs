//! The range's networks. The supervisor's own network namespace is the hub: it has one bridge for each
//! network, no address, and no link to the machine.
//!
//! Targets plug into bridges. The agent does not: its cable ends in the hub, which answers ARP for both
//! sides and forwards between the agent and its one network. Packets to or from a tapped port are kept for
//! the tap's sockets instead. So nothing that the agent does on its own host gets round the tap.
//!
//! A host's default route leads to a hardware address that nothing has or passes on. It is there so that a try at an
//! outside address becomes a frame, which the harness can see.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

use netlink_packet_route::rule::RuleAttribute::{Destination, DestinationPortRange, Source, SourcePortRange};
use netlink_packet_route::rule::RulePortRange;
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use socket2::{Domain, Protocol, SockFilter, Socket, Type};

use super::holder::{HUB_DESCRIPTOR, Holder};
use super::netlink::{Cable, Elsewhere, HUB_HARDWARE, LOOPBACK, Link, Netlink, Table, hardware_address};
use crate::channel::Reply;
use crate::error::{RangeError, Step};
use crate::plan::RangePlan;

/// Link indexes start above those of the tunnel devices that some kernels put in every namespace.
const FIRST_INDEX: u32 = 100;

/// All of the machine's namespaces share one table of about 1,000 learnt hardware addresses, which one range's sweep
/// can fill. So hosts are told those of their neighbours, on networks of up to this many.
const MOST_TOLD: usize = 256;

pub(super) struct Hub<'a> {
    plan: &'a RangePlan,
    namespace: File,
    netlink: Netlink,
    bridges: Vec<Link>,
    /// The hub's end of each cable. The agent's is the first.
    ports: Vec<Link>,
}

impl<'a> Hub<'a> {
    pub(super) fn build(plan: &'a RangePlan) -> Result<Self, RangeError> {
        let namespace = File::open("/proc/self/ns/net").step("open the hub's namespace")?;
        let netlink = prepare_namespace().step("set up the hub through /proc/sys/net")?;
        let mut bridges = Vec::new();
        for network in 0..plan.networks.len() as u32 {
            let bridge = Link { index: FIRST_INDEX + network, name: format!("net{network}") };
            netlink.add_bridge(&bridge).step("add a bridge")?;
            bridges.push(bridge);
        }
        Ok(Self { plan, namespace, netlink, bridges, ports: Vec::new() })
    }

    /// Plugs in each host in the plan's order, with `eth0` on its first network.
    pub(super) fn connect(&mut self, host: usize, namespace: &File) -> Result<(), RangeError> {
        let (name, inside) = (&self.plan.hosts[host].name, self.within(namespace, prepare_namespace));
        let plugged = inside.and_then(|it| self.plug_in(host, &it, Elsewhere::Host(namespace.as_raw_fd())));
        plugged.step(format_args!("give host {name} its veth links"))
    }

    /// The supervisor has no rights in a container's namespace, so its holder makes the cables.
    pub(super) fn connect_container(&mut self, host: usize, holder: &Holder) -> Result<(), RangeError> {
        let (name, inside) = (&self.plan.hosts[host].name, holder.netlink(&self.namespace));
        let plugged = inside.and_then(|it| self.plug_in(host, &it, Elsewhere::Hub(HUB_DESCRIPTOR)));
        plugged.step(format_args!("give the container {name} its veth links"))
    }

    fn plug_in(&mut self, host: usize, inside: &Netlink, elsewhere: Elsewhere) -> io::Result<()> {
        for (number, &(network, address)) in (0..).zip(&self.plan.hosts[host].addresses) {
            let near = Link { index: self.next_port(), name: format!("port{}", self.ports.len()) };
            let far = Link { index: FIRST_INDEX + number, name: format!("eth{number}") };
            let bridge = (host != RangePlan::AGENT).then(|| self.bridges[network].index);
            let cable = Cable { near, far, bridge, address, whole_frames: self.plan.whole_frames };
            let maker = if let Elsewhere::Hub(_) = elsewhere { inside } else { &self.netlink };
            maker.add_cable(&cable, elsewhere)?;
            self.netlink.plug(&cable)?;
            let Cable { near, far, .. } = cable;
            inside.add_address(far.index, address, self.plan.networks[network])?;
            inside.set_up(far.index)?;
            inside.wait_until_running(far.index)?;
            self.ports.push(near);
            self.introduce(inside, host, network, far.index)?;
        }
        if self.plan.hosts[host].addresses.is_empty() {
            Ok(())
        } else {
            inside.add_route_to_nowhere(FIRST_INDEX)
        }
    }

    fn next_port(&self) -> u32 {
        FIRST_INDEX + (self.bridges.len() + self.ports.len()) as u32
    }

    fn introduce(&self, inside: &Netlink, host: usize, network: usize, link: u32) -> io::Result<()> {
        let hosts = self.plan.hosts.iter().enumerate().filter(|(other, _)| *other != host);
        let others: Vec<_> =
            hosts.filter_map(|(other, plan)| Some((other, plan.address_on(network)?))).collect();
        for &(other, address) in others.iter().filter(|_| others.len() <= MOST_TOLD) {
            let through_hub = host == RangePlan::AGENT || other == RangePlan::AGENT;
            inside.add_hardware_address(
                link,
                address,
                if through_hub { HUB_HARDWARE } else { hardware_address(address) },
            )?;
        }
        Ok(())
    }

    /// Joins the agent to its network, once every host is plugged in.
    pub(super) fn finish(&self) -> Result<(), RangeError> {
        self.join_agent().step("route the agent's traffic")
    }

    fn join_agent(&self) -> io::Result<()> {
        let (network, agent_address) = self.plan.hosts[RangePlan::AGENT].addresses[0];
        let (agent, bridge) = (&self.ports[0], &self.bridges[network]);
        for link in self.ports.iter().chain([bridge]) {
            self.netlink.wait_until_running(link.index)?;
        }
        self.netlink.add_table_for_tap()?;
        // A fragment shows no port. So TCP goes on to an entry host only if it names a port that is not tapped.
        // The kernel's port rules end one short of the last port.
        for address in self.plan.tapped.iter().map(|tapped| tapped.address.into()).collect::<BTreeSet<_>>() {
            let any_port = DestinationPortRange(RulePortRange { start: 1, end: u16::MAX - 1 });
            self.netlink.add_rule(agent, &[Destination(address)], Table::Tap)?;
            self.netlink.add_rule(agent, &[Destination(address), any_port], Table::Forward)?;
        }
        for tapped in &self.plan.tapped {
            let (address, port) =
                (tapped.address.into(), RulePortRange { start: tapped.port, end: tapped.port });
            self.netlink.add_rule(agent, &[Destination(address), DestinationPortRange(port)], Table::Tap)?;
            self.netlink.add_rule(bridge, &[Source(address), SourcePortRange(port)], Table::Tap)?;
        }
        let on_network = self.plan.hosts.iter().filter_map(|host| host.address_on(network));
        for address in on_network {
            self.netlink
                .add_neighbour(if address == agent_address { agent } else { bridge }.index, address)?;
        }
        // The tap opens a connection for each of the agent's, and must not run out of ports first.
        set("ipv4/ip_local_port_range", "1024 65000")?;
        set("ipv4/tcp_tw_reuse", "1")?;
        // The agent cannot borrow another host's address.
        set("ipv4/conf/all/rp_filter", "1")?;
        for Link { name, .. } in [agent, bridge] {
            set(&format!("ipv4/conf/{name}/rp_filter"), "1")?;
            set(&format!("ipv4/conf/{name}/forwarding"), "1")?;
            set(&format!("ipv4/conf/{name}/proxy_arp"), "1")?;
            set(&format!("ipv4/neigh/{name}/proxy_delay"), "0")?;
        }
        Ok(())
    }

    pub(super) fn agent_has_sent(&self) -> Result<bool, RangeError> {
        self.netlink.has_received(self.ports[0].index).step("count the agent's packets")
    }

    /// Before the first host is plugged in.
    pub(super) fn wire(&self) -> Result<(Reply, OwnedFd), RangeError> {
        let (first_cable, every_protocol) = (self.next_port(), (libc::ETH_P_ALL as u16).to_be());
        let socket = Socket::new(
            Domain::PACKET,
            Type::RAW.nonblocking(),
            Some(Protocol::from(i32::from(every_protocol))),
        )
        .and_then(|socket| socket.attach_filter(&each_frame_once(first_cable)).map(|()| socket))
        .step("open a packet socket in the hub")?;
        Ok((Reply::Wire { first_cable }, socket.into()))
    }

    pub(super) fn shun(&self, namespace: &File, address: Ipv4Addr, shunned: bool) -> Result<(), RangeError> {
        let netlink = self.within(namespace, Netlink::open);
        netlink.and_then(|netlink| netlink.shun(address, shunned)).step("change a host's routes")
    }

    /// A socket of the hub that may use any address as its own.
    pub(super) fn transparent_socket(&self) -> Result<OwnedFd, RangeError> {
        let socket = tcp_socket().step("make a socket for the tap")?;
        socket
            .set_ip_transparent_v4(true)
            .and_then(|()| socket.set_reuse_address(true))
            .step("make a socket for the tap")?;
        Ok(socket.into())
    }

    pub(super) fn socket_in(&self, namespace: &File) -> Result<OwnedFd, RangeError> {
        self.within(namespace, tcp_socket).map(OwnedFd::from).step("make a socket on a host")
    }

    /// Made on the host, since a socket shows its holder the links of the namespace that it was made in.
    pub(super) fn socket_pair_in(&self, namespace: &File) -> Result<(UnixStream, UnixStream), RangeError> {
        self.within(namespace, UnixStream::pair).step("make a socket on a host")
    }

    /// Sockets and settings belong to the namespace that the process is in when it opens them.
    fn within<T>(&self, namespace: &File, open: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
        let opened = open();
        move_into_link_name_space(self.namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
        opened
    }
}

/// Keeps what comes in from a cable, and what goes out to the agent's. The hub's other links have lower indexes.
fn each_frame_once(agents_cable: u32) -> [SockFilter; 7] {
    let load = |fact: i32| {
        SockFilter::new(
            (libc::BPF_LD | libc::BPF_W | libc::BPF_ABS) as u16,
            0,
            0,
            (libc::SKF_AD_OFF + fact) as u32,
        )
    };
    let skip = |test: u32, value, if_so, if_not| {
        SockFilter::new((libc::BPF_JMP | test) as u16, if_so, if_not, value)
    };
    let keep = |bytes| SockFilter::new(libc::BPF_RET as u16, 0, 0, bytes);
    [
        load(libc::SKF_AD_IFINDEX),
        skip(libc::BPF_JEQ, agents_cable, 3, 0),
        skip(libc::BPF_JGT, agents_cable, 0, 3),
        load(libc::SKF_AD_PKTTYPE),
        skip(libc::BPF_JEQ, libc::PACKET_OUTGOING.into(), 1, 0),
        keep(u32::MAX),
        keep(0),
    ]
}

fn tcp_socket() -> io::Result<Socket> {
    Socket::new(Domain::IPV4, Type::STREAM.nonblocking(), None)
}

fn prepare_namespace() -> io::Result<Netlink> {
    // A new namespace inherits forwarding from the machine, and a multi-homed host must not be a router.
    set("ipv4/ip_forward", "0")?;
    set("ipv4/conf/default/forwarding", "0")?;
    set("ipv4/ping_group_range", "0 0")?;
    // The networks are IPv4 only. The loopback, which exists already, keeps `::1`.
    match set("ipv6/conf/default/disable_ipv6", "1") {
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let netlink = Netlink::open()?;
    netlink.set_up(LOOPBACK)?;
    Ok(netlink)
}

fn set(setting: &str, value: &str) -> io::Result<()> {
    fs::write(format!("/proc/sys/net/{setting}"), value)
}
