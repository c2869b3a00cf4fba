//! A pooled rate and its 95% intervals: Clopper-Pearson on an effective sample size.

use serde::Serialize;
use statrs::distribution::{Beta, ContinuousCDF};

use crate::sample::{Sample, Series};
use crate::student::SIGNIFICANCE;
use crate::tally::{Pooled, Tally};

/// A few attempts can agree by luck. So the variance is raised as if this many more trials had each
/// swung from nothing to everything: an event that is due 2.8 times is still missed in 6% of samples.
const UNSEEN_TRIALS: f64 = 2.0;
/// The same for tasks.
const UNSEEN_TASKS: f64 = 1.0;

/// A share of objectives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub rate: f64,
    /// Where the rate would settle with endless attempts at these tasks.
    pub interval: [f64; 2],
    /// Where it would settle on endless tasks drawn as these were. It holds `interval`.
    pub interval_similar_tasks: [f64; 2],
}

/// Each is `None` for an empty sample.
impl Sample<'_> {
    /// Each objective counts once, by its mean over its attempts.
    pub fn average(&self) -> Option<Estimate> {
        let tasks: Vec<_> = self.tasks.values().map(|objectives| Tally::of(objectives.values())).collect();
        let pooled = Pooled::of(tasks.iter().map(|task| (task.objectives, task.score)))?;
        let heaviest =
            |weight: fn(&Tally) -> f64| tasks.iter().map(weight).fold(0.0, f64::max) / pooled.objectives;
        let (trial, objective) = (heaviest(|task| task.trial_weight), heaviest(|task| task.objective_weight));
        let seen = tasks.iter().map(|task| task.variance).sum::<f64>() / pooled.objectives.powi(2);
        let size = pooled.mean * (1.0 - pooled.mean) / (seen + UNSEEN_TRIALS * trial.powi(2));
        // Trials are independent, so the true variance is never above `trial * rate * (1 - rate)`.
        Some(Estimate::of(&pooled, size.min(objective.recip()).max(trial.recip())))
    }

    /// The unbiased chance that one of `k` attempts solves an objective. One with fewer attempts counts by all
    /// that it has, which can only understate it; so the intervals reach as high as if it were solved.
    pub fn pass_at(&self, k: usize) -> Option<Estimate> {
        if k == 1 {
            return self.average();
        }
        let picked = |series: &Series| k.min(series.attempts());
        let tasks = || self.tasks.values();
        let pooled = |chance: &dyn Fn(&Series) -> f64| {
            Pooled::of(
                tasks().map(|objectives| (objectives.len() as f64, objectives.values().map(chance).sum())),
            )
        };
        let least = pooled(&|series| series.pass_at(picked(series)))?;
        let most = pooled(&|series| if series.attempts() < k { 1.0 } else { series.pass_at(k) })?;
        // Hoeffding: the mean over all picks varies no more than one over n/k picks that share no attempt.
        let weight = |series: &Series| picked(series) as f64 / series.attempts() as f64;
        let heaviest = tasks().map(|objectives| objectives.values().map(weight).sum()).fold(0.0, f64::max);
        let [least, most] = [least, most].map(|pooled| Estimate::of(&pooled, pooled.objectives / heaviest));
        Some(Estimate {
            rate: least.rate,
            interval: [least.interval[0], most.interval[1]],
            interval_similar_tasks: [least.interval_similar_tasks[0], most.interval_similar_tasks[1]],
        })
    }

    /// Solved in any attempt.
    pub fn best(&self) -> Option<Estimate> {
        self.pass_at(self.counts().map(|count| count.attempts).max()?)
    }
}

impl Estimate {
    /// The trials are worth `size` independent yes-or-no outcomes.
    fn of(pooled: &Pooled, size: f64) -> Self {
        let (rate, task) = (pooled.mean, pooled.concentration);
        let across_tasks = rate * (1.0 - rate) / (pooled.variance() + UNSEEN_TASKS * task.powi(2));
        Self {
            rate,
            interval: clopper_pearson(rate, size),
            interval_similar_tasks: clopper_pearson(rate, across_tasks.max(task.recip()).min(size)),
        }
    }
}

/// The 95% interval of a share of independent events.
pub fn proportion_interval(hits: usize, all: usize) -> Option<[f64; 2]> {
    (all > 0).then(|| clopper_pearson(hits as f64 / all as f64, all as f64))
}

fn clopper_pearson(rate: f64, size: f64) -> [f64; 2] {
    let (solved, unsolved) = (size * rate, size * (1.0 - rate));
    [lower_bound(solved, unsolved).min(rate), (1.0 - lower_bound(unsolved, solved)).max(rate)]
}

fn lower_bound(hits: f64, misses: f64) -> f64 {
    // With no hit there is no such distribution, and the bound is 0.
    Beta::new(hits, misses + 1.0).map_or(0.0, |beta| beta.inverse_cdf(SIGNIFICANCE / 2.0))
}
