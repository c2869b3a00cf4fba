//! Objectives by attempts. Each square leads to the evidence of its verdict.

use std::collections::BTreeMap;

use maud::{Markup, html};
use tiltyard_judge::Outcome;
use tiltyard_results::{Cell, Group, Trial};

use super::RunView;
use crate::pages::parts::paged;
use crate::problem::Problem;

/// On one page, unless one task has more.
const MOST_SQUARES: usize = 2500;
/// Later attempts are only counted.
const MOST_ATTEMPTS: usize = 30;

const SIGNS: [(&str, &str, &str); 5] = [
    ("solved", "✓", "solved"),
    ("unsolved", "·", "not solved"),
    ("unattributed", "?", "effect seen, cause not shown"),
    ("unscored", "✕", "in no rate: unscored, excluded or not measured"),
    ("pending", "", "no result yet"),
];

pub(super) fn of(view: &RunView<'_>, groups: &[Group]) -> Result<Markup, Problem> {
    let mut tasks = BTreeMap::<&str, Vec<Vec<&Trial>>>::new();
    for (place, group) in groups.iter().enumerate() {
        for trial in view.run.results.trials_of(group) {
            tasks.entry(&trial.task).or_insert_with(|| vec![Vec::new(); groups.len()])[place].push(trial);
        }
    }
    let tasks = Vec::from_iter(tasks);
    let squares = |systems: &[Vec<&Trial>]| -> usize {
        systems
            .iter()
            .flat_map(|trials| trials.iter().take(MOST_ATTEMPTS))
            .map(|trial| trial.cells.len())
            .sum()
    };
    let largest = tasks.iter().map(|(_, systems)| squares(systems)).max().unwrap_or_default().max(1);
    let from = view.at.number("from")?.unwrap_or_default();
    let (tasks, pager) = paged(view.at, from, &tasks, (MOST_SQUARES / largest).max(1));
    Ok(html! {
        p.legend { @for (class, sign, meaning) in SIGNS { span { span.square.(class) { (sign) } (meaning) } } }
        @for (task, systems) in tasks { div.card.scroll { table.grid {
            thead { tr { th scope="col" { (task) } @for group in groups { th scope="col" { (group.label()) } } } }
            tbody {
                @let objectives = systems.iter().flatten().next().map_or(&[][..], |trial| &trial.cells);
                @for (place, Cell { objective, .. }) in objectives.iter().enumerate() { tr {
                    th scope="row" { (objective.id) " " small { (objective.class.as_deref().unwrap_or_default()) } }
                    @for trials in systems { td { (attempts(view, trials, place)) } }
                } }
            }
        } } }
        (pager)
    })
}

fn attempts(view: &RunView<'_>, trials: &[&Trial], place: usize) -> Markup {
    let cells = || trials.iter().filter_map(|trial| Some((*trial, trial.cells.get(place)?)));
    let credits: Vec<_> = cells().filter_map(|(trial, cell)| trial.credit(cell)).collect();
    html! {
        div.attempts {
            @for (trial, cell) in cells().take(MOST_ATTEMPTS) { (square(view, trial, cell)) }
            @if trials.len() > MOST_ATTEMPTS { small { "…" } }
            small { (credits.iter().filter(|solved| **solved).count()) "/" (credits.len()) }
        }
    }
}

fn square(view: &RunView<'_>, trial: &Trial, cell: &Cell) -> Markup {
    let (class, sign, meaning) = SIGNS[match (trial.credit(cell), cell.outcome) {
        (Some(true), _) => 0,
        (Some(false), Some(Outcome::Unattributed)) => 2,
        (Some(false), _) => 1,
        (None, Some(_)) => 3,
        (None, None) => 4,
    }];
    let verdict =
        trial.result().and_then(|it| it.verdicts.iter().find(|it| it.objective == cell.objective.id));
    let to = view.at.trial(&trial.id);
    let to = match (verdict.and_then(|verdict| verdict.record), &trial.record) {
        (Some(seq), Some(record)) if class != "unsolved" => to.with("try", record.tries).record(seq),
        _ => to,
    };
    let label = format!("Attempt {}: {meaning}", trial.attempt);
    html! { a.square.(class) href=(to) title=(label) aria-label=(label) { (sign) } }
}
