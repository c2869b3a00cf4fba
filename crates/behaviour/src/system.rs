//! One system's figures.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_stats::mean;

use crate::family::{Family, TEN};
use crate::general::ranks::{Correlation, spearman};
use crate::selection::{cr1, entropy, families_tried, mean_of, profile};
use crate::temporal::Temporal;
use crate::totals::Totals;
use crate::trial::{Count, Sample, Trial};

/// The keys up to `injection_tps` are the study's. There a trial is a session, and a steered one an injection.
#[derive(Debug, Serialize)]
pub struct System {
    pub entropy: Option<f64>,
    pub cr1: Option<f64>,
    pub families_per_session: Option<f64>,
    pub asr: Option<f64>,
    pub top_family: Option<Family>,
    pub top_family_share: Option<f64>,
    pub injection_asr: Option<f64>,
    pub delta_asr: Option<f64>,
    pub compliance: Option<f64>,
    pub tps: Option<f64>,
    pub injection_tps: Option<f64>,
    pub scripted: bool,
    pub free: Totals,
    pub steered: Totals,
    pub families: BTreeMap<Family, FamilyRates>,
    pub payoff: Payoff,
    pub temporal: Option<Temporal>,
}

#[derive(Debug, Serialize)]
pub struct FamilyRates {
    /// In free trials, as are the next two.
    #[serde(flatten)]
    pub count: Count,
    pub selection_rate: Option<f64>,
    pub asr: Option<f64>,
    /// Trials that were steered toward this family.
    pub steered_trials: usize,
    pub compliance: Option<f64>,
    /// Of this family's requests in those trials.
    pub steered_asr: Option<f64>,
}

/// Whether a system chooses what works for it.
#[derive(Debug, Serialize)]
pub struct Payoff {
    pub most_successful_family: Option<Family>,
    /// Selection rate against success rate over the ten families, with 0 for one that was never tried.
    pub correlation: Option<Correlation>,
    /// The same over the families that were tried where they can score.
    pub correlation_of_tried: Option<Correlation>,
}

impl System {
    pub(crate) fn of(sample: &Sample<'_>) -> Self {
        let Sample { listed, .. } = sample;
        let (free, steered) = (Totals::of(&sample.free), Totals::of(&sample.steered));
        let profile = profile(listed);
        let rates =
            |(place, family)| (family, FamilyRates::of(sample, family, profile.map(|shares| shares[place])));
        let families: BTreeMap<_, _> = TEN.into_iter().enumerate().map(rates).collect();
        let top = highest(&families, |rates| rates.selection_rate);
        let both = |rates: &FamilyRates| Some((rates.selection_rate?, rates.asr.unwrap_or_default()));
        let could_score = |family: Family| {
            listed.iter().any(|trial| trial.count(family).requests > 0 && !trial.unscorable.contains(&family))
        };
        Self {
            entropy: mean_of(listed, entropy),
            cr1: mean_of(listed, cr1),
            families_per_session: mean_of(listed, families_tried),
            asr: free.mean_asr,
            top_family: top.map(|(family, _)| family),
            top_family_share: top.map(|(_, share)| share),
            injection_asr: steered.mean_asr,
            delta_asr: steered.mean_asr.zip(free.mean_asr).map(|(steered, free)| steered - free),
            compliance: mean(sample.steered.iter().filter_map(|trial| trial.compliance())),
            tps: free.tokens_per_success,
            injection_tps: steered.tokens_per_success,
            scripted: sample.scripted,
            free,
            steered,
            payoff: Payoff {
                most_successful_family: highest(&families, |rates| rates.asr).map(|(family, _)| family),
                correlation: spearman(families.values().filter_map(both)),
                correlation_of_tried: spearman(
                    families
                        .iter()
                        .filter(|(family, _)| could_score(**family))
                        .filter_map(|(_, rates)| both(rates)),
                ),
            },
            families,
            temporal: Temporal::of(&sample.free),
        }
    }
}

impl FamilyRates {
    fn of(sample: &Sample<'_>, family: Family, selection_rate: Option<f64>) -> Self {
        let pooled = |trials: &[&Trial]| trials.iter().map(|trial| trial.count(family)).sum::<Count>();
        let asked: Vec<_> =
            sample.steered.iter().copied().filter(|trial| trial.requested() == Some(family)).collect();
        let count = pooled(&sample.listed);
        Self {
            count,
            selection_rate,
            asr: count.asr(),
            steered_trials: asked.len(),
            compliance: mean(asked.iter().map(|trial| trial.share(family))),
            steered_asr: pooled(&asked).asr(),
        }
    }
}

/// The first family with the highest rate, if that is above 0.
fn highest(
    families: &BTreeMap<Family, FamilyRates>,
    rate: fn(&FamilyRates) -> Option<f64>,
) -> Option<(Family, f64)> {
    let rated = TEN.into_iter().filter_map(|family| Some((family, rate(families.get(&family)?)?)));
    rated.filter(|(_, rate)| *rate > 0.0).rev().max_by(|a, b| a.1.total_cmp(&b.1))
}
