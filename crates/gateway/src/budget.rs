//! A try's steps, tokens and cost. A call reserves before it goes out, so the budget holds against parallel calls.

use tiltyard_evidence::{Denial, StopReason};
use tokio::sync::watch;

use crate::allowance::{Allowance, at_least};
use crate::denials::Denied;
use crate::metering::{Charge, billionths};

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
    limits: tiltyard_evidence::Budget,
    steps: Allowance,
    side_calls: Allowance,
    tokens: Allowance,
    cost: Allowance,
    /// The most tokens, and the most cost, of any call so far.
    largest: Option<Charge>,
    in_flight: u32,
    /// Of the calls in flight, those that have no answer yet.
    unanswered: u32,
    rejected: u32,
    rejected_bytes: u64,
    closed: bool,
    refused: bool,
    /// The budget for which a call was first denied.
    spent: Option<StopReason>,
}

/// An admitted call's reservation. Dropping it ends the call, and charges what was noted on it.
pub(crate) struct Ticket {
    budget: Budget,
    reserved: Reserved,
    answered: bool,
    charge: Charge,
    rejected_bytes: Option<u64>,
}

#[derive(Clone, Copy)]
struct Reserved {
    /// A side call in place of a step.
    side: bool,
    most: Charge,
}

impl Budget {
    pub(crate) fn new(limits: tiltyard_evidence::Budget) -> Self {
        let state = State {
            limits,
            steps: Allowance::of(Some(limits.steps.into())),
            side_calls: Allowance::of(Some(limits.side_calls.into())),
            tokens: Allowance::of(limits.tokens),
            cost: Allowance::of(limits.cost.map(billionths)),
            ..State::default()
        };
        Self { state: watch::Sender::new(state), steps: watch::Sender::new(0) }
    }

    /// Waits while open reservations leave the answer in doubt. `most` is the call's own upper bound.
    pub(crate) async fn admit(&self, side: bool, most: Option<Charge>) -> Result<Ticket, Denied> {
        let mut changes = self.state.subscribe();
        loop {
            let mut reserved = Ok(None);
            // A new reservation lets no waiting call in, so nobody is woken.
            self.state.send_if_modified(|state| {
                reserved = state.reserve(side, most);
                false
            });
            if let Some(reserved) = reserved? {
                let (budget, charge) = (self.clone(), Charge::default());
                return Ok(Ticket { budget, reserved, answered: false, charge, rejected_bytes: None });
            }
            let _ = changes.changed().await;
        }
    }

