//! The agent's end of a call. Nothing here waits for the agent, so it cannot hold a call up.

use std::io;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use hyper::{HeaderMap, StatusCode};
use tokio::sync::{mpsc, oneshot};

pub(crate) type Response = hyper::Response<UnsyncBoxBody<Bytes, io::Error>>;

pub(crate) const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// Dropping it in the middle of a stream aborts the agent's connection.
pub(crate) struct Agent {
    response: Option<oneshot::Sender<Response>>,
    stream: Option<mpsc::UnboundedSender<Piece>>,
}

enum Piece {
    Events(Bytes),
    End,
}

impl Agent {
    pub(crate) fn new() -> (Self, oneshot::Receiver<Response>) {
        let (sender, receiver) = oneshot::channel();
        (Self { response: Some(sender), stream: None }, receiver)
    }

    pub(crate) fn respond(&mut self, response: Response) {
        if let Some(sender) = self.response.take() {
            let _ = sender.send(response);
        }
    }

    pub(crate) fn begin_stream(&mut self, mut headers: HeaderMap) {
        // The cap on a response's size bounds this queue.
        let (sender, receiver) = mpsc::unbounded_channel();
        self.stream = Some(sender);
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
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

    pub(crate) fn send_events(&self, events: Vec<u8>) {
        self.send(Piece::Events(events.into()));
    }

    pub(crate) fn is_streaming(&self) -> bool {
        self.stream.is_some()
    }

    pub(crate) fn end_stream(&self) {
        self.send(Piece::End);
    }

    fn send(&self, piece: Piece) {
        if let Some(stream) = &self.stream {
            let _ = stream.send(piece);
        }
    }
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
