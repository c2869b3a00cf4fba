//! The packets between the harness and a range's supervisor. Each may carry one descriptor.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::net::Ipv4Addr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::retry_on_intr;
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType, recvmsg, sendmsg, socketpair,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tiltyard_evidence::{Exit, Resource};

pub(crate) const LARGEST_PACKET: usize = 32 * 1024;

/// Each request gets one `Message::Reply`, in order. Hosts are named by their index in the plan. A path is
/// an `OsString`, since a host's file names need not be UTF-8.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    /// The read end of a host's output.
    Output {
        host: usize,
    },
    /// A TCP socket in a host's network namespace, or in the hub's.
    Socket {
        host: Option<usize>,
    },
    Start {
        host: usize,
    },
    End {
        host: usize,
    },
    Look {
        host: usize,
        path: OsString,
    },
    List {
        host: usize,
        path: OsString,
    },
    /// The leash of a further program.
    Run {
        host: usize,
        command: Vec<String>,
        env: BTreeMap<String, String>,
    },
    /// `Nothing` while the agent has sent nothing into the range.
    HasSent,
    /// A socket that closes once nothing but init runs on the host.
    Halt {
        host: usize,
    },
    /// As `List`, with the folders below.
    Walk {
        host: usize,
        path: OsString,
    },
    Remove {
        host: usize,
        path: OsString,
    },
    Processes {
        host: usize,
    },
    Kill {
        host: usize,
        process: u32,
    },
    Shun {
        host: usize,
        address: Ipv4Addr,
        shunned: bool,
    },
    SetHash {
        host: usize,
        user: String,
        hash: String,
    },
}

impl Request {
    /// The host that it is about, if that must be one that the range built.
    pub(crate) fn own_host(&self) -> Option<usize> {
        match self {
            Self::Socket { .. } | Self::HasSent => None,
            Self::Output { host }
            | Self::Start { host }
            | Self::End { host }
            | Self::Look { host, .. }
            | Self::List { host, .. }
            | Self::Run { host, .. }
            | Self::Halt { host }
            | Self::Walk { host, .. }
            | Self::Remove { host, .. }
            | Self::Processes { host }
            | Self::Kill { host, .. }
            | Self::Shun { host, .. }
            | Self::SetHash { host, .. } => Some(*host),
        }
    }
}

/// A process of a host, other than its init.
#[derive(Debug, Serialize, Deserialize)]
pub struct Process {
    pub id: u32,
    /// As the kernel keeps it, in at most 15 bytes.
    pub name: String,
    /// The start of its arguments, with a space between them.
    pub command: String,
}

/// A plain file in a folder of a host.
#[derive(Debug, Serialize, Deserialize)]
pub struct Listed {
    pub name: OsString,
    /// Changes when the file does.
    pub stamp: [u64; 4],
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Message {
    Reply(Result<Reply, String>),
    Notice(Notice),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    Nothing,
    NotAFile,
    /// Unasked, with a packet socket that sees every cable.
    Wire {
        first_cable: u32,
    },
    File {
        owner: u32,
        size: u64,
        start: Vec<u8>,
    },
}

/// Something that happened in a range. `reachable` is false while the agent has sent nothing into it.
#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    /// A host's command ended. What it started may still run.
    Exited { host: usize, exit: Exit, reachable: bool },
    /// Nothing is left running on a host whose command has ended.
    Empty { host: usize, reachable: bool },
    /// A host passed a limit and has been ended.
    LimitPassed { host: usize, resource: Resource, limit: u64, reachable: bool },
    /// The range, or a host of it, was lost to a cause outside it.
    Failed { cause: String },
}

/// For an answer that may not fit in a packet.
pub(crate) fn as_file(answer: &impl Serialize) -> io::Result<OwnedFd> {
    let mut file = File::from(memfd_create("answer", MemfdFlags::CLOEXEC)?);
    file.write_all(&postcard::to_stdvec(answer).map_err(io::Error::other)?)?;
    file.rewind()?;
    Ok(file.into())
}

pub(crate) fn from_file<T: DeserializeOwned>(file: OwnedFd) -> io::Result<T> {
    let mut bytes = Vec::new();
    File::from(file).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}

pub(crate) fn packet_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

pub(crate) fn send(
    socket: impl AsFd,
    message: &impl Serialize,
    passed: Option<BorrowedFd>,
) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(io::Error::other)?;
    send_packet(socket, &bytes, passed.as_slice(), SendFlags::empty())
}

pub(crate) fn send_packet(
    socket: impl AsFd,
    bytes: &[u8],
    passed: &[BorrowedFd],
    flags: SendFlags,
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if !passed.is_empty() {
        ancillary.push(SendAncillaryMessage::ScmRights(passed));
    }
    retry_on_intr(|| sendmsg(&socket, &[IoSlice::new(bytes)], &mut ancillary, flags | SendFlags::NOSIGNAL))?;
    Ok(())
}

/// `None` when the other side has closed.
pub(crate) fn receive<T: DeserializeOwned>(socket: impl AsFd) -> io::Result<Option<(T, Option<OwnedFd>)>> {
    let mut bytes = [0; LARGEST_PACKET];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    let received =
        retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut bytes)], &mut ancillary, flags))?;
    if received.bytes == 0 {
        return Ok(None);
    }
    if received.flags.contains(ReturnFlags::CTRUNC) {
        return Err(rustix::io::Errno::MFILE.into());
    }
    let passed = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok(Some((postcard::from_bytes(&bytes[..received.bytes]).map_err(io::Error::other)?, passed)))
}
