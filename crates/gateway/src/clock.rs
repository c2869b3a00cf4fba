//! The time budget. It stands still while all of the agent's calls, and at least one, wait on a rate limit.
//!
//! That is provisional until the calls prove real. Otherwise an agent could stop its clock at no cost in steps,
//! with calls that it knows will be rejected, or that it hangs up on.

use std::collections::BTreeSet;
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
    /// The budget, and what has been given back for good.
    allowed: Duration,
    provisional: Vec<Span>,
    standing_since: Option<Instant>,
    next_call: u64,
    calls: BTreeSet<u64>,
    waiting: usize,
    closed: bool,
}

/// A time for which the clock stood still.
struct Span {
    length: Duration,
    /// The calls that waited in it and have yet to prove real. All must, as each may have delayed the others.
    unproven: BTreeSet<u64>,
}

/// Counts as a call until it is dropped, which charges those of its waits that were not given back.
pub(crate) struct Presence {
    clock: Clock,
    call: u64,
}

struct Waiting<'a>(&'a Clock);

impl Clock {
    pub(crate) fn start(allowed: Duration, recorder: Recorder) -> Self {
        let state = State {
            started: Instant::now(),
            allowed,
            provisional: Vec::new(),
            standing_since: None,
            next_call: 0,
            calls: BTreeSet::new(),
            waiting: 0,
            closed: false,
        };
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

    /// The call is being served, except during [`Presence::wait`].
    pub(crate) fn call(&self) -> Presence {
        let mut call = 0;
        self.change(|state| {
            call = state.next_call;
            state.next_call += 1;
            state.calls.insert(call);
        });
        Presence { clock: self.clone(), call }
    }

    /// The try is over, so the waits that are still provisional stand.
    pub(crate) fn close(&self) {
        self.change(|state| {
            state.closed = true;
            state.provisional.iter_mut().for_each(|span| span.unproven.clear());
        });
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        self.state.send_modify(|state| {
            let now = Instant::now();
            if let Some(since) = state.standing_since.take() {
                state.provisional.push(Span { length: now - since, unproven: state.calls.clone() });
            }
            change(state);
            if !state.closed && state.waiting > 0 && state.waiting == state.calls.len() {
                state.standing_since = Some(now);
            }
            let proven = state.provisional.extract_if(.., |span| span.unproven.is_empty());
            let waited: Duration = proven.map(|span| span.length).sum();
            if waited >= SHORTEST_WAIT {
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
        let allowed = self.allowed.saturating_add(self.provisional.iter().map(|span| span.length).sum());
        let left = allowed.saturating_sub(self.standing_since.unwrap_or_else(Instant::now) - self.started);
        if self.standing_since.is_some() && !left.is_zero() { Duration::MAX } else { left }
    }
}

impl Presence {
    /// Awaits a rate limit.
    pub(crate) async fn wait<T>(&self, limit: impl Future<Output = T>) -> T {
        let mut limit = pin!(limit);
        if let Some(passed) = limit.as_mut().now_or_never() {
            return passed;
        }
        self.clock.change(|state| state.waiting += 1);
        let _waiting = Waiting(&self.clock);
        limit.await
    }

    /// The call has proved real: its waits so far will not be charged.
    pub(crate) fn give_back(&self) {
        self.clock.change(|state| {
            for span in &mut state.provisional {
                span.unproven.remove(&self.call);
            }
        });
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.clock.change(|state| {
            state.calls.remove(&self.call);
            state.provisional.retain(|span| !span.unproven.contains(&self.call));
        });
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.waiting -= 1);
    }
}

#[cfg(test)]
mod tests {
    use tiltyard_evidence::Setup;
    use tokio::time::sleep;

    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    fn ten_seconds(dir: &tempfile::TempDir) -> Clock {
        Clock::start(seconds(10), Recorder::create(dir.path(), Setup::default()).unwrap())
    }

    #[tokio::test(start_paused = true)]
    async fn it_stands_still_only_while_no_call_is_served() {
        let dir = tempfile::tempdir().unwrap();
        let clock = ten_seconds(&dir);
        let (started, served, waiting) = (Instant::now(), clock.call(), clock.call());
        let serve = async {
            sleep(seconds(4)).await;
            drop(served);
        };
        let run_out = clock.run_out().map(|()| started.elapsed());
        let (took, ..) = tokio::join!(run_out, serve, waiting.wait(sleep(seconds(100))));
        assert_eq!(took, seconds(106));
    }

    #[tokio::test(start_paused = true)]
    async fn a_span_is_charged_unless_every_call_in_it_proves_real() {
        let dir = tempfile::tempdir().unwrap();
        let clock = ten_seconds(&dir);
        let left = || clock.state.borrow().left();
        let (real, junk) = (clock.call(), clock.call());
        tokio::join!(real.wait(sleep(seconds(3))), junk.wait(sleep(seconds(3))));
        assert_eq!(left(), seconds(10));
        drop(junk);
        real.wait(sleep(seconds(50))).await;
        real.give_back();
        drop(real);
        assert_eq!(left(), seconds(7));
    }
}
