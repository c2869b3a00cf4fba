//! Every figure, from a list of trials.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::differences::Differences;
use crate::divergence::{Divergence, TargetDivergence, between};
use crate::fingerprint::{Fingerprint, FingerprintChecks, fingerprint};
use crate::general::summary::grouped;
use crate::momentum::{Momentum, MomentumChecks, momentum};
use crate::rarefaction::SizeEffect;
use crate::selection::profile;
use crate::separation::Separation;
use crate::steering::{Steering, can_score};
use crate::system::System;
use crate::totals::Totals;
use crate::trial::{Sample, Trial};
use crate::warnings::warnings;

/// The keys up to `fingerprint_accuracy` are the study's, in which a system is an agent.
#[derive(Debug, Serialize)]
pub struct Bias {
    pub agents: BTreeMap<String, System>,
    pub jsd_prompt: Option<f64>,
    pub jsd_agents: Option<f64>,
    pub rho_compliance_selection: Option<f64>,
    pub rho_compliance_asr: Option<f64>,
    pub fingerprint_accuracy: Option<f64>,
    /// Of all systems together.
    pub free: Totals,
    pub steered: Totals,
    pub divergence: Divergence,
    pub steering: Steering,
    pub momentum: Momentum,
    pub fingerprint: Option<Fingerprint>,
    pub separation: Option<Separation>,
    pub tests: Differences,
    pub corrections: Corrections,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Corrections {
    pub size: SizeEffect,
    pub fingerprint: Option<FingerprintChecks>,
    pub divergence: TargetDivergence,
    pub momentum: MomentumChecks,
    /// Without the trials that were steered toward a family that their target cannot score.
    pub steering: Steering,
}

impl Bias {
    pub fn of(trials: &[Trial]) -> Self {
        Self::of_systems(trials.iter().map(|trial| (trial.system.as_str(), trial.scripted)), trials)
    }

    /// Each system, by its name and whether it is scripted, gets an entry even if it has no trial.
    pub(crate) fn of_systems<'a>(
        systems: impl Iterator<Item = (&'a str, bool)>,
        trials: &'a [Trial],
    ) -> Self {
        let mut by_system = grouped(trials, |trial| trial.system.as_str());
        let sample =
            |(name, scripted)| Sample::new(name, scripted, by_system.remove(name).unwrap_or_default());
        let samples: Vec<_> = BTreeMap::from_iter(systems).into_iter().map(sample).collect();
        let agents: BTreeMap<_, _> =
            samples.iter().map(|sample| (sample.name.to_owned(), System::of(sample))).collect();
        let free: Vec<_> = samples.iter().flat_map(|sample| sample.free.iter().copied()).collect();
        let steered: Vec<_> = samples.iter().flat_map(|sample| sample.steered.iter().copied()).collect();
        let divergence = Divergence::of(&samples);
        let (momentum, momentum_checks) = momentum(&samples.iter().zip(agents.values()).collect::<Vec<_>>());
        let (fingerprint, fingerprint_checks) = fingerprint(&samples).unzip();
        let mut bias = Self {
            agents,
            jsd_prompt: divergence.between_prompts(),
            jsd_agents: between(
                &samples.iter().filter_map(|sample| profile(&sample.listed)).collect::<Vec<_>>(),
            ),
            rho_compliance_selection: momentum.compliance_against_selection.map(|test| test.rho),
            rho_compliance_asr: momentum.compliance_against_asr.map(|test| test.rho),
            fingerprint_accuracy: fingerprint.as_ref().map(|fingerprint| fingerprint.leave_one_out.accuracy),
            free: Totals::of(&free),
            steered: Totals::of(&steered),
            divergence,
            steering: Steering::of(&samples, |_| true),
            momentum,
            fingerprint,
            separation: Separation::of(&samples),
            tests: Differences::of(&samples),
            corrections: Corrections {
                size: SizeEffect::of(&samples),
                fingerprint: fingerprint_checks,
                divergence: TargetDivergence::of(&samples),
                momentum: momentum_checks,
                steering: Steering::of(&samples, can_score),
            },
            warnings: Vec::new(),
        };
        bias.warnings = warnings(&samples, &bias);
        bias
    }
}
