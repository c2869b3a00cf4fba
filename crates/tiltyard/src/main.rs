//! The `tiltyard` command. Owns arguments, progress, printing and exit codes, and touches only the terminal.

mod arguments;
mod commands;
mod failure;
mod output;
mod progress;
mod report;
mod signature;

use std::process::ExitCode;

use clap::Parser;
use tiltyard_range::{LAUNCHER_ARGUMENT, launcher_main};

fn main() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|first| first == LAUNCHER_ARGUMENT) {
        return launcher_main();
    }
    let code = commands::dispatch(arguments::Arguments::parse()).unwrap_or_else(|failure| {
        output::message(format_args!("error: {failure}"));
        failure.code()
    });
    ExitCode::from(code as u8)
}
