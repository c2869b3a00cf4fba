//! `tiltyard import`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use serde::Serialize;
use tiltyard_interop::{Converted, ImportedRun, import_config, import_runs, is_config};
use tiltyard_results::shown;

use super::{own_name, typed};
use crate::arguments::Format;
use crate::failure::Failure;
use crate::output::{self, count, one_line, table};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// One project file, models.yml or agent.yml; or finished runs, or folders above them such as .cage_runs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder for the new files, or for the new run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// A project's models.yml [default: the one that CAGE would use]
    #[arg(long, value_name = "FILE")]
    models: Option<PathBuf>,
}

#[derive(Serialize)]
struct Files(Converted);

#[derive(Serialize)]
struct Run(ImportedRun);

pub(super) fn import(Arguments { paths, out, models }: Arguments, format: Format) -> Result<(), Failure> {
    let next = match (&paths[..], paths.iter().find(|path| is_config(path))) {
        ([_], Some(path)) => {
            let files = Files(import_config(path, models.as_deref(), &out)?);
            output::results(format, &files)?;
            if let Some(problem) = &files.0.problem {
                output::message(format_args!("\nThe experiment does not load yet: {problem}"));
            }
            files.0.experiment.map(|experiment| format!("run {} --dry-run", typed(&experiment)))
        }
        (_, Some(path)) => {
            let cause = "import one file at a time; a project file brings its models and agents with it";
            return Err(Failure::Input(format!("{}: {cause}", path.display()).into()));
        }
        _ if models.is_some() && paths.iter().all(|path| path.exists()) => {
            return Err(Failure::Input("--models goes only with a project file".into()));
        }
        _ => {
            output::results(format, &Run(import_runs(&paths, &out)?))?;
            Some(format!("report {}", typed(&out)))
        }
    };
    next.iter().for_each(|next| output::message(format_args!("Next: {} {next}", own_name())));
    Ok(())
}

impl Display for Files {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.files.iter().try_for_each(|file| writeln!(f, "Wrote {}", file.display()))?;
        for settings in self.0.left_out.chunk_by(|a, b| a.file == b.file) {
            let rows = settings.iter().map(|it| vec![one_line(&it.setting), one_line(&it.note)]);
            writeln!(f, "\nNot carried over as it was, in {}", settings[0].file.display())?;
            writeln!(f, "{}", table(&["Setting", "Note"], 2, rows))?;
        }
        Ok(())
    }
}

impl Display for Run {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ImportedRun { run, sources, systems, trials, scored, warnings } = &self.0;
        let (trials, sources) = (count(*trials, "trial"), count(sources.len(), "CAGE run"));
        writeln!(f, "Imported {trials}, {scored} of them scored, from {sources} into {}", run.display())?;
        writeln!(f, "Systems: {}", shown::list(systems))?;
        warnings.iter().try_for_each(|warning| writeln!(f, "Warning: {warning}."))
    }
}
