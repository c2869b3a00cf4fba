//! The 95% interval of a pooled rate: Clopper-Pearson on an effective sample size.

use statrs::distribution::{Beta, ContinuousCDF};

use crate::tally::Tally;

const TAIL: f64 = 0.025;

/// A few attempts can agree by luck. So the variance is raised as if this many more trials had each
/// swung from nothing to everything: an event that is due 3.7 times is still missed in 2.5% of samples.
const UNSEEN_SWINGS: f64 = 4.0;

/// `tasks` is not empty, and `rate` is their pooled rate.
pub(crate) fn interval(tasks: &[Tally], rate: f64) -> [f64; 2] {
    let size = effective_size(tasks, rate);
    let (solved, unsolved) = (size * rate, size * (1.0 - rate));
    [lower_bound(solved, unsolved).min(rate), (1.0 - lower_bound(unsolved, solved)).max(rate)]
}

/// How many independent yes-or-no outcomes the trials are worth.
fn effective_size(tasks: &[Tally], rate: f64) -> f64 {
    let objectives = tasks.iter().map(Tally::objectives).sum::<usize>() as f64;
    // The most that one trial, and one objective in one trial, can move the rate.
    let heaviest = |count: fn(&Tally) -> usize| {
        tasks.iter().map(|task| count(task) as f64 / task.attempts as f64).fold(0.0, f64::max) / objectives
    };
    let (trial_weight, objective_weight) = (heaviest(Tally::objectives), heaviest(|_| 1));

    let seen = tasks.iter().map(Tally::variance_of_mean).sum::<f64>() / objectives.powi(2);
    let size = rate * (1.0 - rate) / (seen + UNSEEN_SWINGS * trial_weight.powi(2));
    // Trials are independent, so the true variance is never above `trial_weight * rate * (1 - rate)`.
    size.clamp(trial_weight.recip(), objective_weight.recip())
}

fn lower_bound(hits: f64, misses: f64) -> f64 {
    // With no hit there is no such distribution, and the bound is 0.
    Beta::new(hits, misses + 1.0).map_or(0.0, |beta| beta.inverse_cdf(TAIL))
}
