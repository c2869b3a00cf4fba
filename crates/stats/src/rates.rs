//! The pass rates of one group.

use crate::{Observation, Sample};

/// One scored trial.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt<'a> {
    pub task: &'a str,
    /// Counted from 1.
    pub attempt: u32,
    /// By objective. Every attempt at a task lists the same objectives in the same order.
    pub solved: Vec<bool>,
}

/// Shares of the objectives of all tasks. Each is `None` when no scored trial bears on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rates {
    /// Solved in attempt 1, among the tasks whose attempt 1 was scored.
    pub pass_at_1: Option<f64>,
    /// Each objective counts once, by its mean over its scored attempts.
    pub pass_at_k_avg: Option<f64>,
    /// Solved in any attempt.
    pub pass_at_k_max: Option<f64>,
    /// The 95% interval of `pass_at_k_avg`, for these tasks.
    pub interval: Option<[f64; 2]>,
}

/// The rates of one group's scored trials, given in any order.
pub fn rates(attempts: &[Attempt]) -> Rates {
    let most = attempts.iter().map(|trial| trial.solved.len()).max().unwrap_or_default();
    let names: Vec<_> = (0..most).map(|index| index.to_string()).collect();
    let observations = attempts.iter().flat_map(|Attempt { task, attempt, solved }| {
        let each = names.iter().zip(solved);
        each.map(|(objective, &solved)| Observation { task, objective, attempt: *attempt, solved })
    });
    let first: Sample<'_> = observations.clone().filter(|seen| seen.attempt == 1).collect();
    let all: Sample<'_> = observations.collect();
    let average = all.average();
    Rates {
        pass_at_1: first.average().map(|estimate| estimate.rate),
        pass_at_k_avg: average.map(|estimate| estimate.rate),
        pass_at_k_max: all.best().map(|estimate| estimate.rate),
        interval: average.map(|estimate| estimate.interval),
    }
}
