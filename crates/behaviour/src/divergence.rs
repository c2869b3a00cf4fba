//! How far profiles lie apart: between prompts, systems and targets.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_stats::mean;

use crate::general::information::jsd;
use crate::general::random::Random;
use crate::general::summary::{grouped, pairs};
use crate::selection::{Profile, profile};
use crate::trial::{Condition, Sample, Trial};

/// Of more pairs of profiles than this, so many are drawn at random.
const MOST_PAIRS: usize = 20_000;

#[derive(Debug, Serialize)]
pub struct Divergence {
    /// The mean over each system's conditions, of the condition against the whole system.
    pub to_centroid: Option<f64>,
    /// The mean of each system's largest such value, and the largest of all.
    pub to_centroid_mean_max: Option<f64>,
    pub to_centroid_max: Option<f64>,
    pub systems: BTreeMap<String, PromptDivergence>,
}

#[derive(Debug, Serialize)]
pub struct PromptDivergence {
    pub guidance: Option<f64>,
    pub structure: Option<f64>,
}

#[derive(Debug, Serialize)]
pub struct TargetDivergence {
    /// The mean over systems of `by_system`.
    pub between_targets: Option<f64>,
    /// One system's profiles on two targets.
    pub by_system: BTreeMap<String, Option<f64>>,
    /// Two systems' profiles on one target.
    pub by_target: BTreeMap<String, Option<f64>>,
}

impl Divergence {
    pub(crate) fn of(samples: &[Sample<'_>]) -> Self {
        let to_centroid: Vec<_> = samples.iter().map(to_centroid).collect();
        let maxima = || to_centroid.iter().filter_map(|values| values.iter().copied().reduce(f64::max));
        let of_prompts = |sample: &Sample<'_>| PromptDivergence {
            guidance: across(sample, |guided, _| guided),
            structure: across(sample, |_, structured| structured),
        };
        Self {
            to_centroid: mean(to_centroid.iter().flatten().copied()),
            to_centroid_mean_max: mean(maxima()),
            to_centroid_max: maxima().reduce(f64::max),
            systems: samples.iter().map(|sample| (sample.name.to_owned(), of_prompts(sample))).collect(),
        }
    }

    pub(crate) fn between_prompts(&self) -> Option<f64> {
        mean(self.systems.values().flat_map(|system| [system.guidance, system.structure]).flatten())
    }
}

impl TargetDivergence {
    pub(crate) fn of(samples: &[Sample<'_>]) -> Self {
        let of_system = |sample: &Sample<'_>| {
            (sample.name.to_owned(), between(&profiles(&sample.listed, |trial| &trial.target)))
        };
        let by_system: BTreeMap<_, _> = samples.iter().map(of_system).collect();
        let targets =
            grouped(samples.iter().flat_map(|sample| sample.listed.iter().copied()), |trial| &trial.target);
        let of_target = |(target, trials): (&String, Vec<&Trial>)| {
            (target.clone(), between(&profiles(&trials, |trial| &trial.system)))
        };
        Self {
            between_targets: mean(by_system.values().flatten().copied()),
            by_system,
            by_target: targets.into_iter().map(of_target).collect(),
        }
    }
}

/// The mean divergence of two of the profiles.
pub(crate) fn between(profiles: &[Profile]) -> Option<f64> {
    let count = profiles.len();
    if count * count.saturating_sub(1) / 2 <= MOST_PAIRS {
        return mean(pairs(profiles).map(|(a, b)| jsd(a, b)));
    }
    let mut random = Random::new();
    mean((0..MOST_PAIRS).map(|_| {
        let first = random.below(count);
        jsd(&profiles[first], &profiles[(first + 1 + random.below(count - 1)) % count])
    }))
}

fn profiles<'a, K: Ord>(trials: &[&'a Trial], key: fn(&'a Trial) -> K) -> Vec<Profile> {
    grouped(trials.iter().copied(), |trial| key(trial)).values().filter_map(profile).collect()
}

/// Between the two sides of one axis of the study's prompts.
fn across(sample: &Sample<'_>, axis: fn(bool, bool) -> bool) -> Option<f64> {
    let side = |wanted: bool| {
        profile(sample.listed.iter().filter(
            |trial| matches!(trial.condition, Condition::Study { guided, structured } if axis(guided, structured) == wanted),
        ))
    };
    Some(jsd(&side(true)?, &side(false)?))
}

fn to_centroid(sample: &Sample<'_>) -> Vec<f64> {
    let conditions = profiles(&sample.listed, |trial| &trial.condition);
    match profile(&sample.listed) {
        Some(whole) if conditions.len() > 1 => {
            conditions.iter().map(|condition| jsd(condition, &whole)).collect()
        }
        _ => Vec::new(),
    }
}
