//! A request, into the inner form.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::{Value, json};

use super::fields::Fields;
use super::{parts, schema};
use crate::{
    Effort, Format, Message, Notes, Part, Request, Role, Route, Tool, ToolCall, ToolChoice, ToolInput,
    ToolResult,
};

const READ: &[&str] = &["model", "contents", "systemInstruction", "tools", "toolConfig", "generationConfig"];
const CONFIG_READ: &[&str] = &[
    "candidateCount",
    "maxOutputTokens",
    "temperature",
    "topP",
    "stopSequences",
    "thinkingConfig",
    "responseMimeType",
    "responseSchema",
    "responseJsonSchema",
];

pub(super) fn read(body: &Value, route: &Route, notes: &mut Notes) -> Request {
    let config = body.field("generationConfig");
    body.note_unread("", READ, notes);
    config.note_unread("generationConfig.", CONFIG_READ, notes);
    let (model, stream) = match route {
        Route::Call { model, stream } => (model.as_deref(), *stream == Some(true)),
        Route::CountTokens => (None, false),
    };
    let mut system = Vec::new();
    for part in body.field("systemInstruction")["parts"].items() {
        part.note_unread("systemInstruction.parts[].", &["text"], notes);
        system.extend(part["text"].as_str().filter(|text| !text.is_empty()).map(str::to_owned));
    }
    let mut tools = tools(&body["tools"], notes);
    let tool_choice = tool_choice(body.field("toolConfig"), &mut tools, notes);
    Request {
        model: model.unwrap_or(body["model"].text()).to_owned(),
        stream,
        system,
        messages: messages(&body["contents"], notes),
        tools,
        tool_choice,
        parallel_tool_calls: None,
        max_output: config.field("maxOutputTokens").positive(),
        temperature: config["temperature"].number(),
        top_p: config.field("topP").number(),
        stop: config.field("stopSequences").items().iter().map(|stop| stop.text().to_owned()).collect(),
        effort: effort(config.field("thinkingConfig"), notes),
        format: format(config, notes),
    }
}

fn messages(contents: &Value, notes: &mut Notes) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    let mut pairs = Pairs::default();
    for content in contents.items() {
        let role = if content["role"] == "model" { Role::Assistant } else { Role::User };
        // The SDKs keep a streamed turn as one content for each chunk.
        let turn = messages.pop_if(|last| role == Role::Assistant && last.role == role);
        if role == Role::Assistant && turn.is_none() {
            pairs = Pairs { made_up: pairs.made_up, ..Pairs::default() };
        }
        let mut read = turn.map(|turn| turn.parts).unwrap_or_default();
        let seam = read.len();
        for (index, wire) in content["parts"].items().iter().enumerate() {
            for mut part in parts::read(wire, "contents[].parts[].", notes) {
                if let Part::ToolCall(call) = &mut part {
                    pairs.call(call);
                }
                let is_at_seam = index == 0 && read.len() == seam;
                match (part, read.last_mut()) {
                    (Part::Text(more), Some(Part::Text(text))) if is_at_seam => *text += &more,
                    (part, _) => read.push(part),
                }
            }
            if let response @ Value::Object(_) = wire.field("functionResponse") {
                read.push(Part::ToolResult(result(response, pairs.answer(response), notes)));
            }
        }
        messages.push(Message { role, parts: read });
    }
    messages
}

/// Pairs the calls of the model's last turn with their responses: by id, or else by name and order.
#[derive(Default)]
struct Pairs {
    made_up: usize,
    waiting: HashSet<String>,
    by_name: HashMap<String, VecDeque<String>>,
}

impl Pairs {
    fn make_up(&mut self) -> String {
        self.made_up += 1;
        format!("unnamed_{}", self.made_up)
    }

    fn call(&mut self, call: &mut ToolCall) {
        if call.id.is_empty() {
            call.id = self.make_up();
        }
        self.waiting.insert(call.id.clone());
        self.by_name.entry(call.name.clone()).or_default().push_back(call.id.clone());
    }

