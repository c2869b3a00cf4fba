//! A project's model judge, as an experiment's `[judge]`.

use serde_json::{Value, json};

use super::agents::Systems;
use super::output::Output;
use super::section::{Section, scalar};
use crate::InteropError;
use crate::import::system_name;

const ID: [&str; 3] = ["model_id", "id", "model"];

/// `None` when it is off, or none of its models is known.
pub(super) fn convert(
    mut judge: Section,
    systems: &mut Systems<'_>,
    output: &mut Output<'_>,
) -> Result<Option<Value>, InteropError> {
    if judge.take("enabled").is_some_and(|enabled| enabled == false) {
        return Ok(None);
    }
    let key = if judge.has("models") { "models" } else { judge.spelling(&ID) };
    let mut names = Vec::new();
    for choice in judge.list(key) {
        let id = match scalar(&choice) {
            Some(id) => id,
            None => {
                let mut choice = judge.child("models[]", choice)?;
                let id =
                    choice.text(choice.spelling(&ID))?.ok_or_else(|| choice.mistake("id", "is missing"))?;
                choice.finish(output);
                id
            }
        };
        if systems.registry.ids().any(|known| known == id) {
            let model = systems.registry.model(&[(id.clone(), None)], None, output)?;
            names.push(systems.add_model(&id, &system_name("judge", &id), &model.table));
        } else {
            judge.leave(key, format_args!("{id} is not in models.yml; add it to `[judge]` yourself"), output);
        }
    }
    let vote = match judge.text("aggregation")?.map(|it| it.trim().to_lowercase()).as_deref() {
        None | Some("any_match") => "any",
        Some("majority") => "majority",
        Some("all_match") => "all",
        Some(_) => return Err(judge.mistake("aggregation", "must be any_match, majority or all_match")),
    };
    judge.finish(output);
    Ok((!names.is_empty()).then(|| json!({"models": names, "vote": vote})))
}