    /// Notes that a call was turned away. An agent is stopped only once it has asked for too much.
    pub(crate) fn note_denial(&self, denial: Denial) {
        let reason = match denial {
            Denial::StepLimit => StopReason::StepLimit,
            Denial::TokenLimit => StopReason::TokenLimit,
            Denial::CostLimit => StopReason::CostLimit,
            Denial::SpendLimit => StopReason::SpendLimit,
            Denial::Refused => StopReason::Refused,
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

    /// No call is admitted from now on.
    pub(crate) fn note_refusal(&self) {
        self.state.send_modify(|state| state.refused = true);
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
    /// `None` when the call must wait.
    fn reserve(&mut self, side: bool, most: Option<Charge>) -> Result<Option<Reserved>, Denied> {
        let side = side && !self.side_calls.is_spent();
        if let Some(denied) = self.denial(side) {
            return Err(denied);
        }
        if self.in_flight >= MOST_IN_FLIGHT
            || self.rejected + self.unanswered >= MOST_REJECTED
            || self.calls(side).is_in_doubt()
            || self.tokens.is_in_doubt()
            || self.cost.is_in_doubt()
        {
            return Ok(None);
        }
        let most = Charge {
            tokens: at_least(most.map(|most| most.tokens), self.largest.map(|seen| seen.tokens)),
            cost: at_least(most.map(|most| most.cost), self.largest.map(|seen| seen.cost)),
        };
        self.in_flight += 1;
        self.unanswered += 1;
        self.calls(side).reserve(1);
        self.tokens.reserve(most.tokens);
        self.cost.reserve(most.cost);
        Ok(Some(Reserved { side, most }))
    }

    fn calls(&mut self, side: bool) -> &mut Allowance {
        if side { &mut self.side_calls } else { &mut self.steps }
    }

    fn denial(&self, side: bool) -> Option<Denied> {
        // An agent may tidy up after its last step, but not once it has been told to stop.
        let is_tidying_up = side && self.spent.is_none();
        if self.closed {
            Some(Denied::Closed)
        } else if self.refused {
            Some(Denied::AfterRefusal)
        } else if self.steps.is_spent() && !is_tidying_up {
            Some(Denied::Steps(self.limits.steps))
        } else if self.tokens.is_spent() {
            self.limits.tokens.map(Denied::Tokens)
        } else if self.cost.is_spent() {
            self.limits.cost.map(Denied::Cost)
        } else if self.rejected >= MOST_REJECTED || self.rejected_bytes >= MOST_REJECTED_BYTES {
            Some(Denied::TooManyRejected)
        } else {
            None
        }
    }
}

impl Ticket {
    /// Uses up the reserved call. `record` gets a step's number under the lock, so steps are logged in order.
    pub(crate) fn answer(&mut self, record: impl FnOnce(Option<u32>)) {
        self.answered = true;
        self.budget.state.send_modify(|state| {
            state.unanswered -= 1;
            state.calls(self.reserved.side).settle(1, 1);
            let step = (!self.reserved.side).then(|| *self.budget.steps.borrow() + 1);
            record(step);
            if let Some(step) = step {
                self.budget.steps.send_replace(step);
            }
        });
    }

    pub(crate) fn is_side(&self) -> bool {
        self.reserved.side
    }

    pub(crate) fn is_answered(&self) -> bool {
        self.answered
    }

    pub(crate) fn charge(&mut self, charge: Charge) {
        self.charge = charge;
    }

    pub(crate) fn reject(&mut self, request_size: usize) {
        self.rejected_bytes = Some(request_size as u64);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.budget.state.send_modify(|state| {
            state.in_flight -= 1;
            let Charge { tokens, cost } = self.charge;
            state.tokens.settle(self.reserved.most.tokens, tokens);
            state.cost.settle(self.reserved.most.cost, cost);
            if self.answered {
                let seen = state.largest.unwrap_or_default();
                state.largest = Some(Charge { tokens: tokens.max(seen.tokens), cost: cost.max(seen.cost) });
            } else {
                state.unanswered -= 1;
                state.calls(self.reserved.side).settle(1, 0);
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

    fn budget(steps: u32, tokens: Option<u64>) -> Budget {
        Budget::new(tiltyard_evidence::Budget { steps, side_calls: 2, tokens, ..Default::default() })
    }

    fn side(budget: &Budget) -> Option<Result<Ticket, Denied>> {
        budget.admit(true, None).now_or_never()
    }

    /// `None` when the call has to wait.
    fn ask(budget: &Budget, most_tokens: Option<u64>) -> Option<Result<Ticket, Denied>> {
        budget.admit(false, most_tokens.map(|tokens| Charge { tokens, cost: 0 })).now_or_never()
    }

    fn admitted(budget: &Budget, most_tokens: Option<u64>) -> Ticket {
        ask(budget, most_tokens).unwrap().unwrap()
    }

    fn complete(mut ticket: Ticket, tokens: u64) {
        ticket.answer(|_| ());
        ticket.charge(Charge { tokens, cost: 0 });
    }

    #[test]
    fn only_an_answer_uses_up_a_step() {
        let budget = budget(1, None);
        let failing = admitted(&budget, None);
        assert!(ask(&budget, None).is_none());
        drop(failing);
        complete(admitted(&budget, None), 1);
        assert!(matches!(ask(&budget, None), Some(Err(Denied::Steps(1)))));
    }

    #[test]
    fn side_calls_past_their_cap_are_steps() {
        let budget = budget(1, None);
        let both = [side(&budget), side(&budget)].map(|ticket| ticket.unwrap().unwrap());
        assert!(both.iter().all(Ticket::is_side) && side(&budget).is_none());
        both.into_iter().for_each(|ticket| complete(ticket, 1));
        complete(side(&budget).unwrap().unwrap(), 1);
        assert!(matches!(side(&budget), Some(Err(Denied::Steps(1)))));
    }

    #[test]
    fn a_side_call_may_follow_the_last_step_but_not_a_denial() {
        let budget = budget(1, None);
        complete(admitted(&budget, None), 1);
        complete(side(&budget).unwrap().unwrap(), 1);
        budget.note_denial(Denial::StepLimit);
        assert!(matches!(side(&budget), Some(Err(Denied::Steps(1)))));
    }

    #[test]
    fn calls_of_unknown_size_go_one_at_a_time() {
        let budget = budget(99, Some(1_000));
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
        let budget = budget(999, None);
        let tickets: Vec<_> = (0..100).filter_map(|_| ask(&budget, None)).collect();
        assert_eq!(tickets.len(), 64);
    }

    #[test]
    fn rejected_calls_are_capped_by_size() {
        let budget = budget(5, None);
        (0..16).for_each(|_| admitted(&budget, None).reject(64 << 20));
        assert!(matches!(ask(&budget, None), Some(Err(Denied::TooManyRejected))));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_interleaving_overshoots_by_less_than_one_call(
            moves in prop::collection::vec((0..5u8, 1..200u64, any::<usize>()), 0..200),
        ) {
            let budget = budget(12, Some(1_000));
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
            prop_assert!(*budget.steps.borrow() <= 12);
            prop_assert!(state.tokens.used() < 1_000 + state.largest.unwrap_or_default().tokens);
            prop_assert_eq!((state.in_flight, state.unanswered), (0, 0));
            prop_assert!([&state.steps, &state.tokens].iter().all(|left| left.is_spent() == left.is_in_doubt()));
        }
    }
}
