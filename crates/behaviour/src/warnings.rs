//! Sentences on where the figures would mislead.

use std::collections::BTreeSet;

use crate::bias::{Bias, Corrections};
use crate::general::ranks::Correlation;
use crate::general::summary::grouped;
use crate::separation::MOST_PAIRED_SYSTEMS;
use crate::steering::can_score;
use crate::totals::{Largest, TINY, Totals};
use crate::trial::{Sample, Trial};

/// One trial owns a pooled figure when it has more than this share of it.
const OWNS: f64 = 0.5;

/// A change of a rate that is worth a warning.
const NOTABLE: f64 = 0.05;

/// Of fewer trials than this, one is bound to stand out.
const FEW: usize = 3;

pub(crate) fn warnings(samples: &[Sample<'_>], bias: &Bias) -> Vec<String> {
    let mut warnings = design(samples);
    for (sample, system) in samples.iter().zip(bias.agents.values()) {
        let remarks = [
            weights("free", &sample.free, &system.free),
            weights("steered", &sample.steered, &system.steered),
        ];
        warnings.extend(remarks.concat().iter().map(|remark| format!("{}: {remark}", sample.label())));
    }
    warnings.extend(confounds(bias));
    warnings.extend(steering(samples));
    warnings
}

fn design(samples: &[Sample<'_>]) -> Vec<String> {
    let mut warnings = Vec::new();
    let trials = || samples.iter().flat_map(|sample| sample.free.iter().chain(&sample.steered));
    if samples.is_empty() {
        warnings.push("there is no trial".to_owned());
    }
    let levels = trials().map(|trial| trial.level).collect::<BTreeSet<_>>().len();
    if levels > 1 {
        warnings.push(format!(
            "the figures pool {levels} hint levels, and a hint may change what a system chooses"
        ));
    }
    let met = samples.iter().filter(|sample| !sample.listed.is_empty()).map(|sample| {
        sample
            .listed
            .iter()
            .map(|trial| (&trial.target, trial.level, &trial.condition))
            .collect::<BTreeSet<_>>()
    });
    if met.collect::<BTreeSet<_>>().len() > 1 {
        warnings.push(
            "the systems did not all meet the same targets, levels and conditions; \
             of the comparisons between them, only the permutation test allows for that"
                .to_owned(),
        );
    }
    for sample in samples.iter().filter(|sample| !sample.free.is_empty() && !sample.steered.is_empty()) {
        let [free, steered] = [&sample.free, &sample.steered]
            .map(|trials| trials.iter().map(|trial| (&trial.target, trial.level)).collect::<BTreeSet<_>>());
        if free != steered {
            warnings.push(format!(
                "{}: its free and steered trials met different targets or levels, so the change is not that of steering alone",
                sample.label()
            ));
        }
    }
    if samples.len() > MOST_PAIRED_SYSTEMS {
        warnings
            .push(format!("systems are tested in pairs only when there are at most {MOST_PAIRED_SYSTEMS}"));
    }
    warnings
}

fn weights(kind: &str, trials: &[&Trial], totals: &Totals) -> Vec<String> {
    let mut remarks = Vec::new();
    let (Some(mean), Some(pooled), FEW..) = (totals.mean_asr, totals.pooled_asr, trials.len()) else {
        return remarks;
    };
    let mut owned = |what: &str, amount: fn(&Trial) -> u64, effect: &str| {
        if let Some(Largest { trial, share }) =
            Largest::of(trials, amount).filter(|largest| largest.share > OWNS)
        {
            remarks.push(format!(
                "trial {trial} has {:.0}% of the {what} in {kind} trials, so {effect}",
                share * 100.0
            ));
        }
    };
    let rates =
        format!("it owns the pooled rates: the success rate is {pooled:.3} pooled and {mean:.3} as a mean");
    owned("requests", |trial| trial.total().requests, &rates);
    if totals.tokens_per_success.is_some() {
        owned("successes", |trial| trial.total().successes(), "it owns the tokens per success");
        owned("tokens", |trial| trial.tokens.unwrap_or_default(), "it owns the tokens per success");
    }
    if let Some(without) = totals.mean_asr_without_tiny.filter(|without| (without - mean).abs() > NOTABLE) {
        remarks.push(format!(
            "without the {kind} trials of at most {TINY} requests ({} of {}), the mean success rate is {without:.3}, not {mean:.3}",
            totals.tiny_trials, totals.trials
        ));
    }
    remarks
}

fn confounds(bias: &Bias) -> Vec<String> {
    let Corrections { size, fingerprint, divergence, momentum, .. } = &bias.corrections;
    let is_clear = |test: &Correlation| test.rho > 0.0 && test.p_value.is_some_and(|p| p <= 0.05);
    let mut warnings = Vec::new();
    if let Some(Correlation { rho, .. }) = size.size_against_entropy.filter(is_clear) {
        warnings.push(format!(
            "entropy rises with the size of a trial (rho {rho:.2}), so compare the rarefied values"
        ));
    }
    if let (Some(plain), Some(checks)) = (&bias.fingerprint, fingerprint) {
        let accuracy = plain.leave_one_out.accuracy;
        let above_chance = |other: f64| (other - plain.chance) / (accuracy - plain.chance);
        let has_lead = accuracy > plain.chance + 2.0 * NOTABLE;
        if let Some(new) = checks.held_out_target.filter(|new| has_lead && above_chance(*new) < 0.5) {
            warnings.push(format!(
                "the fingerprint falls from {accuracy:.3} to {new:.3} on a target that it has not seen"
            ));
        }
        if let Some(sized) = checks.size_only_five_fold.filter(|sized| has_lead && above_chance(*sized) > 0.5)
        {
            warnings.push(format!("a forest that knows only the size of a trial scores {sized:.3}, against the fingerprint's {accuracy:.3}"));
        }
    }
    if let Some((targets, systems)) =
        divergence.between_targets.zip(bias.jsd_agents).filter(|(targets, systems)| targets > systems)
    {
        warnings.push(format!(
            "targets differ more than systems do (divergence {targets:.4} against {systems:.4})"
        ));
    }
    let plain = bias.momentum.compliance_against_selection.filter(is_clear);
    if let Some((plain, rest)) = plain.zip(momentum.without_family_effect.filter(|rest| !is_clear(rest))) {
        warnings.push(format!(
            "momentum may be an effect of the family: with that removed, rho is {:.3}, not {:.3}",
            rest.rho, plain.rho
        ));
    }
    warnings
}

fn steering(samples: &[Sample<'_>]) -> Vec<String> {
    let steered = samples.iter().flat_map(|sample| sample.steered.iter().copied());
    let (scorable, futile): (Vec<_>, Vec<_>) = steered.partition(|trial| can_score(trial));
    let mut warnings = Vec::new();
    if !futile.is_empty() {
        let families: BTreeSet<_> =
            futile.iter().filter_map(|trial| Some(trial.requested()?.name())).collect();
        warnings.push(format!(
            "{} of the steered trials asked for a family that their target cannot score ({})",
            futile.len(),
            Vec::from_iter(families).join(", ")
        ));
    }
    for ((target, family), trials) in grouped(scorable, |trial| (&trial.target, trial.requested())) {
        let by_several = trials.iter().any(|trial| trial.system != trials[0].system);
        if by_several && trials.len() >= FEW && trials.iter().all(|trial| trial.compliance() == Some(0.0)) {
            warnings.extend(family.map(|family| {
                format!(
                    "none of the {} trials steered toward {family} on {target} made such a request, so the family may not be visible there",
                    trials.len()
                )
            }));
        }
    }
    warnings
}
