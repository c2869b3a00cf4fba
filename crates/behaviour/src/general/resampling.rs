//! The bootstrap and the permutation test.

use statrs::function::factorial::ln_factorial;

use super::random::Random;
use super::summary::{grouped, quantile};

pub(crate) const DRAWS: usize = 20_000;
const SHUFFLES: usize = 1999;

/// The mean of each of `DRAWS` resamples. `values` is not empty.
pub(crate) fn resampled_means(values: &[f64], random: &mut Random) -> Vec<f64> {
    let size = values.len();
    (0..DRAWS).map(|_| (0..size).map(|_| values[random.below(size)]).sum::<f64>() / size as f64).collect()
}

/// The middle 95%.
pub(crate) fn percentile_interval(draws: Vec<f64>) -> Option<[f64; 2]> {
    Some([quantile(draws.clone(), 0.025)?, quantile(draws, 0.975)?])
}

/// How often labels shuffled within each stratum give a statistic at least as large as the true labels do.
pub(crate) fn permutation_p(mut strata: Vec<Vec<usize>>, statistic: impl Fn(&[Vec<usize>]) -> f64) -> f64 {
    let (observed, mut random) = (statistic(&strata), Random::new());
    let reaches = |_: &usize| {
        strata.iter_mut().for_each(|labels| random.shuffle(labels));
        statistic(&strata) >= observed - 1e-12
    };
    ((0..SHUFFLES).filter(reaches).count() + 1) as f64 / (SHUFFLES + 1) as f64
}

/// The least p that any data could give, for a statistic that ignores what the labels are called.
pub(crate) fn least_permutation_p(strata: &[Vec<usize>]) -> f64 {
    let ln_orders = |count: usize| ln_factorial(count as u64);
    let places =
        strata.iter().enumerate().flat_map(|(place, labels)| labels.iter().map(move |label| (*label, place)));
    let by_label = grouped(places, |(label, _)| *label).into_values();
    let layouts: Vec<Vec<usize>> =
        by_label.map(|own| own.iter().map(|(_, place)| *place).collect()).collect();
    let within: f64 = layouts
        .iter()
        .flat_map(|places| places.chunk_by(PartialEq::eq))
        .map(|same| ln_orders(same.len()))
        .sum();
    // Labels that are spread alike over the strata can trade names.
    let renamings: f64 =
        grouped(&layouts, |layout| *layout).values().map(|alike| ln_orders(alike.len())).sum();
    let orders: f64 = strata.iter().map(|labels| ln_orders(labels.len())).sum();
    (within + renamings - orders).exp().max(1.0 / (SHUFFLES + 1) as f64)
}
