//! The inner form, into a Responses request.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::items;
use crate::fields::{put, with};
use crate::openai::{self, media, messages, options};
use crate::{Effort, Format, Media, Message, Notes, Part, Request, Role, Tool, ToolInput, ToolResult};

pub(super) fn write(request: &Request, notes: &mut Notes) -> Value {
    let mut body = json!({"model": request.model, "store": false});
    put(&mut body, "instructions", (!request.system.is_empty()).then(|| request.system.join("\n\n")));
    let mut input = Input::default();
    request.messages.iter().for_each(|message| input.add(message, notes));
    body["input"] = input.items.into();
    put(&mut body, "stream", request.stream.then_some(true));
    if options::has_tools(request, notes) {
        body["tools"] = tools(&request.tools).into();
        let named = |name: &str| {
            let kind = if options::is_freeform(&request.tools, name) { "custom" } else { "function" };
            json!({"type": kind, "name": name})
        };
        let choice = request.tool_choice.as_ref().map(|choice| options::write_tool_choice(choice, named));
        put(&mut body, "tool_choice", choice);
        put(&mut body, "parallel_tool_calls", request.parallel_tool_calls);
    }
    put(&mut body, "max_output_tokens", request.max_output);
    put(&mut body, "temperature", request.temperature);
    put(&mut body, "top_p", request.top_p);
    put(&mut body, "text", request.format.as_ref().map(text_options));
    if let Some(effort) = request.effort {
        put(&mut body, "reasoning", options::write_effort(effort, notes).map(|word| json!({"effort": word})));
        // Nothing is stored, so reasoning lasts to the next step only if we carry it.
        put(&mut body, "include", (effort != Effort::Off).then(|| json!(["reasoning.encrypted_content"])));
    }
    if !request.stop.is_empty() {
        notes.add("the stop sequences were left out");
    }
    body
}

fn text_options(format: &Format) -> Value {
    match &format.schema {
        Some(schema) => {
            json!({"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": false}})
        }
        None => json!({"format": {"type": "json_object"}}),
    }
}

fn tools(tools: &[Tool]) -> Vec<Value> {
    let mut written = Vec::new();
    let mut places = HashMap::new();
    for each in tools {
        let Some(name) = &each.namespace else {
            written.push(tool(each));
            continue;
        };
        let place = *places.entry(name).or_insert_with(|| {
            written.push(json!({"type": "namespace", "name": name, "description": "", "tools": []}));
            written.len() - 1
        });
        if let Some(members) = written[place]["tools"].as_array_mut() {
            members.push(tool(each));
        }
    }
    written
}

fn tool(tool: &Tool) -> Value {
    let mut written = options::write_tool(tool);
    if let ToolInput::Freeform { grammar } = &tool.input {
        written["type"] = "custom".into();
        let format = |grammar: &Value| {
            let (syntax, definition) = (&grammar["syntax"], &grammar["definition"]);
            json!({"type": "grammar", "syntax": syntax, "definition": definition})
        };
        put(&mut written, "format", grammar.as_ref().map(format));
    } else {
        written["type"] = "function".into();
        // Strict is the default here, and few schemas fit it.
        written["strict"] = false.into();
    }
    written
}

#[derive(Default)]
struct Input<'a> {
    items: Vec<Value>,
    /// Their results are items of another type.
    freeform_calls: HashSet<&'a str>,
}

impl<'a> Input<'a> {
    fn add(&mut self, message: &'a Message, notes: &mut Notes) {
        let role = match message.role {
            Role::Assistant => return message.parts.iter().for_each(|part| self.add_to_turn(part, notes)),
            Role::System => "developer",
            Role::User => "user",
        };
        let mut content = Vec::new();
        for part in &message.parts {
            match part {
                Part::ToolResult(result) => self.add_result(result, notes),
                other => content.extend(input_part(other, notes)),
            }
        }
        if !content.is_empty() {
            self.items.push(with(json!({"type": "message", "role": role}), "content", content));
        }
    }

    fn add_to_turn(&mut self, part: &'a Part, notes: &mut Notes) {
        let said = |part| json!({"type": "message", "role": "assistant", "content": [part]});
        self.items.push(match part {
            Part::Text(text) => said(json!({"type": "output_text", "text": text})),
            Part::Refusal(text) => said(json!({"type": "refusal", "refusal": text})),
            Part::Reasoning(reasoning) if reasoning.signature.is_some() => items::write_reasoning(reasoning),
            Part::Reasoning(_) => return notes.add("reasoning without a signature was left out"),
            Part::ToolCall(call) => {
                self.freeform_calls.extend(call.freeform.then_some(call.id.as_str()));
                items::write_call(call, openai::arguments(call))
            }
            Part::Media(_) | Part::ToolResult(_) => return messages::note_misplaced(notes),
        });
    }

    fn add_result(&mut self, result: &ToolResult, notes: &mut Notes) {
        messages::note_error_mark(result, notes);
        // Not every server takes a list, so it is kept for media.
        let texts = result.content.iter().map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        let output: Value = match texts.collect::<Option<Vec<_>>>() {
            Some(texts) => texts.join("\n").into(),
            None => result.content.iter().filter_map(|part| input_part(part, notes)).collect(),
        };
        let is_freeform = self.freeform_calls.remove(result.call_id.as_str());
        let kind = if is_freeform { "custom_tool_call_output" } else { "function_call_output" };
        self.items.push(with(json!({"type": kind, "call_id": result.call_id}), "output", output));
    }
}

fn input_part(part: &Part, notes: &mut Notes) -> Option<Value> {
    match part {
        Part::Text(text) | Part::Refusal(text) => Some(json!({"type": "input_text", "text": text})),
        Part::Media(media) => Some(media_part(media)),
        Part::Reasoning(_) | Part::ToolCall(_) | Part::ToolResult(_) => {
            messages::note_misplaced(notes);
            None
        }
    }
}

fn media_part(media: &Media) -> Value {
    if media.mime_type.starts_with("image/") {
        return json!({"type": "input_image", "image_url": media::url(media), "detail": "auto"});
    }
    media::audio_part(media).unwrap_or_else(
        || json!({"type": "input_file", "filename": media::file_name(media), "file_data": media::url(media)}),
    )
}
