//! `tiltyard inspect`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use serde::Serialize;
use tiltyard_inspector::Inspector;

use crate::arguments::Format;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A run, or a folder of runs
    #[arg(value_name = "RUN")]
    path: PathBuf,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

#[derive(Serialize)]
struct Listening<'a> {
    url: &'a str,
}

impl Display for Listening<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.url)
    }
}

pub(super) fn inspect(Arguments { path, port }: Arguments, format: Format) -> Result<(), Failure> {
    let inspector =
        Inspector::bind(&path, port.unwrap_or(0)).map_err(|error| Failure::Input(error.into()))?;
    output::results(format, &Listening { url: inspector.url() })?;
    if !inspector.has_runs() {
        output::message(format_args!(
            "{} holds no run yet. One that starts there will appear.",
            path.display()
        ));
    }
    output::message(
        "Open this in a browser. Whoever has the URL can read all of the evidence. Ctrl-C stops.",
    );
    super::runtime()?.block_on(inspector.serve()).map_err(Failure::Runtime)
}
