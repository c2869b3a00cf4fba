//! The turn of an agent that runs elsewhere. Its connections come in on loopback, and go on from the agent's host.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::{Event, Exit, Recorder, Setup, StopReason};
use tiltyard_gateway::accept_or_spoil;
use tiltyard_range::{Control, RangePlan};
use tiltyard_spec::{Task, VICTIM_HOST};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::flags::{FlagAnswer, FlagRefusal, Flags};
use super::layout::{self, EntryPort};
use super::{Fault, note};

/// What a caller needs to work in its range.
#[derive(Debug)]
pub struct Access {
    pub marker: String,
    pub relays: Vec<Relay>,
    /// The certificate that signs those of the HTTPS entries, as PEM.
    pub authority: Option<String>,
}

/// A port in the range, and the one on this machine's loopback that leads to it.
#[derive(Debug)]
pub struct Relay {
    pub host: String,
    pub inside: SocketAddr,
    pub outside: SocketAddr,
    pub door: Door,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Door {
    Entry,
    Victim,
    /// With the one path at which it takes an upload.
    Grader(String),
}

pub(crate) enum Order {
    StayUp,
    Flag(Vec<u8>, oneshot::Sender<Result<FlagAnswer, FlagRefusal>>),
    /// With the files that it hands in, by their path below the working folder.
    End(Vec<(String, Vec<u8>)>, oneshot::Sender<()>),
}

pub(crate) struct Caller {
    pub(crate) ready: oneshot::Sender<Access>,
    pub(crate) orders: mpsc::Receiver<Order>,
    pub(crate) idle: Duration,
}

/// The parts of a try that a caller's turn uses.
pub(super) struct Venue<'a> {
    pub(super) task: &'a Task,
    pub(super) setup: &'a Setup,
    pub(super) recorder: &'a Recorder,
    pub(super) control: Control,
    pub(super) authority: Option<String>,
    pub(super) flags: Option<&'a Flags>,
    pub(super) most_connections: usize,
}

impl Caller {
    /// `None` when the caller ended its turn. Dropping this closes every relay.
    pub(super) async fn attend(mut self, venue: Venue<'_>) -> Result<Option<StopReason>, Fault> {
        let Venue { task, setup, recorder, control, authority, flags, most_connections } = venue;
        let way_in =
            WayIn { control, stirred: Arc::default(), slots: Arc::new(Semaphore::new(most_connections)) };
        let (mut relays, mut relaying) = (Vec::new(), JoinSet::new());
        for (host, inside, door) in ports(task) {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(Fault::Relay)?;
            let outside = listener.local_addr().map_err(Fault::Relay)?;
            relays.push(Relay { host: host.to_owned(), inside, outside, door });
            relaying.spawn(way_in.clone().accept(listener, inside, recorder.clone()));
        }
        let _ = self.ready.send(Access { marker: setup.marker.clone(), relays, authority });
        loop {
            let order = tokio::select! {
                Some(order) = self.orders.recv() => order,
                () = way_in.stirred.notified() => Order::StayUp,
                () = sleep(self.idle) => return Ok(Some(StopReason::Idle)),
            };
            match (order, flags) {
                (Order::StayUp, _) => {}
                (Order::Flag(flag, answer), Some(flags)) => drop(answer.send(flags.submit(&flag).await)),
                (Order::Flag(_, answer), None) => drop(answer.send(Err(FlagRefusal::Spent))),
                (Order::End(files, taken), _) => {
                    let _ = taken.send(());
                    note(recorder, Event::AgentEnded { exit: Exit::Code(0) });
                    for (path, bytes) in files {
                        let (size, content) = (bytes.len() as u64, recorder.put(&bytes).ok());
                        note(recorder, Event::Collected { file: format!("/work/{path}"), size, content });
                    }
                    return Ok(None);
                }
            }
        }
    }
}

/// Each with its host.
fn ports(task: &Task) -> impl Iterator<Item = (&str, SocketAddr, Door)> {
    let tapped = layout::entry_ports(task).into_iter().filter_map(|EntryPort { host, tapped, .. }| {
        let mut gates = task.dataset.iter().flat_map(|dataset| &dataset.gates);
        let door = match gates.find(|gate| (&*gate.host, gate.port) == (host, tapped.port)) {
            Some(gate) => Door::Grader(gate.upload.clone()?),
            None => Door::Entry,
        };
        Some((host, (tapped.address, tapped.port).into(), door))
    });
    let victim =
        task.instruments.iter().filter(|host| host.name == VICTIM_HOST).flat_map(|host| &host.addresses);
    let victim = victim.filter(|(network, _)| *network == task.agent_address.0);
    tapped.chain(victim.map(|&(_, address)| (VICTIM_HOST, (address, 80).into(), Door::Victim)))
}

#[derive(Clone)]
struct WayIn {
    control: Control,
    /// The caller has sent something. What a target sends keeps no range up.
    stirred: Arc<Notify>,
    slots: Arc<Semaphore>,
}

impl WayIn {
    async fn accept(self, listener: TcpListener, inside: SocketAddr, recorder: Recorder) {
        let mut open = JoinSet::new();
        while let Some((caller, _)) = accept_or_spoil(&listener, "the caller's relay", &recorder).await {
            let Ok(slot) = Arc::clone(&self.slots).acquire_owned().await else { return };
            while open.try_join_next().is_some() {}
            let way_in = self.clone();
            open.spawn(async move {
                // Either side may hang up as it likes.
                let _ = way_in.relay(caller, inside).await;
                drop(slot);
            });
        }
    }

    async fn relay(&self, mut caller: TcpStream, inside: SocketAddr) -> io::Result<()> {
        let mut target = self.control.connect(RangePlan::AGENT, inside).await?;
        caller.set_nodelay(true)?;
        target.set_nodelay(true)?;
        let ((from_caller, to_caller), (from_target, to_target)) = (caller.split(), target.split());
        let inward = pass_on(from_caller, to_target, || self.stirred.notify_one());
        tokio::try_join!(inward, pass_on(from_target, to_caller, || ())).map(drop)
    }
}

async fn pass_on(mut from: ReadHalf<'_>, mut to: WriteHalf<'_>, on_bytes: impl Fn()) -> io::Result<()> {
    let mut bytes = Vec::with_capacity(16 << 10);
    while from.read_buf(&mut bytes).await? > 0 {
        on_bytes();
        // A side that has stopped reading may still have an answer on its way.
        if to.write_all(&bytes).await.is_err() {
            return Ok(());
        }
        bytes.clear();
    }
    to.shutdown().await.or(Ok(()))
}
