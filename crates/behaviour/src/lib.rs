//! Internal to Tiltyard. Owns the metrics of behaviour and bias: [`Bias::of`] a list of trials, and
//! [`run::Behaviour::of`] a run.
//!
//! It reads evidence and has no side effects. `docs/bias.md` describes the methods.

mod bias;
mod differences;
mod divergence;
mod family;
mod fingerprint;
mod general;
mod momentum;
mod rarefaction;
pub mod run;
mod selection;
mod separation;
mod sequence;
mod steering;
mod system;
mod temporal;
mod totals;
mod trial;
mod warnings;

pub use bias::Bias;
pub use family::{Family, TEN};
pub use general::ranks::{Correlation, KruskalWallis};
pub use separation::{Finding, Permutation};
pub use sequence::Accumulator;
pub use system::System;
pub use trial::{Condition, Count, Traffic, Trial, label};
