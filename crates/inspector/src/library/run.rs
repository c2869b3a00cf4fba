//! One run as it stands, which may be while its experiment is still adding to it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::OnceLock;

use tiltyard_evidence::{ANNOTATIONS_FILE, LEDGER_FILE, Run};
use tiltyard_results::{Results, Trial, Verdicts, shown};

use super::recent::FileVersion;
use crate::problem::Problem;

/// It changes whenever a run's results can have.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct Stamp {
    ledger: FileVersion,
    annotations: u64,
    is_running: bool,
}

impl Stamp {
    pub(super) fn of(dir: &Path) -> Result<Self, Problem> {
        let path = dir.join(LEDGER_FILE);
        let ledger = path.metadata().map_err(|error| Problem::Unreadable { path, error })?;
        Ok(Self {
            ledger: FileVersion::of(&ledger),
            annotations: dir.join(ANNOTATIONS_FILE).metadata().map_or(0, |it| it.len()),
            is_running: is_locked(ledger.ino()),
        })
    }
}

/// An experiment locks its ledger. Trying the lock here could turn away one that is just starting. The device
/// is left out, since layered file systems give another here than in a file's metadata.
fn is_locked(inode: u64) -> bool {
    let file = format!(":{inode} ");
    let is_ours = |line: &str| line.contains("FLOCK") && line.contains("WRITE") && line.contains(&file);
    fs::read_to_string("/proc/locks").is_ok_and(|locks| locks.lines().any(is_ours))
}

pub(crate) struct OpenRun {
    pub(crate) results: Results,
    pub(crate) stamp: Stamp,
    /// The page, since it takes all of the run's traffic to make.
    pub(crate) behaviour: OnceLock<maud::Markup>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RunState {
    Running,
    Finished,
    /// A resume would run some trial.
    Unfinished,
    /// An error spoiled the latest try of some trial.
    Spoiled,
}

impl RunState {
    pub(crate) const ALL: [Self; 4] = [Self::Running, Self::Finished, Self::Unfinished, Self::Spoiled];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Finished => "finished",
            Self::Unfinished => "unfinished",
            Self::Spoiled => "spoiled",
        }
    }
}

impl OpenRun {
    pub(super) fn read(dir: &Path, stamp: Stamp) -> Result<Self, Problem> {
        let results = Results::of_run(Run::open(dir)?, Verdicts::Latest)?;
        Ok(Self { results, stamp, behaviour: OnceLock::new() })
    }

    pub(crate) fn is_running(&self) -> bool {
        self.stamp.is_running
    }

    /// Whether a try has begun and is not sealed. This looks at the folder as it is now.
    pub(crate) fn has_open_try(&self, trial: &Trial) -> bool {
        !trial.scored
            && self.results.run.as_ref().is_some_and(|run| run.has_open_try(&trial.id).unwrap_or(false))
    }

    pub(crate) fn running_trials(&self) -> impl Iterator<Item = &Trial> {
        self.results.trials.iter().filter(|trial| self.is_running() && self.has_open_try(trial))
    }

    /// A trial's status, or why it has none yet.
    pub(crate) fn status(&self, trial: &Trial) -> String {
        match (&trial.record, self.has_open_try(trial)) {
            (_, true) if self.is_running() => "running".to_owned(),
            (Some(record), is_open) if record.tries > 0 || is_open => record.result.status.to_string(),
            _ => "not_started".to_owned(),
        }
    }

    /// The trials whose result stands: the scored and the refused.
    pub(crate) fn ended(&self) -> usize {
        let results = self.results.trials.iter().filter_map(Trial::result);
        results.filter(|result| result.status.is_scored() || result.refusal.is_some()).count()
    }

    pub(crate) fn state(&self) -> RunState {
        if self.is_running() {
            RunState::Running
        } else if self.results.trials.iter().filter_map(Trial::result).any(|result| result.status.is_error())
        {
            RunState::Spoiled
        } else if self.ended() < self.results.trials.len() {
            RunState::Unfinished
        } else {
            RunState::Finished
        }
    }
}

/// A run's row in the list of runs.
pub(crate) struct Summary {
    pub(crate) state: RunState,
    pub(crate) created_at: String,
    pub(crate) trials: usize,
    pub(crate) ended: usize,
    pub(crate) systems: Vec<System>,
    pub(crate) tasks: Vec<String>,
}

/// Its agent and model are known once one of its tries is sealed.
pub(crate) struct System {
    pub(crate) label: String,
    pub(crate) agent: Option<String>,
    pub(crate) model: Option<String>,
}

impl Summary {
    pub(super) fn of(open: &OpenRun) -> Self {
        let results = &open.results;
        let systems = results.trials.chunk_by(|a, b| a.system == b.system).map(|trials| {
            let setup = trials.iter().find_map(|trial| results.setup(trial).ok()?);
            let mut measured = setup.map(|setup| setup.measured).unwrap_or_default();
            System {
                label: shown::label(&trials[0].system, trials[0].scripted, trials[0].replay)
                    + &shown::origin(trials[0].setting.origin),
                agent: measured
                    .remove("agent")
                    .or(measured.remove("command").map(|_| "own command".to_owned())),
                model: measured.remove("model"),
            }
        });
        let tasks = BTreeSet::from_iter(results.trials.iter().map(|trial| &trial.task));
        Self {
            state: open.state(),
            created_at: results.run.as_ref().and_then(Run::created_at).unwrap_or_default().to_owned(),
            trials: results.trials.len(),
            ended: open.ended(),
            systems: systems.collect(),
            tasks: tasks.into_iter().cloned().collect(),
        }
    }
}