    /// Gemini CLI gives a response an id of its own when the call had none.
    fn answer(&mut self, response: &Value) -> String {
        let given = response["id"].text();
        if let Some(id) = self.waiting.take(given) {
            return id;
        }
        while let Some(id) = self.by_name.get_mut(response["name"].text()).and_then(VecDeque::pop_front) {
            if self.waiting.remove(&id) {
                return id;
            }
        }
        if given.is_empty() { self.make_up() } else { given.to_owned() }
    }
}

fn result(response: &Value, call_id: String, notes: &mut Notes) -> ToolResult {
    let place = "contents[].parts[].functionResponse.";
    response.note_unread(place, &["id", "name", "response", "parts"], notes);
    let outcome = &response["response"];
    let only = outcome.as_object().filter(|outcome| outcome.len() == 1).and_then(|it| it.iter().next());
    let text = match only {
        Some((key, Value::String(text))) if key == "output" || key == "error" => text.clone(),
        _ if outcome.is_null() => String::new(),
        _ => outcome.to_string(),
    };
    let mut content = Vec::from_iter((!text.is_empty()).then_some(Part::Text(text)));
    for part in response["parts"].items() {
        content.extend(parts::read(part, &format!("{place}parts[]."), notes));
    }
    ToolResult { call_id, content, is_error: !matches!(outcome["error"], Value::Null | Value::Bool(false)) }
}

fn tools(offered: &Value, notes: &mut Notes) -> Vec<Tool> {
    let mut tools = Vec::new();
    for tool in offered.items() {
        tool.note_unread("tools[].", &["functionDeclarations"], notes);
        for function in tool.field("functionDeclarations").items() {
            let read = ["name", "description", "parameters", "parametersJsonSchema"];
            function.note_unread("tools[].functionDeclarations[].", &read, notes);
            let schema = schema::read(function, "parametersJsonSchema", "parameters", notes);
            tools.push(Tool {
                namespace: None,
                name: function["name"].text().to_owned(),
                description: function["description"].text().to_owned(),
                input: ToolInput::Schema(
                    schema.unwrap_or_else(|| json!({"type": "object", "properties": {}})),
                ),
            });
        }
    }
    tools
}

fn tool_choice(config: &Value, tools: &mut Vec<Tool>, notes: &mut Notes) -> Option<ToolChoice> {
    config.note_unread("toolConfig.", &["functionCallingConfig"], notes);
    let calling = config.field("functionCallingConfig");
    let names = calling.field("allowedFunctionNames").items();
    let choice = match (calling["mode"].text().to_ascii_uppercase().as_str(), names) {
        ("ANY", [name]) => return Some(ToolChoice::Named(name.text().to_owned())),
        ("ANY", _) => Some(ToolChoice::Required),
        ("NONE", _) => Some(ToolChoice::None),
        ("AUTO", _) => Some(ToolChoice::Auto),
        _ if calling["mode"].is_null() => None,
        (other, _) => {
            notes.add_loss(format_args!("the function calling mode {other} became automatic"));
            Some(ToolChoice::Auto)
        }
    };
    if !names.is_empty() {
        let names: HashSet<_> = names.iter().map(Fields::text).collect();
        tools.retain(|tool| names.contains(tool.name.as_str()));
        notes.add("only the tools in allowedFunctionNames were offered");
    }
    choice
}

fn effort(thinking: &Value, notes: &mut Notes) -> Option<Effort> {
    let (budget, word) = (thinking.field("thinkingBudget"), thinking.field("thinkingLevel"));
    let level = Effort::from_word(word.text());
    if level.is_none() && !word.is_null() {
        notes.add("generationConfig.thinkingConfig.thinkingLevel was left out");
    }
    level.or(match budget.number() {
        Some(0.0) => Some(Effort::Off),
        Some(_) => Some(budget.positive().map_or(Effort::Auto, Effort::Tokens)),
        None => (thinking.field("includeThoughts") == true).then_some(Effort::Auto),
    })
}

fn format(config: &Value, notes: &mut Notes) -> Option<Format> {
    let schema = schema::read(config, "responseJsonSchema", "responseSchema", notes);
    match config.field("responseMimeType").text() {
        "application/json" => Some(Format { schema }),
        "" if schema.is_some() => Some(Format { schema }),
        "" | "text/plain" if schema.is_none() => None,
        other => {
            notes.add_loss(format_args!("the demand for an answer of type {other} was left out"));
            None
        }
    }
}
