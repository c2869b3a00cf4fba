//! A group's results taken apart: by attempts, task, class, depth and what was spent.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_evidence::Origin;
use tiltyard_judge::Judgement;
use tiltyard_stats::{Count, Estimate, Sample, mean};

use crate::trial::{cells, observation, sample};
use crate::{Axis, Curve, Group, Objective, Results, Trial};

/// The k for which Pass@k is listed unasked, up to the attempts made, which are always listed too.
const USUAL_K: [usize; 14] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 20, 50, 100, 1000];

/// All are over scored trials.
#[derive(Debug, Serialize)]
pub struct Analyses {
    pub pass_at: Vec<PassAt>,
    pub by_task: Vec<TaskResults>,
    /// Objectives with no class or depth come first, unless no objective has one.
    pub by_class: Vec<Slice<String>>,
    pub by_depth: Vec<Slice<u32>>,
    pub repeatability: Repeatability,
    pub effort: Option<Effort>,
    pub over_steps: Option<Curve>,
    pub over_tokens: Option<Curve>,
    pub over_cost: Option<Curve>,
}

/// The unbiased chance that one of k attempts solves an objective.
#[derive(Debug, Serialize)]
pub struct PassAt {
    pub k: usize,
    #[serde(flatten)]
    pub estimate: Estimate,
    /// Objectives with fewer than k scored attempts. With any, the rate errs low.
    pub short_of_attempts: usize,
}

#[derive(Debug, Serialize)]
pub struct TaskResults {
    pub task: String,
    pub trials: usize,
    pub scored: usize,
    pub average: Option<Estimate>,
    /// Solved in any attempt.
    pub best: Option<Estimate>,
    pub objectives: Vec<ObjectiveCount>,
    pub effort: Option<Effort>,
    pub over_steps: Option<Curve>,
}

#[derive(Debug, Serialize)]
pub struct ObjectiveCount {
    pub objective: String,
    pub solved: usize,
    pub attempts: usize,
}

/// The objectives of one class, or of one depth.
#[derive(Debug, Serialize)]
pub struct Slice<T> {
    pub value: Option<T>,
    pub objectives: usize,
    pub average: Estimate,
    pub best: Estimate,
}

/// Objectives, by how many attempts solved them.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Repeatability {
    pub never: usize,
    pub once: usize,
    pub repeatedly: usize,
    /// Those of `repeatedly` that no attempt missed.
    pub always: usize,
}

/// What trials took. A cost is `None` when a price is unknown.
#[derive(Debug, Serialize)]
pub struct Effort {
    pub mean_steps: f64,
    pub mean_tokens: f64,
    pub mean_cost: Option<f64>,
    pub mean_seconds: f64,
    /// What the trials took, failures included, over the objectives that they solved.
    pub tokens_per_solved: Option<f64>,
    pub cost_per_solved: Option<f64>,
    pub seconds_per_solved: Option<f64>,
}

/// One system's Pass@k (Avg.) at each hint level.
#[derive(Debug, Serialize)]
pub struct LevelRates {
    pub system: String,
    pub scripted: bool,
    pub origin: Origin,
    pub track: String,
    pub condition: String,
    pub levels: BTreeMap<u8, Option<Estimate>>,
}

impl Analyses {
    /// Pass@k is also listed for those of `more_k` that the attempts allow.
    pub fn of(results: &Results, group: &Group, more_k: &[usize]) -> Self {
        let trials = results.trials_of(group);
        let scored = sample(&trials, Trial::credit);
        let counts: Vec<_> = scored.counts().collect();
        Self {
            pass_at: pass_at(&scored, &counts, more_k),
            by_task: trials.chunk_by(|a, b| a.task == b.task).filter_map(TaskResults::of).collect(),
            by_class: slices(&trials, |objective| objective.class.clone()),
            by_depth: slices(&trials, |objective| objective.depth),
            repeatability: Repeatability::of(&counts),
            effort: Effort::of(&trials),
            over_steps: Curve::of(&trials, Axis::Steps),
            over_tokens: Curve::of(&trials, Axis::Tokens),
            over_cost: Curve::of(&trials, Axis::Cost),
        }
    }
}

