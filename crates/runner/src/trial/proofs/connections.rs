//! Serves a socket of ours inside a range, whose peers may flood it.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use tiltyard_evidence::Recorder;
use tiltyard_gateway::accept_or_spoil;
use tiltyard_wire::{Framer, Progress};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::timeout;

/// Open at once on one socket. They cost the harness descriptors.
pub(in crate::trial) const MOST_OPEN: usize = 24;
/// So that one host cannot shut the others out.
const MOST_OPEN_FROM_ONE: usize = 16;
const PATIENCE: Duration = Duration::from_secs(5);

pub(in crate::trial) async fn serve<Served: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    recorder: Recorder,
    mut serve_one: impl FnMut(TcpStream, IpAddr) -> Served,
) {
    let (mut open, mut places) = (JoinSet::new(), HashMap::new());
    loop {
        let accepted = tokio::select! {
            biased;
            Some(_) = open.join_next() => continue,
            accepted = accept_or_spoil(&listener, "a service of the harness", &recorder), if open.len() < MOST_OPEN => accepted,
        };
        let Some((stream, peer)) = accepted else { return };
        let places = places.entry(peer.ip()).or_insert_with(|| Arc::new(Semaphore::new(MOST_OPEN_FROM_ONE)));
        if let Ok(place) = Arc::clone(places).try_acquire_owned() {
            let served = serve_one(stream, peer.ip());
            open.spawn(async move {
                served.await;
                drop(place);
            });
        }
    }
}

/// Reads to the end of an HTTP request, of the stream or of our patience. `None` past `most` bytes.
pub(in crate::trial) async fn request(
    stream: &mut TcpStream,
    most: usize,
    bytes: &mut Vec<u8>,
) -> Option<()> {
    let mut framer = Framer::for_requests();
    let read = async {
        while let Ok(count @ 1..) = stream.read_buf(bytes).await {
            if bytes.len() > most || framer.feed(&bytes[bytes.len() - count..]).1 == Progress::Whole {
                break;
            }
        }
    };
    let _ = timeout(PATIENCE, read).await;
    (bytes.len() <= most).then_some(())
}

pub(in crate::trial) async fn respond(mut stream: TcpStream, status: &str, kind: &str, body: &str) {
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/{kind}; charset=utf-8\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    );
    let _ = timeout(PATIENCE, stream.write_all(response.as_bytes())).await;
}
