//! A run in other tools' formats. Only the latest try of each trial is exported, as in a report.

mod atif;
mod conversation;
mod folder;
mod har;
mod inspect;
mod outcomes;
mod sealed;

use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_results::{Results, shown};

use self::folder::Folder;
use self::sealed::Sealed;
use crate::InteropError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Har,
    Atif,
    Inspect,
    Csv,
}

#[derive(Debug, Serialize)]
pub struct Exported {
    pub files: Vec<PathBuf>,
    /// Sentences without their capital and full stop.
    pub warnings: Vec<String>,
}

/// Files of the same names in `out` are replaced.
pub fn export(results: &Results, target: Target, out: &Path) -> Result<Exported, InteropError> {
    let run =
        results.run.as_ref().ok_or_else(|| InteropError::input(&results.path, "this is not a run folder"))?;
    // Evidence that is not as it was sealed must not pass for it in another format.
    results.trials.iter().filter_map(|trial| results.latest_try(trial)).try_for_each(|it| run.check(it))?;

    let (mut folder, mut warnings) = (Folder::create(out)?, results.warnings.clone());
    let tries = results.trials.iter().filter_map(|trial| Sealed::of(results, trial).transpose());
    match target {
        Target::Csv => folder.write("outcomes", "csv", |file| outcomes::write(results, file))?,
        Target::Inspect => {
            results.groups.iter().try_for_each(|group| inspect::write(results, group, &mut folder))?
        }
        Target::Atif => {
            for sealed in tries {
                let sealed = sealed?;
                let trajectory = atif::of(&sealed)?;
                folder.write(&sealed.trial.id, "atif.json", |file| file.json(&trajectory))?;
            }
        }
        Target::Har => {
            let mut left_out = 0;
            for sealed in tries {
                let sealed = sealed?;
                left_out += folder.write(&sealed.trial.id, "har", |file| har::write(&sealed, file))?;
            }
            let left_out = (left_out > 0).then(|| shown::count(left_out as usize, "exchange"));
            warnings.extend(left_out.map(|it| format!("left out {it} with no recorded HTTP request")));
        }
    }
    let unsealed = results.trials.iter().filter(|trial| results.latest_try(trial).is_none()).count();
    if unsealed > 0 && target != Target::Csv {
        warnings.push(format!("left out {} with no sealed try", shown::count(unsealed, "trial")));
    }
    Ok(Exported { files: folder.files, warnings })
}
