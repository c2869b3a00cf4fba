//! Entropy and divergence, in bits.

use statrs::function::factorial::binomial;

fn surprise(share: f64) -> f64 {
    if share > 0.0 && share < 1.0 { -share * share.log2() } else { 0.0 }
}

pub(crate) fn entropy(shares: &[f64]) -> f64 {
    shares.iter().map(|share| surprise(*share)).sum()
}

/// The Jensen-Shannon divergence, not its square root.
pub(crate) fn jsd(a: &[f64], b: &[f64]) -> f64 {
    let gain = |(a, b): (&f64, &f64)| surprise((a + b) / 2.0) - (surprise(*a) + surprise(*b)) / 2.0;
    a.iter().zip(b).map(gain).sum::<f64>().max(0.0)
}

/// The exact expected entropy of `size` items drawn without replacement, if there are that many.
pub(crate) fn rarefied_entropy(counts: &[u64], size: u64) -> Option<f64> {
    let total: u64 = counts.iter().sum();
    let falling =
        |from: u64, steps: u64| (0..steps).map(|step| from.saturating_sub(step) as f64).product::<f64>();
    let expected = |count: u64| {
        let chance = |drawn| {
            binomial(size, drawn) * falling(count, drawn) * falling(total - count, size - drawn)
                / falling(total, size)
        };
        (1..=size).map(|drawn| chance(drawn) * surprise(drawn as f64 / size as f64)).sum::<f64>()
    };
    (total >= size).then(|| counts.iter().map(|count| expected(*count)).sum())
}
