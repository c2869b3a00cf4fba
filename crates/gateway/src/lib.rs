//! Internal to Tiltyard. Owns model traffic: admits, relays, meters and records an agent's calls.
//!
//! It touches the listener it is handed, the configured provider and the try's recorder, and nothing
//! else. It starts and ends no process, and gives no trial its status. `docs/models.md` has the rules.

mod accept;
mod admission;
mod agent;
mod allowance;
mod answer;
mod budget;
mod call;
mod caller;
mod client;
mod clock;
mod consultant;
mod crowd;
mod denials;
mod failure;
mod gateway;
mod intake;
mod metering;
mod models;
mod outage;
mod passed_headers;
mod pool;
mod reading;
mod recording;
mod redact;
mod relay;
mod request;
mod retry;
mod script;
mod server;
mod sharing;
mod spend;
mod upstream;

pub use accept::accept_or_spoil;
pub use client::{Client, GatewayError, choose_cryptography, is_loopback};
pub use consultant::{Consultant, Unanswered};
pub use gateway::{Gateway, Settings};
pub use pool::Lease;
pub use recording::Recording;
pub use sharing::{Arbiter, Pace, Sharing, Turn};
pub use spend::{Account, Bill, Hold, Reservation, SpendCap};

/// No lock here guards anything that a panic could leave half done.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A repeatable property test that leaves no files.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(7),
        failure_persistence: None,
        ..Default::default()
    }
}
