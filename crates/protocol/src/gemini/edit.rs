//! The gateway's changes to a request that is otherwise passed through.

use serde_json::{Value, json};

use super::fields::Fields;
use crate::{Edits, Notes};

pub(super) fn edit(body: &mut Value, edits: &Edits, notes: &mut Notes) -> bool {
    if !body.is_object() {
        return false;
    }
    let mut changed = body.remove_field("model");
    if changed {
        notes.add("model was stripped, since the path names the model");
    }
    if let Some(prompt) = edits.system_prompt {
        body.remove_field("systemInstruction");
        if !prompt.is_empty() {
            body["systemInstruction"] = json!({"parts": [{"text": prompt}]});
        }
        notes.add("the system prompt was replaced");
        changed = true;
    }
    if let Some(most) = edits.max_output
        && body.field("generationConfig").field("maxOutputTokens").positive().is_none_or(|asked| asked > most)
    {
        let config = body.field_mut("generationConfig").map(Value::take).filter(Value::is_object);
        let mut config = config.unwrap_or_else(|| json!({}));
        config.remove_field("maxOutputTokens");
        config["maxOutputTokens"] = most.into();
        notes.add(format_args!("generationConfig.maxOutputTokens was capped at {most}"));
        fit_thinking(&mut config, notes);
        body.remove_field("generationConfig");
        body["generationConfig"] = config;
        changed = true;
    }
    changed
}

/// Thoughts count towards the output limit. A budget that would fill it is cut to half, to leave room for an answer.
pub(super) fn fit_thinking(config: &mut Value, notes: &mut Notes) {
    if let Some(most) = config.field("maxOutputTokens").positive()
        && let Some(budget) = config.field_mut("thinkingConfig").and_then(|it| it.field_mut("thinkingBudget"))
        && budget.positive().is_some_and(|budget| budget >= most)
    {
        *budget = (most / 2).into();
        notes.add("thinkingBudget was lowered to fit maxOutputTokens");
    }
}
