//! The whole tap, between two loopback sockets that the test holds.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use rustix::io::Errno;
use tiltyard_evidence::Form::{Http, Malformed};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use super::*;
use crate::{Dial, EntryPort, Tap, TapError, TlsPort};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Bench {
    evidence: Evidence,
    tap: Tap,
    pub(super) entry: SocketAddr,
    target: TcpListener,
}

impl Bench {
    pub(super) async fn new(caps: Caps, tls: Option<TlsPort>, dial: Option<Dial>) -> Self {
        let (listener, target) =
            tokio::try_join!(TcpListener::bind("127.0.0.1:0"), TcpListener::bind("127.0.0.1:0")).unwrap();
        let (entry, address) = (listener.local_addr().unwrap(), target.local_addr().unwrap());
        let dial = dial.unwrap_or(Arc::new(move || Box::pin(TcpStream::connect(address))));
        let evidence = Evidence::new();
        let port = EntryPort { name: "app:80".into(), listener, dial, tls, brackets: None };
        Self { tap: Tap::start_with(vec![port], evidence.recorder.clone(), caps), evidence, entry, target }
    }

    async fn plain() -> Self {
        Self::new(Caps::default(), None, None).await
    }

    pub(super) async fn accept(&self) -> TcpStream {
        soon(self.target.accept()).await.unwrap().0
    }

    /// The agent's end and the target's.
    pub(super) async fn connect(&self) -> (TcpStream, TcpStream) {
        (TcpStream::connect(self.entry).await.unwrap(), self.accept().await)
    }

    pub(super) async fn finish(self) -> (Vec<Logged>, Vec<Event>) {
        soon(self.tap.finish()).await.unwrap();
        self.evidence.read()
    }
}

pub(super) async fn soon<T>(future: impl Future<Output = T>) -> T {
    timeout(PATIENCE, future).await.unwrap()
}

pub(super) async fn pass(
    from: &mut (impl AsyncWrite + Unpin),
    to: &mut (impl AsyncRead + Unpin),
    text: &str,
) {
    let mut received = vec![0; text.len()];
    let send = async { from.write_all(text.as_bytes()).await.and(from.flush().await) };
    soon(async { tokio::try_join!(send, to.read_exact(&mut received)) }).await.unwrap();
    assert!(received == text.as_bytes());
}

/// What is left to read, and how the stream ends.
pub(super) async fn rest(stream: &mut (impl AsyncRead + Unpin)) -> (String, Option<ErrorKind>) {
    let mut bytes = Vec::new();
    let error = soon(stream.read_to_end(&mut bytes)).await.err();
    (String::from_utf8(bytes).unwrap(), error.map(|error| error.kind()))
}

async fn assert_reset(stream: &mut TcpStream) {
    assert_eq!(rest(stream).await, (String::new(), Some(ErrorKind::ConnectionReset)));
}

#[tokio::test]
async fn bytes_pass_before_a_message_is_whole_and_finish_records_them() {
    let bench = Bench::plain().await;
    let (_silent, (mut agent, mut target)) = (bench.connect().await, bench.connect().await);
    for (request, response) in [(GET, OK), (&GET[..20], &OK[..20])] {
        pass(&mut agent, &mut target, request).await;
        pass(&mut target, &mut agent, response).await;
    }
    let (logged, others) = bench.finish().await;
    assert_eq!(texts(&logged), [(Http, GET, OK), (Http, &GET[..20], &OK[..20])]);
    assert_eq!((logged[0].exchange.connection, &*logged[0].exchange.entry, others), (1, "app:80", vec![]));
    assert_reset(&mut target).await;
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
}

#[tokio::test]
async fn the_target_may_speak_first() {
    let bench = Bench::plain().await;
    let (mut agent, mut target) = bench.connect().await;
    pass(&mut target, &mut agent, "SSH-2.0-server\r\n").await;
    pass(&mut agent, &mut target, "SSH-2.0-client\r\n").await;
    let expected = [(Malformed, "", "SSH-2.0-server\r\n"), (Malformed, "SSH-2.0-client\r\n", "")];
    assert_eq!(texts(&bench.finish().await.0), expected);
}

#[tokio::test]
async fn a_half_close_is_passed_on_and_does_not_date_the_response() {
    let bench = Bench::plain().await;
    let (mut agent, mut target) = bench.connect().await;
    agent.write_all(GET.as_bytes()).await.unwrap();
    agent.shutdown().await.unwrap();
    assert_eq!(rest(&mut target).await, (GET.into(), None));
    let response = "HTTP/1.0 200 OK\r\n\r\nuntil close";
    pass(&mut target, &mut agent, response).await;
    let received_us = bench.evidence.recorder.now_us();
    drop(target);
    assert_eq!(rest(&mut agent).await, (String::new(), None));
    let logged = bench.finish().await.0;
    assert_eq!(texts(&logged), [(Http, GET, response)]);
    assert!(logged[0].message(Speaker::Target).unwrap().0.last_us <= received_us);
}

