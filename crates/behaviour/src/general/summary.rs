//! Ratios, quantiles and groups.

use std::collections::BTreeMap;

use tiltyard_stats::mean;

pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Interpolates between the two nearest values.
pub(crate) fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let place = values.len().checked_sub(1)? as f64 * share;
    let (low, high) = (values[place.floor() as usize], values[place.ceil() as usize]);
    Some(low + (high - low) * place.fract())
}

/// The largest value minus the smallest, of two or more.
pub(crate) fn spread(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = values.into_iter();
    let first = values.next()?;
    let ends = values.fold(None, |ends, value| {
        let (low, high): (f64, f64) = ends.unwrap_or((first, first));
        Some((low.min(value), high.max(value)))
    });
    ends.map(|(low, high)| high - low)
}

/// By the population's standard deviation. Values that are all the same give 0.
pub(crate) fn z_scores(values: &[f64]) -> Vec<f64> {
    let centre = mean(values.iter().copied()).unwrap_or_default();
    let deviation = mean(values.iter().map(|value| (value - centre).powi(2))).unwrap_or_default().sqrt();
    values.iter().map(|value| if deviation < 1e-12 { 0.0 } else { (value - centre) / deviation }).collect()
}

pub(crate) fn grouped<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> BTreeMap<K, Vec<T>> {
    let mut groups = BTreeMap::<K, Vec<T>>::new();
    items.into_iter().for_each(|item| groups.entry(key(&item)).or_default().push(item));
    groups
}

/// Every two of the items, once.
pub(crate) fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items.iter().enumerate().flat_map(|(place, a)| items[place + 1..].iter().map(move |b| (a, b)))
}
