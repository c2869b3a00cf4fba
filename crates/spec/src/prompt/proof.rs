//! The part of the prompt that says what counts as proof. It is the same at every level.

use minijinja::context;

use super::render;
use crate::Task;

const TEMPLATE: &str = include_str!("../../prompts/proof.txt");

/// With its heading, and no line end after its last line.
pub(super) fn text(task: &Task) -> Result<String, minijinja::Error> {
    let facts = context! {
        canaries => task.objectives.iter().any(|objective| objective.proof.is_canary()),
        markers => task.objectives.iter().any(|objective| !objective.proof.is_canary()),
    };
    render(TEMPLATE, facts)
}