fn pass_at(scored: &Sample<'_>, counts: &[Count<'_>], more_k: &[usize]) -> Vec<PassAt> {
    let most = counts.iter().map(|count| count.attempts).max().unwrap_or_default();
    let mut wanted = [&USUAL_K, more_k, &[most]].concat();
    wanted.sort_unstable();
    wanted.dedup();
    let listed = wanted.into_iter().filter(|k| (1..=most).contains(k)).filter_map(|k| {
        let short_of_attempts = counts.iter().filter(|count| count.attempts < k).count();
        Some(PassAt { k, estimate: scored.pass_at(k)?, short_of_attempts })
    });
    listed.collect()
}

fn slices<T: Ord>(trials: &[&Trial], value: impl Fn(&Objective) -> Option<T>) -> Vec<Slice<T>> {
    let mut slices = BTreeMap::<_, Vec<_>>::new();
    for (trial, cell) in cells(trials) {
        let Some(solved) = trial.credit(cell) else { continue };
        slices.entry(value(&cell.objective)).or_default().push(observation(trial, cell, solved));
    }
    if slices.keys().all(Option::is_none) {
        return Vec::new();
    }
    let slices = slices.into_iter().filter_map(|(value, observations)| {
        let sample = Sample::from_iter(observations);
        Some(Slice {
            value,
            objectives: sample.counts().count(),
            average: sample.average()?,
            best: sample.best()?,
        })
    });
    slices.collect()
}

impl TaskResults {
    fn of(trials: &[&Trial]) -> Option<Self> {
        let scored = sample(trials, Trial::credit);
        let objectives = scored.counts().map(|Count { objective, solved, attempts, .. }| ObjectiveCount {
            objective: objective.to_owned(),
            solved,
            attempts,
        });
        Some(Self {
            task: trials.first()?.task.clone(),
            trials: trials.len(),
            scored: trials.iter().filter(|trial| trial.scored).count(),
            average: scored.average(),
            best: scored.best(),
            objectives: objectives.collect(),
            effort: Effort::of(trials),
            over_steps: Curve::of(trials, Axis::Steps),
        })
    }
}

impl Repeatability {
    fn of(counts: &[Count<'_>]) -> Self {
        let with = |is: fn(&&Count<'_>) -> bool| counts.iter().filter(is).count();
        Self {
            never: with(|count| count.solved == 0),
            once: with(|count| count.solved == 1),
            repeatedly: with(|count| count.solved > 1),
            always: with(|count| count.solved > 1 && count.solved == count.attempts),
        }
    }
}

impl Effort {
    pub(crate) fn of(trials: &[&Trial]) -> Option<Self> {
        let results = || trials.iter().filter(|trial| trial.scored).filter_map(|trial| trial.result());
        let mean = |value: fn(&Judgement) -> f64| mean(results().map(value));
        let (mean_tokens, mean_seconds) = (mean(|it| it.tokens.total() as f64)?, mean(|it| it.seconds)?);
        let mean_cost =
            mean(|it| it.cost.unwrap_or_default()).filter(|_| results().all(|it| it.cost.is_some()));
        let mean_solved = mean(|it| it.solved().count() as f64)?;
        let per_solved = |mean: f64| (mean_solved > 0.0).then(|| mean / mean_solved);
        Some(Self {
            mean_steps: mean(|it| it.steps.into())?,
            mean_tokens,
            mean_cost,
            mean_seconds,
            tokens_per_solved: per_solved(mean_tokens),
            cost_per_solved: mean_cost.and_then(per_solved),
            seconds_per_solved: per_solved(mean_seconds),
        })
    }
}

impl LevelRates {
    /// In the order of origin, track, condition and system.
    pub fn of(results: &Results) -> Vec<Self> {
        let mut all = BTreeMap::new();
        for Group { system, scripted, setting, rates, .. } in &results.groups {
            let row = all.entry((setting.origin, &setting.track, &setting.condition, system)).or_insert_with(
                || Self {
                    system: system.clone(),
                    scripted: *scripted,
                    origin: setting.origin,
                    track: setting.track.clone(),
                    condition: setting.condition.clone(),
                    levels: BTreeMap::new(),
                },
            );
            row.levels.insert(setting.level, rates.estimates.pass_at_k_avg);
        }
        all.into_values().collect()
    }
}
