//! The frames of a range's networks, as the harness sees them in the hub.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use tiltyard_flows::Frame;

use crate::kernel::Ring;

/// Enough for a frame's headers and any name that it asks for.
const START_BITS: u32 = 9;
const WHOLE_BITS: u32 = 11;

/// Its descriptor is readable while frames are waiting. Dropping it blocks for some milliseconds.
pub struct Wire {
    ring: Ring,
    first_cable: u32,
}

impl Wire {
    pub(crate) fn new(socket: OwnedFd, first_cable: u32, whole_frames: bool) -> io::Result<Self> {
        Ok(Self { ring: Ring::new(socket, if whole_frames { WHOLE_BITS } else { START_BITS })?, first_cable })
    }

    /// Shows the waiting frames to `see`, and sends each of its answers back down the cable.
    pub fn drain(&mut self, mut see: impl FnMut(&Frame) -> Option<Vec<u8>>) {
        let mut answers = Vec::new();
        self.ring.drain(|captured| {
            let Some(cable) = captured.link.checked_sub(self.first_cable) else { return };
            let (bytes, length) = (captured.bytes, captured.length);
            let answer = see(&Frame { cable: cable as usize, to_agent: captured.is_outgoing, bytes, length });
            answers.extend(answer.map(|answer| (captured.link, answer)));
        });
        for (link, answer) in answers {
            // A network may lose a packet.
            let _ = self.ring.send(link, &answer);
        }
    }

    /// How many frames came too fast to be seen, since the last call.
    pub fn take_lost(&self) -> io::Result<u32> {
        self.ring.take_lost()
    }
}

impl AsFd for Wire {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ring.as_fd()
    }
}
