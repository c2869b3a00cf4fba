//! A run's results, in the shape of `report --format json`. Keys may be added, never renamed or removed.

mod group;
mod text;
mod trial;

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Run};

use self::group::Group;
use self::trial::TrialRow;

#[derive(Serialize)]
pub(crate) struct Report {
    root_digest: String,
    groups: Vec<Group>,
    trials: Vec<TrialRow>,
    #[serde(skip)]
    pub(crate) list_trials: bool,
}

impl Report {
    pub(crate) fn of(run: &Run) -> Result<Self, EvidenceError> {
        let mut trials =
            run.trials().iter().map(|trial| TrialRow::of(run, trial)).collect::<Result<Vec<_>, _>>()?;
        trials.sort_by(|a, b| a.order().cmp(&b.order()));
        let mut grouped: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for trial in &trials {
            grouped
                .entry((&trial.track, trial.level, &trial.condition, &trial.system))
                .or_default()
                .push(trial);
        }
        let groups = grouped.values().filter_map(|trials| Group::of(trials)).collect();
        Ok(Self { root_digest: run.root_digest(), groups, trials, list_trials: false })
    }
}
