//! The share of objectives that was solved within a given number of steps, tokens or cost.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::trial::{Cell, Trial, cells};

/// Past this many, points are thinned out. Those that remain are exact.
const MOST_POINTS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    Steps,
    Tokens,
    Cost,
}

/// A staircase from 0 to the most that a trial spent: each point holds until the next.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Curve(pub Vec<Point>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Point {
    /// What one trial had spent.
    pub at: f64,
    /// It ends at Pass@k (Avg.).
    pub mean: f64,
    /// The worst and the best attempt at this point, each over all its tasks. The band always holds `mean`.
    pub worst: f64,
    pub best: f64,
    /// Solved in any attempt. It ends at Pass@k (Max).
    pub any: f64,
}

/// How many scored cells an objective or an attempt has, and how many of them are solved so far.
#[derive(Default)]
struct Progress {
    cells: f64,
    solved: f64,
}

impl Curve {
    /// Of trials from one group. `None` when none is scored, or when one of them cannot be placed on the axis: it
    /// comes from a table, its prices are unknown, or its result was stored without its tokens at each verdict.
    pub fn of(trials: &[&Trial], axis: Axis) -> Option<Self> {
        let mut objectives = HashMap::<_, Progress>::new();
        let mut attempts = BTreeMap::<_, Progress>::new();
        let (mut solves, mut end) = (Vec::new(), 0.0_f64);
        for (trial, cell) in cells(trials) {
            let Some(solved) = trial.credit(cell) else { continue };
            let objective = (&trial.task, &cell.objective.id);
            objectives.entry(objective).or_default().cells += 1.0;
            attempts.entry(trial.attempt).or_default().cells += 1.0;
            end = end.max(axis.total(trial)?);
            if solved {
                solves.push((axis.place(trial, cell)?, objective, trial.attempt));
            }
        }
        solves.sort_by(|a, b| a.0.total_cmp(&b.0));
        let stairs: Vec<_> = solves.chunk_by(|a, b| a.0 == b.0).collect();
        let (all, stride) = (objectives.len() as f64, stairs.len().div_ceil(MOST_POINTS));
        let (mut points, mut score, mut ever) = (vec![Point::default()], 0.0, 0.0);
        for stairs in stairs.chunks(stride.max(1)) {
            let mut at = 0.0;
            for (place, objective, attempt) in stairs.iter().copied().flatten() {
                let objective = objectives.get_mut(objective)?;
                ever += f64::from(objective.solved == 0.0);
                score += objective.cells.recip();
                objective.solved += 1.0;
                attempts.get_mut(attempt)?.solved += 1.0;
                at = *place;
            }
            let (mean, shares) =
                (f64::min(score, ever) / all, attempts.values().map(|it| it.solved / it.cells));
            let (worst, best) = (shares.clone().fold(mean, f64::min), shares.fold(mean, f64::max));
            points.pop_if(|start| start.at == at);
            points.push(Point { at, mean, worst, best, any: ever / all });
        }
        points.extend(points.last().filter(|last| last.at < end).map(|&last| Point { at: end, ..last }));
        (all > 0.0).then_some(Self(points))
    }

    /// The point that holds at this place.
    pub fn at(&self, at: f64) -> Point {
        self.0.iter().take_while(|point| point.at <= at).last().copied().unwrap_or_default()
    }

    pub fn end(&self) -> f64 {
        self.0.last().map_or(0.0, |point| point.at)
    }
}

impl Axis {
    fn total(self, trial: &Trial) -> Option<f64> {
        let result = trial.result()?;
        match self {
            Self::Steps => Some(result.steps.into()),
            Self::Tokens => Some(result.tokens.total() as f64),
            Self::Cost => result.cost,
        }
    }

    /// What had been spent when the cell was solved. A verdict that cites no step counts at its trial's end.
    fn place(self, trial: &Trial, cell: &Cell) -> Option<f64> {
        let Some(step) = cell.step else { return self.total(trial) };
        let milestone = || trial.result()?.milestones.iter().find(|milestone| milestone.step == step);
        match self {
            Self::Steps => Some(step.into()),
            Self::Tokens => Some(milestone()?.tokens as f64),
            Self::Cost => milestone()?.cost,
        }
    }
}
