//! The rule behind every budget and the spend cap: reserve the most first, settle afterwards.
//!
//! A call is let in only while what is used and reserved is below the limit. So if no call uses more than it
//! reserved, the total passes the limit by less than the last call that was let in.

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Allowance {
    limit: Option<u64>,
    used: u64,
    reserved: u128,
}

impl Allowance {
    pub(crate) fn of(limit: Option<u64>) -> Self {
        Self { limit, ..Self::default() }
    }

    pub(crate) fn set_limit(&mut self, limit: u64) {
        self.limit = Some(limit);
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.limit.is_some_and(|limit| self.used >= limit)
    }

    /// The open reservations could spend it.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.limit.is_some_and(|limit| u128::from(self.used) + self.reserved >= limit.into())
    }

    pub(crate) fn reserve(&mut self, amount: u64) {
        self.reserved += u128::from(amount);
    }

    pub(crate) fn settle(&mut self, reserved: u64, used: u64) {
        self.reserved = self.reserved.saturating_sub(reserved.into());
        self.used = self.used.saturating_add(used);
    }

    pub(crate) fn used(&self) -> u64 {
        self.used
    }
}

/// What a call reserves. Until one has been metered, nothing is known of what the provider adds to a request.
pub(crate) fn at_least(own_bound: Option<u64>, largest_seen: Option<u64>) -> u64 {
    own_bound.zip(largest_seen).map_or(u64::MAX, |(own, seen)| own.max(seen))
}
