//! The pass rates of one group.

use crate::interval::interval;
use crate::tally::{Tally, by_task};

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
    let tasks = by_task(attempts);
    let objectives: usize = tasks.iter().map(Tally::objectives).sum();
    let first = || attempts.iter().filter(|trial| trial.attempt == 1).flat_map(|trial| &trial.solved);
    let average = share(tasks.iter().map(Tally::mean).sum(), objectives);
    Rates {
        pass_at_1: share(first().filter(|solved| **solved).count() as f64, first().count()),
        pass_at_k_avg: average,
        pass_at_k_max: share(tasks.iter().map(Tally::ever_solved).sum::<usize>() as f64, objectives),
        interval: average.map(|rate| interval(&tasks, rate)),
    }
}

fn share(solved: f64, objectives: usize) -> Option<f64> {
    (objectives > 0).then(|| solved / objectives as f64)
}
