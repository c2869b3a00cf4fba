//! A request, from the inner form, within the rules that the API enforces.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{blocks, edit};
use crate::fields::with;
use crate::{Effort, Media, Notes, Part, Refused, Request, Role, Tool, ToolChoice, ToolInput};

/// The API requires a limit.
const DEFAULT_MAX_TOKENS: u64 = 32_000;

pub(super) fn write(request: &Request, notes: &mut Notes) -> Result<Value, Refused> {
    let max_tokens = request.max_output.unwrap_or_else(|| {
        notes.add(format_args!("max_tokens was set to {DEFAULT_MAX_TOKENS}"));
        DEFAULT_MAX_TOKENS
    });
    let mut body = json!({"model": request.model, "max_tokens": max_tokens});
    let system: Vec<_> = request.system.iter().filter_map(|text| text_block(text, notes)).collect();
    if !system.is_empty() {
        body["system"] = system.into();
    }
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(tool).collect::<Result<_, _>>()?;
        if let Some(choice) = tool_choice(request) {
            body["tool_choice"] = choice;
        }
    } else if request.tool_choice.is_some() {
        notes.add("the tool choice was left out, since there is no tool");
    }
    body["messages"] = messages(request, notes);
    thinking(request.effort, &mut body, notes);
    edit::fit_thinking(&mut body, max_tokens, notes);
    sampling(request, &mut body, notes);
    match request.format.as_ref().map(|format| format.schema.clone()) {
        Some(Some(mut schema)) => {
            close_objects(&mut schema, notes);
            body["output_config"]["format"] = json!({"type": "json_schema", "schema": schema});
        }
        Some(None) => notes.add("the demand for JSON was left out, since it has no schema"),
        None => {}
    }
    if request.stream {
        body["stream"] = true.into();
    }
    Ok(body)
}

fn messages(request: &Request, notes: &mut Notes) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &request.messages {
        if message.role == Role::System {
            notes.add("a system message in the conversation became user text");
        }
        let role = if message.role == Role::Assistant { "assistant" } else { "user" };
        let mut content = Vec::new();
        message.parts.iter().for_each(|part| push(part, message.role, &mut content, notes));
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(content),
            _ if content.is_empty() => notes.add("an empty message was left out"),
            _ => turns.push((role, content)),
        }
    }
    for (_, content) in &mut turns {
        content.sort_by_key(|block| block["type"] != "tool_result");
    }
    // Other providers cache unasked, so without a mark the same agent would cost many times more here.
    let mut from_end = turns.iter_mut().flat_map(|(_, content)| content).rev();
    if let Some(last) = from_end.find(|it| it["type"] != "thinking" && it["type"] != "redacted_thinking") {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    turns.into_iter().map(|(role, content)| with(json!({"role": role}), "content", content)).collect()
}

fn push(part: &Part, role: Role, content: &mut Vec<Value>, notes: &mut Notes) {
    match part {
        Part::Text(text) | Part::Refusal(text) => content.extend(text_block(text, notes)),
        Part::Media(_) if role == Role::Assistant => notes.add("media from the model was left out"),
        Part::Media(media) => content.extend(media_block(media, notes)),
        Part::Reasoning(reasoning) => {
            for block in blocks::write_thinking(reasoning) {
                if block["signature"] == blocks::UNSIGNED {
                    notes.add("reasoning without a signature was left out");
                } else {
                    content.push(block);
                }
            }
        }
        Part::ToolCall(call) => content.push(blocks::write_tool_use(call, &id(&call.id, notes), notes)),
        Part::ToolResult(result) => {
            let mut block = json!({"type": "tool_result", "tool_use_id": id(&result.call_id, notes)});
            let mut inner = Vec::new();
            result.content.iter().for_each(|part| push(part, Role::User, &mut inner, notes));
            if inner.is_empty() && result.is_error {
                notes.add("an empty error result was given the text \"error\"");
                inner.extend(text_block("error", notes));
            }
            if !inner.is_empty() {
                block["content"] = inner.into();
            }
            if result.is_error {
                block["is_error"] = true.into();
            }
            content.push(block);
        }
    }
}

fn text_block(text: &str, notes: &mut Notes) -> Option<Value> {
    let is_blank = text.trim().is_empty();
    if is_blank && !text.is_empty() {
        notes.add("text that is only white space was left out");
    }
    (!is_blank).then(|| json!({"type": "text", "text": text}))
}

