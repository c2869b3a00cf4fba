//! One host, as the supervisor holds it.

use std::fmt::Display;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;

use rustix::io::retry_on_intr;
use rustix::net::SendFlags;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};
use tiltyard_guest::{InitOrder, InitReport};

use super::usage::{Meter, Trouble};
use crate::cgroup::HostCgroup;
use crate::channel::{self, LARGEST_PACKET, Reply};
use crate::error::{RangeError, Step};
use crate::host::Builder;
use crate::identity::IdMap;
use crate::kernel::SingleThreaded;
use crate::plan::HostPlan;

/// A host that is still building its file system, and can be wired meanwhile.
pub(super) struct Newborn<'a> {
    plan: &'a HostPlan,
    cgroup: Option<&'a HostCgroup>,
    init: Pid,
    socket: OwnedFd,
    output: OwnedFd,
    pub(super) network: File,
}

pub(super) fn spawn<'a>(
    process: SingleThreaded,
    ids: IdMap,
    builder: &Builder,
    plan: &'a HostPlan,
    cgroup: Option<&'a HostCgroup>,
) -> Result<Newborn<'a>, RangeError> {
    let (socket, theirs) = channel::packet_pair().step("open a channel to a host")?;
    // Made here and not in the harness, so that it belongs to the host's root, who may open /dev/stdout.
    let (output, printer) = io::pipe().step("make a pipe")?;
    let init = ids.spawn(process, || builder.become_host(plan, cgroup, theirs, printer.into()))?;
    // A host that has already failed has no namespaces left, but has said why.
    let network = File::open(format!("/proc/{init}/ns/net")).map_err(|_| not_built(plan, report(&socket)))?;
    Ok(Newborn { plan, cgroup, init, socket, output: output.into(), network })
}

impl<'a> Newborn<'a> {
    pub(super) fn wait_until_built(self) -> Result<Member<'a>, RangeError> {
        let Self { plan, cgroup, init, socket, output, network } = self;
        match report(&socket) {
            Ok(Some(InitReport::Waiting)) => {}
            other => return Err(not_built(plan, other)),
        }
        // Opened before anything untrusted runs. It keeps the files readable after the host has ended.
        let root = File::open(format!("/proc/{init}/root")).step("open a host's root")?;
        let meter = Meter::new(&root, plan.limits, cgroup).step("open a host's /proc")?;
        Ok(Member { plan, init: Some(init), socket, output: Some(output), network, root, meter })
    }
}

fn not_built(plan: &HostPlan, report: io::Result<Option<InitReport>>) -> RangeError {
    RangeError::Reported(match report {
        Ok(Some(InitReport::Broken(cause))) => format!("host {}: {cause}", plan.name),
        _ => {
            format!("host {} ended while it was being built; its files may not fit in its memory", plan.name)
        }
    })
}

/// `None` when the host's init has gone.
fn report(socket: &OwnedFd) -> io::Result<Option<InitReport>> {
    let mut packet = [0; LARGEST_PACKET];
    match retry_on_intr(|| rustix::io::read(socket, &mut packet)) {
        Ok(0) | Err(rustix::io::Errno::CONNRESET) => Ok(None),
        length => Ok(Some(serde_json::from_slice(&packet[..length?])?)),
    }
}

pub(super) struct Member<'a> {
    pub(super) plan: &'a HostPlan,
    init: Option<Pid>,
    socket: OwnedFd,
    pub(super) output: Option<OwnedFd>,
    pub(super) network: File,
    root: File,
    meter: Meter<'a>,
}

impl Member<'_> {
    pub(super) fn is_alive(&self) -> bool {
        self.init.is_some()
    }

    pub(super) fn reports(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }

    pub(super) fn report(&self) -> Result<Option<InitReport>, RangeError> {
        report(&self.socket).step(format_args!("hear host {}", self.plan.name))
    }

    pub(super) fn start(&self) -> Result<(), RangeError> {
        self.order(&InitOrder::Start, &[]).step(format_args!("start host {}", self.plan.name))
    }

    /// Gives the harness's end of the program's leash, in which its end of `talk` is waiting.
    pub(super) fn run(
        &self,
        order: &InitOrder,
        talk: (UnixStream, UnixStream),
    ) -> Result<OwnedFd, RangeError> {
        let run = || -> io::Result<OwnedFd> {
            let (ours, inits) = channel::packet_pair()?;
            channel::send(&inits, &true, Some(talk.0.as_fd()))?;
            self.order(order, &[talk.1.as_fd(), inits.as_fd()])?;
            Ok(ours)
        };
        run().step(format_args!("start a program on host {}", self.plan.name))
    }

    /// Never waits, so that a host cannot stall the supervisor.
    fn order(&self, order: &InitOrder, passed: &[BorrowedFd]) -> io::Result<()> {
        channel::send_packet(&self.socket, &serde_json::to_vec(order)?, passed, SendFlags::DONTWAIT)
    }

    /// The kernel reaps a namespace's init last, so nothing of the host runs when this returns.
    pub(super) fn end(&mut self) -> Result<(), RangeError> {
        let Some(init) = self.init.take() else { return Ok(()) };
        kill_process(init, Signal::KILL)
            .and_then(|()| retry_on_intr(|| waitpid(Some(init), WaitOptions::empty())))
            .map(drop)
            .step(format_args!("end host {}", self.plan.name))
    }

    pub(super) fn trouble(&self) -> Result<Option<Trouble>, RangeError> {
        if !self.is_alive() {
            return Ok(None);
        }
        self.meter.trouble(&self.root).step(format_args!("measure host {}", self.plan.name))
    }

    pub(super) fn list(&self, path: &Path, depth: usize) -> Result<OwnedFd, RangeError> {
        self.with_root(format_args!("list {}", path.display()), |root| {
            channel::as_file(&super::look::list(root, path, depth)?)
        })
    }

    pub(super) fn with_root<T>(
        &self,
        step: impl Display,
        work: impl FnOnce(&File) -> io::Result<T>,
    ) -> Result<T, RangeError> {
        work(&self.root).step(format_args!("{step} on {}", self.plan.name))
    }

    /// Gives the harness's end of a socket that init closes when it is done.
    pub(super) fn halt(&self) -> Result<OwnedFd, RangeError> {
        let halt =
            |(ours, inits): (OwnedFd, OwnedFd)| self.order(&InitOrder::Halt, &[inits.as_fd()]).map(|()| ours);
        channel::packet_pair().and_then(halt).step(format_args!("halt host {}", self.plan.name))
    }

    pub(super) fn look(&self, path: &Path) -> Result<(Reply, Option<OwnedFd>), RangeError> {
        self.with_root(format_args!("read {}", path.display()), |root| super::look::look(root, path))
    }
}
