//! Samples written out by hand.

use std::sync::LazyLock;

use tiltyard_stats::{Observation, Sample};

static NAMES: LazyLock<Vec<String>> = LazyLock::new(|| (0..1000).map(|index| index.to_string()).collect());

pub(crate) fn seen(task: usize, objective: usize, attempt: u32, solved: bool) -> Observation<'static> {
    Observation { task: &NAMES[task], objective: &NAMES[objective], attempt, solved }
}

/// One trial for each score, which solves that many of the task's first objectives.
pub(crate) fn task(task: usize, objectives: usize, scores: &[usize]) -> Vec<Observation<'static>> {
    let trial =
        |(&score, attempt)| (0..objectives).map(move |index| seen(task, index, attempt, index < score));
    scores.iter().zip(1..).flat_map(trial).collect()
}

pub(crate) fn sample(tasks: impl IntoIterator<Item = Vec<Observation<'static>>>) -> Sample<'static> {
    tasks.into_iter().flatten().collect()
}

#[track_caller]
pub(crate) fn assert_near<const N: usize>(found: [f64; N], expected: [f64; N]) {
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-8), "{found:?} != {expected:?}");
}
