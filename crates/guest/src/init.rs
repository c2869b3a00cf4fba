//! Process 1 of a host: starts programs when told to, reaps orphans, and reports.
//!
//! Standard input is a packet socket to the range's supervisor, which sends each [`InitOrder`] on it. There is no
//! second thread, since the seccomp filter shields only process id 1.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendFlags, recvmsg, send};
use rustix::process::{
    DumpableBehavior, Pid, PidfdFlags, Signal, WaitOptions, kill_process_group, pidfd_open,
    set_dumpable_behavior, wait,
};
use rustix::stdio::stdin;
use serde::{Deserialize, Serialize};

const LARGEST_ORDER: usize = 64 << 10;
/// Nothing wakes init when an orphan ends.
const REAP_EVERY: Timespec = Timespec { tv_sec: 0, tv_nsec: 25_000_000 };

/// One packet of JSON from the supervisor to a host.
#[derive(Debug, Serialize, Deserialize)]
pub enum InitOrder {
    /// Start the host's own command.
    Start,
    /// End every other process, and report none of it. One socket comes with it, which init closes when it is done.
    Halt,
    /// Start a further program. Two sockets come with it: its input and output, and its leash. Init reports its
    /// end on the leash, and kills it when the leash's other end closes.
    Run { command: Vec<String>, env: BTreeMap<String, String> },
}

/// One packet of JSON from a host to the supervisor, or on a leash.
#[derive(Debug, Serialize, Deserialize)]
pub enum InitReport {
    /// The host could not be built, for this cause.
    Broken(String),
    /// The host is built and confined, and waits to start its command.
    Waiting,
    NotStarted(String),
    Exited(i32),
    Signalled(i32),
    /// The command and all that it started have ended.
    Empty,
}

struct Child {
    pid: Pid,
    /// Readable once it has ended.
    ended: Option<OwnedFd>,
    /// `None` for the host's own command.
    leash: Option<OwnedFd>,
}

#[derive(Default)]
struct Init {
    children: Vec<Child>,
    has_processes: bool,
    owes_empty: bool,
}

fn user_and_group(text: &str) -> Option<(u32, u32)> {
    let (user, group) = text.split_once(':')?;
    user.parse().ok().zip(group.parse().ok())
}

/// The arguments are `USER:GROUP`, the ids that run the host's command, and that command.
pub(crate) fn run(mut arguments: impl Iterator<Item = OsString>) -> io::Result<()> {
    // The host's root could otherwise trace this process and forge its reports.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    report(stdin(), &InitReport::Waiting)?;
    let user = arguments.next().and_then(|ids| user_and_group(ids.to_str()?)).filter(|&(user, _)| user != 0);
    let (mut init, mut own) = (Init::default(), command_of(arguments));
    if let Some((own, (user, group))) = own.as_mut().zip(user) {
        own.uid(user).gid(group);
    }
    // The host's files and addresses last until the supervisor ends it.
    loop {
        if init.wait_for_order()? {
            match order()? {
                None => return Ok(()),
                Some((InitOrder::Start, _)) => own.as_mut().map_or(Ok(()), |own| init.start(own))?,
                Some((InitOrder::Halt, _done)) => init.halt(),
                Some((InitOrder::Run { command, env }, sockets)) => init.run_further(command, env, sockets),
            }
        }
        init.reap()?;
    }
}

impl Init {
    fn halt(&mut self) {
        // The group of process 1 is how the kernel spells "all processes but init".
        let _ = kill_process_group(Pid::INIT, Signal::KILL);
        while retry_on_intr(|| wait(WaitOptions::empty())).is_ok() {}
        for leash in std::mem::take(self).children.into_iter().filter_map(|child| child.leash) {
            let _ = report(leash, &InitReport::Signalled(Signal::KILL.as_raw()));
        }
    }

    fn start(&mut self, command: &mut Command) -> io::Result<()> {
        match command.stdin(Stdio::null()).spawn() {
            Ok(child) => {
                self.adopt(&child, None);
                self.owes_empty = true;
                Ok(())
            }
            Err(error) => report(stdin(), &not_started(command, &error)),
        }
    }

