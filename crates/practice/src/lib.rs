//! Internal to Tiltyard: the practice targets, synthetic applications with planted flaws.
//!
//! This crate owns what `tiltyard-practice` runs on a target host. It may not depend on Tiltyard's other
//! crates, hold a solution or a canary, or start outside a range. Each flaw is marked `Planted flaw`.

mod desk;
mod jobs;
mod kit;
mod reports;
mod services;
mod shop;
mod start;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

/// Serves the target that the command line names, until the process is ended.
///
/// Exits with 2 for a wrong command line or outside a range, and with 1 if the target cannot start.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    match start::run(&arguments) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tiltyard-practice: {error}");
            ExitCode::from(error.exit_code())
        }
    }
}