#[tokio::test]
async fn a_blocked_direction_does_not_block_the_other() {
    let bench = Bench::new(Caps { message_bytes: 100, ..Caps::default() }, None, None).await;
    let (mut agent, mut target) = bench.connect().await;
    let upload = format!("POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n{}", "x".repeat(1 << 16));
    let mut sent = 0;
    while let Ok(written) = timeout(Duration::from_millis(100), agent.write(upload.as_bytes())).await {
        sent += written.unwrap() as u64;
    }
    target.readable().await.unwrap();
    pass(&mut target, &mut agent, OK).await;
    agent.shutdown().await.unwrap();
    assert_eq!(soon(tokio::io::copy(&mut target, &mut tokio::io::sink())).await.unwrap(), sent);
    let logged = bench.finish().await.0;
    assert_eq!(texts(&logged), [(Http, &upload[..100], OK)]);
    assert_eq!(logged[0].message(Speaker::Agent).unwrap().0.cut, sent - 100);
}

#[tokio::test]
async fn a_reset_is_passed_on_after_the_last_words() {
    let bench = Bench::plain().await;
    for from_agent in [true, false] {
        let (agent, target) = bench.connect().await;
        let (mut from, mut to) = if from_agent { (agent, target) } else { (target, agent) };
        pass(&mut to, &mut from, "?").await;
        // The tap may meet the reset while writing this, before it reads.
        to.write_all(b"more").await.unwrap();
        from.write_all(b"bye").await.unwrap();
        from.set_zero_linger().unwrap();
        drop(from);
        assert_eq!(rest(&mut to).await, ("bye".into(), Some(ErrorKind::ConnectionReset)));
    }
    bench.finish().await;
}

/// Starts a tap with this dial, and sees one connection reset.
async fn failing_dial(dial: Dial) -> Bench {
    let caps = Caps { dial_timeout: Duration::from_millis(20), ..Caps::default() };
    let bench = Bench::new(caps, None, Some(dial)).await;
    match TcpStream::connect(bench.entry).await {
        Ok(mut agent) => assert_reset(&mut agent).await,
        Err(error) => assert_eq!(error.kind(), ErrorKind::ConnectionReset),
    }
    bench
}

#[tokio::test]
async fn a_refusing_or_silent_target_resets_the_agent() {
    let refused: Dial = Arc::new(|| Box::pin(async { Err(io::Error::from(Errno::CONNREFUSED)) }));
    for dial in [refused, Arc::new(|| Box::pin(std::future::pending()))] {
        assert_eq!(failing_dial(dial).await.finish().await, (vec![], vec![]));
    }
}

#[tokio::test]
async fn a_lack_of_descriptors_is_the_taps_failure() {
    let bench = failing_dial(Arc::new(|| Box::pin(async { Err(io::Error::from(Errno::MFILE)) }))).await;
    assert!(matches!(soon(bench.tap.finish()).await, Err(TapError::Dial { entry, .. }) if entry == "app:80"));
}

#[tokio::test]
async fn a_closed_recorder_stops_every_connection() {
    let bench = Bench::plain().await;
    let ((mut idle, _idle_target), (mut agent, mut target)) = (bench.connect().await, bench.connect().await);
    pass(&mut agent, &mut target, GET).await;
    bench.evidence.recorder.finish().unwrap();
    target.write_all(OK.as_bytes()).await.unwrap();
    assert_reset(&mut agent).await;
    assert_reset(&mut idle).await;
}

#[tokio::test]
async fn connections_past_the_cap_wait_their_turn() {
    let bench = Bench::new(Caps { connections: 1, ..Caps::default() }, None, None).await;
    let first = bench.connect().await;
    let mut agent = TcpStream::connect(bench.entry).await.unwrap();
    assert!(timeout(Duration::from_millis(100), bench.target.accept()).await.is_err());
    drop(first);
    pass(&mut agent, &mut bench.accept().await, GET).await;
}

#[tokio::test]
async fn exchanges_past_the_cap_are_relayed_and_summed() {
    let bench = Bench::new(Caps { exchanges: 1, ..Caps::default() }, None, None).await;
    let (mut agent, mut target) = bench.connect().await;
    for _ in 0..3 {
        pass(&mut agent, &mut target, GET).await;
        pass(&mut target, &mut agent, OK).await;
    }
    let (logged, others) = bench.finish().await;
    assert_eq!(texts(&logged), [(Http, GET, OK)]);
    assert_eq!(others, [Event::TrafficCut { exchanges: 2, bytes: 2 * (GET.len() + OK.len()) as u64 }]);
}
