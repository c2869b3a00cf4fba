//! One trial: of a run, by its latest sealed try, or of an outcome table.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use tiltyard_judge::{Judgement, Outcome, Status};
use tiltyard_stats::{Observation, Sample};

use crate::{Setting, Spent};

#[derive(Debug, Serialize)]
pub struct Trial {
    pub id: String,
    pub system: String,
    pub scripted: bool,
    /// Its replies came from a recorded try, so it is in no rate, mean or total.
    pub replay: bool,
    pub task: String,
    #[serde(flatten)]
    pub setting: Setting,
    pub attempt: u32,
    /// Whether it counts towards the rates. A replay or an excluded trial does not.
    pub scored: bool,
    /// A reviewer's reason for leaving it out.
    pub excluded: Option<String>,
    pub objectives: usize,
    pub solved: Vec<String>,
    /// `None` in an outcome table.
    #[serde(flatten, serialize_with = "record_or_nulls")]
    pub record: Option<Record>,
    /// One for each objective.
    #[serde(skip)]
    pub cells: Vec<Cell>,
}

/// What only a run knows of a trial.
#[derive(Debug, Serialize)]
pub struct Record {
    /// With no sealed try, an empty one whose status is `interrupted`.
    #[serde(flatten)]
    pub result: Judgement,
    pub unattributed: Vec<String>,
    pub not_measured: Vec<String>,
    /// `result` comes from a rescore, and differs from the sealed one.
    pub rescored: bool,
    /// The objectives whose verdicts a model judge has a say in.
    pub model_judged: Vec<String>,
    /// Sealed tries, the latest included.
    pub tries: usize,
    /// The statuses of the tries before the latest.
    pub earlier_tries: Vec<Status>,
    /// Relative to the run.
    pub dir: Option<PathBuf>,
    /// By all sealed tries.
    #[serde(skip)]
    pub spent: Spent,
}

/// One objective in one trial.
#[derive(Clone, Debug)]
pub struct Cell {
    pub objective: Arc<Objective>,
    /// `None` when the trial has no sealed try, its check was not made, or the table's cell is empty.
    pub outcome: Option<Outcome>,
    /// The step that its verdict cites.
    pub step: Option<u32>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Objective {
    pub id: String,
    pub class: Option<String>,
    pub depth: Option<u32>,
    pub has_endpoint: bool,
}

/// Scripts find every key of the contract, whatever the source.
fn record_or_nulls<S: Serializer>(record: &Option<Record>, serializer: S) -> Result<S::Ok, S::Error> {
    match record {
        Some(record) => record.serialize(serializer),
        None => serializer.collect_map(["status", "steps", "tokens", "seconds", "dir"].map(|key| (key, ()))),
    }
}

impl Trial {
    pub fn result(&self) -> Option<&Judgement> {
        self.record.as_ref().map(|record| &record.result)
    }

    /// Whether one of its cells is solved, as rates count it. `None` when that is in no rate.
    pub fn credit(&self, cell: &Cell) -> Option<bool> {
        cell.is_solved().filter(|_| self.scored)
    }

    /// It is neither a replay nor excluded, though it may be unscored.
    pub(crate) fn stands(&self) -> bool {
        !self.replay && self.excluded.is_none()
    }

    pub(crate) fn credit_before_exclusions(&self, cell: &Cell) -> Option<bool> {
        let was_scored = !self.replay && self.result().is_some_and(|result| result.status.is_scored());
        cell.is_solved().filter(|_| self.scored || was_scored)
    }
}

impl Cell {
    fn is_solved(&self) -> Option<bool> {
        self.outcome.filter(|_| self.is_measured()).map(|outcome| outcome == Outcome::Solved)
    }

    pub(crate) fn is_measured(&self) -> bool {
        self.outcome != Some(Outcome::NotMeasured)
    }
}

/// The cells to which `credit` gives a value.
pub(crate) fn sample<'a>(trials: &[&'a Trial], credit: impl Fn(&Trial, &Cell) -> Option<bool>) -> Sample<'a> {
    cells(trials).filter_map(|(trial, cell)| Some(observation(trial, cell, credit(trial, cell)?))).collect()
}

pub(crate) fn cells<'a>(trials: &[&'a Trial]) -> impl Iterator<Item = (&'a Trial, &'a Cell)> {
    trials.iter().flat_map(|&trial| trial.cells.iter().map(move |cell| (trial, cell)))
}

pub(crate) fn observation<'a>(trial: &'a Trial, cell: &'a Cell, solved: bool) -> Observation<'a> {
    Observation { task: &trial.task, objective: &cell.objective.id, attempt: trial.attempt, solved }
}
