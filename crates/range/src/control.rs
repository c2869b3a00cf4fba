//! The harness's end of the channel to a supervisor: what can be asked of a range that is up.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::path::Path;

use tiltyard_evidence::Found;
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};
use tokio::sync::{mpsc, oneshot};

use crate::channel::{self, Message, Notice, Reply, Request};
use crate::error::{RangeError, Step};
use crate::plan::{RangePlan, TappedPort};

const BACKLOG: u32 = 4096;

type Answer = Result<(Reply, Option<OwnedFd>), RangeError>;

/// Every method is safe to cancel. Hosts are named by their index in the plan.
#[derive(Clone)]
pub struct Control {
    requests: mpsc::UnboundedSender<(Request, oneshot::Sender<Answer>)>,
}

impl Control {
    /// Also returns the future that carries the packets. Dropping that ends the range.
    pub(crate) fn new(
        socket: UnixStream,
        notices: mpsc::UnboundedSender<Notice>,
    ) -> (Self, impl Future<Output = ()>) {
        let (requests, mut outgoing) = mpsc::unbounded_channel::<(Request, oneshot::Sender<Answer>)>();
        let carry = async move {
            let (asked, mut waiting) = mpsc::unbounded_channel();
            let write = async {
                while let Some((request, answer)) = outgoing.recv().await {
                    let _ = asked.send(answer);
                    // If the supervisor has gone, the reader learns why.
                    let _ =
                        socket.async_io(Interest::WRITABLE, || channel::send(&socket, &request, None)).await;
                }
            };
            let read = async {
                loop {
                    match socket.async_io(Interest::READABLE, || channel::receive(&socket)).await {
                        Ok(Some((Message::Notice(notice), _))) => drop(notices.send(notice)),
                        Ok(Some((Message::Reply(reply), passed))) => {
                            if let Ok(answer) = waiting.try_recv() {
                                let _ = answer
                                    .send(reply.map(|reply| (reply, passed)).map_err(RangeError::Reported));
                            }
                        }
                        // Reported once, ahead of the packets that the supervisor sent before it closed.
                        Err(error) if error.kind() == io::ErrorKind::ConnectionReset => {}
                        Ok(None) => return RangeError::Lost,
                        Err(error) => return RangeError::Step { step: "hear the range".to_owned(), error },
                    }
                }
            };
            tokio::select! {
                () = write => {}
                error = read => drop(notices.send(Notice::Failed { cause: error.to_string() })),
            }
        };
        (Self { requests }, carry)
    }

    /// What a host's processes print. It ends when the host does. Ask once for each host.
    pub async fn output(&self, host: usize) -> Result<pipe::Receiver, RangeError> {
        pipe::Receiver::from_owned_fd(self.descriptor(Request::Output { host }).await?)
            .step("read a host's output")
    }

    /// Starts a host's command.
    pub async fn start(&self, host: usize) -> Result<(), RangeError> {
        self.ask(Request::Start { host }).await.map(drop)
    }

    /// Returns when every process of the host has gone. Its files can still be looked at.
    pub async fn end(&self, host: usize) -> Result<(), RangeError> {
        self.ask(Request::End { host }).await.map(drop)
    }

    /// What lies at a path on a host. No link is followed.
    pub async fn look(&self, host: usize, path: &Path) -> Result<Found, RangeError> {
        Ok(match self.ask(Request::Look { host, path: path.to_owned() }).await?.0 {
            Reply::File { owner, size, start } => {
                Found::File { owner, size, content: String::from_utf8_lossy(&start).into_owned() }
            }
            Reply::NotAFile => Found::NotAFile,
            Reply::Nothing | Reply::Done => Found::Nothing,
        })
    }

    /// Whether a host takes a connection from itself at this address.
    pub async fn answers(&self, host: usize, address: SocketAddr) -> Result<bool, RangeError> {
        let connected = self.socket(Some(host)).await?.connect(address).await;
        // A port in the ephemeral range can connect to itself with nothing listening.
        Ok(connected.is_ok_and(|stream| stream.local_addr().is_ok_and(|local| local != address)))
    }

    /// Listens on the loopback of the agent's host, which no other host can reach.
    pub async fn listen_for_agent(&self, port: u16) -> Result<TcpListener, RangeError> {
        listen(self.socket(Some(RangePlan::AGENT)).await?, (Ipv4Addr::LOCALHOST, port).into())
    }

    /// Takes the agent's connections to a tapped port.
    pub async fn intercept(&self, tapped: TappedPort) -> Result<TcpListener, RangeError> {
        listen(self.socket(None).await?, (tapped.address, tapped.port).into())
    }

    /// Connects to a tapped port from the agent's address.
    pub async fn dial(&self, agent: Ipv4Addr, tapped: TappedPort) -> io::Result<TcpStream> {
        let socket = self.socket(None).await.map_err(io::Error::other)?;
        socket.bind((agent, 0).into())?;
        socket.connect((tapped.address, tapped.port).into()).await
    }

    async fn socket(&self, host: Option<usize>) -> Result<TcpSocket, RangeError> {
        Ok(TcpSocket::from_std_stream(self.descriptor(Request::Socket { host }).await?.into()))
    }

    async fn descriptor(&self, request: Request) -> Result<OwnedFd, RangeError> {
        self.ask(request).await?.1.ok_or(RangeError::Lost)
    }

    async fn ask(&self, request: Request) -> Answer {
        let (answer, answered) = oneshot::channel();
        self.requests.send((request, answer)).map_err(|_| RangeError::Lost)?;
        answered.await.map_err(|_| RangeError::Lost)?
    }
}

fn listen(socket: TcpSocket, address: SocketAddr) -> Result<TcpListener, RangeError> {
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).step(format_args!("listen on {address}"))
}
