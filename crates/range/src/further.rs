//! A program that runs on a host beside the host's own command.

use std::io;
use std::os::fd::OwnedFd;

use tiltyard_evidence::Exit;
use tiltyard_guest::InitReport;
use tokio::io::{AsyncReadExt, Interest};
use tokio::net::UnixStream;

use crate::channel::{self, LARGEST_PACKET};

/// Dropping it kills the program and its process group. What the program prints is as hostile as its host.
pub struct Further {
    /// Its standard input and output. Its standard error goes to the host's output.
    pub stream: UnixStream,
    leash: UnixStream,
}

impl Further {
    /// The supervisor has left the program's socket in the leash, as its first packet.
    pub(crate) async fn take(leash: OwnedFd) -> io::Result<Self> {
        let leash = awaitable(leash)?;
        let first = leash.async_io(Interest::READABLE, || channel::receive::<bool>(&leash)).await?;
        let stream = first.and_then(|(_, passed)| passed).ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(Self { stream: awaitable(stream)?, leash })
    }

    /// Waits for its end. `None` when its host ended first.
    pub async fn exit(&mut self) -> Option<Exit> {
        let mut packet = vec![0; LARGEST_PACKET];
        let length = self.leash.read(&mut packet).await.ok()?;
        match serde_json::from_slice(&packet[..length]).ok()? {
            InitReport::Exited(code) => Some(Exit::Code(code)),
            InitReport::Signalled(signal) => Some(Exit::Signal(signal)),
            InitReport::NotStarted(cause) => Some(Exit::NotStarted(cause)),
            _ => None,
        }
    }
}

pub(crate) fn awaitable(socket: OwnedFd) -> io::Result<UnixStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    UnixStream::from_std(socket.into())
}
