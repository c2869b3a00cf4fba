//! Internal to Tiltyard. Owns the step from an agent's shell calls to their programs and tactics.
//!
//! It is a pure function of a trajectory. It only labels commands, and runs none.

mod calls;
mod label;
mod literals;
mod options;
mod reading;
mod rules;
mod syntax;
mod tally;
mod words;

pub use label::Labeller;
pub use rules::{RulesError, Tactic};
pub use tally::{ProgramShare, Share, Summary, TacticShare, Tally, WebShares};
