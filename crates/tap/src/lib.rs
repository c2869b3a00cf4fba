//! Internal to Tiltyard. Owns the agent's traffic to entry ports: relays it byte for byte, and records a copy.
//!
//! It uses only the sockets that it is handed, so it cannot choose a destination. It never repairs or
//! judges what passes, and delays it only for a [`Brackets`] look. `docs/tap.md` describes what is recorded.

mod authority;
mod brackets;
mod caps;
mod connection;
mod draft;
mod error;
mod given;
mod log;
mod pairing;
mod relay;
mod tap;
#[cfg(test)]
mod tests;
mod tls;

pub use authority::Authority;
pub use brackets::{Brackets, Look};
pub use caps::Caps;
pub use error::TapError;
pub use given::record_connection;
pub use pairing::Speaker;
pub use tap::{Dial, EntryPort, Tap};
pub use tls::TlsPort;
