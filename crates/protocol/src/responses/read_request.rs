//! A Responses request, into the inner form.

use std::collections::HashSet;

use serde_json::Value;

use super::items;
use crate::fields::{filled, list, note_unread, text, text_or_json};
use crate::openai::edit::{is_instruction, limit};
use crate::openai::messages::{push_instruction, push_user_parts};
use crate::openai::{media, options};
use crate::{Effort, Message, Notes, Part, Reasoning, Request, Role, Tool, ToolResult};

const READ: &str = "model|stream|instructions|input|tools|tool_choice|parallel_tool_calls|max_output_tokens|\
    temperature|top_p|reasoning|text";

/// An item's `id` and `status` tell the model nothing.
const READ_OF_ITEMS: &str = "type|id|status|role|content|summary|encrypted_content|tools|execution|\
    call_id|namespace|name|arguments|input|action|actions|operation|output";

pub(super) fn read(body: &Value, notes: &mut Notes) -> Request {
    let (reasoning, format) = (&body["reasoning"], &body["text"]["format"]);
    note_unread(body, "", READ, notes);
    note_unread(reasoning, "reasoning.", "effort", notes);
    note_unread(&body["text"], "text.", "format", notes);
    let effort = options::read_effort(&reasoning["effort"], notes);
    let mut request = Request {
        model: text(&body["model"]).to_owned(),
        stream: body["stream"] == true,
        system: Vec::from_iter(filled(&body["instructions"]).map(str::to_owned)),
        tool_choice: options::read_tool_choice(&body["tool_choice"], &body["tool_choice"], notes),
        parallel_tool_calls: body["parallel_tool_calls"].as_bool(),
        max_output: limit(&body["max_output_tokens"]),
        temperature: body["temperature"].as_f64(),
        top_p: body["top_p"].as_f64(),
        effort: effort.or(filled(&reasoning["summary"]).map(|_| Effort::Auto)),
        format: options::read_format(&format["type"], format, "text.format.", notes),
        ..Request::default()
    };
    add_tools(&mut request.tools, &body["tools"], None, notes);
    if body["input"].is_string() {
        push_user_parts(&mut request.messages, content(&body["input"], notes));
    }
    list(&body["input"]).iter().for_each(|item| add_item(&mut request, item, notes));
    keep_latest(&mut request.tools);
    request
}

fn add_tools(tools: &mut Vec<Tool>, declared: &Value, namespace: Option<&str>, notes: &mut Notes) {
    for tool in list(declared) {
        let freeform = match text(&tool["type"]) {
            "function" => None,
            "custom" => Some(options::freeform(&tool["format"])),
            "namespace" => {
                note_unread(tool, "tools[](namespace).", "type|name|tools", notes);
                add_tools(tools, &tool["tools"], filled(&tool["name"]), notes);
                continue;
            }
            other => {
                notes.add_loss(format_args!("tools[]({other}) was left out"));
                continue;
            }
        };
        let namespace = namespace.map(str::to_owned);
        tools.push(Tool { namespace, ..options::read_tool(tool, freeform, notes) });
    }
}

/// A search can declare a tool again, and providers reject a name that is given twice.
fn keep_latest(tools: &mut Vec<Tool>) {
    let mut seen = HashSet::new();
    tools.reverse();
    tools.retain(|tool| seen.insert((tool.namespace.clone(), tool.name.clone())));
    tools.reverse();
}

fn add_item(request: &mut Request, item: &Value, notes: &mut Notes) {
    add_tools(&mut request.tools, &item["tools"], None, notes);
    let messages = &mut request.messages;
    match item["type"].as_str().unwrap_or("message") {
        "additional_tools" => {}
        "message" | "agent_message" => {
            let parts = content(&item["content"], notes);
            if is_instruction(item) {
                push_instruction(request, parts, notes);
            } else if item["role"] == "assistant" {
                add_to_turn(messages, parts);
            } else {
                push_user_parts(messages, parts);
            }
        }
        "reasoning" => {
            let text = Vec::from_iter(items::paragraphs(item)).join(items::BREAK);
            let reasoning = Reasoning { text, signature: items::signature(item) };
            if reasoning != Reasoning::default() {
                add_to_turn(messages, vec![Part::Reasoning(reasoning)]);
            }
        }
        _ if items::is_result(item) => push_user_parts(messages, vec![Part::ToolResult(result(item, notes))]),
        kind => match items::read_call(item) {
            Some(call) => add_to_turn(messages, vec![Part::ToolCall(call)]),
            None => return notes.add_loss(format_args!("input[]({kind}) was left out")),
        },
    }
    note_unread(item, "input[].", READ_OF_ITEMS, notes);
}

fn add_to_turn(messages: &mut Vec<Message>, parts: Vec<Part>) {
    match messages.last_mut() {
        Some(turn) if turn.role == Role::Assistant => turn.parts.extend(parts),
        _ => messages.push(Message { role: Role::Assistant, parts }),
    }
}

fn result(item: &Value, notes: &mut Notes) -> ToolResult {
    let content = match text(&item["type"]) {
        "shell_call_output" => vec![Part::Text(text_or_json(&item["output"]))],
        "tool_search_output" => vec![Part::Text(text_or_json(&item["tools"]))],
        _ => content(&item["output"], notes),
    };
    ToolResult { call_id: items::call_id(item), content, is_error: item["status"] == "failed" }
}

fn content(content: &Value, notes: &mut Notes) -> Vec<Part> {
    let parts = content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice);
    parts.iter().filter_map(|each| part(each, notes)).collect()
}

fn part(part: &Value, notes: &mut Notes) -> Option<Part> {
    let read = "type|text|refusal|encrypted_content|image_url|file_data|audio_url|input_audio";
    note_unread(part, "input[].content[].", read, notes);
    let kind = text(&part["type"]);
    let media = match kind {
        "" => return filled(part).map(|text| Part::Text(text.to_owned())),
        // A subagent's task, as the model wrote it. A provider that we translate for never encrypts it.
        "encrypted_content" => return filled(&part[kind]).map(|text| Part::Text(text.to_owned())),
        "refusal" => return filled(&part["refusal"]).map(|text| Part::Refusal(text.to_owned())),
        _ if kind.ends_with("text") => return filled(&part["text"]).map(|text| Part::Text(text.to_owned())),
        _ => ["image_url", "file_data", "audio_url"].into_iter().find_map(|key| media::from_url(&part[key])),
    };
    let media = media.or_else(|| media::from_audio(&part["input_audio"]));
    if media.is_none() {
        notes.add_loss(format_args!("input[].content[]({kind}) was left out"));
    }
    media.map(Part::Media)
}
