//! The classifier, through its public interface.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod families;
mod files;
mod held_out;
mod hostile;
mod rules;
mod script;
mod success;
