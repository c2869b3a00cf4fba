//! `tiltyard bias`.

use crate::arguments::Format;
use crate::failure::Failure;

#[derive(clap::Args)]
pub(crate) struct Arguments {}

pub(super) fn bias(_: Arguments, _: Format) -> Result<(), Failure> {
    Err(Failure::Input("this command is not built yet".into()))
}
