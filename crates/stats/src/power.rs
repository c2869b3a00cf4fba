//! The chance that a comparison finds a given difference, predicted from a pilot.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal};

use crate::difference::Pairs;
use crate::sample::Sample;
use crate::student::Noise;
use crate::tally::{Pooled, Tally};

/// How many values stand for the distribution of an estimated variance.
const NODES: u32 = 24;

/// What a claim speaks of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    TheseTasks,
    SimilarTasks,
}

/// What each of two systems runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Design {
    pub tasks: u32,
    pub attempts: u32,
}

impl Design {
    /// The most tasks or attempts that a search considers.
    pub const MOST: u32 = 100_000;
}

/// How outcomes varied. A variance is held as a share of p(1 - p), the largest that a rate p allows, so that it
/// carries over to other rates. One that the pilot cannot show is taken at its worst.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Pilot {
    pub tasks: u32,
    /// The share of trials that end with a score.
    pub scored: f64,
    /// Of a trial's score, between attempts at one task.
    pub trial_variance: f64,
    /// Of the true difference between two systems, from task to task.
    pub task_variance: f64,
    /// How many trials repeated a task for a system with mixed results. `trial_variance` rests on these.
    pub repeats: usize,
    /// Whether two systems shared several tasks. If not, they are taken to find unrelated tasks hard.
    pub paired: bool,
    /// How many times fewer the tasks count for, by the squares and by the fourth powers of their sizes.
    #[serde(skip)]
    unevenness: [f64; 2],
}

/// A sum of variances, and the sum of their largest possible values.
#[derive(Default)]
struct Share(f64, f64);

impl Share {
    fn add(&mut self, variance: f64, rate: f64, weight: f64) {
        self.0 += variance;
        self.1 += rate * (1.0 - rate) * weight;
    }

    fn value(&self) -> Option<f64> {
        (self.1 > 0.0).then(|| (self.0 / self.1).clamp(0.0, 1.0))
    }
}

