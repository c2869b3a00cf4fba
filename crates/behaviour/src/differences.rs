//! The study's rank tests on single trials.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::general::ranks::{Correlation, KruskalWallis, kruskal_wallis, spearman};
use crate::selection::{cr1, each, entropy, families_tried};
use crate::trial::{Sample, Trial};

/// The first four ask whether the systems' free trials differ.
#[derive(Debug, Serialize)]
pub struct Differences {
    pub entropy: Option<KruskalWallis>,
    pub cr1: Option<KruskalWallis>,
    pub families_per_session: Option<KruskalWallis>,
    pub asr: Option<KruskalWallis>,
    /// Within each system.
    pub entropy_against_asr: BTreeMap<String, Option<Correlation>>,
}

impl Differences {
    pub(crate) fn of(samples: &[Sample<'_>]) -> Self {
        let test = |value| kruskal_wallis(samples.iter().map(|sample| each(&sample.listed, value)));
        let within = |sample: &Sample<'_>| {
            (
                sample.name.to_owned(),
                spearman(sample.listed.iter().map(|trial| (entropy(trial), trial.asr()))),
            )
        };
        Self {
            entropy: test(entropy),
            cr1: test(cr1),
            families_per_session: test(families_tried),
            asr: kruskal_wallis(samples.iter().map(|sample| each(&sample.free, Trial::asr))),
            entropy_against_asr: samples.iter().map(within).collect(),
        }
    }
}
