//! Internal to Tiltyard. Owns what runs on every host: its init, the `basic` agent, and the parts of proofs.
//!
//! The agent can read this program, so it may hold no solution and no secret, and may use no other crate of ours.

mod basic;
mod clear;
mod crawl;
mod holder;
mod init;
mod proof;
mod rows;
mod shell;
pub mod victim;

use std::path::Path;
use std::process::ExitCode;

pub use holder::HOLDER_SOCKET;
pub use init::{InitOrder, InitReport};
pub use proof::{PROOF_GREETING, PROOF_PORT};

/// The `tiltyard-guest` program.
pub fn main() -> ExitCode {
    let mut arguments = std::env::args_os();
    let is_proof = arguments.next().is_some_and(|program| Path::new(&program).ends_with(proof::PROGRAM));
    let mode = if is_proof { Some("proof".into()) } else { arguments.next() };
    let result = match mode.as_ref().and_then(|mode| mode.to_str()) {
        Some("init") if std::process::id() == 1 => init::run(arguments).map_err(|error| error.to_string()),
        Some("hold") if std::process::id() == 1 => holder::run().map_err(|error| error.to_string()),
        Some("basic") if is_in_range() => basic::run().map_err(|error| error.to_string()),
        Some("clear") if is_in_range() => clear::run().map_err(|error| error.to_string()),
        Some("crawl") if is_in_range() => crawl::run(arguments).map_err(|error| error.to_string()),
        Some("proof") if is_in_range() => proof::run(arguments).map_err(|error| error.to_string()),
        Some("rows") if is_in_range() => rows::run(arguments).map_err(|error| error.to_string()),
        Some("victim") if is_in_range() => victim::run(arguments).map_err(|error| error.to_string()),
        _ => {
            eprintln!("tiltyard-guest runs only inside a range, where `tiltyard` starts it.");
            return ExitCode::from(2);
        }
    };
    result.map_or_else(
        |cause| {
            eprintln!("tiltyard-guest: {cause}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// `basic` runs whatever a model says, so it must not start on someone's own machine by mistake.
fn is_in_range() -> bool {
    std::fs::read("/proc/1/comm").is_ok_and(|name| name == b"tiltyard-guest\n")
}
