//! `tiltyard merge`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use serde::Serialize;
use tiltyard_runner::Merged;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Runs that were made with --shard
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,
    /// The folder for the whole run. It may hold an earlier merge
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
}

#[derive(Serialize)]
struct Outcome(Merged);

pub(super) fn merge(Arguments { shards, out }: Arguments, format: Format) -> Result<(), Failure> {
    let merged = tiltyard_runner::merge(&shards, &out)?;
    for shard in &merged.annotated {
        output::message(format_args!(
            "Warning: {} has reviews or rescores, and a merge leaves them behind.",
            shard.display()
        ));
    }
    output::results(format, &Outcome(merged))
}

impl Display for Outcome {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Merged { shards, trials, tries, surplus, missing, .. } = &self.0;
        writeln!(f, "Merged {} from {}. Their seals hold.", count(*tries, "try"), count(*shards, "shard"))?;
        if *surplus > 0 {
            writeln!(
                f,
                "Kept but in no rate, since the trial had its result already: {}.",
                count(*surplus, "try")
            )?;
        }
        match missing.first() {
            Some(first) => write!(
                f,
                "With no result yet: {} of {}, such as {first}. Merge again to add them.",
                missing.len(),
                count(*trials, "trial")
            ),
            None => write!(f, "Every trial has its result."),
        }
    }
}
