//! Internal to Tiltyard. Owns model traffic: admits, forwards, meters and records an agent's calls.
//!
//! It touches the listener it is handed, the configured provider and the try's recorder, and nothing
//! else. It starts and ends no process, and gives no trial its status. `docs/models.md` has the rules.

mod agent;
mod answer;
mod budget;
mod call;
mod chat;
mod client;
mod denials;
mod failure;
mod gateway;
mod intake;
mod json;
mod outage;
mod redact;
mod retry;
mod server;
mod sse;
mod upstream;

pub use client::{Client, GatewayError};
pub use gateway::{Gateway, Settings};

/// A repeatable property test that leaves no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
