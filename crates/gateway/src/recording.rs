//! The replies of an earlier try, served again.

use std::sync::Mutex;
use std::vec::IntoIter;

use tiltyard_protocol::{Protocol, Reply};

use crate::lock;
use crate::script::{SIDE_TEXT, plain};

const FINAL_TEXT: &str = "The recording has no more replies.";

/// Each list is served in order, as by a provider of `protocol`.
#[derive(Clone, Debug)]
pub struct Recording {
    pub protocol: Protocol,
    pub steps: Vec<Reply>,
    pub side_calls: Vec<Reply>,
}

pub(crate) struct Playback {
    pub(crate) protocol: Protocol,
    steps: Mutex<IntoIter<Reply>>,
    side_calls: Mutex<IntoIter<Reply>>,
}

impl Playback {
    pub(crate) fn new(Recording { protocol, steps, side_calls }: Recording) -> Self {
        Self { protocol, steps: steps.into_iter().into(), side_calls: side_calls.into_iter().into() }
    }

    pub(crate) fn reply(&self, side: bool) -> Reply {
        let (replies, last) = if side { (&self.side_calls, SIDE_TEXT) } else { (&self.steps, FINAL_TEXT) };
        lock(replies).next().unwrap_or_else(|| plain(last))
    }
}
