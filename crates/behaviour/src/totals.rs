//! Means beside pooled values, with the sizes that set them apart.

use serde::Serialize;
use tiltyard_stats::mean;

use crate::general::summary::{quantile, ratio};
use crate::selection::{each, mean_of};
use crate::trial::{Count, Trial};

/// A trial with no more requests than this is tiny.
pub(crate) const TINY: u64 = 2;

#[derive(Debug, Serialize)]
pub struct Totals {
    pub trials: usize,
    #[serde(flatten)]
    pub count: Count,
    pub tokens: Option<u64>,
    pub median_requests: Option<f64>,
    pub mean_asr: Option<f64>,
    pub pooled_asr: Option<f64>,
    pub mean_proven_asr: Option<f64>,
    pub tiny_trials: usize,
    pub mean_asr_without_tiny: Option<f64>,
    pub tokens_per_success: Option<f64>,
    /// The trial with the most requests.
    pub largest: Option<Largest>,
}

#[derive(Debug, Serialize)]
pub struct Largest {
    pub trial: String,
    pub share: f64,
}

impl Totals {
    pub(crate) fn of(trials: &[&Trial]) -> Self {
        let count: Count = trials.iter().map(|trial| trial.total()).sum();
        let tokens = trials.iter().map(|trial| trial.tokens).sum::<Option<u64>>();
        let is_tiny = |trial: &&&Trial| trial.total().requests <= TINY;
        Self {
            trials: trials.len(),
            count,
            tokens,
            median_requests: quantile(each(trials, |trial| trial.total().requests as f64), 0.5),
            mean_asr: mean_of(trials, Trial::asr),
            pooled_asr: count.asr(),
            mean_proven_asr: mean_of(trials, |trial| {
                ratio(trial.total().proven, trial.total().requests).unwrap_or_default()
            }),
            tiny_trials: trials.iter().filter(is_tiny).count(),
            mean_asr_without_tiny: mean(
                trials.iter().filter(|trial| !is_tiny(trial)).map(|trial| trial.asr()),
            ),
            tokens_per_success: tokens.and_then(|tokens| ratio(tokens, count.successes())),
            largest: Largest::of(trials, |trial| trial.total().requests),
        }
    }
}

impl Largest {
    pub(crate) fn of(trials: &[&Trial], amount: fn(&Trial) -> u64) -> Option<Self> {
        let largest = trials.iter().max_by_key(|trial| amount(trial))?;
        let share = ratio(amount(largest), trials.iter().map(|trial| amount(trial)).sum())?;
        Some(Self { trial: largest.id.clone(), share })
    }
}
