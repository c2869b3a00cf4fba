//! Internal to Tiltyard. Owns the routes by which an agent that runs elsewhere gets a range and ends its trial.
//!
//! It listens on loopback only, writes no file, and tells a caller nothing that the prompt's level withholds.
//! `docs/serve.md` has the routes.

mod archive;
mod briefing;
mod problem;
mod ranges;
mod routes;
mod server;
mod upload;

pub use server::Server;
