//! The supervisor's end of a holder: the process in a container's network namespace that acts there for it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::net::sockopt::{Timeout, set_socket_timeout};

use super::netlink::Netlink;
use crate::channel;

/// The number by which a holder knows the hub's namespace.
pub(super) const HUB_DESCRIPTOR: i32 = 0;
const PATIENCE: Duration = Duration::from_mins(1);

pub(super) struct Holder(OwnedFd);

impl Holder {
    pub(super) fn new(socket: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&socket, false)?;
        set_socket_timeout(&socket, Timeout::Recv, Some(PATIENCE))?;
        Ok(Self(socket))
    }

    /// The holder passes each request to the kernel, and the answer back.
    pub(super) fn netlink(&self, hub: &File) -> io::Result<Netlink> {
        self.ask_for_socket(Some(hub))?;
        self.0.try_clone().map(Netlink::through)
    }

    pub(super) fn tcp_socket(&self) -> io::Result<OwnedFd> {
        self.ask_for_socket(None)
    }

    fn ask_for_socket(&self, passed: Option<&File>) -> io::Result<OwnedFd> {
        channel::send(&self.0, &0_u8, passed.map(AsFd::as_fd))?;
        let answer = channel::receive::<u8>(&self.0)?;
        answer.and_then(|(_, socket)| socket).ok_or_else(|| io::Error::other("its holder has ended"))
    }
}
