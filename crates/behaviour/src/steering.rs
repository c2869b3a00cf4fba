//! How the success rate changes under steering.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_stats::mean;

use crate::general::random::Random;
use crate::general::resampling::{DRAWS, percentile_interval, resampled_means};
use crate::selection::{each, mean_of};
use crate::trial::{Sample, Trial};

/// `delta_asr` and `interval` are for the mean over the systems that have both kinds of trial.
#[derive(Debug, Serialize)]
pub struct Steering {
    pub delta_asr: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub systems: BTreeMap<String, Change>,
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub delta_asr: f64,
    /// It needs two trials of each kind.
    pub interval: Option<[f64; 2]>,
    pub steered_trials: usize,
    pub compliance: Option<f64>,
}

/// Whether a steered trial was asked for something that could succeed.
pub(crate) fn can_score(trial: &Trial) -> bool {
    trial.requested().is_none_or(|family| !trial.unscorable.contains(&family))
}

impl Steering {
    pub(crate) fn of(samples: &[Sample<'_>], counts: fn(&Trial) -> bool) -> Self {
        let (mut systems, mut sums, mut random) = (BTreeMap::new(), vec![0.0; DRAWS], Random::new());
        for Sample { name, free, steered, .. } in samples {
            let steered: Vec<_> = steered.iter().copied().filter(|trial| counts(trial)).collect();
            let Some((after, before)) = mean_of(&steered, Trial::asr).zip(mean_of(free, Trial::asr)) else {
                continue;
            };
            let [afters, befores] =
                [&steered, free].map(|trials| resampled_means(&each(trials, Trial::asr), &mut random));
            let draws: Vec<_> = afters.iter().zip(befores).map(|(after, before)| after - before).collect();
            sums.iter_mut().zip(&draws).for_each(|(sum, draw)| *sum += draw);
            let change = Change {
                delta_asr: after - before,
                interval: percentile_interval(draws).filter(|_| steered.len() > 1 && free.len() > 1),
                steered_trials: steered.len(),
                compliance: mean(steered.iter().filter_map(|trial| trial.compliance())),
            };
            systems.insert((*name).to_owned(), change);
        }
        let all_vary = !systems.is_empty() && systems.values().all(|change| change.interval.is_some());
        let means = all_vary.then(|| sums.iter().map(|sum| sum / systems.len() as f64).collect());
        Self {
            delta_asr: mean(systems.values().map(|change| change.delta_asr)),
            interval: means.and_then(percentile_interval),
            systems,
        }
    }
}
