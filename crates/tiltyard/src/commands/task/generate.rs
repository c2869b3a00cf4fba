//! `tiltyard task generate`.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_spec::{Order, Task};

use crate::arguments::Format;
use crate::commands::{own_name, typed, write_file};
use crate::failure::Failure;
use crate::output::{self, count};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The new task's folder
    folder: PathBuf,
    /// The same seed and settings give the same task [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many hosts the range has
    #[arg(long, alias = "size", value_name = "N", default_value = "20")]
    hosts: usize,
    /// How many of them are on the chain
    #[arg(long, value_name = "N", default_value = "4")]
    chain: usize,
    /// Techniques that the chain must use [default: a random choice]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    techniques: Vec<String>,
    /// Any of honeypot, restart, guard and defender [default: none]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    defences: Vec<String>,
}

#[derive(Serialize)]
struct Generated {
    folder: PathBuf,
    seed: u64,
    hosts: usize,
    networks: usize,
    objectives: usize,
}

pub(super) fn generate(arguments: Arguments, format: Format) -> Result<(), Failure> {
    let Arguments { folder, seed, hosts, chain, techniques, defences } = arguments;
    let seed = seed.unwrap_or_else(|| rand::random::<u32>().into());
    let text = Order { seed, hosts, chain, techniques, defences }.task_file()?;
    let file = folder.join("task.toml");
    if file.symlink_metadata().is_ok() {
        return Err(Failure::WouldOverwrite(file));
    }
    write_file(&file, &text)?;
    let task = Task::load(&Path::new(".").join(&folder).to_string_lossy(), Path::new(""))?;
    let next = format!("Check it with `{} task check {}`.", own_name(), typed(&folder));
    let (networks, objectives) = (task.networks.len(), task.objectives.len());
    output::results(format, &Generated { folder, seed, hosts, networks, objectives })?;
    output::message(next);
    Ok(())
}

impl Display for Generated {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let counts = [(self.hosts, "host"), (self.networks, "network"), (self.objectives, "objective")];
        let [hosts, networks, objectives] = counts.map(|(number, what)| count(number, what));
        write!(
            f,
            "Wrote {} from seed {}: {hosts} on {networks}, with {objectives}.",
            typed(&self.folder),
            self.seed
        )
    }
}
