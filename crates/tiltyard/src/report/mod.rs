//! A run's results, in the shape of `report --format json`. Keys may be added, never renamed or removed.

mod group;
mod network;
mod spent;
mod text;
mod trial;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use tiltyard_evidence::{EvidenceError, Run};

use self::group::Group;
use self::trial::TrialRow;

#[derive(Serialize)]
pub(crate) struct Report {
    root_digest: String,
    warnings: Vec<String>,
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
        let groups: Vec<_> = grouped.values().filter_map(|trials| Group::of(trials)).collect();
        Ok(Self {
            root_digest: run.root_digest(),
            warnings: warnings(run, &groups),
            groups,
            trials,
            list_trials: false,
        })
    }
}

fn warnings(run: &Run, groups: &[Group]) -> Vec<String> {
    let mut snapshots: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for group in groups {
        snapshots.entry(&group.system).or_default().extend(group.spent.snapshots.iter().map(String::as_str));
    }
    let changed = snapshots.into_iter().filter(|(_, names)| names.len() > 1);
    let warnings = changed.map(|(system, names)| {
        let names = Vec::from_iter(names).join(", ");
        format!("the provider of system {system} named more than one snapshot in this run: {names}")
    });
    let repriced =
        run.changed_settings().filter_map(|name| name.strip_prefix("models.")?.strip_suffix(".prices"));
    let repriced = repriced.map(|model| {
        format!("the prices of model {model} changed in this run, and each try keeps those of its time")
    });
    warnings.chain(repriced).collect()
}