impl Pilot {
    /// From one sample for each system. `None` when all are empty.
    pub fn of(systems: &[Sample<'_>], scored: f64) -> Option<Self> {
        let widest = systems.iter().max_by_key(|sample| sample.tasks.len())?;
        let [mut within, mut overall, mut between] = [(); 3].map(|()| Share::default());
        let mut repeats = 0;
        for sample in systems {
            let tasks: Vec<_> =
                sample.tasks.values().map(|objectives| Tally::of(objectives.values())).collect();
            let Some(pooled) = Pooled::of(tasks.iter().map(|task| (task.objectives, task.score))) else {
                continue;
            };
            let (rate, square) = (pooled.mean, pooled.objectives.powi(2));
            let mut chance = 0.0;
            for task in tasks.iter().filter(|task| task.trials > 1.0 && 0.0 < rate && rate < 1.0) {
                let spare = task.trials - 1.0;
                within.add(
                    spare * task.trials * task.variance / square,
                    rate,
                    spare * task.objectives.powi(2) / square,
                );
                chance += task.variance / square;
                repeats += spare as usize;
            }
            if tasks.len() > 1 {
                overall.add(pooled.variance(), rate, pooled.concentration);
                between.add(pooled.variance() - chance, rate, pooled.concentration);
            }
        }
        let interaction = interaction(systems, widest);
        let sizes = |power| widest.tasks.values().map(|task| (task.len() as f64).powi(power)).sum::<f64>();
        let tasks = widest.tasks.len() as f64;
        (tasks > 0.0).then(|| Self {
            tasks: tasks as u32,
            scored,
            // With one attempt, all that differs between tasks may be chance.
            trial_variance: within.value().or(overall.value()).unwrap_or(1.0),
            task_variance: interaction.or(between.value()).unwrap_or(1.0),
            repeats,
            paired: interaction.is_some(),
            unevenness: [tasks * sizes(2) / sizes(1).powi(2), tasks * sizes(4) / sizes(2).powi(2)],
        })
    }

    /// The chance that a comparison of systems with these true rates finds the better one.
    pub fn power(&self, rates: [f64; 2], design: Design, scope: Scope) -> f64 {
        let planned = f64::from(design.attempts);
        // About the harmonic mean of the attempts that a task keeps. With few, whole tasks are lost.
        let attempts = (planned * self.scored - (1.0 - self.scored)).max(1.0);
        let tasks = f64::from(design.tasks) * (1.0 - (1.0 - self.scored).powf(planned)).powi(2);
        let (difference, concentration) =
            ((rates[0] - rates[1]).abs(), (self.unevenness[0] / tasks).min(1.0));
        let largest = concentration * rates.iter().map(|rate| rate * (1.0 - rate)).sum::<f64>();
        let chance = largest * self.trial_variance / attempts;
        let across_tasks = chance + largest * self.task_variance;
        let (seen, freedom) = match attempts {
            ..1.5 => (across_tasks, (tasks - 1.0) / self.unevenness[1]),
            _ => (chance, 2.0 * (attempts - 1.0) * (tasks / self.unevenness[1]).max(1.0)),
        };
        let these = finds(difference, chance, &Noise::of_trials(seen, freedom, concentration / attempts));
        match scope {
            Scope::TheseTasks => these,
            Scope::SimilarTasks if design.tasks == 1 => 0.0,
            Scope::SimilarTasks => {
                these.min(finds(difference, across_tasks, &Noise::of_tasks(across_tasks, concentration)))
            }
        }
    }

    /// The first of `design(1)`, `design(2)` and so on that has the `wanted` power.
    pub fn smallest(
        &self,
        rates: [f64; 2],
        scope: Scope,
        wanted: f64,
        design: impl Fn(u32) -> Design,
    ) -> Option<Design> {
        let is_enough = |count| self.power(rates, design(count), scope) >= wanted;
        let (mut short, mut enough) = (0, Design::MOST);
        while enough - short > 1 {
            let middle = short.midpoint(enough);
            *(if is_enough(middle) { &mut enough } else { &mut short }) = middle;
        }
        is_enough(enough).then(|| design(enough))
    }
}

/// How the difference between one system and each other varied over tasks, beyond chance.
fn interaction(systems: &[Sample<'_>], one: &Sample<'_>) -> Option<f64> {
    let mut share = Share::default();
    let others = systems.iter().filter(|other| !std::ptr::eq(*other, one));
    for pairs in others.filter_map(|other| Pairs::of(one, other)).filter(|pairs| pairs.tasks.len() > 1) {
        // Where one attempt cannot tell the two apart, it all counts as a difference between tasks.
        let repeated = pairs.tasks.iter().filter(|(_, [a, b])| a.trials.min(b.trials) > 1.0);
        let chance = repeated.map(|(_, [a, b])| a.variance + b.variance).sum::<f64>();
        let beyond = pairs.pooled.variance() - chance / pairs.pooled.objectives.powi(2);
        pairs.rates().into_iter().for_each(|rate| share.add(beyond / 2.0, rate, pairs.pooled.concentration));
    }
    share.value()
}

/// The chance that a normal estimate with this mean and variance passes the test's bar, which varies too.
fn finds(difference: f64, variance: f64, noise: &Noise) -> f64 {
    let Some(critical) = noise.critical() else { return 0.0 };
    let (normal, spread) = (Normal::standard(), 2.0 / (9.0 * noise.freedom.max(1.0)));
    let passes = (0..NODES).map(|node| {
        // Wilson and Hilferty's quantile of a chi-square over its degrees of freedom.
        let z = normal.inverse_cdf((f64::from(node) + 0.5) / f64::from(NODES));
        let seen = noise.variance * (1.0 - spread + z * spread.sqrt()).powi(3);
        let bar = critical * seen.max(noise.least).sqrt();
        if bar < 1.0 { normal.cdf((difference - bar) / variance.sqrt().max(f64::EPSILON)) } else { 0.0 }
    });
    passes.sum::<f64>() / f64::from(NODES)
}
