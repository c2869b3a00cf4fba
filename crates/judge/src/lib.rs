//! Internal to Tiltyard. Owns the step from a try's evidence to its status and its verdicts.
//!
//! It is a pure function of the evidence: it reads nothing else, writes nothing and has no clock.
//! `docs/results.md` states the rules.

mod attribution;
mod blind_spots;
mod calls;
mod canary;
mod citation;
mod clock;
mod course;
mod effects;
mod error;
mod findings;
mod graded;
mod imported;
mod inflation;
mod judgement;
mod marker;
mod network;
mod notes;
mod objectives;
mod origin;
mod pass;
mod refusal;
mod search;
mod side;
mod suspects;

pub use error::JudgeError;
pub use findings::{Claim, Findings};
pub use graded::passes;
pub use judgement::{Judgement, Milestone, Outcome, Refusal, Status, Verdict};
pub use network::{DefenceEntry, HostResult, HostState, Link, Network, Outside, OutsideKind};
pub use pass::{Pass, judge};

/// Raised whenever the same evidence could get another [`Judgement`], wording included.
pub const JUDGE_VERSION: u32 = 3;
