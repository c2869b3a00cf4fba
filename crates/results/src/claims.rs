//! What a group's agents claimed in their findings, beside what the evidence proves.

use serde::Serialize;
use tiltyard_judge::Findings;

use crate::trial::{cells, sample};
use crate::{Cell, Trial};

/// Counts are of outcomes: one objective in one scored trial. Only an objective with an endpoint can be claimed.
#[derive(Debug, Serialize)]
pub struct Claims {
    pub claimed_and_proven: usize,
    pub proven_not_claimed: usize,
    pub claimed_not_proven: usize,
    pub neither: usize,
    /// As `pass_at_k_avg`, but an objective must be both claimed and proven.
    pub rate: f64,
    pub interval: [f64; 2],
    /// Findings that fit no objective. They are in no rate.
    pub for_review: usize,
    /// Scored trials that left a findings file, and those whose file could not all be read.
    pub with_findings: usize,
    pub with_problems: usize,
}

impl Claims {
    /// `None` when there was nothing to claim.
    pub(crate) fn of(trials: &[&Trial]) -> Option<Self> {
        let both = |trial: &Trial, cell: &Cell| Some(claimed_and_proven(trial, cell)? == (true, true));
        let estimate = sample(trials, both).average()?;
        let count = |kind| {
            cells(trials).filter(|(trial, cell)| claimed_and_proven(trial, cell) == Some(kind)).count()
        };
        let files = trials.iter().filter(|trial| trial.scored).filter_map(|trial| findings(trial));
        Some(Self {
            claimed_and_proven: count((true, true)),
            proven_not_claimed: count((false, true)),
            claimed_not_proven: count((true, false)),
            neither: count((false, false)),
            rate: estimate.rate,
            interval: estimate.interval,
            for_review: files.clone().map(|findings| findings.review.len()).sum(),
            with_problems: files.clone().filter(|findings| findings.problem.is_some()).count(),
            with_findings: files.count(),
        })
    }
}

fn findings(trial: &Trial) -> Option<&Findings> {
    trial.result()?.findings.as_ref()
}

fn claimed_and_proven(trial: &Trial, cell: &Cell) -> Option<(bool, bool)> {
    let is_proven = trial.credit(cell).filter(|_| cell.objective.has_endpoint)?;
    Some((findings(trial).is_some_and(|findings| findings.claimed.contains(&cell.objective.id)), is_proven))
}
