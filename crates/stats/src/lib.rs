//! Internal to Tiltyard. Owns the estimates, tests and power calculations that are made from verdicts.
//!
//! It has no side effects and knows no other Tiltyard crate. `docs/statistics.md` describes the methods.

mod difference;
mod estimate;
mod holm;
mod mean;
mod power;
mod sample;
mod student;
mod tally;

pub use difference::{Difference, TaskDifference};
pub use estimate::{Estimate, proportion_interval};
pub use holm::holm;
pub use mean::mean;
pub use power::{Design, Pilot, Scope};
pub use sample::{Count, Observation, Sample};
pub use student::{SIGNIFICANCE, Test};
