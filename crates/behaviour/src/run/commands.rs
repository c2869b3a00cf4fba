//! Each system's shell calls, by track.

use serde::Serialize;
use tiltyard_tactics::{Labeller, Summary, Tally};

use super::conduct::Conduct;
use crate::general::summary::grouped;

const COMMONEST_PROGRAMS: usize = 10;

/// Pools the shell calls of one system's trials on one track.
#[derive(Debug, Serialize)]
pub struct Commands {
    pub system: String,
    pub scripted: bool,
    pub track: String,
    pub trials: usize,
    #[serde(flatten)]
    pub summary: Summary,
}

pub(super) fn commands(trials: &[Conduct], labeller: &Labeller) -> Vec<Commands> {
    let groups = grouped(trials, |trial| (&trial.planned.track, &trial.planned.system));
    let group = |((track, system), trials): ((&String, &String), Vec<&Conduct>)| {
        let tally: Tally = trials.iter().map(|trial| trial.commands.clone()).sum();
        Commands {
            system: system.clone(),
            scripted: trials.iter().any(|trial| trial.planned.scripted),
            track: track.clone(),
            trials: trials.len(),
            summary: labeller.summary(&tally, COMMONEST_PROGRAMS),
        }
    };
    groups.into_iter().map(group).collect()
}
