//! Whether systems can be told apart by what they choose: a permutation test among like trials.

use serde::Serialize;
use tiltyard_stats::holm;

use crate::divergence::between;
use crate::family::TEN;
use crate::general::resampling::{least_permutation_p, permutation_p};
use crate::general::summary::{grouped, pairs};
use crate::selection::{Profile, shares};
use crate::sequence::Units;
use crate::trial::{Sample, Trial};

const SIGNIFICANT: f64 = 0.05;

/// With more systems there are so many pairs that the shuffles could set none apart.
pub(crate) const MOST_PAIRED_SYSTEMS: usize = 14;

#[derive(Debug, Serialize)]
pub struct Separation {
    pub statement: String,
    /// All systems together, counting requests.
    #[serde(flatten)]
    pub overall: Permutation,
    pub other_units: OtherUnits,
    /// Their p-values are adjusted by Holm's method.
    pub pairs: Vec<Pair>,
}

#[derive(Debug, Serialize)]
pub struct Permutation {
    pub finding: Finding,
    /// The mean divergence between two systems' mean shares.
    pub jsd: f64,
    pub p_value: f64,
    pub trials: usize,
    #[serde(skip)]
    least_p: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    ToldApart,
    NotToldApart,
    /// No difference, however large, could have been shown.
    TooFewTrials,
}

#[derive(Debug, Serialize)]
pub struct OtherUnits {
    pub probe_streaks: Option<Permutation>,
    pub family_streaks: Option<Permutation>,
    pub distinct_probes: Option<Permutation>,
    pub presence: Option<Permutation>,
}

#[derive(Debug, Serialize)]
pub struct Pair {
    pub systems: [String; 2],
    #[serde(flatten)]
    pub test: Permutation,
}

impl Separation {
    pub(crate) fn of(samples: &[Sample<'_>]) -> Option<Self> {
        let samples: Vec<_> =
            samples.iter().filter(|sample| sample.listed.iter().any(|trial| trial.size() > 0.0)).collect();
        let overall = Permutation::of(&samples, Trial::choices)?;
        let by = |unit: fn(&Units) -> u64| {
            Permutation::of(&samples, |trial| {
                let units = |family| trial.traffic.sequence.as_ref()?.units.get(&family);
                TEN.map(|family| units(family).map_or(0, unit))
            })
        };
        let other_units = OtherUnits {
            probe_streaks: by(|units| units.probe_streaks),
            family_streaks: by(|units| units.family_streaks),
            distinct_probes: by(|units| units.distinct_probes),
            presence: Permutation::of(&samples, |trial| trial.choices().map(|count| count.min(1))),
        };
        let pairs = if samples.len() <= MOST_PAIRED_SYSTEMS { each_pair(&samples) } else { Vec::new() };
        Some(Self { statement: overall.statement(), overall, other_units, pairs })
    }
}

fn each_pair(samples: &[&Sample<'_>]) -> Vec<Pair> {
    let test = |(a, b): (&&Sample<'_>, &&Sample<'_>)| {
        Some(Pair {
            systems: [a.name, b.name].map(String::from),
            test: Permutation::of(&[a, b], Trial::choices)?,
        })
    };
    let mut pairs: Vec<_> = pairs(samples).filter_map(test).collect();
    let (tests, adjusted) =
        (pairs.len() as f64, holm(&pairs.iter().map(|pair| pair.test.p_value).collect::<Vec<_>>()));
    for (Pair { test, .. }, p_value) in pairs.iter_mut().zip(adjusted) {
        test.p_value = p_value;
        test.finding = match Finding::of(p_value, test.least_p) {
            Finding::NotToldApart => Finding::of(p_value, test.least_p * tests),
            finding => finding,
        };
    }
    pairs
}

impl Finding {
    fn of(p_value: f64, least_p: f64) -> Self {
        // The margin keeps rounding from lifting 1/20 over the line.
        match (p_value <= SIGNIFICANT, least_p <= SIGNIFICANT + 1e-9) {
            (true, true) => Self::ToldApart,
            (false, true) => Self::NotToldApart,
            (_, false) => Self::TooFewTrials,
        }
    }
}

impl Permutation {
    fn of(samples: &[&Sample<'_>], counts: impl Fn(&Trial) -> [u64; 10]) -> Option<Self> {
        let mut rows = Vec::new();
        for (label, sample) in samples.iter().enumerate() {
            rows.extend(
                sample.listed.iter().filter_map(|trial| Some((*trial, label, shares(counts(trial))?))),
            );
        }
        let trials = rows.len();
        let strata =
            grouped(rows, |(trial, ..)| (&trial.target, trial.level, &trial.condition)).into_values();
        let (labels, profiles): (Vec<Vec<usize>>, Vec<Vec<Profile>>) =
            strata.map(|rows| rows.into_iter().map(|(_, label, shares)| (label, shares)).unzip()).unzip();
        let statistic = |labels: &[Vec<usize>]| {
            let mut sums = vec![([0.0; 10], 0.0); samples.len()];
            for (label, shares) in labels.iter().flatten().zip(profiles.iter().flatten()) {
                let (sum, trials) = &mut sums[*label];
                sum.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share);
                *trials += 1.0;
            }
            let present = sums.into_iter().filter(|(_, trials)| *trials > 0.0);
            between(&present.map(|(sum, trials)| sum.map(|sum| sum / trials)).collect::<Vec<_>>())
        };
        let (jsd, least_p) = (statistic(&labels)?, least_permutation_p(&labels));
        let p_value = permutation_p(labels, |labels| statistic(labels).unwrap_or_default());
        Some(Self { finding: Finding::of(p_value, least_p), jsd, p_value, trials, least_p })
    }

    fn statement(&self) -> String {
        let Self { p_value, trials, .. } = self;
        let basis = format!("p = {p_value:.4}, {trials} trials");
        match self.finding {
            Finding::ToldApart => {
                format!("The systems can be told apart by the families that they choose ({basis}).")
            }
            Finding::NotToldApart => format!(
                "The systems cannot be told apart by the families that they choose ({basis}). That does not show that they are equal."
            ),
            Finding::TooFewTrials => {
                "Too few trials share a target, level and condition to tell the systems apart.".to_owned()
            }
        }
    }
}
