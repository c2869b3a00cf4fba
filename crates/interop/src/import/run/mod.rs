//! Finished CAGE runs, as one run whose origin is `imported`.

mod calls;
mod ending;
mod find;
mod key;
mod plan;
mod record;
mod scores;
mod source;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Serialize;
use tiltyard_evidence::{Plan, RunWriter};
use tiltyard_judge::Judgement;
use tiltyard_results::shown;

use self::plan::Planned;
use self::source::CageRun;
use crate::InteropError;

#[derive(Debug, Serialize)]
pub struct ImportedRun {
    pub run: PathBuf,
    /// The CAGE runs that it holds.
    pub sources: Vec<PathBuf>,
    pub systems: Vec<String>,
    pub trials: usize,
    pub scored: usize,
    /// Sentences without their capital and full stop.
    pub warnings: Vec<String>,
}

/// Each path is a run or a folder above some. `out` must be missing or empty, and appears only when it is whole.
pub fn import_runs(paths: &[PathBuf], out: &Path) -> Result<ImportedRun, InteropError> {
    if out.symlink_metadata().is_ok() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(InteropError::input(out, "it exists already, and nothing was written"));
    }
    let sources = find::runs(paths)?;
    let runs = sources.iter().map(|dir| CageRun::read(dir)).collect::<Result<Vec<_>, _>>()?;
    let planned = plan::of(&runs)?;

    let unusable = |error| InteropError::input(out, format_args!("cannot write a run here: {error}"));
    let place = fs::create_dir_all(out).and_then(|()| out.canonicalize()).map_err(unusable)?;
    let staging = tempfile::Builder::new()
        .prefix(".importing-")
        .permissions(Permissions::from_mode(0o777))
        .tempdir_in(place.parent().unwrap_or(&place))
        .map_err(unusable)?;
    let latest = write(&planned, staging.path())?;
    fs::rename(staging.path(), &place).map_err(|error| InteropError::write(out, error))?;

    let mut systems = Vec::from_iter(planned.iter().map(|it| it.trial.system.clone()));
    systems.sort();
    systems.dedup();
    Ok(ImportedRun {
        run: out.to_owned(),
        sources,
        systems,
        trials: planned.len(),
        scored: latest.iter().flatten().filter(|result| result.status.is_scored()).count(),
        warnings: warnings(&planned, &latest),
    })
}

/// Gives the result of each trial's latest try.
fn write(planned: &[Planned<'_>], dir: &Path) -> Result<Vec<Option<Judgement>>, InteropError> {
    let mut writer = RunWriter::open(dir)?;
    writer.plan(Plan { trials: planned.iter().map(|it| it.trial.clone()).collect(), ..Plan::default() })?;
    let mut results = Vec::new();
    for planned in planned {
        let mut latest = None;
        for source in &planned.source.tries {
            latest = Some(record::seal(&mut writer, planned, source)?);
        }
        results.push(latest);
    }
    Ok(results)
}

fn warnings(planned: &[Planned<'_>], latest: &[Option<Judgement>]) -> Vec<String> {
    let (mut dropped, mut noted, mut unstarted) = (Vec::new(), 0, 0);
    for (planned, result) in planned.iter().zip(latest) {
        let had_score = planned.source.tries.last().is_some_and(|source| source.scores.is_some());
        match result {
            Some(result) if had_score && !result.status.is_scored() => dropped.push(result.status),
            Some(_) => {}
            None => unstarted += 1,
        }
        noted += usize::from(result.as_ref().is_some_and(|result| !result.notes.is_empty()));
    }
    dropped.sort();
    let statuses = shown::list(dropped.chunk_by(PartialEq::eq).map(|it| format!("{} {}", it.len(), it[0])));
    let all = [
        (dropped.len(), format!("that CAGE scored, but that count in no rate here: {statuses}")),
        (unstarted, "that CAGE planned and never started".to_owned()),
        (noted, "with notes, which `report --trials` shows".to_owned()),
    ];
    let all = all.into_iter().filter(|(count, _)| *count > 0);
    all.map(|(count, what)| format!("the run has {} {what}", shown::count(count, "trial"))).collect()
}
