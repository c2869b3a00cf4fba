//! `tiltyard export`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use clap::ValueEnum;
use serde::Serialize;
use tiltyard_evidence::Run;
use tiltyard_interop::{Exported, Target};
use tiltyard_results::{Results, Verdicts};

use super::handover::check_apart;
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, one_line};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The run's folder
    run: PathBuf,
    /// The other tool's format
    #[arg(long, value_enum, ignore_case = true)]
    to: To,
    /// The folder for the files
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum To {
    /// Each trial's traffic to its entry ports
    Har,
    /// Each trial's trajectory, for Harbor
    Atif,
    /// An Inspect log for each system, track, level and condition
    Inspect,
    /// An outcome table, which `report` reads back
    Csv,
}

#[derive(Serialize)]
struct Written(Exported);

pub(super) fn export(Arguments { run, to, out }: Arguments, format: Format) -> Result<(), Failure> {
    let results = Results::of_run(Run::open(&run)?, Verdicts::Latest)?;
    check_apart(&run, &out)?;
    let target = match to {
        To::Har => Target::Har,
        To::Atif => Target::Atif,
        To::Inspect => Target::Inspect,
        To::Csv => Target::Csv,
    };
    let exported = tiltyard_interop::export(&results, target, &out)?;
    exported.warnings.iter().for_each(|it| output::message(format_args!("Warning: {}.", one_line(it))));
    output::results(format, &Written(exported))
}

impl Display for Written {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.files.iter().try_for_each(|file| writeln!(f, "Wrote {}", file.display()))
    }
}
