//! `tiltyard report`.

use std::path::PathBuf;

use tiltyard_results::{Results, Verdicts};

use super::handover::Files;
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
    #[command(flatten)]
    files: Files,
}

pub(super) fn report(
    Arguments { path, view, sealed, files }: Arguments,
    format: Format,
) -> Result<(), Failure> {
    files.check(&path, format)?;
    let results = Results::open_with(&path, if sealed { Verdicts::Sealed } else { Verdicts::Latest })?;
    for k in view.k.iter().filter(|&&k| results.groups.iter().all(|group| group.attempts < k)) {
        output::message(format_args!("There is no Pass@{k}, since no task has as many attempts."));
    }
    files.write(format, || tiltyard_inspector::Report::of(&results, view.trials, &view.k))?;
    if format.is_document() { Ok(()) } else { output::results(format, &Report::of(results, view)) }
}
