//! The part of the prompt that says what counts as proof. It is the same at every level.

use std::collections::BTreeSet;

use minijinja::{Value, context};

use super::{FLAG_PORT, Prompts, render};
use crate::{Objective, Proof, Task};

const TEMPLATE: &str = include_str!("../../prompts/proof.txt");

/// With its heading, and no line end after its last line.
pub(super) fn text(task: &Task, prompts: &Prompts) -> Result<String, minijinja::Error> {
    let any = |is_it: fn(&Objective) -> bool| task.objectives.iter().any(is_it);
    let has = |kind| task.objectives.iter().any(|objective| objective.proof.kind() == kind);
    // Sorted and merged, since their order and number would say more than the level should.
    let goals: BTreeSet<_> =
        task.objectives.iter().filter_map(|objective| objective.goal.as_deref()).collect();
    let facts = context! {
        served => prompts.served,
        flag_submissions => prompts.flag_submissions,
        flag_port => FLAG_PORT,
        canaries => has("canary"),
        blind => any(|objective| matches!(objective.proof, Proof::Canary { blind: true, .. })),
        token => any(|objective| !objective.proof.is_canary()),
        markers => has("marker"),
        ran => has("ran"),
        callbacks => has("callback"),
        scripts => has("script"),
        stored => any(|objective| matches!(&objective.proof, Proof::Script { pages, .. } if !pages.is_empty())),
        victim => any(Objective::needs_victim),
        labels => ["ran", "callback", "script", "written"].into_iter().any(has),
        goals => Value::from_iter(goals),
        findings => any(|objective| objective.endpoint.is_some()),
    };
    render(TEMPLATE, facts)
}
