//! The run's spend cap, which all its trials share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::allowance::{Allowance, at_least};
use crate::metering::billionths;

#[derive(Clone, Copy, Debug)]
pub struct SpendCap {
    pub cap: f64,
    /// By earlier tries of the run.
    pub spent: f64,
}

/// What a run has spent and reserved, in billionths.
#[derive(Default, Serialize, Deserialize)]
pub struct Account {
    cost: Allowance,
    /// The dearest call so far, by the model's name.
    dearest: BTreeMap<String, u64>,
}

/// What one call has reserved.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hold {
    model: String,
    reserved: u64,
    /// What it reserved, unless that was all that is left.
    worst_case: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Bill {
    cost: Option<u64>,
    is_forfeit: bool,
}

impl Bill {
    /// Of a call whose cost will never be known.
    pub const FORFEIT: Self = Self { cost: None, is_forfeit: true };
}

impl Account {
    /// What was charged before stays charged.
    pub fn open(&mut self, SpendCap { cap, spent }: SpendCap) {
        self.cost.set_limit(billionths(cap));
        self.cost.settle(0, billionths(spent).saturating_sub(self.cost.used()));
    }

    pub fn is_spent(&self) -> bool {
        self.cost.is_spent()
    }

    /// `None` if the cap is spent, or the open reservations could spend it.
    pub fn reserve(&mut self, model: &str, most: u64) -> Option<Hold> {
        if self.cost.is_in_doubt() {
            return None;
        }
        let reserved = at_least(Some(most), self.dearest.get(model).copied());
        self.cost.reserve(reserved);
        Some(Hold {
            model: model.to_owned(),
            reserved,
            worst_case: if reserved == u64::MAX { most } else { reserved },
        })
    }

    pub fn settle(&mut self, hold: Hold, Bill { cost, is_forfeit }: Bill) {
        let unknown = if is_forfeit { hold.worst_case } else { 0 };
        self.cost.settle(hold.reserved, cost.unwrap_or(0).saturating_add(unknown));
        if let Some(cost) = cost {
            let dearest = self.dearest.entry(hold.model).or_default();
            *dearest = cost.max(*dearest);
        }
    }
}

/// The account of a run that has one process.
pub(crate) struct Spend(watch::Sender<Account>);

impl Spend {
    pub(crate) fn new(cap: SpendCap) -> Self {
        let mut account = Account::default();
        account.open(cap);
        Self(watch::Sender::new(account))
    }

    pub(crate) fn is_reached(&self) -> bool {
        self.0.borrow().is_spent()
    }

    /// Waits while open reservations leave the answer in doubt. `None` once the cap is spent.
    pub(crate) async fn reserve(&self, model: &str, most: u64) -> Option<Reservation> {
        let mut changes = self.0.subscribe();
        while !self.is_reached() {
            let mut hold = None;
            // A new reservation lets no waiting call in, so nobody is woken.
            self.0.send_if_modified(|account| {
                hold = account.reserve(model, most);
                false
            });
            if let Some(hold) = hold {
                let account = self.0.clone();
                return Some(Reservation::new(move |bill| {
                    account.send_modify(|account| account.settle(hold, bill))
                }));
            }
            let _ = changes.changed().await;
        }
        None
    }
}

/// Dropping it charges what was noted on it, and gives back the rest.
pub struct Reservation {
    bill: Bill,
    settle: Option<Box<dyn FnOnce(Bill) + Send + Sync>>,
}

impl Reservation {
    pub fn new(settle: impl FnOnce(Bill) + Send + Sync + 'static) -> Self {
        Self { bill: Bill::default(), settle: Some(Box::new(settle)) }
    }

    pub fn charge(&mut self, cost: u64) {
        self.bill.cost = Some(cost);
    }

    /// Also charges the worst case, for a request whose cost will never be known.
    pub(crate) fn forfeit(&mut self) {
        self.bill.is_forfeit = true;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if let Some(settle) = self.settle.take() {
            settle(self.bill);
        }
    }
}
