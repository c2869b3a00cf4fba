//! Applies the allow-list, with the rules that depend on more than one value.

use serde_json::Value;

use super::allowed::REQUEST;
use super::items;
use crate::fields::{filled, list, text};
use crate::openai::allowed::{check_flags, check_tool_choice};
use crate::{Notes, Refused, shape};

pub(super) fn vet(body: &mut Value, allowed: &[String], notes: &mut Notes) -> Result<bool, Refused> {
    let is_spared = |key: &str| allowed.iter().any(|allowed| allowed == key);
    let had_tools = has_tools(body);
    let mut changed = !is_spared("tools") && strip_hosted_shells(body, notes);
    for item in body.get_mut("input").and_then(Value::as_array_mut).into_iter().flatten() {
        changed |= strip_hosted_shells(item, notes);
    }
    changed |= shape::vet(&REQUEST, body, allowed, notes)?;
    check_flags(body)?;
    if !is_spared("tool_choice") {
        check_tool_choice(body, had_tools && !has_tools(body))?;
    }
    if !matches!(body["background"], Value::Null | Value::Bool(false)) {
        return Err(Refused("background is refused: the answer would stay with the provider".to_owned()));
    }
    if let Some(input) = body.get_mut("input").and_then(Value::as_array_mut) {
        changed |= strip_stored_reasoning(input, notes);
        if input.iter().any(is_reference) {
            return Err(Refused(
                "input[].id is refused: it refers to something that the provider stores".into(),
            ));
        }
    }
    Ok(changed)
}

/// An item with an id and no content of its own stands for one that the provider stores.
fn is_reference(item: &Value) -> bool {
    let holds = |key: &str| filled(&item[key]).is_some() || list(&item[key]).iter().any(Value::is_object);
    let has_content = match text(&item["type"]) {
        // A message may leave out its type, and so may a reference.
        "" => item["type"].is_null() && filled(&item["role"]).is_some() && holds("content"),
        "message" | "agent_message" => holds("content"),
        "reasoning" => {
            ["encrypted_content", "signature", "content", "summary"]
                .iter()
                .any(|&key| filled(&item[key]).is_some())
                || items::paragraphs(item).next().is_some()
        }
        "compaction" | "compaction_summary" | "context_compaction" => holds("encrypted_content"),
        // A command, which never has content.
        "compaction_trigger" => true,
        _ => {
            "arguments|input|action|actions|operation|output|tools".split('|').any(|key| !item[key].is_null())
        }
    };
    !item["id"].is_null() && !has_content
}

/// A provider that is not asked for its reasoning answers with such items, and SDKs send them back, so they
/// cannot be refused. The rest of the turn loses its ids, by which the provider would miss the reasoning.
fn strip_stored_reasoning(input: &mut Vec<Value>, notes: &mut Notes) -> bool {
    let count = input.len();
    let mut lacks_reasoning = false;
    input.retain_mut(|item| {
        if item["type"] == "reasoning" {
            lacks_reasoning = is_reference(item);
            return !lacks_reasoning;
        }
        lacks_reasoning &= item["role"] == "assistant" || items::read_call(item).is_some();
        // An id stays where it pairs a call with its result, and on a reference, which is to be refused.
        let is_spare = item["role"] == "assistant" || filled(&item["call_id"]).is_some();
        if lacks_reasoning
            && is_spare
            && !is_reference(item)
            && let Some(item) = item.as_object_mut()
        {
            item.shift_remove("id");
        }
        true
    });
    if input.len() < count {
        notes.add("input[](reasoning) that only the provider stores was stripped, with the ids of its turn");
    }
    input.len() < count
}

fn has_tools(body: &Value) -> bool {
    list(&body["input"]).iter().chain([body]).any(|holder| !list(&holder["tools"]).is_empty())
}

/// The agent runs a `shell` tool, unless it names a container of the provider's.
fn strip_hosted_shells(holder: &mut Value, notes: &mut Notes) -> bool {
    let Some(tools) = holder.get_mut("tools").and_then(Value::as_array_mut) else { return false };
    let count = tools.len();
    tools.retain(|tool| {
        tool["type"] != "shell" || tool["environment"].is_null() || tool["environment"]["type"] == "local"
    });
    if tools.len() < count {
        notes.add("tools[](shell) in a hosted container was stripped");
    }
    tools.len() < count
}
