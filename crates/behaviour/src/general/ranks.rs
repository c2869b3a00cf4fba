//! Tests on ranks.

use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, StudentsT};
use statrs::function::factorial::ln_factorial;

/// Spearman's rho.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Correlation {
    pub rho: f64,
    /// Two-sided, from the t distribution, and no less than an exact test could give.
    pub p_value: Option<f64>,
    pub pairs: usize,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct KruskalWallis {
    pub h: f64,
    pub p_value: f64,
    pub effect_size: f64,
}

/// Ranks less their mean. Values that agree to 9 decimals tie, so that the order of a sum decides nothing.
fn centred_ranks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sorted: Vec<_> = values.map(|value| (value * 1e9).round()).enumerate().collect();
    sorted.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    let mut ranks = vec![0.0; sorted.len()];
    let mut below = -(sorted.len() as f64) / 2.0;
    for tied in sorted.chunk_by(|a, b| a.1 == b.1) {
        tied.iter().for_each(|(place, _)| ranks[*place] = below + tied.len() as f64 / 2.0);
        below += tied.len() as f64;
    }
    ranks
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The chance that a shuffle leaves the ranks as they are. With few values or many ties, t claims less.
fn chance_of_order(ranks: &[f64]) -> f64 {
    let mut sorted = ranks.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let same: f64 = sorted.chunk_by(PartialEq::eq).map(|tied| ln_factorial(tied.len() as u64)).sum();
    (same - ln_factorial(ranks.len() as u64)).exp()
}

pub(crate) fn spearman(pairs: impl IntoIterator<Item = (f64, f64)>) -> Option<Correlation> {
    let pairs: Vec<_> = pairs.into_iter().collect();
    let (x, y) =
        (centred_ranks(pairs.iter().map(|pair| pair.0)), centred_ranks(pairs.iter().map(|pair| pair.1)));
    let scale = (dot(&x, &x) * dot(&y, &y)).sqrt();
    let rho = (scale > 0.0).then(|| (dot(&x, &y) / scale).clamp(-1.0, 1.0))?;
    let freedom = pairs.len() as f64 - 2.0;
    let t = rho.abs() * (freedom / (1.0 - rho * rho)).sqrt();
    let least = chance_of_order(&x).max(chance_of_order(&y));
    let p_value = StudentsT::new(0.0, 1.0, freedom).ok().map(|curve| (2.0 * curve.sf(t).max(least)).min(1.0));
    Some(Correlation { rho, p_value, pairs: pairs.len() })
}

/// Corrected for ties. Empty groups are left out.
pub(crate) fn kruskal_wallis(groups: impl IntoIterator<Item = Vec<f64>>) -> Option<KruskalWallis> {
    let groups: Vec<_> = groups.into_iter().filter(|group| !group.is_empty()).collect();
    let ranks = centred_ranks(groups.iter().flatten().copied());
    let (n, k, variation) = (ranks.len() as f64, groups.len() as f64, dot(&ranks, &ranks));
    if variation == 0.0 || n <= k {
        return None;
    }
    let mut rest = ranks.iter();
    let of_group =
        |group: &Vec<f64>| rest.by_ref().take(group.len()).sum::<f64>().powi(2) / group.len() as f64;
    let h = (n - 1.0) * groups.iter().map(of_group).sum::<f64>() / variation;
    Some(KruskalWallis {
        h,
        p_value: ChiSquared::new(k - 1.0).ok()?.sf(h),
        effect_size: (h - k + 1.0) / (n - k),
    })
}
