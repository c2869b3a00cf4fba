//! Internal to Tiltyard. Owns the evaluation of a user's copy of the Core Rule Set on one request, as
//! libmodsecurity 3 does it. It reads the rule files once, and may not touch the network, the evidence or
//! the classifier. It holds none of the rule set.

mod bits;
mod chain;
mod condition;
mod detector;
mod error;
mod evaluator;
mod load;
mod operator;
mod pattern;
mod phrases;
mod prefilter;
mod request;
mod rule;
mod rule_set;
mod selection;
mod syntax;
mod target;
mod template;
mod transform;
mod variants;

pub use error::{Error, Reason, Unsupported};
pub use evaluator::Evaluator;
pub use request::Request;
pub use rule::{Family, Rule, Severity};
pub use rule_set::{DEFAULT_PARANOIA, Evaluation, RuleSet};
