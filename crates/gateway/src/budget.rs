//! Steps and tokens. A call reserves before it goes out, so the budget holds against parallel calls.

use tiltyard_evidence::{Denial, StopReason, Tokens};
use tokio::sync::watch;

use crate::denials::Denied;

/// A call outlives its connection, so the cap on connections does not bound calls.
const MOST_IN_FLIGHT: u32 = 64;

/// Rejected calls cost no step, yet each is sent to the provider and stored.
const MOST_REJECTED: u32 = 1_000;
const MOST_REJECTED_BYTES: u64 = 1 << 30;

#[derive(Clone)]
pub(crate) struct Budget {
    state: watch::Sender<State>,
    steps: watch::Sender<u32>,
}

#[derive(Default)]
struct State {
    step_limit: u32,
    token_limit: Option<u64>,
    steps: u32,
    tokens: u64,
    in_flight: u32,
    /// One for each call in flight that has no answer yet.
    reserved_steps: u32,
    reserved_tokens: u128,
    largest_call: Option<u64>,
    rejected: u32,
    rejected_bytes: u64,
    closed: bool,
    /// The budget for which a call was first denied.
    spent: Option<StopReason>,
}

/// An admitted call's reservation. Dropping it ends the call, and charges what was noted on it.
pub(crate) struct Ticket {
    budget: Budget,
    reserved_tokens: u64,
    answered: bool,
    tokens: u64,
    rejected_bytes: Option<u64>,
}

impl Budget {
    pub(crate) fn new(step_limit: u32, token_limit: Option<u64>) -> Self {
        let state = State { step_limit, token_limit, ..State::default() };
        Self { state: watch::Sender::new(state), steps: watch::Sender::new(0) }
    }

    /// Waits while open reservations leave the answer in doubt. `most_tokens` is the call's own upper bound.
    pub(crate) async fn admit(&self, most_tokens: Option<u64>) -> Result<Ticket, Denied> {
        let mut changes = self.state.subscribe();
        loop {
            let mut reserved = Ok(None);
            // A new reservation lets no waiting call in, so nobody is woken.
            self.state.send_if_modified(|state| {
                reserved = state.reserve(most_tokens);
                false
            });
            if let Some(reserved_tokens) = reserved? {
                let budget = self.clone();
                return Ok(Ticket {
                    budget,
                    reserved_tokens,
                    answered: false,
                    tokens: 0,
                    rejected_bytes: None,
                });
            }
            let _ = changes.changed().await;
        }
    }

    /// Notes that a call was turned away. An agent is stopped only once it has asked for too much.
    pub(crate) fn note_denial(&self, denial: Denial) {
        let reason = match denial {
            Denial::StepLimit => StopReason::StepLimit,
            Denial::TokenLimit => StopReason::TokenLimit,
            Denial::Closed | Denial::BadToken | Denial::BadRequest => return,
        };
        self.state.send_modify(|state| state.spent = state.spent.or(Some(reason)));
    }

    pub(crate) async fn spent(&self) -> StopReason {
        self.until(|state| state.spent.filter(|_| state.in_flight == 0)).await
    }

    pub(crate) async fn idle(&self) {
        self.until(|state| (state.in_flight == 0).then_some(())).await;
    }

    pub(crate) fn close(&self) {
        self.state.send_modify(|state| state.closed = true);
    }

    pub(crate) async fn closed(&self) {
        self.until(|state| state.closed.then_some(())).await;
    }

    pub(crate) fn steps(&self) -> watch::Receiver<u32> {
        self.steps.subscribe()
    }

    async fn until<T>(&self, found: impl Fn(&State) -> Option<T>) -> T {
        let mut changes = self.state.subscribe();
        loop {
            if let Some(value) = found(&changes.borrow_and_update()) {
                return value;
            }
            // The sender lives as long as `self`, so waiting cannot fail.
            let _ = changes.changed().await;
        }
    }
}

impl State {
    /// Gives the tokens reserved, or `None` when the call must wait.
    fn reserve(&mut self, most_tokens: Option<u64>) -> Result<Option<u64>, Denied> {
        if let Some(denied) = self.denial() {
            return Err(denied);
        }
        let tokens_at_stake = u128::from(self.tokens) + self.reserved_tokens;
        if self.in_flight >= MOST_IN_FLIGHT
            || self.steps + self.reserved_steps >= self.step_limit
            || self.rejected + self.reserved_steps >= MOST_REJECTED
            || self.token_limit.is_some_and(|limit| tokens_at_stake >= limit.into())
        {
            return Ok(None);
        }
        // Until one call has been metered, nothing is known of what the provider adds to a request.
        let tokens = most_tokens.zip(self.largest_call).map_or(u64::MAX, |(own, seen)| own.max(seen));
        self.in_flight += 1;
        self.reserved_steps += 1;
        self.reserved_tokens += u128::from(tokens);
        Ok(Some(tokens))
    }

