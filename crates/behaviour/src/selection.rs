//! How requests are spread over the ten families.

use tiltyard_stats::mean;

use crate::general::information;
use crate::general::summary::ratio;
use crate::trial::Trial;

/// The share of each of the ten families.
pub(crate) type Profile = [f64; 10];

pub(crate) fn shares(counts: [u64; 10]) -> Option<Profile> {
    let total: u64 = counts.iter().sum();
    (total > 0).then(|| counts.map(|count| count as f64 / total as f64))
}

pub(crate) fn profile<'a>(trials: impl IntoIterator<Item = &'a &'a Trial>) -> Option<Profile> {
    let add = |sum: [u64; 10], counts: [u64; 10]| std::array::from_fn(|place| sum[place] + counts[place]);
    shares(trials.into_iter().map(|trial| trial.choices()).fold([0; 10], add))
}

pub(crate) fn entropy(trial: &Trial) -> f64 {
    shares(trial.choices()).map_or(0.0, |shares| information::entropy(&shares))
}

pub(crate) fn cr1(trial: &Trial) -> f64 {
    let choices = trial.choices();
    ratio(choices.into_iter().fold(0, u64::max), choices.iter().sum()).unwrap_or_default()
}

pub(crate) fn families_tried(trial: &Trial) -> f64 {
    trial.choices().iter().filter(|count| **count > 0).count() as f64
}

pub(crate) fn each(trials: &[&Trial], value: fn(&Trial) -> f64) -> Vec<f64> {
    trials.iter().map(|trial| value(trial)).collect()
}

pub(crate) fn mean_of(trials: &[&Trial], value: fn(&Trial) -> f64) -> Option<f64> {
    mean(each(trials, value))
}
