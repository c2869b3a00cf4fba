//! Where CAGE keeps its runs and their trials.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::InteropError;
use crate::import::file::{self, children};

/// In the name of a folder that a resume set aside, before the time of that.
pub(super) const SET_ASIDE: &str = ".before_resume_";
const RUNS_FOLDER: &str = ".cage_runs";
const TRIAL_FILES: [&str; 4] = ["meta.json", "task_output.json", "prompt.txt", "proxy"];
/// A sample's id may hold slashes.
const DEEPEST_TRIAL: usize = 5;

/// Canonical, and each once.
pub(super) fn runs(paths: &[PathBuf]) -> Result<Vec<PathBuf>, InteropError> {
    let mut runs = BTreeSet::new();
    for path in paths {
        let real = path.canonicalize().map_err(|error| file::unreadable(path, error))?;
        if real.join(tiltyard_evidence::LEDGER_FILE).exists() {
            return Err(InteropError::input(path, "this is a Tiltyard run already"));
        }
        let top = real.join(RUNS_FOLDER).canonicalize().unwrap_or(real);
        let is_run = |dir: &Path| dir.join("trials").is_dir() || dir.join("planned_trials.json").is_file();
        let mut found = below(&top, 2, &is_run)?;
        found.retain(|dir| *dir == top || !file::name(dir).contains(SET_ASIDE));
        if found.is_empty() {
            let cause =
                "no CAGE run is here; name a `.cage_runs` folder, or a run in one, which has `trials`";
            return Err(InteropError::input(path, cause));
        }
        runs.extend(found);
    }
    Ok(runs.into_iter().collect())
}

/// The folders of a run's trials, also those that were set aside.
pub(super) fn tries(trials: &Path) -> Result<Vec<PathBuf>, InteropError> {
    below(trials, DEEPEST_TRIAL, &|dir| {
        dir != trials && TRIAL_FILES.iter().any(|name| dir.join(name).exists())
    })
}

/// The topmost folders that fit, from `top` itself down to this depth.
fn below(top: &Path, depth: usize, fits: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>, InteropError> {
    if fits(top) {
        return Ok(vec![top.to_owned()]);
    }
    let mut found = Vec::new();
    if depth > 0 {
        for child in children(top)? {
            found.extend(below(&child, depth - 1, fits)?);
        }
    }
    Ok(found)
}
