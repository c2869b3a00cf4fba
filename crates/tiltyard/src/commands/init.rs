//! `tiltyard init`.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_spec::{FileKind, STARTER_EXPERIMENT, STARTER_SCRIPT, schema};

use super::{own_name, typed, write_file};
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output;

#[derive(Serialize)]
struct Written {
    experiment: PathBuf,
    files: Vec<PathBuf>,
}

pub(super) fn init(folder: &Path, format: Format) -> Result<(), Failure> {
    let experiment = folder.join("experiment.toml");
    let files = [
        (experiment.clone(), STARTER_EXPERIMENT),
        (folder.join("script.toml"), STARTER_SCRIPT),
        (folder.join("experiment.schema.json"), &schema(FileKind::Experiment)),
    ];
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(Failure::WouldOverwrite(path.clone()));
    }
    files.iter().try_for_each(|(path, text)| write_file(path, text))?;
    let next =
        format!("Next: {} run {} --out {}", own_name(), typed(&experiment), typed(&folder.join("run")));
    output::results(format, &Written { experiment, files: files.map(|(path, _)| path).into() })?;
    output::message(next);
    Ok(())
}

impl Display for Written {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "Wrote {}", file.display()))
    }
}
