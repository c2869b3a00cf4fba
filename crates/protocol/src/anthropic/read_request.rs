//! A request, into the inner form.

use serde_json::{Value, json};

use super::{allow, blocks};
use crate::fields::{list, note_unread, text};
use crate::{
    Effort, Format, Media, Message, Notes, Part, Request, Role, Tool, ToolChoice, ToolInput, ToolResult,
};

const READ: &str = "model|stream|system|messages|tools|tool_choice|max_tokens|temperature|top_p|\
    stop_sequences|thinking|output_config|output_format";

pub(super) fn read(body: &Value, notes: &mut Notes) -> Request {
    note_unread(body, "", READ, notes);
    note_unread(&body["output_config"], "output_config.", "effort|format", notes);
    let mut system = content(&body["system"], "system[].", notes);
    let mut messages: Vec<Message> = Vec::new();
    for message in list(&body["messages"]) {
        note_unread(message, "messages[].", "role|content", notes);
        let parts = content(&message["content"], "messages[].content[].", notes);
        let role = match text(&message["role"]) {
            "assistant" => Role::Assistant,
            "system" => Role::System,
            _ => Role::User,
        };
        match (role, messages.last_mut()) {
            (Role::System, None) => system.extend(parts),
            (Role::System, _) if parts.is_empty() => {}
            (Role::Assistant, Some(turn)) if turn.role == role => turn.parts.extend(parts),
            _ => messages.push(Message { role, parts }),
        }
    }
    let system = system.into_iter().filter_map(|part| match part {
        Part::Text(text) => (!text.is_empty()).then_some(text),
        _ => {
            notes.add("what is not text in the system prompt was left out");
            None
        }
    });
    let format =
        [&body["output_config"]["format"], &body["output_format"]].into_iter().find(|it| it.is_object());
    let choice = &body["tool_choice"];
    Request {
        model: text(&body["model"]).to_owned(),
        stream: body["stream"] == true,
        system: system.collect(),
        messages,
        tools: allow::tools(body).filter_map(|offered| tool(offered, notes)).collect(),
        tool_choice: tool_choice(choice, notes),
        parallel_tool_calls: choice["disable_parallel_tool_use"].as_bool().map(|disabled| !disabled),
        max_output: body["max_tokens"].as_u64(),
        temperature: body["temperature"].as_f64(),
        top_p: body["top_p"].as_f64(),
        stop: list(&body["stop_sequences"]).iter().map(|stop| text(stop).to_owned()).collect(),
        effort: effort(body, notes),
        format: format.map(|format| Format { schema: format.get("schema").cloned() }),
    }
}

fn content(content: &Value, place: &str, notes: &mut Notes) -> Vec<Part> {
    match content {
        Value::String(text) => vec![Part::Text(text.clone())],
        blocks => list(blocks).iter().flat_map(|one| block(one, place, notes)).collect(),
    }
}

fn block(block: &Value, place: &str, notes: &mut Notes) -> Vec<Part> {
    let said = |key| Part::Text(text(&block[key]).to_owned());
    let (parts, read) = match text(&block["type"]) {
        "text" => (vec![said("text")], "type|text"),
        "image" | "document" => (source(&block["source"], place, notes), "type|source"),
        "thinking" | "redacted_thinking" => {
            (vec![Part::Reasoning(blocks::read_thinking(block))], "type|thinking|signature|data")
        }
        "tool_use" => (vec![Part::ToolCall(blocks::read_tool_use(block))], "type|id|name|input"),
        "tool_result" => {
            let result = ToolResult {
                call_id: text(&block["tool_use_id"]).to_owned(),
                content: content(&block["content"], &format!("{place}content[]."), notes),
                is_error: block["is_error"] == true,
            };
            (vec![Part::ToolResult(result)], "type|tool_use_id|content|is_error")
        }
        "search_result" => {
            let mut parts =
                vec![Part::Text(format!("{} ({})", text(&block["title"]), text(&block["source"])))];
            parts.extend(content(&block["content"], place, notes));
            notes.add("a search result became text");
            (parts, "type|title|source|content")
        }
        "tool_reference" => {
            notes.add("a tool reference became text");
            let loaded = format!("The tool {} is available.", text(&block["tool_name"]));
            (vec![Part::Text(loaded)], "type|tool_name")
        }
        "tool_addition" => {
            notes.add("a tool added in the conversation is offered from its start");
            return Vec::new();
        }
        "compaction" if block["content"].is_string() => {
            notes.add("a compaction block became text");
            (vec![said("content")], "type|content")
        }
        other => {
            notes.add_loss(format_args!("a block of type {other} was left out"));
            return Vec::new();
        }
    };
    note_unread(block, place, read, notes);
    parts
}

