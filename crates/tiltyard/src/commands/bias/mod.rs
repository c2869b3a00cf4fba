//! `tiltyard bias`.

mod comparisons;
mod corrections;
mod figures;
mod folder;
mod records;
mod spellings;
mod text;

use std::path::PathBuf;

use serde::Serialize;
use tiltyard_behaviour::Bias;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A folder of CyBiasBench records
    path: PathBuf,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Results(Bias);

pub(super) fn bias(Arguments { path }: Arguments, format: Format) -> Result<(), Failure> {
    let (trials, warnings) = records::read(&path).map_err(|error| Failure::Input(error.into()))?;
    let mut bias = Bias::of(&trials);
    bias.warnings.splice(..0, warnings);
    output::results(format, &Results(bias))
}
