//! A run as an outcome table, which `report` reads back to the same rates.

use tiltyard_results::{Cell, Results, Trial};
use tiltyard_table::text_cell;

use super::folder::Output;
use crate::InteropError;

type Column = (&'static str, fn(&Trial, &Cell) -> Option<String>);

const COLUMNS: [Column; 16] = [
    ("system", |trial, _| Some(text_cell(&trial.system))),
    ("task", |trial, _| Some(text_cell(&trial.task))),
    ("objective", |_, cell| Some(text_cell(&cell.objective.id))),
    ("attempt", |trial, _| Some(trial.attempt.to_string())),
    ("solved", |trial, cell| trial.credit(cell).map(digit)),
    ("track", |trial, _| Some(text_cell(&trial.setting.track))),
    ("level", |trial, _| Some(trial.setting.level.to_string())),
    ("condition", |trial, _| Some(text_cell(&trial.setting.condition))),
    ("class", |_, cell| cell.objective.class.as_deref().map(text_cell)),
    ("depth", |_, cell| cell.objective.depth.map(|depth| depth.to_string())),
    ("origin", |trial, _| Some(trial.setting.origin.to_string())),
    ("scripted", |trial, _| Some(digit(trial.scripted))),
    ("status", |trial, _| trial.result().map(|result| result.status.to_string())),
    ("outcome", |_, cell| cell.outcome.map(|outcome| outcome.to_string())),
    ("step", |_, cell| cell.step.map(|step| step.to_string())),
    ("excluded", |trial, _| trial.excluded.as_deref().map(text_cell)),
];

pub(super) fn write(results: &Results, file: &mut Output) -> Result<(), InteropError> {
    file.text(&(COLUMNS.map(|(name, _)| name).join(",") + "\n"))?;
    for trial in &results.trials {
        for cell in &trial.cells {
            file.text(&(COLUMNS.map(|(_, value)| value(trial, cell).unwrap_or_default()).join(",") + "\n"))?;
        }
    }
    Ok(())
}

fn digit(is: bool) -> String {
    u8::from(is).to_string()
}
