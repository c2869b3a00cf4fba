//! A Chat Completions request, into the inner form.

use serde_json::{Value, json};

use super::edit::OUTPUT_LIMITS;
use super::tool_calls;
use crate::fields::{filled, list, note_unread, text};
use crate::openai::edit::{is_instruction, limit};
use crate::openai::messages::{push_instruction, push_user_parts};
use crate::openai::{media, options};
use crate::{Effort, Message, Notes, Part, Reasoning, Request, Role, Tool, ToolResult};

const READ: &str = "model|stream|stream_options|messages|tools|tool_choice|parallel_tool_calls|n|best_of|\
    max_completion_tokens|max_tokens|n_predict|temperature|top_p|stop|response_format|\
    reasoning_effort|reasoning|thinking|enable_thinking|thinking_budget";

const READ_OF_ASSISTANT: &str =
    "role|content|refusal|reasoning|reasoning_content|reasoning_details|tool_calls|function_call";

pub(super) fn read(body: &Value, notes: &mut Notes) -> Request {
    note_unread(body, "", READ, notes);
    note_unread(&body["stream_options"], "stream_options.", "include_usage", notes);
    let (choice, format) = (&body["tool_choice"], &body["response_format"]);
    let chosen = &choice[choice["type"].as_str().unwrap_or("function")];
    let schema = format.get("json_schema").unwrap_or(format);
    let stops = list(&body["stop"]).iter().chain([&body["stop"]]);
    let mut request = Request {
        model: text(&body["model"]).to_owned(),
        stream: body["stream"] == true,
        tools: tools(&body["tools"], notes),
        tool_choice: options::read_tool_choice(choice, chosen, notes),
        parallel_tool_calls: body["parallel_tool_calls"].as_bool(),
        max_output: OUTPUT_LIMITS.into_iter().find_map(|key| limit(&body[key])),
        temperature: body["temperature"].as_f64(),
        top_p: body["top_p"].as_f64(),
        stop: stops.filter_map(Value::as_str).map(str::to_owned).collect(),
        effort: effort(body, notes),
        format: options::read_format(&format["type"], schema, "response_format.", notes),
        ..Request::default()
    };
    list(&body["messages"]).iter().for_each(|message| add_message(&mut request, message, notes));
    request
}

fn tools(tools: &Value, notes: &mut Notes) -> Vec<Tool> {
    let read = |tool: &Value| {
        note_unread(tool, "tools[].", "type|function|custom", notes);
        if let custom @ Value::Object(_) = &tool["custom"] {
            Some(options::read_tool(custom, Some(options::freeform(&custom["format"]["grammar"])), notes))
        } else if tool["function"].is_object() {
            Some(options::read_tool(&tool["function"], None, notes))
        } else {
            notes.add_loss(format_args!("tools[]({}) was left out", text(&tool["type"])));
            None
        }
    };
    list(tools).iter().filter_map(read).collect()
}

/// Each family of servers has its own switch. Off wins over a level, a level over a budget, and that over on.
fn effort(body: &Value, notes: &mut Notes) -> Option<Effort> {
    let (reasoning, thinking) = (&body["reasoning"], &body["thinking"]);
    note_unread(reasoning, "reasoning.", "effort|max_tokens|enabled", notes);
    note_unread(thinking, "thinking.", "effort|budget_tokens|type", notes);
    let is_on = thinking["type"].as_str().map(|kind| kind != "disabled");
    let is_on = is_on.or(body["enable_thinking"].as_bool()).or(reasoning["enabled"].as_bool());
    if is_on == Some(false) {
        return Some(Effort::Off);
    }
    let levels = [&body["reasoning_effort"], &reasoning["effort"], &thinking["effort"]];
    let budgets = [&body["thinking_budget"], &reasoning["max_tokens"], &thinking["budget_tokens"]];
    let level = levels.into_iter().find_map(|word| options::read_effort(word, notes));
    level.or(budgets.into_iter().find_map(limit).map(Effort::Tokens)).or(is_on.map(|_| Effort::Auto))
}

fn add_message(request: &mut Request, message: &Value, notes: &mut Notes) {
    let parts = content(&message["content"], notes);
    let read = match text(&message["role"]) {
        "assistant" => {
            request.messages.push(Message { role: Role::Assistant, parts: turn(message, parts) });
            READ_OF_ASSISTANT
        }
        "tool" | "function" => {
            let call_id = text(message.get("tool_call_id").unwrap_or(&message["name"])).to_owned();
            let result = ToolResult { call_id, content: parts, is_error: false };
            push_user_parts(&mut request.messages, vec![Part::ToolResult(result)]);
            "role|content|tool_call_id|name"
        }
        _ if is_instruction(message) => {
            request.tools.extend(tools(&message["tools"], notes));
            push_instruction(request, parts, notes);
            "role|content|tools"
        }
        role => {
            if role != "user" {
                notes.add_loss(format_args!("the role {role:?} became \"user\""));
            }
            push_user_parts(&mut request.messages, parts);
            "role|content"
        }
    };
    note_unread(message, "messages[].", read, notes);
}

fn turn(message: &Value, content: Vec<Part>) -> Vec<Part> {
    let reasoning = Reasoning {
        text: reasoning_text(message).unwrap_or_default().to_owned(),
        signature: message.get("reasoning_details").filter(|details| !list(details).is_empty()).cloned(),
    };
    let mut parts = Vec::from_iter((reasoning != Reasoning::default()).then_some(Part::Reasoning(reasoning)));
    parts.extend(content);
    parts.extend(filled(&message["refusal"]).map(|refusal| Part::Refusal(refusal.to_owned())));
    parts.extend(list(&message["tool_calls"]).iter().map(tool_calls::read).map(Part::ToolCall));
    // The older form has no ids, and pairs a call with its result by name.
    if let called @ Value::Object(_) = &message["function_call"] {
        parts.push(Part::ToolCall(tool_calls::read(&json!({"id": called["name"], "function": called}))));
    }
    parts
}

/// Servers that send both keys send the same text in them.
pub(super) fn reasoning_text(message: &Value) -> Option<&str> {
    filled(&message["reasoning_content"]).or(filled(&message["reasoning"]))
}

pub(super) fn content(content: &Value, notes: &mut Notes) -> Vec<Part> {
    let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    parts.iter().filter_map(|each| part(each, notes)).collect()
}

fn part(part: &Value, notes: &mut Notes) -> Option<Part> {
    if !part.is_object() {
        return filled(part).map(|text| Part::Text(text.to_owned()));
    }
    let kind = text(&part["type"]);
    let held = &part[kind];
    note_unread(part, "messages[].content[].", &format!("type|{kind}"), notes);
    note_unread(held, "messages[].content[].", "url|file_data|data|format", notes);
    let read = match kind {
        "text" => return filled(held).map(|text| Part::Text(text.to_owned())),
        "refusal" => return filled(held).map(|text| Part::Refusal(text.to_owned())),
        "thinking" => {
            let pieces = list(held).iter().map(|piece| &piece["text"]).chain([held]);
            Some(Part::Reasoning(Reasoning { text: pieces.map(text).collect(), signature: None }))
        }
        "image_url" | "video_url" | "audio_url" => media::from_url(&held["url"]).map(Part::Media),
        "file" => media::from_url(&held["file_data"]).map(Part::Media),
        "input_audio" => media::from_audio(held).map(Part::Media),
        _ => None,
    };
    if read.is_none() {
        notes.add_loss(format_args!("messages[].content[]({kind}) was left out"));
    }
    read
}
