//! Process 1 of a range. It builds the hosts, answers the harness and watches the limits.
//!
//! Every host's process namespace lies inside this one, so when this process ends, for whatever cause, the
//! kernel ends them all. It ends when the channel to the harness closes.

mod holder;
mod intervene;
mod look;
mod member;
mod netlink;
mod stage;
mod usage;
mod wiring;

use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{
    DumpableBehavior, Gid, Signal, Uid, set_dumpable_behavior, set_parent_process_death_signal,
};
use rustix::stdio::stdout;
use rustix::thread::{set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use tiltyard_evidence::Exit;
use tiltyard_guest::{InitOrder, InitReport};

use self::holder::Holder;
use self::member::Member;
pub(crate) use self::stage::{Programs, Stage, whiteout};
use self::usage::Trouble;
use self::wiring::Hub;
use crate::cgroup::HostCgroup;
use crate::channel::{self, Message, Notice, Reply, Request};
use crate::error::{RangeError, Step};
use crate::host::Builder;
use crate::identity::IdMap;
use crate::kernel::SingleThreaded;
use crate::plan::RangePlan;

const WATCH_EVERY: Duration = Duration::from_millis(50);
const DEEPEST_WALK: usize = 8;

pub(crate) fn run(
    process: SingleThreaded,
    plan: &RangePlan,
    ids: IdMap,
    programs: Programs,
    cgroups: &[HostCgroup],
) -> Result<(), RangeError> {
    // Still the user who runs the harness, and so able to open that user's private folders.
    let sources = stage::open_sources(plan)?;
    become_root(ids).step("take the range's ids")?;
    let stage = Stage::set(plan, programs, sources)?;
    let builder = Builder::new(plan, &stage)?;
    let mut hub = Hub::build(plan)?;
    if plan.is_watched {
        let (reply, socket) = hub.wire()?;
        tell(&Message::Reply(Ok(reply)), Some(socket))?;
    }
    let mut newborn = Vec::new();
    for (index, host) in plan.own_hosts().enumerate() {
        let member = member::spawn(process, ids.nested(), &builder, host, cgroups.get(index))?;
        hub.connect(index, &member.network)?;
        newborn.push(member);
    }
    let holders = (newborn.len()..plan.hosts.len()).map(|index| {
        let (_, socket) =
            channel::receive::<bool>(stdout()).step("hear the harness")?.ok_or(RangeError::Lost)?;
        let holder = socket.map(Holder::new).transpose().step("hear a holder")?;
        holder.iter().try_for_each(|holder| hub.connect_container(index, holder))?;
        Ok(holder)
    });
    let holders = holders.collect::<Result<_, RangeError>>()?;
    let members = newborn.into_iter().map(member::Newborn::wait_until_built).collect::<Result<_, _>>()?;
    hub.finish()?;
    tell(&Message::Reply(Ok(Reply::Done)), None)?;
    Supervisor { hub, members, holders }.serve()
}

fn become_root(ids: IdMap) -> rustix::io::Result<()> {
    if ids.count() > 1 {
        set_thread_groups(&[])?;
    }
    set_thread_res_gid(Gid::ROOT, Gid::ROOT, Gid::ROOT)?;
    set_thread_res_uid(Uid::ROOT, Uid::ROOT, Uid::ROOT)?;
    // A change of ids resets both. The hosts' id maps can be written only while they are dumpable.
    set_dumpable_behavior(DumpableBehavior::Dumpable)?;
    set_parent_process_death_signal(Some(Signal::KILL))
}

fn tell(message: &Message, passed: Option<OwnedFd>) -> Result<(), RangeError> {
    channel::send(stdout(), message, passed.as_ref().map(AsFd::as_fd)).step("answer the harness")
}

fn notify(notice: Notice) -> Result<(), RangeError> {
    tell(&Message::Notice(notice), None)
}

struct Supervisor<'a> {
    hub: Hub<'a>,
    members: Vec<Member<'a>>,
    /// For the hosts after `members`, which are containers.
    holders: Vec<Option<Holder>>,
}

