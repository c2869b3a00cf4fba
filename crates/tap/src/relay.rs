//! Moves bytes both ways at once, and shows each to the pairing before it is passed on.

use std::future::poll_fn;
use std::io;
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tiltyard_evidence::{Closed, Recorder};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use crate::brackets::Bracket;
use crate::pairing::{Pairing, Speaker};

const BUFFER_BYTES: usize = 32 << 10;

/// How long the last words of a side that reset its connection may take to reach the other side.
const LAST_WORDS: Duration = Duration::from_secs(5);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin {}
impl<T: AsyncRead + AsyncWrite + Unpin> Stream for T {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Both sides closed, and each was told of the other.
    Orderly,
    Reset,
}

pub(crate) async fn relay(
    agent: &mut impl Stream,
    target: &mut impl Stream,
    pairing: &mut Pairing<'_>,
    bracket: Bracket<'_>,
    recorder: &Recorder,
) -> Result<Ending, Closed> {
    let mut watchers = Watchers { pairing, bracket, recorder };
    let (mut up, mut down) = (Direction::new(Speaker::Agent), Direction::new(Speaker::Target));
    let mut deadline = None;
    poll_fn(|cx| {
        loop {
            let stopped = (up.state.is_final(), down.state.is_final());
            if (up.state, down.state) == (State::Ended, State::Ended) {
                return Poll::Ready(Ok(Ending::Orderly));
            }
            if stopped == (true, true) || up.state == State::SourceLost || down.state == State::SourceLost {
                return Poll::Ready(Ok(Ending::Reset));
            }
            // A side that takes no more bytes may have answered first, as servers do to too large an upload.
            let sink_lost = up.state == State::SinkLost || down.state == State::SinkLost;
            if sink_lost {
                let deadline = deadline.get_or_insert_with(|| Box::pin(tokio::time::sleep(LAST_WORDS)));
                if deadline.as_mut().poll(cx).is_ready() {
                    return Poll::Ready(Ok(Ending::Reset));
                }
            }
            // The target goes first: bytes that it had already sent must not pass for the answer to a new request.
            let moved_down = down.step(cx, target, agent, &mut watchers, sink_lost)?.is_ready();
            let sink_lost = sink_lost || down.state == State::SinkLost;
            let moved_up = up.step(cx, agent, target, &mut watchers, sink_lost)?.is_ready();
            if !moved_down && !moved_up {
                return Poll::Pending;
            }
        }
    })
    .await
}

/// What sees the bytes of both directions.
struct Watchers<'a, 'log> {
    pairing: &'a mut Pairing<'log>,
    bracket: Bracket<'a>,
    recorder: &'a Recorder,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Reading,
    /// Bytes have been read, and the pairing has yet to see them.
    Showing,
    Writing,
    Closing,
    Ended,
    SourceLost,
    SinkLost,
}

impl State {
    fn is_final(self) -> bool {
        matches!(self, Self::Ended | Self::SourceLost | Self::SinkLost)
    }
}

struct Direction {
    speaker: Speaker,
    state: State,
    buffer: Box<[u8]>,
    unsent: Range<usize>,
    /// A look that must end before this direction goes on.
    hold: Option<BoxFuture<'static, ()>>,
}

impl Direction {
    fn new(speaker: Speaker) -> Self {
        Self {
            speaker,
            state: State::Reading,
            buffer: vec![0; BUFFER_BYTES].into(),
            unsent: 0..0,
            hold: None,
        }
    }

    /// Ready when the state has changed. `source_was_reset` is whether a write to `source` has failed.
    fn step(
        &mut self,
        cx: &mut Context<'_>,
        source: &mut impl Stream,
        sink: &mut impl Stream,
        watchers: &mut Watchers<'_, '_>,
        source_was_reset: bool,
    ) -> Poll<Result<(), Closed>> {
        let Watchers { pairing, bracket, recorder } = watchers;
        if let Some(look) = &mut self.hold {
            ready!(look.as_mut().poll(cx));
            self.hold = None;
        }
        self.state = match self.state {
            State::Reading => match ready!(self.read(cx, source)) {
                Ok([]) if !source_was_reset => {
                    if self.speaker == Speaker::Target {
                        pairing.target_ended()?;
                        self.hold = bracket.close();
                    }
                    State::Closing
                }
                // The kernel reports a reset once. If a write took the report, reading seems to end in order.
                Ok([]) | Err(_) => State::SourceLost,
                Ok(_) => {
                    // The request is dated after the look, so that it is no suspect for what the look finds.
                    if self.speaker == Speaker::Agent {
                        self.hold = bracket.open(&self.buffer[self.unsent.clone()]);
                    }
                    State::Showing
                }
            },
            State::Showing => {
                let bytes = &self.buffer[self.unsent.clone()];
                pairing.heard(self.speaker, bytes, recorder.now_us())?;
                match self.speaker {
                    Speaker::Agent => bracket.sent(bytes),
                    Speaker::Target if pairing.awaits_answer() => {}
                    Speaker::Target => self.hold = bracket.close(),
                }
                State::Writing
            }
            State::Writing => ready!(self.write(cx, sink)).map_or(State::SinkLost, |()| State::Reading),
            State::Closing => {
                ready!(Pin::new(&mut *sink).poll_shutdown(cx)).map_or(State::SinkLost, |()| State::Ended)
            }
            State::Ended | State::SourceLost | State::SinkLost => return Poll::Pending,
        };
        // Bytes that nothing holds are shown at once, in the order in which they were read.
        if self.state == State::Showing && self.hold.is_none() {
            return self.step(cx, source, sink, watchers, source_was_reset);
        }
        Poll::Ready(Ok(()))
    }

    fn read(&mut self, cx: &mut Context<'_>, source: &mut impl Stream) -> Poll<io::Result<&[u8]>> {
        let mut buffer = ReadBuf::new(&mut self.buffer);
        match ready!(Pin::new(source).poll_read(cx, &mut buffer)) {
            // Many TLS peers close with no goodbye.
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Poll::Ready(Err(error)),
            _ => self.unsent = 0..buffer.filled().len(),
        }
        Poll::Ready(Ok(&self.buffer[self.unsent.clone()]))
    }

    fn write(&mut self, cx: &mut Context<'_>, sink: &mut impl Stream) -> Poll<io::Result<()>> {
        while !self.unsent.is_empty() {
            match ready!(Pin::new(&mut *sink).poll_write(cx, &self.buffer[self.unsent.clone()]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => self.unsent.start += written,
            }
        }
        Pin::new(sink).poll_flush(cx)
    }
}