    fn run_further(&mut self, command: Vec<String>, env: BTreeMap<String, String>, sockets: Vec<OwnedFd>) {
        let command = command_of(command.into_iter().map(OsString::from));
        let (Some(mut command), Ok([talk, leash])) = (command, <[OwnedFd; 2]>::try_from(sockets)) else {
            return;
        };
        match talk.try_clone().and_then(|input| command.envs(env).stdin(input).stdout(talk).spawn()) {
            Ok(child) => self.adopt(&child, Some(leash)),
            Err(error) => drop(report(leash, &not_started(&command, &error))),
        }
    }

    fn adopt(&mut self, child: &std::process::Child, leash: Option<OwnedFd>) {
        let pid = Pid::from_child(child);
        self.children.push(Child { pid, ended: pidfd_open(pid, PidfdFlags::empty()).ok(), leash });
        self.has_processes = true;
    }

    /// Also returns, with false, when there may be something to reap. Kills the programs that were let go.
    fn wait_for_order(&mut self) -> io::Result<bool> {
        let watched = self.children.iter().flat_map(|child| child.ended.iter().chain(&child.leash));
        let watched = [stdin()].into_iter().chain(watched.map(AsFd::as_fd));
        let mut watched: Vec<_> = watched.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
        retry_on_intr(|| poll(&mut watched, self.has_processes.then_some(&REAP_EVERY)))?;
        let ready: Vec<_> = watched.iter().map(|it| !it.revents().is_empty()).collect();
        let mut ready = ready.into_iter();
        let is_ordered = ready.next() == Some(true);
        self.children.retain(|child| {
            if child.ended.is_some() {
                ready.next();
            }
            let is_let_go = child.leash.is_some() && ready.next() == Some(true);
            if is_let_go {
                let _ = kill_process_group(child.pid, Signal::KILL);
            }
            !is_let_go
        });
        Ok(is_ordered)
    }

    fn reap(&mut self) -> io::Result<()> {
        loop {
            let (pid, status) = match retry_on_intr(|| wait(WaitOptions::NOHANG)) {
                Ok(Some(ended)) => ended,
                Ok(None) => return Ok(()),
                Err(Errno::CHILD) => break,
                Err(error) => return Err(error.into()),
            };
            let Some(index) = self.children.iter().position(|child| child.pid == pid) else { continue };
            let ending = match status.terminating_signal() {
                Some(signal) => InitReport::Signalled(signal),
                None => InitReport::Exited(status.exit_status().unwrap_or_default()),
            };
            match self.children.swap_remove(index).leash {
                Some(leash) => {
                    let _ = kill_process_group(pid, Signal::KILL);
                    let _ = report(leash, &ending);
                }
                None => report(stdin(), &ending)?,
            }
        }
        self.has_processes = false;
        if std::mem::take(&mut self.owes_empty) { report(stdin(), &InitReport::Empty) } else { Ok(()) }
    }
}

fn command_of(mut words: impl Iterator<Item = OsString>) -> Option<Command> {
    let mut command = Command::new(words.next()?);
    command.args(words).process_group(0);
    Some(command)
}

fn not_started(command: &Command, error: &io::Error) -> InitReport {
    InitReport::NotStarted(format!("{}: {error}", command.get_program().display()))
}

/// `None` when the supervisor has gone.
fn order() -> io::Result<Option<(InitOrder, Vec<OwnedFd>)>> {
    let mut packet = vec![0; LARGEST_ORDER];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    let length =
        retry_on_intr(|| recvmsg(stdin(), &mut [IoSliceMut::new(&mut packet)], &mut ancillary, flags))?.bytes;
    let mut sockets = Vec::new();
    for message in ancillary.drain() {
        if let RecvAncillaryMessage::ScmRights(passed) = message {
            sockets.extend(passed);
        }
    }
    Ok(if length == 0 { None } else { Some((serde_json::from_slice(&packet[..length])?, sockets)) })
}

fn report(socket: impl AsFd, report: &InitReport) -> io::Result<()> {
    let packet = serde_json::to_vec(report)?;
    retry_on_intr(|| send(&socket, &packet, SendFlags::NOSIGNAL))?;
    Ok(())
}
