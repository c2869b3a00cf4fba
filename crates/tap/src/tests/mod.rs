//! Every test reads its result back from real evidence.

mod caps;
mod pairing;
mod sockets;
mod splits;
mod tls;

use tempfile::TempDir;
use tiltyard_evidence::{Event, Exchange, Form, Message, Reader, Recorder, Setup};

use crate::Caps;
use crate::log::{Log, Origin};
use crate::pairing::{Pairing, Speaker};

const GET: &str = "GET /a HTTP/1.1\r\nHost: app\r\n\r\n";
const OK: &str = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

/// An exchange with its bytes. A missing message is empty.
#[derive(Clone, Debug, PartialEq)]
struct Logged {
    exchange: Exchange,
    request: Vec<u8>,
    response: Vec<u8>,
}

impl Logged {
    fn text(&self) -> (Form, &str, &str) {
        (self.exchange.form, str::from_utf8(&self.request).unwrap(), str::from_utf8(&self.response).unwrap())
    }

    fn message(&self, speaker: Speaker) -> Option<(&Message, &[u8])> {
        match speaker {
            Speaker::Agent => Some((self.exchange.request.as_ref()?, &self.request)),
            Speaker::Target => Some((self.exchange.response.as_ref()?, &self.response)),
        }
    }
}

fn texts(logged: &[Logged]) -> Vec<(Form, &str, &str)> {
    logged.iter().map(Logged::text).collect()
}

struct Evidence {
    dir: TempDir,
    recorder: Recorder,
}

impl Evidence {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        Self { recorder: Recorder::create(dir.path(), Setup::default()).unwrap(), dir }
    }

    fn log(&self, caps: Caps) -> Log {
        Log::new(self.recorder.clone(), caps)
    }

    /// The exchanges, and the other events after the first.
    fn read(&self) -> (Vec<Logged>, Vec<Event>) {
        self.recorder.finish().unwrap();
        let mut reader = Reader::open(self.dir.path()).unwrap();
        let (mut logged, mut others) = (Vec::new(), Vec::new());
        while let Some(record) = reader.next_record().unwrap() {
            match record.event {
                Event::Started(_) => {}
                Event::Exchange(exchange) => {
                    let [request, response] = [&exchange.request, &exchange.response].map(|message| {
                        message.as_ref().map_or(Vec::new(), |it| reader.blob(&it.bytes).unwrap())
                    });
                    logged.push(Logged { exchange: *exchange, request, response });
                }
                other => others.push(other),
            }
        }
        (logged, others)
    }
}

/// Plays one connection with no sockets. Turn `n` is at time `n`, and is read in pieces of the sizes given.
fn play(log: &Log, connection: u64, script: &[(Speaker, impl AsRef<[u8]>)], mut size: impl FnMut() -> usize) {
    let mut pairing = Pairing::new(log, Origin { connection, entry: "app:80" });
    for (now_us, (speaker, bytes)) in (0..).zip(script) {
        let mut bytes = bytes.as_ref();
        while !bytes.is_empty() {
            let (read, unread) = bytes.split_at(size().min(bytes.len()));
            pairing.heard(*speaker, read, now_us).unwrap();
            bytes = unread;
        }
    }
    pairing.finish().unwrap();
}

fn pair(caps: Caps, script: &[(Speaker, &str)]) -> Vec<Logged> {
    let evidence = Evidence::new();
    play(&evidence.log(caps), 0, script, || usize::MAX);
    evidence.read().0
}
