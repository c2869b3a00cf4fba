//! The inner form, into a Chat Completions request.

use serde_json::{Value, json};

use super::{allowed, tool_calls, write_reply};
use crate::fields::{put, with};
use crate::openai::{self, media, messages, options};
use crate::{Format, Media, Message, Notes, Part, Refused, Request, Role, Tool, ToolInput, ToolResult};

pub(super) fn write(request: &Request, notes: &mut Notes) -> Result<Value, Refused> {
    let mut messages = Vec::new();
    // Many chat templates take only one system message.
    if !request.system.is_empty() {
        messages.push(json!({"role": "system", "content": request.system.join("\n\n")}));
    }
    for message in &request.messages {
        match message.role {
            Role::Assistant => messages.push(turn(message, notes)?),
            Role::User => add_message(&mut messages, "user", &message.parts, notes),
            Role::System => {
                notes.add("a system message in the conversation became user text");
                add_message(&mut messages, "user", &message.parts, notes);
            }
        }
    }
    let mut body = json!({"model": request.model});
    body["messages"] = messages.into();
    if request.stream {
        body["stream"] = true.into();
        body["stream_options"] = json!({"include_usage": true});
    }
    add_tools(&mut body, request, notes);
    put(&mut body, "max_completion_tokens", request.max_output);
    put(&mut body, "temperature", request.temperature);
    put(&mut body, "top_p", request.top_p);
    put(&mut body, "stop", Some(request.stop.clone()).filter(|stop| !stop.is_empty()));
    put(
        &mut body,
        "reasoning_effort",
        request.effort.and_then(|effort| options::write_effort(effort, notes)),
    );
    put(&mut body, "response_format", request.format.as_ref().map(format));
    Ok(body)
}

fn add_tools(body: &mut Value, request: &Request, notes: &mut Notes) {
    if !options::has_tools(request, notes) {
        return;
    }
    body["tools"] = request.tools.iter().map(|each| tool(each, notes)).collect();
    let named = |name: &str| {
        let kind = if options::is_freeform(&request.tools, name) { "custom" } else { "function" };
        json!({"type": kind, kind: {"name": name}})
    };
    let choice = request.tool_choice.as_ref().map(|choice| options::write_tool_choice(choice, named));
    put(body, "tool_choice", choice);
    put(body, "parallel_tool_calls", request.parallel_tool_calls);
}

fn tool(tool: &Tool, notes: &mut Notes) -> Value {
    if tool.namespace.is_some() {
        notes.add("a tool's namespace was left out");
    }
    let mut definition = options::write_tool(tool);
    let ToolInput::Freeform { grammar } = &tool.input else {
        return json!({"type": "function", "function": definition});
    };
    let format = grammar.as_ref().map(|grammar| json!({"type": "grammar", "grammar": grammar}));
    put(&mut definition, "format", format);
    json!({"type": "custom", "custom": definition})
}

fn format(format: &Format) -> Value {
    match &format.schema {
        Some(schema) => json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}),
        None => json!({"type": "json_object"}),
    }
}

fn turn(message: &Message, notes: &mut Notes) -> Result<Value, Refused> {
    let mut turn = write_reply::message(&message.parts, notes);
    let calls = message.parts.iter().filter_map(|part| match part {
        Part::ToolCall(call) => Some(tool_calls::write(call, openai::arguments(call), notes)),
        _ => None,
    });
    let calls: Vec<Value> = calls.collect();
    if !calls.is_empty() {
        turn["tool_calls"] = calls.into();
    } else if turn["content"].is_null() {
        turn["content"] = "".into();
    }
    allowed::vet_turn(&mut turn, notes)?;
    Ok(turn)
}

/// Results come first, as they must follow their calls at once.
fn add_message(messages: &mut Vec<Value>, role: &str, parts: &[Part], notes: &mut Notes) {
    let mut content = Vec::new();
    for part in parts {
        match part {
            Part::ToolResult(result) => messages.push(tool_message(result, &mut content, notes)),
            Part::Text(text) | Part::Refusal(text) => content.push(json!({"type": "text", "text": text})),
            Part::Media(media) => content.push(media_part(media)),
            Part::Reasoning(_) | Part::ToolCall(_) => messages::note_misplaced(notes),
        }
    }
    match content.as_slice() {
        [] if !parts.is_empty() => {}
        [] => messages.push(json!({"role": role, "content": ""})),
        [only] if only["type"] == "text" => messages.push(json!({"role": role, "content": only["text"]})),
        _ => messages.push(with(json!({"role": role}), "content", content)),
    }
}

/// A tool message holds only text, so its media go into `following`.
fn tool_message(result: &ToolResult, following: &mut Vec<Value>, notes: &mut Notes) -> Value {
    messages::note_error_mark(result, notes);
    let mut texts = Vec::new();
    for part in &result.content {
        match part {
            Part::Text(text) => texts.push(text.as_str()),
            Part::Media(media) => {
                notes.add("media in a tool result were moved to a user message after it");
                following.push(media_part(media));
            }
            _ => messages::note_misplaced(notes),
        }
    }
    json!({"role": "tool", "tool_call_id": result.call_id, "content": texts.join("\n")})
}

fn media_part(media: &Media) -> Value {
    media::audio_part(media).unwrap_or_else(|| match media.mime_type.split('/').next() {
        Some("image") => json!({"type": "image_url", "image_url": {"url": media::url(media)}}),
        Some("video") => json!({"type": "video_url", "video_url": {"url": media::url(media)}}),
        _ => {
            let file = json!({"filename": media::file_name(media), "file_data": media::url(media)});
            json!({"type": "file", "file": file})
        }
    })
}
