//! Tools, effort and format, whose fields are the same in both protocols though they lie in other places.

use serde_json::{Value, json};

use crate::fields::{note_unread, put, text};
use crate::{Effort, Format, Notes, Request, Tool, ToolChoice, ToolInput};

/// A tool takes a schema, unless `freeform` gives its input.
pub(crate) fn read_tool(definition: &Value, freeform: Option<ToolInput>, notes: &mut Notes) -> Tool {
    // A tool that is not strict loses nothing.
    let read = if definition["strict"] == true {
        "type|name|description|parameters|format"
    } else {
        "type|name|description|parameters|format|strict"
    };
    note_unread(definition, "tools[].", read, notes);
    let input = freeform.unwrap_or_else(|| match &definition["parameters"] {
        Value::Null => ToolInput::Schema(json!({"type": "object", "properties": {}})),
        schema => ToolInput::Schema(schema.clone()),
    });
    let (name, description) = (text(&definition["name"]).into(), text(&definition["description"]).into());
    Tool { namespace: None, name, description, input }
}

/// `grammar` is the object with its `syntax` and `definition`, if there is one.
pub(crate) fn freeform(grammar: &Value) -> ToolInput {
    let definition = grammar["definition"].as_str();
    let write = |definition| json!({"syntax": grammar["syntax"], "definition": definition});
    ToolInput::Freeform { grammar: definition.map(write) }
}

/// A tool's name and description, with its schema if it has one.
pub(crate) fn write_tool(tool: &Tool) -> Value {
    let mut definition = json!({"name": tool.name});
    put(&mut definition, "description", Some(tool.description.as_str()).filter(|text| !text.is_empty()));
    if let ToolInput::Schema(schema) = &tool.input {
        definition["parameters"] = schema.clone();
    }
    definition
}

/// Servers reject options for tools that are not there.
pub(crate) fn has_tools(request: &Request, notes: &mut Notes) -> bool {
    if request.tools.is_empty() && (request.tool_choice.is_some() || request.parallel_tool_calls.is_some()) {
        notes.add("the options for tools were left out, as there is no tool");
    }
    !request.tools.is_empty()
}

pub(crate) fn is_freeform(tools: &[Tool], name: &str) -> bool {
    tools.iter().any(|tool| tool.name == name && matches!(tool.input, ToolInput::Freeform { .. }))
}

/// `details` is the object that holds the tool's name, or else the mode of a list of allowed tools.
pub(crate) fn read_tool_choice(choice: &Value, details: &Value, notes: &mut Notes) -> Option<ToolChoice> {
    if let Some(name) = details["name"].as_str() {
        note_unread(details, "tool_choice.", "type|name", notes);
        return Some(ToolChoice::Named(name.to_owned()));
    }
    if choice.is_object() {
        notes.add("the tools that tool_choice names were left out");
    }
    match choice.as_str().or(details["mode"].as_str())? {
        "none" => Some(ToolChoice::None),
        "required" | "any" => Some(ToolChoice::Required),
        _ => Some(ToolChoice::Auto),
    }
}

pub(crate) fn write_tool_choice(choice: &ToolChoice, named: impl Fn(&str) -> Value) -> Value {
    match choice {
        ToolChoice::Auto => "auto".into(),
        ToolChoice::None => "none".into(),
        ToolChoice::Required => "required".into(),
        ToolChoice::Named(name) => named(name),
    }
}

pub(crate) fn read_effort(word: &Value, notes: &mut Notes) -> Option<Effort> {
    let word = word.as_str()?;
    Effort::from_word(word).or_else(|| {
        notes.add_loss(format_args!("the reasoning effort {word:?} was left out"));
        Some(Effort::Auto)
    })
}

pub(crate) fn write_effort(effort: Effort, notes: &mut Notes) -> Option<&'static str> {
    let word = match effort.as_level() {
        Effort::Auto | Effort::Tokens(_) => return None,
        Effort::Off => "none",
        Effort::Minimal => "minimal",
        Effort::Low => "low",
        Effort::Medium => "medium",
        // Few models have a level above this, so only a request that names one gets it.
        Effort::Highest if effort == Effort::Highest => "xhigh",
        Effort::High | Effort::Highest => "high",
    };
    if let Effort::Tokens(tokens) = effort {
        notes.add(format_args!("a reasoning budget of {tokens} tokens became the effort {word}"));
    }
    Some(word)
}

/// `details` is the object that holds the schema, at `place`.
pub(crate) fn read_format(kind: &Value, details: &Value, place: &str, notes: &mut Notes) -> Option<Format> {
    note_unread(details, place, "type|schema", notes);
    match kind.as_str()? {
        "json_object" | "json_schema" => Some(Format { schema: details.get("schema").cloned() }),
        "text" => None,
        other => {
            notes.add_loss(format_args!("the answer's format {other:?} was left out"));
            None
        }
    }
}
