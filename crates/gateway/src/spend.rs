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
    /// What it reserved, unless that was all that is left.
    worst_case: u64,
    cost: Option<u64>,
    is_forfeit: bool,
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
                    worst_case: if reserved == u64::MAX { most } else { reserved },
                    cost: None,
                    is_forfeit: false,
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

    /// Also charges the worst case, for a request whose cost will never be known.
    pub(crate) fn forfeit(&mut self) {
        self.is_forfeit = true;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.spend.0.send_modify(|state| {
            let unknown = if self.is_forfeit { self.worst_case } else { 0 };
            state.cost.settle(self.reserved, self.cost.unwrap_or(0).saturating_add(unknown));
            if let Some(cost) = self.cost {
                let dearest = state.dearest.entry(std::mem::take(&mut self.model)).or_default();
                *dearest = cost.max(*dearest);
            }
        });
    }
}
