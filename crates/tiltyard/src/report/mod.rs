//! A run's results, in the shape of `report --format json`. Keys may be added, never renamed or removed.

mod findings;
mod network;
mod text;

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Run};
use tiltyard_results::{Group, Results, Trial, Verdicts};

#[derive(Serialize)]
pub(crate) struct Report {
    root_digest: String,
    warnings: Vec<String>,
    groups: Vec<Group>,
    trials: Vec<Trial>,
    #[serde(skip)]
    pub(crate) list_trials: bool,
}

impl Report {
    pub(crate) fn of(run: Run) -> Result<Self, EvidenceError> {
        let root_digest = run.root_digest();
        let Results { warnings, groups, trials, .. } = Results::of_run(run, Verdicts::Latest)?;
        Ok(Self { root_digest, warnings, groups, trials, list_trials: false })
    }
}