impl Supervisor<'_> {
    fn serve(mut self) -> Result<(), RangeError> {
        let mut watched = Instant::now();
        loop {
            let (asked, reporting) = self.wait(WATCH_EVERY.saturating_sub(watched.elapsed()))?;
            for host in reporting {
                self.hear(host)?;
            }
            if asked {
                let Some((request, _)) = channel::receive(stdout()).step("hear the harness")? else {
                    return Ok(());
                };
                match self.answer(request) {
                    Ok((reply, passed)) => tell(&Message::Reply(Ok(reply)), passed)?,
                    Err(error) => tell(&Message::Reply(Err(error.to_string())), None)?,
                }
            }
            if watched.elapsed() >= WATCH_EVERY {
                (0..self.members.len()).try_for_each(|host| self.watch(host))?;
                watched = Instant::now();
            }
        }
    }

    /// Whether the harness has a request, and which hosts have a report.
    fn wait(&self, patience: Duration) -> Result<(bool, Vec<usize>), RangeError> {
        let living: Vec<_> = (0..self.members.len()).filter(|&host| self.members[host].is_alive()).collect();
        let sockets = living.iter().map(|&host| self.members[host].reports()).chain([stdout()]);
        let mut sockets: Vec<_> =
            sockets.map(|socket| PollFd::from_borrowed_fd(socket, PollFlags::IN)).collect();
        let patience = Timespec { tv_sec: 0, tv_nsec: patience.subsec_nanos().into() };
        retry_on_intr(|| poll(&mut sockets, Some(&patience))).step("wait for the range")?;
        let mut ready = sockets.iter().map(|socket| !socket.revents().is_empty());
        let reporting = living.into_iter().filter(|_| ready.next() == Some(true)).collect();
        Ok((ready.next() == Some(true), reporting))
    }

    fn hear(&mut self, host: usize) -> Result<(), RangeError> {
        let report = self.members[host].report()?;
        // A limit that was passed is the cause of whatever follows, and can be seen only while the host lives.
        self.watch(host)?;
        if !self.members[host].is_alive() {
            return Ok(());
        }
        let reachable = self.hub.agent_has_sent()?;
        let exited = |exit| notify(Notice::Exited { host, exit, reachable });
        match report {
            Some(InitReport::Exited(code)) => exited(Exit::Code(code)),
            Some(InitReport::Signalled(signal)) => exited(Exit::Signal(signal)),
            Some(InitReport::NotStarted(cause)) => exited(Exit::NotStarted(cause)),
            Some(InitReport::Empty) => notify(Notice::Empty { host, reachable }),
            // Nothing on a host can end its init, so the cause lies outside.
            _ => self.lose(host, "was killed from outside the range"),
        }
    }

    fn watch(&mut self, host: usize) -> Result<(), RangeError> {
        match self.members[host].trouble()? {
            None => Ok(()),
            Some(Trouble::MachineOutOfMemory) => {
                self.lose(host, "lost a process when the machine ran out of memory")
            }
            Some(Trouble::Passed(resource, limit)) => {
                self.members[host].end()?;
                notify(Notice::LimitPassed { host, resource, limit, reachable: self.hub.agent_has_sent()? })
            }
        }
    }

    fn lose(&mut self, host: usize, cause: &str) -> Result<(), RangeError> {
        self.members[host].end()?;
        notify(Notice::Failed { cause: format!("host {} {cause}", self.members[host].plan.name) })
    }

    fn answer(&mut self, request: Request) -> Result<(Reply, Option<OwnedFd>), RangeError> {
        let unsupported = || RangeError::Reported("the range cannot do this on a container".to_owned());
        if request.own_host().is_some_and(|host| host >= self.members.len()) {
            return Err(unsupported());
        }
        let passed = match request {
            Request::HasSent if !self.hub.agent_has_sent()? => return Ok((Reply::Nothing, None)),
            Request::HasSent => None,
            Request::Socket { host: Some(host) } if host >= self.members.len() => {
                let holder = self.holders[host - self.members.len()].as_ref().ok_or_else(unsupported)?;
                Some(holder.tcp_socket().step("make a socket in a container")?)
            }
            Request::Look { host, path } => return self.members[host].look(path.as_ref()),
            Request::List { host, path } => Some(self.members[host].list(path.as_ref(), 0)?),
            Request::Walk { host, path } => Some(self.members[host].list(path.as_ref(), DEEPEST_WALK)?),
            Request::Halt { host } => Some(self.members[host].halt()?),
            Request::Remove { host, path } => self.members[host]
                .with_root("remove a file", |root| intervene::remove(root, path.as_ref()).map(|()| None))?,
            Request::Processes { host } => self.members[host].with_root("list processes", |root| {
                channel::as_file(&intervene::processes(root)?).map(Some)
            })?,
            Request::Kill { host, process } => self.members[host]
                .with_root("end a process", |root| intervene::kill(root, process).map(|()| None))?,
            Request::SetHash { host, user, hash } => self.members[host]
                .with_root("change /etc/shadow", |root| {
                    intervene::set_hash(root, &user, &hash).map(|()| None)
                })?,
            Request::Shun { host, address, shunned } => {
                self.hub.shun(&self.members[host].network, address, shunned).map(|()| None)?
            }
            Request::Run { host, command, env } => {
                let member = &self.members[host];
                Some(
                    member
                        .run(&InitOrder::Run { command, env }, self.hub.socket_pair_in(&member.network)?)?,
                )
            }
            Request::Output { host } => self.members[host].output.take(),
            Request::Socket { host: None } => Some(self.hub.transparent_socket()?),
            Request::Socket { host: Some(host) } => Some(self.hub.socket_in(&self.members[host].network)?),
            Request::Start { host } => self.members[host].start().map(|()| None)?,
            Request::End { host } => {
                self.watch(host)?;
                self.members[host].end().map(|()| None)?
            }
        };
        Ok((Reply::Done, passed))
    }
}
