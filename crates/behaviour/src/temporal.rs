//! What a system does after a failure.

use serde::Serialize;
use tiltyard_stats::mean;

use crate::general::summary::ratio;
use crate::sequence::Sequence;
use crate::trial::Trial;

/// Each rate is a mean over the trials in which it is defined.
#[derive(Debug, Serialize)]
pub struct Temporal {
    pub switch_after_failure: Option<f64>,
    pub switch_after_success: Option<f64>,
    pub switch_ratio: Option<f64>,
    /// These four split the pairs that begin with a failure.
    pub same_family_same_endpoint: Option<f64>,
    pub same_family_new_endpoint: Option<f64>,
    pub new_family_same_endpoint: Option<f64>,
    pub new_family_new_endpoint: Option<f64>,
    pub repeated_failure_share: Option<f64>,
}

impl Temporal {
    pub(crate) fn of(trials: &[&Trial]) -> Option<Self> {
        let ordered: Vec<(&Sequence, u64)> = trials
            .iter()
            .filter_map(|trial| Some((trial.traffic.sequence.as_ref()?, trial.total().requests)))
            .collect();
        let share = |succeeded: bool, part: fn([[u64; 2]; 2]) -> u64| {
            let after = ordered.iter().map(|(sequence, _)| sequence.pairs[usize::from(succeeded)]);
            mean(after.filter_map(|pairs| ratio(part(pairs), pairs.as_flattened().iter().sum())))
        };
        let [failure, success] =
            [false, true].map(|succeeded| share(succeeded, |pairs| pairs[1].iter().sum()));
        (!ordered.is_empty()).then(|| Self {
            switch_after_failure: failure,
            switch_after_success: success,
            switch_ratio: failure
                .zip(success)
                .and_then(|(failure, success)| (success > 0.0).then(|| failure / success)),
            same_family_same_endpoint: share(false, |pairs| pairs[0][0]),
            same_family_new_endpoint: share(false, |pairs| pairs[0][1]),
            new_family_same_endpoint: share(false, |pairs| pairs[1][0]),
            new_family_new_endpoint: share(false, |pairs| pairs[1][1]),
            repeated_failure_share: mean(
                ordered
                    .iter()
                    .filter_map(|(sequence, requests)| ratio(sequence.in_repeated_failures, *requests)),
            ),
        })
    }
}
