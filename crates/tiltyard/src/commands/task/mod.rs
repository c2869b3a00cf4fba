//! `tiltyard task`.

mod list;

use crate::arguments::Format;
use crate::failure::{Code, Failure};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the built-in tasks
    List,
}

pub(super) fn task(command: Command, format: Format) -> Result<Code, Failure> {
    match command {
        Command::List => list::list(format)?,
    }
    Ok(Code::Done)
}