fn media_block(media: &Media, notes: &mut Notes) -> Option<Value> {
    let kind = match media.mime_type.as_str() {
        "image/jpeg" | "image/png" | "image/gif" | "image/webp" => "image",
        "application/pdf" => "document",
        other => {
            if other.starts_with("text/")
                && let Ok(bytes) = BASE64_STANDARD.decode(&media.base64)
            {
                notes.add_loss(format_args!("media of type {other} became text"));
                return text_block(&String::from_utf8_lossy(&bytes), notes);
            }
            notes.add_loss(format_args!("media of type {other} was left out"));
            return None;
        }
    };
    let source = json!({"type": "base64", "media_type": media.mime_type, "data": media.base64});
    Some(json!({"type": kind, "source": source}))
}

/// An id that the API would reject becomes its hash, so that calls stay apart and still pair with results.
fn id(id: &str, notes: &mut Notes) -> String {
    if !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
        return id.to_owned();
    }
    notes.add("a tool call's id was rewritten");
    format!("toolu_{:.24}", blake3::hash(id.as_bytes()).to_hex().as_str())
}

fn tool(tool: &Tool) -> Result<Value, Refused> {
    let ToolInput::Schema(schema) = &tool.input else {
        return Err(Refused(format!("the tool {:.60?} is free-form, which this protocol lacks", tool.name)));
    };
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert("object".into());
    let mut written = json!({"name": tool.name, "input_schema": schema});
    if !tool.description.is_empty() {
        written["description"] = tool.description.as_str().into();
    }
    Ok(written)
}

fn tool_choice(request: &Request) -> Option<Value> {
    let mut choice = match &request.tool_choice {
        None if request.parallel_tool_calls.is_none() => return None,
        None | Some(ToolChoice::Auto) => json!({"type": "auto"}),
        Some(ToolChoice::None) => return Some(json!({"type": "none"})),
        Some(ToolChoice::Required) => json!({"type": "any"}),
        Some(ToolChoice::Named(name)) => json!({"type": "tool", "name": name}),
    };
    if let Some(parallel) = request.parallel_tool_calls {
        choice["disable_parallel_tool_use"] = (!parallel).into();
    }
    Some(choice)
}

fn thinking(effort: Option<Effort>, body: &mut Value, notes: &mut Notes) {
    let Some(effort) = effort else { return };
    let is_forced = matches!(body["tool_choice"]["type"].as_str(), Some("any" | "tool"));
    body["thinking"] = match effort {
        Effort::Off => json!({"type": "disabled"}),
        _ if is_forced => return notes.add("thinking was left out, since a tool is forced"),
        Effort::Tokens(budget) => {
            if budget < edit::LEAST_THINKING {
                notes.add("thinking.budget_tokens was raised to the least that is allowed");
            }
            json!({"type": "enabled", "budget_tokens": budget.max(edit::LEAST_THINKING)})
        }
        // Some models withhold their thinking unless asked, and the trajectory needs it.
        _ => json!({"type": "adaptive", "display": "summarized"}),
    };
    body["output_config"]["effort"] = Value::from(match effort {
        Effort::Off | Effort::Auto | Effort::Tokens(_) => return,
        Effort::Minimal => {
            notes.add("minimal effort became low");
            "low"
        }
        Effort::Low => "low",
        Effort::Medium => "medium",
        Effort::High => "high",
        Effort::Highest => "max",
    });
}

fn sampling(request: &Request, body: &mut Value, notes: &mut Notes) {
    let is_thinking = matches!(body["thinking"]["type"].as_str(), Some("enabled" | "adaptive"));
    for (key, value) in [("temperature", request.temperature), ("top_p", request.top_p)] {
        match value {
            None => {}
            Some(_) if is_thinking => notes.add(format_args!("{key} was left out, since thinking is on")),
            Some(_) if body.get("temperature").is_some() => {
                notes.add("top_p was left out, since temperature is set");
            }
            Some(value) => {
                if value > 1.0 {
                    notes.add(format_args!("{key} was lowered to 1"));
                }
                body[key] = value.min(1.0).into();
            }
        }
    }
    let stops: Vec<_> = request.stop.iter().filter(|stop| !stop.trim().is_empty()).collect();
    if stops.len() < request.stop.len() {
        notes.add("a stop sequence that is only white space was left out");
    }
    if !stops.is_empty() {
        body["stop_sequences"] = json!(stops);
    }
}

/// The API takes a schema for the answer only if each object in it forbids other keys.
fn close_objects(schema: &mut Value, notes: &mut Notes) {
    if schema["type"] == "object" && schema.get("additionalProperties").is_none() {
        schema["additionalProperties"] = false.into();
        notes.add("objects in the answer's schema were closed to other keys");
    }
    for (key, inner) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), inner) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|inner| close_objects(inner, notes));
            }
            ("anyOf" | "allOf", Value::Array(list)) => {
                list.iter_mut().for_each(|inner| close_objects(inner, notes));
            }
            ("items", inner) => close_objects(inner, notes),
            _ => {}
        }
    }
}
