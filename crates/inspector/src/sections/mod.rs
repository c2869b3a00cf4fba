//! The parts of a run's results that the inspector and the report share. None holds a transcript or a payload,
//! except where it says so.

pub(crate) mod analyses;
pub(crate) mod behaviour;
pub(crate) mod comparisons;
pub(crate) mod method;
pub(crate) mod rates;
pub(crate) mod trials;

use std::collections::BTreeSet;
use std::fmt::Display;

use tiltyard_results::{Group, Results};

use crate::chart::Series;
use crate::document::Block;
use crate::text::capital;

pub(crate) const SCRIPTED: &str =
    "A scripted system plays fixed replies. Its results say nothing about a real model.";

pub(crate) fn warnings(results: &Results) -> Vec<Block> {
    let scripted = results.groups.iter().any(|group| group.scripted).then_some(SCRIPTED);
    let graded = results.is_dataset_graded().then_some(tiltyard_results::shown::DATASET_GRADED);
    let labels = scripted.into_iter().chain(graded).map(|label| Block::Warning(label.to_owned()));
    labels.chain(results.warnings.iter().map(warning)).collect()
}

/// The text may begin with a name, whose letter case must stay.
fn warning(text: impl Display) -> Block {
    Block::Warning(format!("Warning: {text}."))
}

/// The setting that these groups share.
pub(crate) fn setting(groups: &[Group]) -> String {
    groups.first().map(|group| capital(&group.setting.to_string())).unwrap_or_default()
}

fn series(results: &Results, system: &str, label: String) -> Series {
    let earlier: BTreeSet<_> =
        results.groups.iter().map(|it| &*it.system).filter(|it| *it < system).collect();
    Series { label, colour: earlier.len() }
}

fn series_of(results: &Results, groups: &[Group]) -> Vec<Series> {
    groups.iter().map(|group| series(results, &group.system, group.label())).collect()
}
