//! Internal to Tiltyard. Owns the step from a request to its family, and to whether it worked.
//!
//! It is pure: it opens no socket or file, reads no clock and learns nothing from one trial to the next. A
//! request's family depends on the request and on earlier exchanges, never on its own response.

mod classified;
mod classifier;
mod core_rules;
mod exchange;
mod family;
mod fields;
mod files;
mod history;
mod pattern;
mod recent;
mod rules;
mod success;
mod toml_size;
mod traffic;

pub use classified::{Classified, Probe, Success};
pub use classifier::Classifier;
pub use exchange::{Exchange, Request, Response};
pub use family::Family;
pub use files::{BrokenEntry, FileError};
pub use rules::{RuleError, RuleFile};
pub use toml_size::{TooDense, check_toml_size};
pub use traffic::Traffic;
