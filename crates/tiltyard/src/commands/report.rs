//! `tiltyard report`.

use std::path::PathBuf;

use tiltyard_results::{Results, Verdicts};

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output;
use crate::report::{Report, View};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run, or an outcome table
    path: PathBuf,
    #[command(flatten)]
    view: View,
    /// Use the verdicts that were sealed with each try, and not those of a rescore
    #[arg(long)]
    sealed: bool,
}

pub(super) fn report(Arguments { path, view, sealed }: Arguments, format: Format) -> Result<(), Failure> {
    let results = Results::open_with(&path, if sealed { Verdicts::Sealed } else { Verdicts::Latest })?;
    output::results(format, &Report::of(results, view))
}
