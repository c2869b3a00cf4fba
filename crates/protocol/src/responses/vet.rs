//! Applies the allow-list, with the rules that depend on more than one value.

use serde_json::Value;

use super::allowed::REQUEST;
use crate::chat::common::allowed::{check_audio, check_flags, check_tool_choice};
use crate::fields::list;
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
    for item in list(&body["input"]) {
        // A reference may leave out its type.
        if item["type"].is_null()
            && !item["id"].is_null()
            && (item["role"].is_null() || item["content"].is_null())
        {
            return Err(Refused(
                "input[].id is refused: it refers to something that the provider stores".into(),
            ));
        }
        check_audio(&item["content"])?;
        check_audio(&item["output"])?;
    }
    Ok(changed)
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
