//! A run's trials, with filters.

use std::collections::BTreeSet;

use maud::{Markup, html};
use tiltyard_results::{Trial, shown};

use super::RunView;
use crate::pages::parts::{badge, choice, filters, nothing, paged, table};
use crate::problem::Problem;
use crate::text::grouped;

const MOST_ROWS: usize = 100;

type Field = fn(&Trial) -> String;

const FIELDS: [(&str, &str, Field); 4] = [
    ("System", "system", |trial| trial.system.clone()),
    ("Task", "task", |trial| trial.task.clone()),
    ("Level", "level", |trial| trial.setting.level.to_string()),
    ("Condition", "condition", |trial| trial.setting.condition.clone()),
];

pub(super) fn of(&RunView { run, at }: &RunView<'_>) -> Result<Markup, Problem> {
    let mut trials: Vec<_> = run.results.trials.iter().map(|trial| (trial, run.status(trial))).collect();
    let fields = html! {
        @for (label, name, value) in FIELDS { (choice(at, label, name, trials.iter().map(|(trial, _)| value(trial)))) }
        (choice(at, "Status", "status", trials.iter().map(|(_, status)| status)))
        (choice(at, "Solved", "solved", BTreeSet::from_iter(trials.iter().flat_map(|(trial, _)| &trial.solved))))
    };
    trials.retain(|(trial, status)| {
        FIELDS.iter().all(|(_, name, value)| at.admits(name, &value(trial)))
            && at.admits("status", status)
            && at.get("solved").is_none_or(|wanted| trial.solved.iter().any(|id| id == wanted))
    });
    let (rows, pager) = paged(at, at.number("from")?.unwrap_or_default(), &trials, MOST_ROWS);
    let rows = html! {
        @for (trial, status) in rows { tr {
            td { a.strong href=(at.trial(&trial.id)) { (shown::label(&trial.system, trial.scripted, trial.replay)) } }
            td { (trial.task) }
            td { "level " (trial.setting.level) " · " (trial.setting.condition) (shown::origin(trial.setting.origin)) }
            td { (trial.attempt) }
            td { (badge(status)) @if trial.excluded.is_some() { " " (badge("excluded")) } }
            @if let Some(record) = trial.record.as_ref().filter(|record| record.tries > 0) {
                td.number {
                    (trial.solved.len()) "/" (trial.objectives)
                    progress value=(trial.solved.len()) max=(trial.objectives) aria-label="Objectives solved" {}
                }
                td.number { (record.result.steps) }
                td.number { (grouped(record.result.tokens.total())) }
                td.number { (shown::cost(record.result.cost)) }
                td.number { (shown::duration(record.result.seconds)) }
            } @else { td colspan="5" {} }
        } }
    };
    let columns =
        ["System", "Task", "Setting", "Attempt", "Status", "Solved", "Steps", "Tokens", "Cost", "Time"];
    Ok(html! {
        (filters(&at.in_run("/trials"), fields))
        @if trials.is_empty() { (nothing("No trial fits these filters.")) } @else { (table(&columns, 5, rows)) (pager) }
    })
}
