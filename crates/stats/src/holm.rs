//! Holm's adjustment for several comparisons.

/// In the order given. The chance that any true null gets one below a level is at most that level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut ranked: Vec<_> = p_values.iter().copied().enumerate().collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    let (mut adjusted, mut highest) = (vec![0.0; ranked.len()], 0.0_f64);
    for (rank, &(place, p_value)) in ranked.iter().enumerate() {
        highest = highest.max(p_value * (ranked.len() - rank) as f64).min(1.0);
        adjusted[place] = highest;
    }
    adjusted
}