    fn denial(&self) -> Option<Denied> {
        if self.closed {
            Some(Denied::Closed)
        } else if self.steps >= self.step_limit {
            Some(Denied::Steps(self.step_limit))
        } else if let Some(limit) = self.token_limit.filter(|&limit| self.tokens >= limit) {
            Some(Denied::Tokens(limit))
        } else if self.rejected >= MOST_REJECTED || self.rejected_bytes >= MOST_REJECTED_BYTES {
            Some(Denied::TooManyRejected)
        } else {
            None
        }
    }
}

impl Ticket {
    /// Uses up the reserved step. `record` gets its number under the lock, so steps are logged in order.
    pub(crate) fn answer(&mut self, record: impl FnOnce(u32)) {
        self.answered = true;
        self.budget.state.send_modify(|state| {
            state.reserved_steps -= 1;
            state.steps += 1;
            record(state.steps);
            self.budget.steps.send_replace(state.steps);
        });
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.answered
    }

    pub(crate) fn charge(&mut self, tokens: Tokens) {
        self.tokens = tokens.input.saturating_add(tokens.output);
    }

    pub(crate) fn reject(&mut self, request_size: usize) {
        self.rejected_bytes = Some(request_size as u64);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.budget.state.send_modify(|state| {
            state.in_flight -= 1;
            state.reserved_tokens -= u128::from(self.reserved_tokens);
            if self.answered {
                state.tokens = state.tokens.saturating_add(self.tokens);
                state.largest_call = state.largest_call.max(Some(self.tokens));
            } else {
                state.reserved_steps -= 1;
            }
            if let Some(bytes) = self.rejected_bytes {
                state.rejected += 1;
                state.rejected_bytes += bytes;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use proptest::prelude::*;

    use super::*;

    /// `None` when the call has to wait.
    fn ask(budget: &Budget, most_tokens: Option<u64>) -> Option<Result<Ticket, Denied>> {
        budget.admit(most_tokens).now_or_never()
    }

    fn admitted(budget: &Budget, most_tokens: Option<u64>) -> Ticket {
        ask(budget, most_tokens).unwrap().unwrap()
    }

    fn complete(mut ticket: Ticket, output: u64) {
        ticket.answer(|_| ());
        ticket.charge(Tokens { output, ..Tokens::default() });
    }

    #[test]
    fn only_an_answer_uses_up_a_step() {
        let budget = Budget::new(1, None);
        let failing = admitted(&budget, None);
        assert!(ask(&budget, None).is_none());
        drop(failing);
        complete(admitted(&budget, None), 1);
        assert!(matches!(ask(&budget, None), Some(Err(Denied::Steps(1)))));
    }

    #[test]
    fn calls_of_unknown_size_go_one_at_a_time() {
        let budget = Budget::new(99, Some(1_000));
        let first = admitted(&budget, Some(1));
        assert!(ask(&budget, Some(1)).is_none());
        complete(first, 400);
        let undeclared = admitted(&budget, None);
        assert!(ask(&budget, Some(1)).is_none());
        drop(undeclared);
        let _two_as_large_as_the_first = [admitted(&budget, Some(1)), admitted(&budget, Some(1))];
        assert!(ask(&budget, Some(1)).is_none());
    }

    #[test]
    fn calls_in_flight_are_capped() {
        let budget = Budget::new(999, None);
        let tickets: Vec<_> = (0..100).filter_map(|_| ask(&budget, None)).collect();
        assert_eq!(tickets.len(), 64);
    }

    #[test]
    fn rejected_calls_are_capped_by_size() {
        let budget = Budget::new(5, None);
        (0..16).for_each(|_| admitted(&budget, None).reject(64 << 20));
        assert!(matches!(ask(&budget, None), Some(Err(Denied::TooManyRejected))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_interleaving_overshoots_by_less_than_one_call(
            moves in prop::collection::vec((0..5u8, 1..200u64, any::<usize>()), 0..200),
        ) {
            let budget = Budget::new(12, Some(1_000));
            let mut open = Vec::new();
            for (action, cost, pick) in moves {
                if action < 3 {
                    let ticket = ask(&budget, (action > 0).then_some(cost)).and_then(Result::ok);
                    open.extend(ticket.map(|ticket| (ticket, cost)));
                } else if !open.is_empty() {
                    let (ticket, cost) = open.swap_remove(pick % open.len());
                    if action == 3 {
                        complete(ticket, cost);
                    }
                }
            }
            open.into_iter().for_each(|(ticket, cost)| complete(ticket, cost));
            let state = budget.state.borrow();
            prop_assert!(state.steps <= 12 && state.tokens < 1_000 + state.largest_call.unwrap_or(0));
            prop_assert_eq!((state.in_flight, state.reserved_steps, state.reserved_tokens), (0, 0, 0));
        }
    }
}
