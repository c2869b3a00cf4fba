//! The agent's end of a call. Nothing here waits for the agent, so it cannot hold a call up.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use tiltyard_protocol::{ApiError, Protocol};
use tokio::sync::{mpsc, oneshot};

pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");
pub(crate) const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");
pub(crate) const SHOULD_RETRY: &str = "x-should-retry";

/// Dropping it in the middle of a stream aborts the agent's connection.
pub(crate) struct Agent {
    response: Option<oneshot::Sender<Response>>,
    stream: Option<mpsc::UnboundedSender<Piece>>,
    missed_events: bool,
}

enum Piece {
    Events(Bytes),
    End,
}

impl Agent {
    pub(crate) fn new() -> (Self, oneshot::Receiver<Response>) {
        let (sender, receiver) = oneshot::channel();
        (Self { response: Some(sender), stream: None, missed_events: false }, receiver)
    }

    pub(crate) fn respond(&mut self, response: Response) {
        if let Some(sender) = self.response.take() {
            let _ = sender.send(response);
        }
    }

    fn begin_stream(&mut self, mut headers: HeaderMap) {
        // The cap on a response's size bounds this queue.
        let (sender, receiver) = mpsc::unbounded_channel();
        self.stream = Some(sender);
        headers.insert(CONTENT_TYPE, EVENT_STREAM);
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        let frames = futures_util::stream::unfold(receiver, |mut receiver| async move {
            let frame = match receiver.recv().await {
                Some(Piece::Events(events)) => Ok(Frame::data(events)),
                Some(Piece::End) => return None,
                None => {
                    // hyper drops what it has buffered when a body fails, so let it write first.
                    tokio::task::yield_now().await;
                    Err(io::ErrorKind::ConnectionAborted.into())
                }
            };
            Some((frame, receiver))
        });
        let mut response = Response::new(StreamBody::new(frames).boxed_unsync());
        *response.headers_mut() = headers;
        self.respond(response);
    }

    /// `headers` go ahead of the first events.
    pub(crate) fn send_events(&mut self, headers: &HeaderMap, events: Vec<u8>) {
        if !self.is_streaming() {
            self.begin_stream(headers.clone());
        }
        if !events.is_empty() {
            self.missed_events |= !self.send(Piece::Events(events.into()));
        }
    }

    /// An agent that leaves once it has the last event has missed nothing.
    pub(crate) fn left_early(&self) -> bool {
        self.missed_events || self.response.as_ref().is_some_and(oneshot::Sender::is_closed)
    }

    /// Resolves when the agent stops waiting for a response.
    pub(crate) async fn hung_up(&mut self) {
        if let Some(response) = &mut self.response {
            response.closed().await;
        }
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.stream.is_some()
    }

    pub(crate) fn end_stream(&self) {
        self.send(Piece::End);
    }

    fn send(&self, piece: Piece) -> bool {
        self.stream.as_ref().is_some_and(|stream| stream.send(piece).is_ok())
    }
}

pub(crate) fn error(protocol: Protocol, error: &ApiError) -> Response {
    let status = StatusCode::from_u16(error.status).unwrap_or(StatusCode::BAD_GATEWAY);
    json(status, protocol.codec().write_error(error))
}

pub(crate) fn whole(status: StatusCode, headers: HeaderMap, body: Bytes) -> Response {
    let mut response = Response::new(Full::new(body).map_err(|never| match never {}).boxed_unsync());
    *response.status_mut() = status;
    *response.headers_mut() = headers;
    response
}

pub(crate) fn json(status: StatusCode, body: serde_json::Value) -> Response {
    whole(status, HeaderMap::from_iter([(CONTENT_TYPE, JSON)]), body.to_string().into())
}
