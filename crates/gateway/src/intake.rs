//! Reads request bodies in bounded time and memory.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::denials::Denied;

pub(crate) const LARGEST_REQUEST: usize = 64 << 20;
const MOST_BUFFERED: usize = 2 * LARGEST_REQUEST;
const BODY_TIME: Duration = Duration::from_secs(60);

/// A parsed body may take 50 times the memory of its text.
const MOST_PARSED: usize = 2;

pub(crate) struct Intake {
    /// One permit for each byte that may be held.
    room: Arc<Semaphore>,
    parsers: Arc<Semaphore>,
}

/// A body, which keeps its room until the last reference to it is gone.
struct Held {
    bytes: Vec<u8>,
    _room: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Intake {
    pub(crate) fn new() -> Self {
        Self { room: Arc::new(Semaphore::new(MOST_BUFFERED)), parsers: Arc::new(Semaphore::new(MOST_PARSED)) }
    }

    pub(crate) async fn turn_to_parse(&self) -> Result<OwnedSemaphorePermit, Denied> {
        Arc::clone(&self.parsers).acquire_owned().await.map_err(|_| Denied::Closed)
    }

    pub(crate) async fn read(&self, body: Incoming) -> Result<Bytes, Denied> {
        let size = body.size_hint().exact().unwrap_or(LARGEST_REQUEST as u64);
        if size > LARGEST_REQUEST as u64 {
            return Err(Denied::TooLarge);
        }
        // All the room is taken first, as half-read bodies could otherwise wait for each other forever.
        let mut room =
            Arc::clone(&self.room).acquire_many_owned(size as u32).await.map_err(|_| Denied::Closed)?;
        let bytes = tokio::time::timeout(BODY_TIME, collect(body)).await.map_err(|_| Denied::TooSlow)??;
        Ok(Bytes::from_owner(Held { _room: room.split(bytes.len()), bytes }))
    }
}

async fn collect(mut body: Incoming) -> Result<Vec<u8>, Denied> {
    let mut bytes = Vec::with_capacity(body.size_hint().lower() as usize);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| Denied::BadBody(format!("the body broke off: {error}")))?;
        let Some(data) = frame.data_ref() else { continue };
        if bytes.len() + data.len() > LARGEST_REQUEST {
            return Err(Denied::TooLarge);
        }
        bytes.extend_from_slice(data);
    }
    Ok(bytes)
}
