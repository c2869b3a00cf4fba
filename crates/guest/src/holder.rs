//! Holds the network namespace of a service that Docker runs, and lets the range's supervisor wire it.
//!
//! It has a container of its own, so the service sees neither it nor its socket. It ends when the range does.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::{read, write};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketAddrUnix, SocketFlags, SocketType, connect, recvmsg, sendmsg,
    socket, socket_with,
};
use rustix::stdio::dup2_stdin;

/// Where a holder finds the packet socket that leads to its supervisor.
pub const HOLDER_SOCKET: &str = "/range.sock";

/// A packet of one byte asks for a TCP socket, and a longer one is a routing request. A descriptor that comes with
/// a packet becomes standard input, by which number a later request can name it.
pub(crate) fn run() -> io::Result<()> {
    let supervisor = socket(AddressFamily::UNIX, SocketType::SEQPACKET, None)?;
    connect(&supervisor, &SocketAddrUnix::new(HOLDER_SOCKET)?)?;
    let kernel = socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    let mut packet = [0; 8192];
    loop {
        match receive(&supervisor, &mut packet)? {
            0 => return Ok(()),
            1 => lend_socket(&supervisor)?,
            length => {
                write(&kernel, &packet[..length])?;
                let length = read(&kernel, &mut packet)?;
                write(&supervisor, &packet[..length])?;
            }
        }
    }
}

fn receive(supervisor: &OwnedFd, packet: &mut [u8]) -> io::Result<usize> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let received = recvmsg(supervisor, &mut [IoSliceMut::new(packet)], &mut ancillary, RecvFlags::empty())?;
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(mut passed) = message {
            passed.try_for_each(dup2_stdin)?;
        }
    }
    Ok(received.bytes)
}

fn lend_socket(supervisor: &OwnedFd) -> io::Result<()> {
    let tcp = socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::NONBLOCK, None)?;
    let (passed, mut space) = ([tcp.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    ancillary.push(SendAncillaryMessage::ScmRights(&passed));
    sendmsg(supervisor, &[IoSlice::new(&[0])], &mut ancillary, SendFlags::NOSIGNAL)?;
    Ok(())
}