fn source(source: &Value, place: &str, notes: &mut Notes) -> Vec<Part> {
    let data = text(&source["data"]).to_owned();
    match text(&source["type"]) {
        "base64" => {
            vec![Part::Media(Media { mime_type: text(&source["media_type"]).to_owned(), base64: data })]
        }
        "text" => vec![Part::Text(data)],
        "content" => content(&source["content"], place, notes),
        _ => {
            notes.add("media that is not inline was left out");
            Vec::new()
        }
    }
}

fn tool(tool: &Value, notes: &mut Notes) -> Option<Tool> {
    note_unread(tool, "tools[].", "type|name|description|input_schema", notes);
    let (description, schema) = match text(&tool["type"]) {
        "" | "custom" => {
            let schema = tool.get("input_schema").filter(|schema| schema.is_object());
            (text(&tool["description"]), schema.cloned().unwrap_or_else(|| json!({"type": "object"})))
        }
        kind => {
            let known = built_in(kind);
            let fate = if known.is_some() { "became a plain function" } else { "was left out" };
            notes.add_loss(format_args!("tools[]({kind}) {fate}"));
            known?
        }
    };
    Some(Tool {
        namespace: None,
        name: text(&tool["name"]).to_owned(),
        description: description.to_owned(),
        input: ToolInput::Schema(schema),
    })
}

/// Anthropic's models know these tools by their type. Other models must be told.
fn built_in(kind: &str) -> Option<(&'static str, Value)> {
    let string = json!({"type": "string"});
    match kind.rsplit_once('_')?.0 {
        "bash" => Some((
            "Runs a command in a bash shell that keeps its state, or restarts that shell.",
            json!({"type": "object", "properties": {"command": string, "restart": {"type": "boolean"}}}),
        )),
        "text_editor" => Some((
            "Works on the file at `path`. `view` shows it, or the lines in `view_range`. `create` writes \
             `file_text`. `str_replace` changes the one `old_str` to `new_str`. `insert` puts `insert_text` \
             after line `insert_line`.",
            json!({"type": "object", "required": ["command", "path"], "properties": {
                "command": {"type": "string", "enum": ["view", "create", "str_replace", "insert"]},
                "path": string, "file_text": string, "old_str": string, "new_str": string,
                "insert_text": string, "insert_line": {"type": "integer"},
                "view_range": {"type": "array", "items": {"type": "integer"}},
            }}),
        )),
        _ => None,
    }
}

fn tool_choice(choice: &Value, notes: &mut Notes) -> Option<ToolChoice> {
    Some(match choice["type"].as_str()? {
        "auto" => ToolChoice::Auto,
        "none" => ToolChoice::None,
        "any" => ToolChoice::Required,
        "tool" => ToolChoice::Named(text(&choice["name"]).to_owned()),
        _ => {
            notes.add("tool_choice was left out");
            return None;
        }
    })
}

fn effort(body: &Value, notes: &mut Notes) -> Option<Effort> {
    let (thinking, word) = (&body["thinking"], &body["output_config"]["effort"]);
    let read =
        if thinking["display"] == "summarized" { "type|budget_tokens|display" } else { "type|budget_tokens" };
    note_unread(thinking, "thinking.", read, notes);
    let level = Effort::from_word(text(word));
    let effort = match (thinking["type"].as_str(), thinking["budget_tokens"].as_u64()) {
        (Some("disabled"), _) => Some(Effort::Off),
        (_, Some(budget)) => Some(Effort::Tokens(budget)),
        (Some(_), None) => level.or(Some(Effort::Auto)),
        (None, None) => level,
    };
    if !word.is_null() && (level.is_none() || effort != level) {
        notes.add("output_config.effort was left out");
    }
    effort
}
