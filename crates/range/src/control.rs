//! The harness's end of the channel to a supervisor: what can be asked of a range that is up.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::net::SendFlags;
use tiltyard_evidence::{Exit, Found};
use tokio::io::Interest;
use tokio::net::unix::pipe;
use tokio::net::{TcpListener, TcpSocket, TcpStream, UnixStream};
use tokio::sync::{mpsc, oneshot};

use crate::channel::{self, LARGEST_PACKET, Listed, Message, Notice, Reply, Request};
use crate::error::{RangeError, Step};
use crate::further::Further;
use crate::plan::{RangePlan, TappedPort};

const BACKLOG: u32 = 4096;

type Answer = Result<(Reply, Option<OwnedFd>), RangeError>;

/// What lies at a path on a host.
#[derive(Debug)]
pub enum Content {
    Nothing,
    /// A link, folder, pipe or device, or a path that leads through a link.
    NotAFile,
    /// The part that was asked for, of a file of `size` bytes.
    File {
        size: u64,
        bytes: Vec<u8>,
    },
}

/// Every method is safe to cancel. Hosts are named by their index in the plan.
#[derive(Clone)]
pub struct Control {
    requests: mpsc::UnboundedSender<(Vec<u8>, oneshot::Sender<Answer>)>,
    notices: mpsc::WeakUnboundedSender<Notice>,
}

impl Control {
    /// Also returns the future that carries the packets. Dropping that ends the range.
    pub(crate) fn new(
        socket: UnixStream,
        notices: mpsc::UnboundedSender<Notice>,
    ) -> (Self, impl Future<Output = ()>) {
        let (requests, mut outgoing) = mpsc::unbounded_channel::<(Vec<u8>, oneshot::Sender<Answer>)>();
        let control = Self { requests, notices: notices.downgrade() };
        let carry = async move {
            let (asked, mut waiting) = mpsc::unbounded_channel();
            let write = async {
                while let Some((request, answer)) = outgoing.recv().await {
                    let _ = asked.send(answer);
                    // If the supervisor has gone, the reader learns why.
                    let _ = socket
                        .async_io(Interest::WRITABLE, || {
                            channel::send_packet(&socket, &request, &[], SendFlags::empty())
                        })
                        .await;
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
        (control, carry)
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
        Ok(match self.ask(Request::Look { host, path: path.into() }).await?.0 {
            Reply::File { owner, size, start } => {
                Found::File { owner, size, content: String::from_utf8_lossy(&start).into_owned() }
            }
            Reply::NotAFile => Found::NotAFile,
            _ => Found::Nothing,
        })
    }

    /// At most `most` bytes of a file on a host, from the offset `from`. No link is followed.
    pub async fn read(&self, host: usize, path: &Path, from: u64, most: u64) -> Result<Content, RangeError> {
        Ok(match self.ask(Request::Look { host, path: path.into() }).await? {
            (Reply::File { size, .. }, file) => {
                let mut bytes = Vec::new();
                // A host's files are in memory, so this does not block.
                if let Some(mut file) = file.map(File::from) {
                    file.seek(SeekFrom::Start(from))
                        .and_then(|_| file.take(most).read_to_end(&mut bytes))
                        .step(format_args!("read {}", path.display()))?;
                }
                Content::File { size, bytes }
            }
            (Reply::NotAFile, _) => Content::NotAFile,
            _ => Content::Nothing,
        })
    }

    /// The plain files among the first 4,096 entries of a folder on a host. No link is followed.
    pub async fn list(&self, host: usize, folder: &Path) -> Result<Vec<Listed>, RangeError> {
        channel::from_file(self.descriptor(Request::List { host, path: folder.into() }).await?)
            .step(format_args!("list {}", folder.display()))
    }

    /// Has a host's init start a further program, confined as the host's command is. `env` adds to the host's.
    pub async fn run(
        &self,
        host: usize,
        command: Vec<String>,
        env: BTreeMap<String, String>,
    ) -> Result<Further, RangeError> {
        let request = Request::Run { host, command, env };
        // Escaped as JSON for init, it must still fit in a packet.
        if serde_json::to_vec(&request).is_ok_and(|packet| packet.len() > LARGEST_PACKET) {
            return Err(io::Error::from(io::ErrorKind::ArgumentListTooLong))
                .step("start a program on a host");
        }
        Further::take(self.descriptor(request).await?).await.step("start a program on a host")
    }

    /// Listens at an address of a host. Nothing runs there for it: the socket is ours.
    pub async fn listen(&self, host: usize, address: SocketAddr) -> Result<TcpListener, RangeError> {
        listen(self.socket(Some(host)).await?, address)
    }

    /// Whether a host takes a connection from itself at this address.
    pub async fn answers(&self, host: usize, address: SocketAddr) -> Result<bool, RangeError> {
        let connected = self.socket(Some(host)).await?.connect(address).await;
        // A port in the ephemeral range can connect to itself with nothing listening.
        Ok(connected.is_ok_and(|stream| stream.local_addr().is_ok_and(|local| local != address)))
    }

    /// Connects as a program on the host would.
    pub async fn connect(&self, host: usize, address: SocketAddr) -> io::Result<TcpStream> {
        self.socket(Some(host)).await.map_err(io::Error::other)?.connect(address).await
    }

    /// Listens on the loopback of the agent's host, which no other host can reach.
    pub async fn listen_for_agent(&self, port: u16) -> Result<TcpListener, RangeError> {
        self.listen(RangePlan::AGENT, (Ipv4Addr::LOCALHOST, port).into()).await
    }

    /// Listens on the loopback of the hub, which only [`Self::dial_in_hub`] reaches.
    pub async fn listen_in_hub(&self) -> Result<(TcpListener, SocketAddr), RangeError> {
        let listener = listen(self.socket(None).await?, (Ipv4Addr::LOCALHOST, 0).into())?;
        listener.local_addr().map(|address| (listener, address)).step("listen in the hub")
    }

    pub async fn dial_in_hub(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.socket(None).await.map_err(io::Error::other)?.connect(address).await
    }

    /// Gives notice of a container's end, which the range cannot see by itself.
    pub async fn report_exit(&self, host: usize, exit: Exit) -> Result<(), RangeError> {
        let reachable = matches!(self.ask(Request::HasSent).await?.0, Reply::Done);
        [Notice::Exited { host, exit, reachable }, Notice::Empty { host, reachable }]
            .into_iter()
            .for_each(|notice| self.report(notice));
        Ok(())
    }

    /// It comes out of [`crate::Range::notice`].
    pub fn report(&self, notice: Notice) {
        if let Some(notices) = self.notices.upgrade() {
            let _ = notices.send(notice);
        }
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

    pub(crate) async fn descriptor(&self, request: Request) -> Result<OwnedFd, RangeError> {
        self.ask(request).await?.1.ok_or(RangeError::Lost)
    }

    pub(crate) async fn ask(&self, request: Request) -> Answer {
        // Replies are matched by their order, so a request that cannot be sent must not take a place in it.
        let request = postcard::to_stdvec(&request).ok().filter(|packet| packet.len() <= LARGEST_PACKET);
        let request = request.ok_or(io::ErrorKind::ArgumentListTooLong).step("ask the range")?;
        let (answer, answered) = oneshot::channel();
        self.requests.send((request, answer)).map_err(|_| RangeError::Lost)?;
        answered.await.map_err(|_| RangeError::Lost)?
    }
}

fn listen(socket: TcpSocket, address: SocketAddr) -> Result<TcpListener, RangeError> {
    socket.bind(address).and_then(|()| socket.listen(BACKLOG)).step(format_args!("listen on {address}"))
}
