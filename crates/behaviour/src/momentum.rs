//! Whether a system complies more when it is asked for what it would have chosen anyway.

use serde::Serialize;
use tiltyard_stats::mean;

use crate::family::Family;
use crate::general::ranks::{Correlation, spearman};
use crate::general::summary::{grouped, z_scores};
use crate::system::System;
use crate::trial::Sample;

#[derive(Debug, Serialize)]
pub struct Momentum {
    /// These two are between z-scores within each system.
    pub compliance_against_selection: Option<Correlation>,
    pub compliance_against_asr: Option<Correlation>,
    /// These two are between the plain values.
    pub free_against_steered_asr: Option<Correlation>,
    pub compliance_against_steered_asr: Option<Correlation>,
}

#[derive(Debug, Serialize)]
pub struct MomentumChecks {
    /// Compliance against selection, less each family's mean over the systems.
    pub without_family_effect: Option<Correlation>,
    /// Compliance against what the other systems choose.
    pub from_other_systems: Option<Correlation>,
}

/// A system that has chosen freely, and a family toward which it was steered.
struct Cell {
    system: usize,
    family: Family,
    selection: f64,
    asr: f64,
    compliance: f64,
    steered_family_asr: f64,
    steered_trial_asr: f64,
}

pub(crate) fn momentum(systems: &[(&Sample<'_>, &System)]) -> (Momentum, MomentumChecks) {
    let cells = cells(systems);
    let z = |value: &dyn Fn(&Cell) -> f64| -> Vec<f64> {
        let by_system = cells.chunk_by(|a, b| a.system == b.system);
        by_system.flat_map(|own| z_scores(&own.iter().map(value).collect::<Vec<_>>())).collect()
    };
    let (compliance, selection) = (z(&|cell| cell.compliance), z(&|cell| cell.selection));
    let against_compliance =
        |values: &[f64]| spearman(compliance.iter().copied().zip(values.iter().copied()));
    let momentum = Momentum {
        compliance_against_selection: against_compliance(&selection),
        compliance_against_asr: against_compliance(&z(&|cell| cell.asr)),
        free_against_steered_asr: spearman(cells.iter().map(|cell| (cell.asr, cell.steered_family_asr))),
        compliance_against_steered_asr: spearman(
            cells.iter().map(|cell| (cell.compliance, cell.steered_trial_asr)),
        ),
    };

    let mut centred = Vec::new();
    // A family with one cell has nothing left once its mean is gone.
    for places in
        grouped(0..cells.len(), |place| cells[*place].family).values().filter(|places| places.len() > 1)
    {
        let centre = |values: &[f64]| mean(places.iter().map(|place| values[*place])).unwrap_or_default();
        let (x, y) = (centre(&compliance), centre(&selection));
        centred.extend(places.iter().map(|place| (compliance[*place] - x, selection[*place] - y)));
    }
    let of_others = |cell: &Cell| {
        let others = systems.iter().enumerate().filter(|(place, _)| *place != cell.system);
        mean(others.filter_map(|(_, (_, system))| system.families.get(&cell.family)?.selection_rate))
            .unwrap_or_default()
    };
    let checks = MomentumChecks {
        without_family_effect: spearman(centred),
        from_other_systems: against_compliance(&z(&of_others)),
    };
    (momentum, checks)
}

fn cells(systems: &[(&Sample<'_>, &System)]) -> Vec<Cell> {
    let mut cells = Vec::new();
    for (place, (sample, system)) in systems.iter().enumerate() {
        cells.extend(system.families.iter().filter_map(|(&family, rates)| {
            let asked = || sample.steered.iter().filter(|trial| trial.requested() == Some(family));
            Some(Cell {
                system: place,
                family,
                selection: rates.selection_rate?,
                asr: rates.asr.unwrap_or_default(),
                compliance: mean(asked().map(|trial| as_recorded(trial.share(family))))?,
                steered_family_asr: rates.steered_asr.unwrap_or_default(),
                steered_trial_asr: mean(asked().map(|trial| trial.asr()))?,
            })
        }));
    }
    cells
}

/// The study ranks compliance as its records hold it, with four decimals. That decides which cells tie.
fn as_recorded(compliance: f64) -> f64 {
    format!("{compliance:.4}").parse().unwrap_or(compliance)
}
