//! The runs under one folder, and the few that were read last.

mod outline;
mod recent;
mod run;
mod trial;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use tiltyard_evidence::LEDGER_FILE;
use tiltyard_trajectory::Trajectory;
use walkdir::WalkDir;

pub(crate) use self::outline::{Kind, Line, Outline};
use self::recent::{FileVersion, Recent};
pub(crate) use self::run::{OpenRun, RunState, Stamp, Summary};
pub(crate) use self::trial::{OpenTry, TryState};
use crate::problem::Problem;

/// The name of the run that is the folder itself.
pub(crate) const ITSELF: &str = ".";
const DEEPEST: usize = 4;

pub(crate) struct Library {
    root: PathBuf,
    runs: Recent<Stamp, OpenRun>,
    summaries: Recent<Stamp, Summary>,
    /// These two go by the try's log.
    outlines: Recent<Option<FileVersion>, Outline>,
    trajectories: Recent<Option<FileVersion>, Trajectory>,
}

impl Library {
    pub(crate) fn new(path: &Path) -> io::Result<Self> {
        fs::read_dir(path)?;
        Ok(Self {
            root: path.canonicalize()?,
            runs: Recent::new(2),
            summaries: Recent::new(10_000),
            outlines: Recent::new(4),
            trajectories: Recent::new(2),
        })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn is_one_run(&self) -> bool {
        is_run(&self.root)
    }

    /// Links are not followed, and no run is looked for within another.
    pub(crate) fn names(&self) -> Vec<String> {
        if self.is_one_run() {
            return vec![ITSELF.to_owned()];
        }
        let (mut names, mut walk) = (Vec::new(), WalkDir::new(&self.root).max_depth(DEEPEST).into_iter());
        while let Some(entry) = walk.next() {
            if let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir() && is_run(entry.path()))
            {
                names.extend(
                    entry.path().strip_prefix(&self.root).ok().and_then(Path::to_str).map(str::to_owned),
                );
                walk.skip_current_dir();
            }
        }
        names.sort();
        names
    }

    pub(crate) fn stamp(&self, name: &str) -> Result<Stamp, Problem> {
        Stamp::of(&self.dir(name)?)
    }

    pub(crate) fn run(&self, name: &str) -> Result<Arc<OpenRun>, Problem> {
        let dir = self.dir(name)?;
        let stamp = Stamp::of(&dir)?;
        self.runs.get(&dir, stamp, || OpenRun::read(&dir, stamp))
    }

    pub(crate) fn summary(&self, name: &str) -> Result<Arc<Summary>, Problem> {
        let dir = self.dir(name)?;
        self.summaries.get(&dir, Stamp::of(&dir)?, || Ok(Summary::of(&*self.run(name)?)))
    }

    pub(crate) fn outline(&self, open: &OpenTry<'_>) -> Result<Arc<Outline>, Problem> {
        self.outlines.get(&open.dir, open.log_version(), || Ok(Outline::read(&mut open.reader()?)?))
    }

    pub(crate) fn trajectory(&self, open: &OpenTry<'_>) -> Result<Arc<Trajectory>, Problem> {
        self.trajectories.get(&open.dir, open.log_version(), || {
            Ok(tiltyard_trajectory::trajectory(&mut open.reader()?.without_traffic())?)
        })
    }

    fn dir(&self, name: &str) -> Result<PathBuf, Problem> {
        let is_below =
            name == ITSELF || Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
        let dir = is_below.then(|| self.root.join(name).canonicalize().ok()).flatten();
        dir.filter(|dir| dir.starts_with(&self.root) && is_run(dir)).ok_or(Problem::Missing("run"))
    }
}

fn is_run(dir: &Path) -> bool {
    dir.join(LEDGER_FILE).is_file()
}

/// The last part of a path, also of one such as `.`.
pub(crate) fn name_of(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
