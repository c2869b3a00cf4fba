//! A run or an outcome table, as groups and trials.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tiltyard_evidence::{EvidenceError, LEDGER_FILE, Reader, Run, SealedTry, Setup};

use crate::{Filter, Group, ResultsError, Review, Trial, run, shown, table};

pub struct Results {
    pub path: PathBuf,
    /// `None` for an outcome table.
    pub run: Option<Run>,
    /// Sentences without their capital and full stop.
    pub warnings: Vec<String>,
    /// In the order of their settings, then of their systems.
    pub groups: Vec<Group>,
    /// In the order of system, task, setting and attempt.
    pub trials: Vec<Trial>,
    pub review: Review,
}

/// Which verdicts of a run count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdicts {
    /// Those of the latest rescore, where there was one.
    Latest,
    /// Those that were sealed with each try.
    Sealed,
}

impl Results {
    /// Whether any verdict is that of a dataset's own grader.
    pub fn is_dataset_graded(&self) -> bool {
        let mut verdicts = self.trials.iter().filter_map(Trial::result).flat_map(|result| &result.verdicts);
        verdicts.any(|verdict| verdict.dataset_graded)
    }

    /// A folder is a run, and anything else an outcome table.
    pub fn open(path: &Path) -> Result<Self, ResultsError> {
        Self::open_with(path, Verdicts::Latest)
    }

    pub fn open_with(path: &Path, verdicts: Verdicts) -> Result<Self, ResultsError> {
        if path.is_dir() {
            return Ok(Self::of_run(Run::open(path)?, verdicts)?);
        }
        if !path.exists() {
            return Err(ResultsError::unfit(
                path,
                "not a run folder or an outcome table (it does not exist)",
            ));
        }
        if path.ends_with(LEDGER_FILE) {
            return Err(ResultsError::unfit(path, "this is a part of a run; name the run's folder"));
        }
        let (trials, warnings) = table::read(path)?;
        Ok(Self::new(path, trials, warnings, Review::default()))
    }

    pub fn of_run(run: Run, verdicts: Verdicts) -> Result<Self, EvidenceError> {
        let review = Review::read(&run)?;
        let (trials, warnings) = run::read(&run, &review, verdicts)?;
        let results = Self::new(run.dir(), trials, warnings, review);
        Ok(Self { run: Some(run), ..results })
    }

    fn new(path: &Path, mut trials: Vec<Trial>, mut warnings: Vec<String>, review: Review) -> Self {
        fn order(trial: &Trial) -> impl Ord {
            (&trial.system, &trial.task, &trial.setting, trial.attempt)
        }
        trials.sort_unstable_by(|a, b| order(a).cmp(&order(b)));
        let origins: BTreeSet<_> = trials.iter().map(|trial| trial.setting.origin).collect();
        warnings.splice(..0, origins.into_iter().filter_map(shown::caveat).map(str::to_owned));
        Self { path: path.to_owned(), run: None, warnings, groups: Group::all(&trials), trials, review }
    }

    pub fn root_digest(&self) -> Option<String> {
        self.run.as_ref().map(Run::root_digest)
    }

    /// In the order of task and attempt.
    pub fn trials_of(&self, group: &Group) -> Vec<&Trial> {
        group.members.iter().filter_map(|&place| self.trials.get(place)).collect()
    }

    /// The groups of each setting.
    pub fn by_setting(&self) -> impl Iterator<Item = &[Group]> {
        self.groups.chunk_by(|a, b| a.setting == b.setting)
    }

    pub fn latest_try(&self, trial: &Trial) -> Option<&SealedTry> {
        self.run.as_ref()?.tries(&trial.id).last()
    }

    /// What a trial's latest try was set to do: its versions, prompts and budgets. It also holds its secrets.
    pub fn setup(&self, trial: &Trial) -> Result<Option<Setup>, EvidenceError> {
        self.latest_try(trial).map(|sealed| Reader::open(&self.path.join(sealed.dir()))?.setup()).transpose()
    }

    /// The groups of these systems, or of all, that fit. Each name must have one.
    pub(crate) fn select(&self, systems: &[String], filter: &Filter) -> Result<Vec<&Group>, ResultsError> {
        let known: BTreeSet<_> = self.groups.iter().map(|group| group.system.as_str()).collect();
        if let Some(unknown) = systems.iter().find(|name| !known.contains(name.as_str())) {
            let cause = format!("it has no system {unknown:?}, only {}", shown::list(known));
            return Err(ResultsError::unfit(&self.path, cause));
        }
        let named = self.groups.iter().filter(|group| systems.is_empty() || systems.contains(&group.system));
        let fitting: Vec<_> = named.clone().filter(|group| filter.fits(&group.setting)).collect();
        let left_out = systems.iter().find(|name| fitting.iter().all(|group| group.system != **name));
        if left_out.is_none() && !fitting.is_empty() {
            return Ok(fitting);
        }
        let others = named.filter(|group| left_out.is_none_or(|name| group.system == *name));
        Err(ResultsError::unfit(&self.path, format!("no group fits{}", lines(others))))
    }
}

/// The end of a message that lists groups to choose from.
pub(crate) fn lines<'a>(groups: impl Iterator<Item = &'a Group>) -> String {
    let lines: String =
        groups.take(20).map(|group| format!("\n  {}: {}", group.system, group.setting)).collect();
    if lines.is_empty() {
        lines
    } else {
        format!("; choose with --track, --level and --condition from{lines}")
    }
}
