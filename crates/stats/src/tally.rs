//! Counts by task. They are whole numbers, so the order of the trials cannot change any rounding.

use std::collections::BTreeMap;

use crate::Attempt;

/// The scored attempts at one task. A trial's score is the number of objectives that it solved.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) attempts: usize,
    /// By objective.
    solved: Vec<bool>,
    score_sum: u128,
    square_sum: u128,
}

/// One tally for each task that has objectives, in the order of their names.
pub(crate) fn by_task(attempts: &[Attempt]) -> Vec<Tally> {
    let mut tasks = BTreeMap::<&str, Tally>::new();
    for trial in attempts.iter().filter(|trial| !trial.solved.is_empty()) {
        tasks.entry(trial.task).or_default().add(&trial.solved);
    }
    tasks.into_values().collect()
}

impl Tally {
    fn add(&mut self, solved: &[bool]) {
        self.solved.resize(self.solved.len().max(solved.len()), false);
        for (ever, now) in self.solved.iter_mut().zip(solved) {
            *ever |= now;
        }
        let score = solved.iter().filter(|solved| **solved).count() as u128;
        self.attempts += 1;
        self.score_sum += score;
        self.square_sum += score * score;
    }

    pub(crate) fn objectives(&self) -> usize {
        self.solved.len()
    }

    pub(crate) fn ever_solved(&self) -> usize {
        self.solved.iter().filter(|solved| **solved).count()
    }

    /// The mean score.
    pub(crate) fn mean(&self) -> f64 {
        self.score_sum as f64 / self.attempts as f64
    }

    /// The variance of the mean score. One attempt shows no spread, so it gets the largest possible.
    pub(crate) fn variance_of_mean(&self) -> f64 {
        let attempts = self.attempts as u128;
        if attempts == 1 {
            return (self.objectives() as f64).powi(2) / 4.0;
        }
        let spread = attempts * self.square_sum - self.score_sum * self.score_sum;
        spread as f64 / (attempts * attempts * (attempts - 1)) as f64
    }
}
