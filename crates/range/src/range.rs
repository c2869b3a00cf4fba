//! A range, as the harness holds it.

use std::fs::File;
use std::io::{self, BufWriter, Seek};
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::process::Stdio;

use rustix::fs::{MemfdFlags, memfd_create};
use tokio::io::Interest;
use tokio::net::UnixStream;
use tokio::process::{Child, Command};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio_util::task::AbortOnDropHandle;

use crate::cgroup::{self, Stem};
use crate::channel::{self, Message, Notice, Reply};
use crate::control::Control;
use crate::error::{RangeError, Step};
use crate::launcher::LAUNCHER_ARGUMENT;
use crate::machine::Machine;
use crate::plan::RangePlan;
use crate::wire::Wire;

/// The kernel takes some milliseconds to set up a wire, during which the hosts are built.
type OpeningWire = JoinHandle<io::Result<Wire>>;

/// Dropping it ends every host, as does the death of this process.
pub struct Range {
    control: Control,
    notices: mpsc::UnboundedReceiver<Notice>,
    carrier: AbortOnDropHandle<()>,
    launcher: Launcher,
    wire: Option<OpeningWire>,
}

struct Launcher {
    process: Child,
    cgroups: Vec<PathBuf>,
}

impl Launcher {
    /// It outlives its range and removes its cgroups, unless it was killed.
    async fn wait(mut self) {
        if !self.process.wait().await.is_ok_and(|status| status.success()) {
            cgroup::remove_orphans(&self.cgroups).await;
        }
    }
}

impl Range {
    /// Builds and wires every host. No command runs until [`Control::start`].
    ///
    /// `holders` has an item for each container in the plan: its holder's socket, if it has a network of its own.
    pub async fn build(
        machine: &Machine,
        plan: &RangePlan,
        holders: Vec<Option<OwnedFd>>,
    ) -> Result<Self, RangeError> {
        let (ours, theirs) = channel::packet_pair().step("open a channel to the range")?;
        let stem = Stem::new();
        // This process has threads, so it cannot fork safely. A fresh copy of its program has none, and no key.
        let process = Command::new("/proc/self/exe")
            .arg0("tiltyard")
            .arg(LAUNCHER_ARGUMENT)
            .env_clear()
            .current_dir("/")
            .stdin(order(machine, plan, &stem).step("write the range's plan")?)
            .stdout(theirs)
            .stderr(Stdio::null())
            // Ctrl-C is for the harness, which ends its ranges in order.
            .process_group(0)
            .spawn()
            .step("start the range's launcher")?;
        let cgroups = machine.cgroups.iter().flat_map(|cgroups| cgroups.folders(&stem, plan)).collect();
        let launcher = Launcher { process, cgroups };
        let (socket, wire) = match built(ours, holders, plan.whole_frames).await {
            Ok(built) => built,
            Err(error) => {
                launcher.wait().await;
                return Err(error);
            }
        };
        let (sender, notices) = mpsc::unbounded_channel();
        let (control, carry) = Control::new(socket, sender);
        Ok(Self { control, notices, carrier: AbortOnDropHandle::new(tokio::spawn(carry)), launcher, wire })
    }

    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Every frame that a host sends or the agent's host is sent, from now on. The plan must be watched.
    pub async fn take_wire(&mut self) -> Result<Wire, RangeError> {
        let opened = self.wire.take().ok_or(RangeError::Lost)?.await;
        let mut wire = opened.map_err(io::Error::other).flatten().step("watch the range's networks")?;
        wire.drain(|_| None);
        Ok(wire)
    }

    /// The next thing to happen. Safe to cancel.
    pub async fn notice(&mut self) -> Notice {
        self.notices.recv().await.unwrap_or_else(|| Notice::Failed { cause: RangeError::Lost.to_string() })
    }

    /// A notice that is already here. All that happened before a [`Control`] call returned is.
    pub fn waiting_notice(&mut self) -> Option<Notice> {
        self.notices.try_recv().ok()
    }

    /// Returns when every process of the range has gone.
    pub async fn destroy(self) {
        drop(self.carrier);
        self.launcher.wait().await;
    }
}

fn order(machine: &Machine, plan: &RangePlan, stem: &Stem) -> io::Result<File> {
    let file = BufWriter::new(File::from(memfd_create("plan", MemfdFlags::CLOEXEC)?));
    let mut file = postcard::to_io(&(machine, plan, stem), file).map_err(io::Error::other)?.into_inner()?;
    file.rewind()?;
    Ok(file)
}

/// The first packet, after any with the wire, says whether the range was built.
async fn built(
    socket: OwnedFd,
    holders: Vec<Option<OwnedFd>>,
    whole_frames: bool,
) -> Result<(UnixStream, Option<OpeningWire>), RangeError> {
    rustix::io::ioctl_fionbio(&socket, true).step("hear the range")?;
    // The stream type only tells us when the socket is ready. It still carries whole packets.
    let socket = UnixStream::from_std(socket.into()).step("hear the range")?;
    for holder in holders {
        let hand_over = || channel::send(&socket, &true, holder.as_ref().map(AsFd::as_fd));
        // If the supervisor has gone, its packet says why.
        let _ = socket.async_io(Interest::WRITABLE, hand_over).await;
    }
    let mut wire = None;
    loop {
        match socket
            .async_io(Interest::READABLE, || channel::receive(&socket))
            .await
            .step("hear the range")?
        {
            Some((Message::Reply(Ok(Reply::Wire { first_cable })), Some(packets))) => {
                wire = Some(spawn_blocking(move || Wire::new(packets, first_cable, whole_frames)));
            }
            Some((Message::Reply(Ok(Reply::Done)), _)) => return Ok((socket, wire)),
            Some((Message::Notice(Notice::Failed { cause }), _)) => return Err(RangeError::Reported(cause)),
            _ => return Err(RangeError::Lost),
        }
    }
}
