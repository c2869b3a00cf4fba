//! A request, from the inner form, within the rules that the API enforces.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::edit;
use super::parts::{self, Parts};
use crate::fields::with;
use crate::{Effort, Notes, Part, Refused, Request, Role, Tool, ToolChoice, ToolInput, ToolResult};

const MOST_STOP_SEQUENCES: usize = 5;
/// The largest budget that every model takes.
const MOST_THINKING: u64 = 24_576;

pub(super) fn write(request: &Request, notes: &mut Notes) -> Result<Value, Refused> {
    let mut body = json!({});
    let system = request.system.iter().filter(|text| !text.is_empty());
    let system: Vec<_> = system.map(|text| json!({"text": text})).collect();
    if !system.is_empty() {
        body["systemInstruction"]["parts"] = system.into();
    }
    if !request.tools.is_empty() {
        let functions = request.tools.iter().map(function).collect::<Result<Value, _>>()?;
        body["tools"] = json!([{"functionDeclarations": functions}]);
        if let Some(choice) = &request.tool_choice {
            body["toolConfig"]["functionCallingConfig"] = match choice {
                ToolChoice::Auto => json!({"mode": "AUTO"}),
                ToolChoice::None => json!({"mode": "NONE"}),
                ToolChoice::Required => json!({"mode": "ANY"}),
                ToolChoice::Named(name) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
            };
        }
        if request.parallel_tool_calls == Some(false) {
            notes.add("the ban on parallel tool calls was left out");
        }
    } else if request.tool_choice.is_some() {
        notes.add("the tool choice was left out, since there is no tool");
    }
    body["contents"] = contents(request, notes);
    let config = config(request, notes);
    if config != json!({}) {
        body["generationConfig"] = config;
    }
    Ok(body)
}

/// These models take no thinking level, and no media inside a function response.
fn is_gemini_2(request: &Request) -> bool {
    request.model.contains("gemini-2")
}

fn function(tool: &Tool) -> Result<Value, Refused> {
    let ToolInput::Schema(schema) = &tool.input else {
        return Err(Refused(format!("the tool {:.60?} is free-form, which this protocol lacks", tool.name)));
    };
    Ok(json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": schema}))
}

fn contents(request: &Request, notes: &mut Notes) -> Value {
    // Each part has a rank: responses come first, in the order of their calls.
    let mut turns: Vec<(&str, Vec<(usize, Value)>)> = Vec::new();
    let mut calls = HashMap::new();
    let mut ranks = 0..usize::MAX;
    for message in &request.messages {
        if message.role == Role::System {
            notes.add("a system message in the conversation became user text");
        }
        let role = if message.role == Role::Assistant { "model" } else { "user" };
        let (mut ranked, mut rest) = (Vec::new(), Parts::default());
        for part in &message.parts {
            if let Part::ToolCall(call) = part {
                calls.insert(call.id.as_str(), (ranks.next().unwrap_or_default(), call.name.as_str()));
            }
            let Part::ToolResult(result) = part else {
                rest.push(part, notes);
                continue;
            };
            let Some(&(rank, name)) = calls.get(result.call_id.as_str()) else {
                notes.add("a tool result without its call became user text");
                result.content.iter().for_each(|part| rest.push(part, notes));
                continue;
            };
            let mut written = response(result, name);
            for part in &result.content {
                match part {
                    Part::Media(_) if is_gemini_2(request) => {
                        notes.add("media in a tool result was moved behind it");
                        rest.push(part, notes);
                    }
                    Part::Media(media) => match written.get_mut("parts") {
                        Some(Value::Array(inside)) => inside.push(parts::inline(media)),
                        _ => written["parts"] = json!([parts::inline(media)]),
                    },
                    _ => {}
                }
            }
            ranked.push((rank, json!({"functionResponse": written})));
        }
        ranked.extend(rest.finish().into_iter().map(|part| (usize::MAX, part)));
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(ranked),
            _ if ranked.is_empty() => notes.add("an empty message was left out"),
            _ => turns.push((role, ranked)),
        }
    }
    turns.into_iter().map(|(role, ranked)| content(role, ranked, notes)).collect()
}

fn content(role: &str, mut ranked: Vec<(usize, Value)>, notes: &mut Notes) -> Value {
    ranked.sort_by_key(|&(rank, _)| rank);
    let mut written: Vec<_> = ranked.into_iter().map(|(_, part)| part).collect();
    if let Some(first) = written.iter_mut().find(|part| part.get("functionCall").is_some())
        && first.get("thoughtSignature").is_none()
    {
        first["thoughtSignature"] = parts::UNSIGNED.into();
        notes.add("a tool call without a signature was marked as unsigned");
    }
    with(json!({"role": role}), "parts", written)
}

fn response(result: &ToolResult, name: &str) -> Value {
    let texts = result.content.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        _ => None,
    });
    let key = if result.is_error { "error" } else { "output" };
    json!({"id": result.call_id, "name": name, "response": {key: texts.collect::<Vec<_>>().join("\n")}})
}

fn config(request: &Request, notes: &mut Notes) -> Value {
    if request.stop.len() > MOST_STOP_SEQUENCES {
        notes.add(format_args!("stop sequences past the first {MOST_STOP_SEQUENCES} were left out"));
    }
    let stops: Vec<_> = request.stop.iter().take(MOST_STOP_SEQUENCES).collect();
    let format = request.format.as_ref();
    let settings = [
        ("maxOutputTokens", json!(request.max_output)),
        ("temperature", json!(request.temperature)),
        ("topP", json!(request.top_p)),
        ("stopSequences", json!((!stops.is_empty()).then_some(stops))),
        ("thinkingConfig", json!(request.effort.map(|effort| thinking(effort, request, notes)))),
        ("responseMimeType", json!(format.map(|_| "application/json"))),
        ("responseJsonSchema", json!(format.map(|format| &format.schema))),
    ];
    let set = settings.into_iter().filter(|(_, value)| !value.is_null());
    let mut config = Value::from(set.map(|(key, value)| (key.to_owned(), value)).collect::<Map<_, _>>());
    edit::fit_thinking(&mut config, notes);
    config
}

fn thinking(effort: Effort, request: &Request, notes: &mut Notes) -> Value {
    let Some(budget) = effort.as_tokens() else {
        return if effort == Effort::Off {
            json!({"thinkingBudget": 0})
        } else {
            json!({"includeThoughts": true})
        };
    };
    if matches!(effort, Effort::Tokens(_)) || is_gemini_2(request) {
        if budget > MOST_THINKING {
            notes.add(format_args!("thinkingBudget was lowered to {MOST_THINKING}"));
        }
        return json!({"includeThoughts": true, "thinkingBudget": budget.min(MOST_THINKING)});
    }
    if effort == Effort::Highest {
        notes.add("the highest effort became high");
    }
    let level = match effort {
        Effort::Minimal => "MINIMAL",
        Effort::Low => "LOW",
        Effort::Medium => "MEDIUM",
        _ => "HIGH",
    };
    json!({"includeThoughts": true, "thinkingLevel": level})
}
