//! What the attempts at one task add up to, and how tasks differ from each other.

use std::collections::BTreeMap;

use crate::sample::Series;

pub(crate) struct Tally {
    pub(crate) objectives: f64,
    pub(crate) trials: f64,
    /// The sum of the objectives' means.
    pub(crate) score: f64,
    /// Of `score`. An objective with one attempt shows no spread, so it gets the largest possible.
    pub(crate) variance: f64,
    /// The most that one trial can move `score`.
    pub(crate) trial_weight: f64,
    /// The most that one objective in one trial can.
    pub(crate) objective_weight: f64,
}

#[derive(Default)]
struct Contribution {
    weight: f64,
    deviation: f64,
}

impl Tally {
    pub(crate) fn of<'a>(objectives: impl Iterator<Item = &'a Series>) -> Self {
        let mut trials = BTreeMap::<u32, Contribution>::new();
        let (mut count, mut tried_once, mut score, mut objective_weight) = (0.0, 0.0, 0.0, 0.0_f64);
        for series in objectives {
            let (attempts, mean) = (series.attempts() as f64, series.mean());
            count += 1.0;
            tried_once += f64::from(series.attempts() == 1);
            score += mean;
            objective_weight = objective_weight.max(attempts.recip());
            let scale = (attempts * (attempts - 1.0)).max(1.0).sqrt();
            for &(attempt, solved) in &series.0 {
                // Summed by trial before they are squared, since objectives in a trial share their luck.
                let trial = trials.entry(attempt).or_default();
                trial.weight += attempts.recip();
                trial.deviation += (f64::from(solved) - mean) / scale;
            }
        }
        let seen = trials.values().map(|trial| trial.deviation.powi(2)).sum::<f64>();
        Self {
            objectives: count,
            trials: trials.len() as f64,
            score,
            variance: (seen.sqrt() + tried_once / 2.0).powi(2),
            trial_weight: trials.values().map(|trial| trial.weight).fold(0.0, f64::max),
            objective_weight,
        }
    }
}

/// A mean over tasks, each weighted by its number of objectives.
pub(crate) struct Pooled {
    pub(crate) objectives: f64,
    pub(crate) mean: f64,
    /// The sum of the squared weights: 1/n for n tasks of one size.
    pub(crate) concentration: f64,
    /// What each task adds to the variance of `mean` over draws of tasks. A lone task shows none.
    pub(crate) variances: Vec<f64>,
}

impl Pooled {
    /// From each task's objectives and score.
    pub(crate) fn of(tasks: impl Iterator<Item = (f64, f64)>) -> Option<Self> {
        let tasks: Vec<_> = tasks.collect();
        let objectives: f64 = tasks.iter().map(|(size, _)| size).sum();
        let mean = tasks.iter().map(|(_, score)| score).sum::<f64>() / objectives;
        let concentration: f64 = tasks.iter().map(|(size, _)| (size / objectives).powi(2)).sum();
        let variances = tasks.iter().map(|&(size, score)| {
            // A task pulls the mean towards itself, which hides this much of its deviation.
            let visible = 1.0 - 2.0 * size / objectives + concentration;
            if tasks.len() == 1 { 0.0 } else { ((score - size * mean) / objectives).powi(2) / visible }
        });
        (!tasks.is_empty()).then(|| Self { objectives, mean, concentration, variances: variances.collect() })
    }

    pub(crate) fn variance(&self) -> f64 {
        self.variances.iter().sum()
    }
}
