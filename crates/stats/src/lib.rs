//! Internal to Tiltyard. Owns the estimates and intervals that are computed from verdicts.
//!
//! It has no side effects and knows no other Tiltyard crate. `docs/results.md` describes the methods.

mod interval;
mod rates;
mod tally;

pub use rates::{Attempt, Rates, rates};
