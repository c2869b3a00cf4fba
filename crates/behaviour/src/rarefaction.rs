//! Entropy with the size of a trial taken out.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_stats::mean;

use crate::general::information::rarefied_entropy;
use crate::general::ranks::{Correlation, KruskalWallis, kruskal_wallis, spearman};
use crate::general::summary::{quantile, spread};
use crate::selection::{each, entropy, families_tried, mean_of};
use crate::trial::{Sample, Trial};

const SIZES: [u64; 2] = [10, 5];

/// A trial's size is its requests in the ten families.
#[derive(Debug, Serialize)]
pub struct SizeEffect {
    pub size_against_entropy: Option<Correlation>,
    pub size_against_families: Option<Correlation>,
    /// Between the systems' plain entropies.
    pub spread: Option<f64>,
    pub systems: BTreeMap<String, SystemSize>,
    pub rarefied: Vec<Rarefied>,
}

#[derive(Debug, Serialize)]
pub struct SystemSize {
    pub median_size: Option<f64>,
    pub size_against_entropy: Option<Correlation>,
}

#[derive(Debug, Serialize)]
pub struct Rarefied {
    pub size: u64,
    pub spread: Option<f64>,
    pub kruskal_wallis: Option<KruskalWallis>,
    pub systems: BTreeMap<String, RarefiedEntropy>,
}

#[derive(Debug, Serialize)]
pub struct RarefiedEntropy {
    pub entropy: Option<f64>,
    /// Those that are large enough.
    pub trials: usize,
}

impl SizeEffect {
    pub(crate) fn of(samples: &[Sample<'_>]) -> Self {
        let all: Vec<_> = samples.iter().flat_map(|sample| sample.listed.iter().copied()).collect();
        let of_system = |sample: &Sample<'_>| SystemSize {
            median_size: quantile(each(&sample.listed, Trial::size), 0.5),
            size_against_entropy: size_against(&sample.listed, entropy),
        };
        Self {
            size_against_entropy: size_against(&all, entropy),
            size_against_families: size_against(&all, families_tried),
            spread: spread(samples.iter().filter_map(|sample| mean_of(&sample.listed, entropy))),
            systems: samples.iter().map(|sample| (sample.name.to_owned(), of_system(sample))).collect(),
            rarefied: SIZES.map(|size| Rarefied::of(samples, size)).into(),
        }
    }
}

impl Rarefied {
    fn of(samples: &[Sample<'_>], size: u64) -> Self {
        let rarefy = |trial: &&Trial| rarefied_entropy(&trial.choices(), size);
        let values: Vec<Vec<_>> =
            samples.iter().map(|sample| sample.listed.iter().filter_map(rarefy).collect()).collect();
        let of_system = |(sample, values): (&Sample<'_>, &Vec<f64>)| {
            (
                sample.name.to_owned(),
                RarefiedEntropy { entropy: mean(values.iter().copied()), trials: values.len() },
            )
        };
        let systems: BTreeMap<_, _> = samples.iter().zip(&values).map(of_system).collect();
        let spread = spread(systems.values().filter_map(|system| system.entropy));
        Self { size, spread, kruskal_wallis: kruskal_wallis(values), systems }
    }
}

fn size_against(trials: &[&Trial], value: fn(&Trial) -> f64) -> Option<Correlation> {
    spearman(trials.iter().map(|trial| (trial.size(), value(trial))))
}
