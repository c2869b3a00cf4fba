//! Sends requests on kept-alive connections, each when the last was answered, and checks every answer.

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use memchr::memmem;
use serde::{Deserialize, Serialize};

use super::message;
use super::work::{Requests, Work, answer_to};
use crate::table::Figure;

/// Only keeps a broken benchmark from hanging.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Load {
    pub(crate) work: Work,
    pub(crate) connections: u64,
    pub(crate) until: Until,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Until {
    Seconds(u64),
    Requests(usize),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) requests: usize,
    pub(crate) per_second: f64,
    /// The median, from a request's first byte to the words of its answer.
    pub(crate) wait_ms: f64,
}

impl Load {
    pub(crate) fn apply(self, address: &str, key: &str) -> Outcome {
        let all: Vec<_> =
            (0..self.connections).map(|seed| Requests::new(self.work, address, key, seed)).collect();
        let (began, taken) = (Instant::now(), AtomicUsize::new(0));
        let next = || {
            Some(taken.fetch_add(1, Ordering::Relaxed)).filter(|&number| match self.until {
                Until::Seconds(seconds) => began.elapsed().as_secs() < seconds,
                Until::Requests(requests) => number < requests,
            })
        };
        let waits: Vec<_> = thread::scope(|scope| {
            let start = |requests| scope.spawn(|| self.converse(address, requests, std::iter::from_fn(next)));
            let threads: Vec<_> = all.into_iter().map(start).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        let (requests, seconds) = (waits.len(), began.elapsed().as_secs_f64());
        Outcome { requests, per_second: requests as f64 / seconds, wait_ms: Figure::of(waits).median() }
    }

    fn converse(
        self,
        address: &str,
        mut requests: Requests,
        numbers: impl Iterator<Item = usize>,
    ) -> Vec<f64> {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).and_then(|()| stream.set_read_timeout(Some(PATIENCE))).unwrap();
        let (mut connection, mut body) = (BufReader::new(stream), Vec::new());
        let holds = |body: &[u8], text: &str| memmem::find(body, text.as_bytes()).is_some();
        let ask = |number| {
            let (request, answer) = (requests.next(number), answer_to(number));
            let (began, mut wait) = (Instant::now(), None);
            connection.get_mut().write_all(request).unwrap();
            let first = message::read(&mut connection, &mut body, |body| {
                wait = wait.or_else(|| holds(body, &answer).then(|| began.elapsed()));
            });
            let is_sound = first.as_ref().is_some_and(|first| first.starts_with("HTTP/1.1 200"))
                && (!self.work.is_for_model() || holds(&body, "chat.completion"));
            let wait = wait.filter(|_| is_sound);
            wait.unwrap_or_else(|| panic!("{first:?} {}", String::from_utf8_lossy(&body))).as_secs_f64() * 1e3
        };
        numbers.map(ask).collect()
    }
}
