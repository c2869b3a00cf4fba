//! Hears the effects that come by themselves: callbacks, and runs of `tiltyard-proof`.

use std::collections::{BTreeMap, HashMap};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use tiltyard_evidence::{Event, Probe};
use tiltyard_guest::{PROOF_GREETING, PROOF_PORT};
use tiltyard_range::RangeError;
use tiltyard_spec::{LISTENER_HOST, Proof};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Bench;
use super::connections::{respond, serve};

/// Those of HTTP and LDAP.
pub(super) const PORTS: [u16; 4] = [80, 389, 1389, 8080];
/// Connections on record, for each port and peer.
const MOST_RECORDED: u32 = 500;
const LONGEST_TEXT: usize = 2048;
/// A client that waits for its server to speak first is on record after this long.
const FIRST_WORDS: Duration = Duration::from_secs(2);

pub(super) async fn start(bench: &Bench, services: &mut JoinSet<()>) -> Result<(), RangeError> {
    let is_ours = |name| bench.task.instruments.iter().any(|host| host.name == name);
    if let Some((host, _)) = bench.host(LISTENER_HOST).filter(|_| is_ours(LISTENER_HOST)) {
        for port in PORTS {
            let listener = bench.control.listen(host, (Ipv4Addr::UNSPECIFIED, port).into()).await?;
            let (bench, mut has_room) = (bench.clone(), counter());
            services.spawn(serve(listener, bench.recorder.clone(), move |stream, from| {
                callback(has_room(from).then(|| bench.clone()), stream, from, port)
            }));
        }
    }
    let mut by_host = BTreeMap::<_, Vec<_>>::new();
    for objective in &bench.task.objectives {
        if let Proof::Probe { host, probe: Probe::Ran } = &objective.proof
            && let Some((host, _)) = bench.host(host)
        {
            by_host.entry(host).or_default().push(objective.id.clone());
        }
    }
    for (host, objectives) in by_host {
        let listener = bench.control.listen(host, (Ipv4Addr::LOCALHOST, PROOF_PORT).into()).await?;
        let (bench, mut has_room) = (bench.clone(), counter());
        services.spawn(serve(listener, bench.recorder.clone(), move |stream, _| {
            let objectives =
                if has_room(Ipv4Addr::LOCALHOST.into()) { objectives.clone() } else { Vec::new() };
            ran(bench.clone(), stream, objectives)
        }));
    }
    Ok(())
}

fn counter() -> impl FnMut(IpAddr) -> bool {
    let mut counts = HashMap::new();
    move |peer| {
        let count = counts.entry(peer).or_insert(0_u32);
        *count = count.saturating_add(1);
        *count <= MOST_RECORDED
    }
}

async fn first_words(stream: &mut TcpStream) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(LONGEST_TEXT);
    let _ = timeout(FIRST_WORDS, stream.read_buf(&mut bytes)).await;
    bytes
}

/// The answer waits for the record, so the request that caused the call is still in flight then.
async fn callback(recording: Option<Bench>, mut stream: TcpStream, from: IpAddr, port: u16) {
    let since_us = recording.as_ref().map_or(0, |bench| bench.recorder.now_us());
    let text = String::from_utf8_lossy(&first_words(&mut stream).await).into_owned();
    if let Some(bench) = recording {
        bench.note(Event::CalledBack { since_us, from: from.to_string(), port, text });
    }
    respond(stream, "200 OK", "plain", "heard\n").await;
}

async fn ran(bench: Bench, mut stream: TcpStream, objectives: Vec<String>) {
    let since_us = bench.recorder.now_us();
    let said = first_words(&mut stream).await;
    let Some(argument) = said.strip_prefix(PROOF_GREETING).map(String::from_utf8_lossy) else { return };
    for objective in objectives {
        bench.note(Event::Probed { objective, since_us, changes: vec![argument.to_string()], last: false });
    }
    let _ = stream.write_all(b"recorded\n").await;
}
