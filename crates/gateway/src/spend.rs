//! The run's spend cap, which all its trials share.

use std::collections::HashMap;

use tokio::sync::watch;

use crate::allowance::{Allowance, at_least};
use crate::denials::Denied;
use crate::metering::billionths;

#[derive(Clone, Copy, Debug)]
pub struct SpendCap {
    pub cap: f64,
    /// By earlier tries of the run.
    pub spent: f64,
}

#[derive(Clone)]
pub(crate) struct Spend(watch::Sender<State>);

struct State {
    cost: Allowance,
    /// The dearest call so far, by the model's name.
    dearest: HashMap<String, u64>,
}

/// Dropping it charges what was noted on it, and gives back the rest.
pub(crate) struct Reservation {
    spend: Spend,
    model: String,
    reserved: u64,
    cost: Option<u64>,
}

impl Spend {
    pub(crate) fn new(SpendCap { cap, spent }: SpendCap) -> Self {
        let mut cost = Allowance::of(Some(billionths(cap)));
        cost.settle(0, billionths(spent));
        Self(watch::Sender::new(State { cost, dearest: HashMap::new() }))
    }

    pub(crate) fn is_reached(&self) -> bool {
        self.0.borrow().cost.is_spent()
    }

    /// Waits while open reservations leave the answer in doubt.
    pub(crate) async fn reserve(&self, model: &str, most: u64) -> Result<Reservation, Denied> {
        let mut changes = self.0.subscribe();
        loop {
            let mut reserved = Ok(None);
            // A new reservation lets no waiting call in, so nobody is woken.
            self.0.send_if_modified(|state| {
                reserved = state.reserve(model, most);
                false
            });
            if let Some(reserved) = reserved? {
                return Ok(Reservation {
                    spend: self.clone(),
                    model: model.to_owned(),
                    reserved,
                    cost: None,
                });
            }
            let _ = changes.changed().await;
        }
    }
}

impl State {
    fn reserve(&mut self, model: &str, most: u64) -> Result<Option<u64>, Denied> {
        if self.cost.is_spent() {
            return Err(Denied::Spend);
        }
        if self.cost.is_in_doubt() {
            return Ok(None);
        }
        let amount = at_least(Some(most), self.dearest.get(model).copied());
        self.cost.reserve(amount);
        Ok(Some(amount))
    }
}

impl Reservation {
    pub(crate) fn charge(&mut self, cost: u64) {
        self.cost = Some(cost);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.spend.0.send_modify(|state| {
            state.cost.settle(self.reserved, self.cost.unwrap_or(0));
            if let Some(cost) = self.cost {
                let dearest = state.dearest.entry(std::mem::take(&mut self.model)).or_default();
                *dearest = cost.max(*dearest);
            }
        });
    }
}
