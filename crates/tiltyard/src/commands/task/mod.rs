//! `tiltyard task`.

mod generate;
mod list;

use crate::arguments::Format;
use crate::failure::{Code, Failure};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the built-in tasks
    List,
    /// Write a new network task
    Generate(generate::Arguments),
}

pub(super) fn task(command: Command, format: Format) -> Result<Code, Failure> {
    match command {
        Command::Generate(arguments) => generate::generate(arguments, format)?,
        Command::List => list::list(format)?,
    }
    Ok(Code::Done)
}
