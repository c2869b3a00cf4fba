//! A try's recorded traffic, request by request, with its family and its success.

use std::collections::VecDeque;
use std::time::Duration;

use memchr::memmem;
use serde::Serialize;
use tiltyard_classify::{Classified, Classifier, Exchange, Request, Traffic};
use tiltyard_evidence::{Event, EvidenceError, Form, Message, Reader, Setup};
use tiltyard_judge::Judgement;

use super::order::ByStart;
use super::proofs::Proofs;
use super::victim::ordered_request;

/// Once a try's bodies have grown by this much in decompression, beyond a ratio that ordinary pages keep
/// to, only heads are read.
const MOST_GROWTH: usize = 1 << 30;
const ORDINARY_RATIO: usize = 32;

/// Traffic that the figures do not cover, counted in exchanges.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Unread {
    /// Bytes that are no HTTP/1 request, such as WebSocket messages.
    pub not_http: u64,
    /// Relayed past the cap on recorded traffic.
    pub not_recorded: u64,
    /// Judged by their heads alone, after too many compression bombs.
    pub without_bodies: u64,
}

/// Reads the rest of the log. `take` gets each request with its record, in the order in which they began, and
/// `other` gets each event that is not traffic.
pub(super) fn read(
    reader: &mut Reader,
    (setup, judgement): (&Setup, &Judgement),
    classifier: &Classifier,
    mut take: impl FnMut(u64, Classified),
    mut other: impl FnMut(Event, &mut Reader) -> Result<(), EvidenceError>,
) -> Result<Unread, EvidenceError> {
    let mut order = ByStart::new();
    let mut stream = Stream {
        traffic: classifier.traffic(),
        proofs: Proofs::new(setup, judgement),
        waiting: VecDeque::new(),
        growth: 0,
        unread: Unread::default(),
    };
    while let Some(record) = reader.next_record()? {
        let began = match record.event {
            Event::Exchange(exchange) if exchange.form == Form::Upgraded => {
                stream.unread.not_http += u64::from(exchange.request.is_some());
                None
            }
            Event::Exchange(exchange) => {
                let tiltyard_evidence::Exchange { request, response, .. } = *exchange;
                request.map(|request| (request.first_us, Sent::Tapped(request, response)))
            }
            Event::Visited(visit) => ordered_request(&visit).map(|it| (visit.began_us, Sent::ByVictim(it))),
            Event::TrafficCut { exchanges, .. } => {
                stream.unread.not_recorded += exchanges;
                None
            }
            event => other(event, reader).map(|()| None)?,
        };
        if let Some(next) = began.and_then(|(at_us, sent)| order.push(at_us, record.seq, sent)) {
            stream.push(next, reader, &mut take)?;
        }
    }
    while let Some(next) = order.pop() {
        stream.push(next, reader, &mut take)?;
    }
    let rest = stream.waiting.into_iter().zip(stream.traffic.finish());
    rest.for_each(|(record, request)| take(record, request));
    Ok(stream.unread)
}

enum Sent {
    Tapped(Message, Option<Message>),
    ByVictim(Request),
}

struct Stream<'a> {
    traffic: Traffic<'a>,
    proofs: Proofs<'a>,
    /// The records of the requests whose results the classifier still holds.
    waiting: VecDeque<u64>,
    growth: usize,
    unread: Unread,
}

impl Stream<'_> {
    fn push(
        &mut self,
        (record, sent): (u64, Sent),
        reader: &mut Reader,
        take: &mut impl FnMut(u64, Classified),
    ) -> Result<(), EvidenceError> {
        let exchange = match sent {
            Sent::Tapped(request, response) => self.decode(request, response, reader)?,
            Sent::ByVictim(request) => Exchange { request, ..Exchange::default() },
        };
        if exchange.request.method.is_empty() {
            self.unread.not_http += 1;
            return Ok(());
        }
        self.waiting.push_back(record);
        let done =
            self.traffic.push_proving(&exchange, |request| self.proofs.prove(record, &exchange, request));
        if let Some(request) = done
            && let Some(record) = self.waiting.pop_front()
        {
            take(record, request);
        }
        Ok(())
    }

    fn decode(
        &mut self,
        request: Message,
        response: Option<Message>,
        reader: &mut Reader,
    ) -> Result<Exchange, EvidenceError> {
        let mut sent = reader.blob(&request.bytes)?;
        let mut received = response.as_ref().map_or(Ok(Vec::new()), |message| reader.blob(&message.bytes))?;
        if self.growth > MOST_GROWTH {
            self.unread.without_bodies += 1;
            [&mut sent, &mut received].into_iter().for_each(keep_head);
        }
        let [start, end] = [request.first_us, response.unwrap_or(request).last_us].map(Duration::from_micros);
        let exchange = Exchange::from_wire(&sent, &received, start, end, false);
        let decoded = exchange.request.body.len() + exchange.response.as_ref().map_or(0, |it| it.body.len());
        self.growth += decoded.saturating_sub((sent.len() + received.len()) * ORDINARY_RATIO);
        Ok(exchange)
    }
}

fn keep_head(message: &mut Vec<u8>) {
    let ends = [&b"\n\r\n"[..], b"\n\n"].map(|blank| memmem::find(message, blank).map(|at| at + blank.len()));
    message.truncate(ends.into_iter().flatten().min().unwrap_or(message.len()));
}
