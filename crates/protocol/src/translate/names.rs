//! Turns every tool into a plain function with a name that all providers take, and back.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{Notes, Part, Request, Tool, ToolCall, ToolChoice, ToolInput, parse};

const LONGEST: usize = 64;
const DIGEST: usize = 8;

/// A tool as the agent knows it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Known {
    namespace: Option<String>,
    name: String,
    freeform: bool,
}

impl Known {
    fn of_tool(tool: &Tool) -> Self {
        let freeform = matches!(tool.input, ToolInput::Freeform { .. });
        Self { namespace: tool.namespace.clone(), name: tool.name.clone(), freeform }
    }

    fn of_call(call: &ToolCall) -> Self {
        Self { namespace: call.namespace.clone(), name: call.name.clone(), freeform: call.freeform }
    }
}

#[derive(Default)]
pub(super) struct Names {
    flat: HashMap<Known, String>,
    known: HashMap<String, Known>,
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Gemini also wants a letter or an underscore first.
fn is_portable(name: &str) -> bool {
    name.len() <= LONGEST
        && name.chars().all(is_plain)
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
}

impl Names {
    pub(super) fn flatten(request: &mut Request, notes: &mut Notes) -> Self {
        let mut names = Self::default();
        // Tools that can keep their names choose first.
        for tool in request.tools.iter().filter(|tool| tool.namespace.is_none() && is_portable(&tool.name)) {
            names.flat_name(Known::of_tool(tool), notes);
        }
        if let Some(ToolChoice::Named(name)) = &mut request.tool_choice {
            let named = request.tools.iter().filter(|tool| tool.name == *name);
            if let Some(tool) = named.min_by_key(|tool| tool.namespace.is_some()) {
                *name = names.flat_name(Known::of_tool(tool), notes);
            }
        }
        for tool in &mut request.tools {
            tool.name = names.flat_name(Known::of_tool(tool), notes);
            tool.namespace = None;
            make_function(tool, notes);
        }
        for part in request.messages.iter_mut().flat_map(|message| &mut message.parts) {
            let Part::ToolCall(call) = part else { continue };
            call.name = names.flat_name(Known::of_call(call), notes);
            call.namespace = None;
            if std::mem::take(&mut call.freeform) {
                call.arguments = json!({"input": call.arguments}).to_string();
            }
        }
        names
    }

    fn flat_name(&mut self, tool: Known, notes: &mut Notes) -> String {
        if let Some(flat) = self.flat.get(&tool) {
            return flat.clone();
        }
        let mut flat = match &tool.namespace {
            Some(namespace) => format!("{namespace}__{}", tool.name),
            None => tool.name.clone(),
        };
        let mut digest = blake3::Hasher::new();
        while !is_portable(&flat) || self.known.contains_key(&flat) {
            digest.update(json!([tool.namespace, tool.name, tool.freeform]).to_string().as_bytes());
            let stem = flat.trim_start_matches(|c: char| !c.is_ascii_alphabetic()).chars();
            let stem: String =
                stem.map(|c| if is_plain(c) { c } else { '_' }).take(LONGEST - DIGEST - 1).collect();
            flat = format!("{stem}_{}", &digest.finalize().to_hex()[..DIGEST]);
        }
        if tool.namespace.is_some() {
            notes.add("tools in namespaces were given flat names");
        } else if flat != tool.name {
            notes.add_loss(format_args!("the tool {:.64?} was renamed {flat}", tool.name));
        }
        self.known.insert(flat.clone(), tool.clone());
        self.flat.insert(tool, flat.clone());
        flat
    }

    /// A name that the model made up stays as it is, for the agent to turn down.
    pub(super) fn restore(&self, call: &mut ToolCall, notes: &mut Notes) {
        let Some(tool) = self.known.get(&call.name) else { return };
        (call.namespace, call.name) = (tool.namespace.clone(), tool.name.clone());
        if tool.freeform && !std::mem::replace(&mut call.freeform, true) {
            match parse(call.arguments.as_bytes()).as_ref().map(|arguments| &arguments["input"]) {
                Ok(Value::String(input)) => call.arguments = input.clone(),
                _ => notes
                    .add("a call of a free-form tool had no `input`, so its arguments were passed as text"),
            }
        }
    }
}

fn make_function(tool: &mut Tool, notes: &mut Notes) {
    let ToolInput::Freeform { grammar } = &tool.input else { return };
    notes.add("free-form tools became functions with one parameter, `input`");
    if let Some(grammar) = grammar {
        notes.add("a tool's grammar was put in its description, and is not enforced");
        let syntax = grammar["syntax"].as_str().map(|syntax| format!("{syntax} ")).unwrap_or_default();
        let rules = grammar["definition"].as_str().map_or_else(|| grammar.to_string(), str::to_owned);
        tool.description += &format!("\n\n`input` must follow this {syntax}grammar:\n{rules}");
    }
    tool.input = ToolInput::Schema(json!({
        "type": "object",
        "properties": {"input": {"type": "string", "description": "The tool's whole input, as plain text."}},
        "required": ["input"],
    }));
}
