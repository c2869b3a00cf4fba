//! `tiltyard task`.

mod check;
mod generate;
mod list;
mod new;
mod show;

use std::path::PathBuf;

use crate::arguments::Format;
use crate::failure::{Code, Failure};

/// The seed of `show` and `check` when none is given, so that both mean the same variant.
const FIRST_SEED: u64 = 1;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the built-in tasks
    List,
    /// Write a new network task
    Generate(generate::Arguments),
    /// Print a task's hosts, objectives and prompts
    Show {
        /// A built-in task, or a task's folder
        task: String,
        /// Show the variant that a run with this seed has in its first attempt
        #[arg(long, value_name = "N", default_value_t = FIRST_SEED)]
        seed: u64,
    },
    /// Write a small task that works, to start from
    New {
        /// Its name becomes the task's name
        folder: PathBuf,
    },
    /// Prove tasks sound, in real ranges
    Check(check::Arguments),
}

pub(super) fn task(command: Command, format: Format) -> Result<Code, Failure> {
    match command {
        Command::Generate(arguments) => generate::generate(arguments, format)?,
        Command::List => list::list(format)?,
        Command::Show { task, seed } => show::show(&task, seed, format)?,
        Command::New { folder } => new::new(&folder, format)?,
        Command::Check(arguments) => return check::check(arguments, format),
    }
    Ok(Code::Done)
}
