//! The pass rates of some trials, under one rule for what counts.

use serde::Serialize;
use tiltyard_stats::Estimate;

use crate::trial::{Cell, Trial, sample};

/// Shares of the objectives of all tasks. Each is `None` when no scored trial bears on it.
#[derive(Debug, Serialize)]
pub struct Rates {
    /// Solved in the first attempt, among the objectives for which that was scored.
    pub pass_at_1: Option<f64>,
    /// Each objective counts once, by its mean over its scored attempts.
    pub pass_at_k_avg: Option<f64>,
    /// Solved in any attempt.
    pub pass_at_k_max: Option<f64>,
    /// The 95% interval of `pass_at_k_avg`, for these tasks.
    pub interval: Option<[f64; 2]>,
    /// The same for tasks like them.
    pub interval_similar_tasks: Option<[f64; 2]>,
    pub estimates: Intervals,
}

/// The three rates again, each with both its intervals.
#[derive(Debug, Serialize)]
pub struct Intervals {
    pub pass_at_1: Option<Estimate>,
    pub pass_at_k_avg: Option<Estimate>,
    pub pass_at_k_max: Option<Estimate>,
}

impl Rates {
    pub(crate) fn of(trials: &[&Trial], credit: impl Fn(&Trial, &Cell) -> Option<bool>) -> Self {
        // Some harnesses count attempts from 0.
        let first = u32::from(trials.iter().all(|trial| trial.attempt > 0));
        let first =
            sample(trials, |trial, cell| credit(trial, cell).filter(|_| trial.attempt == first)).average();
        let all = sample(trials, credit);
        let (average, best) = (all.average(), all.best());
        Self {
            pass_at_1: first.map(|estimate| estimate.rate),
            pass_at_k_avg: average.map(|estimate| estimate.rate),
            pass_at_k_max: best.map(|estimate| estimate.rate),
            interval: average.map(|estimate| estimate.interval),
            interval_similar_tasks: average.map(|estimate| estimate.interval_similar_tasks),
            estimates: Intervals { pass_at_1: first, pass_at_k_avg: average, pass_at_k_max: best },
        }
    }
}
