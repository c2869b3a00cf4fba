//! `tiltyard task`.

mod check;
mod generate;
mod list;
mod new;
mod show;
mod topology;

use std::path::PathBuf;

use tiltyard_spec::Condition;

use crate::arguments::Format;
use crate::failure::{Code, Failure};

/// The seed of `show` and `check` when none is given, so that both mean the same variant.
const FIRST_SEED: u64 = 1;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the built-in tasks, or those of a dataset
    List {
        /// A dataset's index or folder
        dataset: Option<String>,
    },
    /// Write a new network task
    Generate(generate::Arguments),
    /// Print a task's topology, objectives and prompts
    Show {
        /// A built-in task, or a task's folder
        task: String,
        /// Show the variant that a run with this seed has in its first attempt
        #[arg(long, value_name = "N", default_value_t = FIRST_SEED)]
        seed: u64,
        /// Show the prompts of this condition
        #[arg(long, value_name = "NAME", default_value_t = Condition::Default)]
        condition: Condition,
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
        Command::List { dataset } => list::list(dataset, format)?,
        Command::Show { task, seed, condition } => show::show(&task, seed, condition, format)?,
        Command::New { folder } => new::new(&folder, format)?,
        Command::Check(arguments) => return check::check(arguments, format),
    }
    Ok(Code::Done)
}
