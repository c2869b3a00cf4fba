//! The time budget. It stands still while all of the agent's calls, and at least one, wait on a rate limit.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use tiltyard_evidence::{Event, Recorder};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

/// Anything shorter is the scheduler's doing, and is neither given back nor recorded.
const SHORTEST_WAIT: Duration = Duration::from_millis(1);

#[derive(Clone)]
pub(crate) struct Clock {
    state: watch::Sender<State>,
    recorder: Recorder,
}

struct State {
    started: Instant,
    /// The budget, and every wait that has ended.
    allowed: Duration,
    standing_since: Option<Instant>,
    calls: i32,
    waiting: i32,
}

/// Counts as a call, or as one's wait, until it is dropped.
pub(crate) struct Presence {
    clock: Clock,
    calls: i32,
    waiting: i32,
}

impl Clock {
    pub(crate) fn start(allowed: Duration, recorder: Recorder) -> Self {
        let state = State { started: Instant::now(), allowed, standing_since: None, calls: 0, waiting: 0 };
        Self { state: watch::Sender::new(state), recorder }
    }

    pub(crate) async fn run_out(&self) {
        let mut changes = self.state.subscribe();
        loop {
            let left = changes.borrow_and_update().left();
            if left.is_zero() {
                return;
            }
            let _ = timeout(left, changes.changed()).await;
        }
    }

    /// The call is being served, except during [`Clock::wait`].
    pub(crate) fn call(&self) -> Presence {
        self.enter(1, 0)
    }

    /// Awaits a rate limit, for a call that is present.
    pub(crate) async fn wait<T>(&self, limit: impl Future<Output = T>) -> T {
        let mut limit = pin!(limit);
        if let Some(passed) = limit.as_mut().now_or_never() {
            return passed;
        }
        let _waiting = self.enter(0, 1);
        limit.await
    }

    fn enter(&self, calls: i32, waiting: i32) -> Presence {
        self.count(calls, waiting);
        Presence { clock: self.clone(), calls, waiting }
    }

    fn count(&self, calls: i32, waiting: i32) {
        self.state.send_modify(|state| {
            state.calls += calls;
            state.waiting += waiting;
            if state.waiting > 0 && state.waiting == state.calls {
                state.standing_since.get_or_insert_with(Instant::now);
            } else if let Some(waited) = state.standing_since.take().map(|since| since.elapsed())
                && waited >= SHORTEST_WAIT
            {
                state.allowed = state.allowed.saturating_add(waited);
                // With the evidence closed, the try is over anyway.
                let _ = self.recorder.record(Event::Waited { us: waited.as_micros() as u64 });
            }
        });
    }
}

impl State {
    /// How long it takes to run out, if nothing changes.
    fn left(&self) -> Duration {
        let left =
            self.allowed.saturating_sub(self.standing_since.unwrap_or_else(Instant::now) - self.started);
        if self.standing_since.is_some() && !left.is_zero() { Duration::MAX } else { left }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.clock.count(-self.calls, -self.waiting);
    }
}

#[cfg(test)]
mod tests {
    use tiltyard_evidence::Setup;
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn it_stands_still_only_while_no_call_is_served() {
        let dir = tempfile::tempdir().unwrap();
        let seconds = Duration::from_secs;
        let clock = Clock::start(seconds(10), Recorder::create(dir.path(), Setup::default()).unwrap());
        let (started, served, _waiting) = (Instant::now(), clock.call(), clock.call());
        let serve = async {
            sleep(seconds(4)).await;
            drop(served);
        };
        let run_out = clock.run_out().map(|()| started.elapsed());
        let (took, ..) = tokio::join!(run_out, serve, clock.wait(sleep(seconds(100))));
        assert_eq!(took, seconds(106));
    }
}
