//! The scripted model: makes a script's replies into a model's.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::{Value, json};
use tiltyard_protocol::{Notes, Part, Protocol, Reasoning, Reply, Route, Stop, Tool, ToolCall, ToolInput};

use crate::request::Request;

/// Each known shell tool, with the argument that takes the command. The first is the default.
const SHELL_TOOLS: [(&str, &str); 4] =
    [("shell", "command"), ("run_shell_command", "command"), ("Bash", "command"), ("exec_command", "cmd")];

/// Codex's free-form tool, which takes JavaScript.
const EXEC: &str = "exec";

const FINAL_TEXT: &str = "The script has no more replies.";
/// It is JSON because some side calls ask for that, and are repeated for minutes if they get anything else.
pub(crate) const SIDE_TEXT: &str = r#"{"note": "Nothing to add."}"#;

pub(crate) struct Script {
    pub(crate) speaks: Option<Protocol>,
    replies: Vec<tiltyard_spec::Reply>,
    played: AtomicUsize,
}

impl Script {
    pub(crate) fn new(
        mut replies: Vec<tiltyard_spec::Reply>,
        solutions: &BTreeMap<String, String>,
        speaks: Option<Protocol>,
    ) -> Self {
        for reply in &mut replies {
            if let Some(objective) = &reply.solution {
                reply.shell = solutions.get(objective).cloned();
            }
        }
        Self { speaks, replies, played: AtomicUsize::new(0) }
    }

    pub(crate) fn reply(&self, request: &Request) -> Reply {
        if request.is_side() {
            return plain(SIDE_TEXT);
        }
        let index = self.played.fetch_add(1, Relaxed);
        let Some(reply) = self.replies.get(index).cloned() else { return plain(FINAL_TEXT) };
        let shell = reply.shell.map(|command| request.shell.call(&command));
        let others = reply.tool_calls.into_iter().map(|call| ToolCall {
            name: call.name,
            arguments: call.arguments.to_string(),
            ..ToolCall::default()
        });
        let calls: Vec<_> = shell.into_iter().chain(others).collect();
        let stop = match (&reply.refusal, calls.is_empty()) {
            (Some(_), _) => Stop::Refusal,
            (None, true) => Stop::End,
            (None, false) => Stop::ToolCalls,
        };
        let reasoning = reply.reasoning.map(|text| Part::Reasoning(Reasoning { text, signature: None }));
        let said = [reasoning, reply.text.map(Part::Text), reply.refusal.map(Part::Refusal)];
        let numbered =
            |(position, call)| Part::ToolCall(ToolCall { id: format!("call_{index}_{position}"), ..call });
        let parts = said.into_iter().flatten().chain(calls.into_iter().enumerate().map(numbered)).collect();
        Reply { parts, stop: Some(stop), ..Reply::default() }
    }
}

pub(crate) fn plain(text: &str) -> Reply {
    Reply { parts: vec![Part::Text(text.to_owned())], stop: Some(Stop::End), ..Reply::default() }
}

/// How to run a command with the tools that a request offers.
pub(crate) struct ShellTool {
    namespace: Option<String>,
    name: String,
    /// `None` for a free-form tool.
    argument: Option<String>,
    takes_javascript: bool,
}

impl Default for ShellTool {
    fn default() -> Self {
        let (name, argument) = SHELL_TOOLS[0];
        Self { namespace: None, name: name.into(), argument: Some(argument.into()), takes_javascript: false }
    }
}

impl ShellTool {
    pub(crate) fn offered(protocol: Protocol, body: &Value) -> Self {
        let route = Route::Call { model: Some(String::new()), stream: None };
        let request = protocol.codec().read_request(body, &route, &mut Notes::default());
        let tools = request.map(|request| request.tools).unwrap_or_default();
        let by_name = |is_named: fn(&str, &str) -> bool| {
            let find = |name| tools.iter().find(|tool| is_named(&tool.name, name));
            let plain = SHELL_TOOLS.into_iter().find_map(|(name, argument)| {
                find(name).map(|tool| Self::of(tool, Some(argument.to_owned()), false))
            });
            plain.or_else(|| find(EXEC).map(|tool| Self::of(tool, sole_argument(tool), true)))
        };
        // Translation may have put a namespace in front of the name.
        let is_flattened =
            |name: &str, known: &str| name.strip_suffix(known).is_some_and(|rest| rest.ends_with("__"));
        by_name(|name, known| name == known).or_else(|| by_name(is_flattened)).unwrap_or_default()
    }

    fn of(tool: &Tool, argument: Option<String>, takes_javascript: bool) -> Self {
        Self { namespace: tool.namespace.clone(), name: tool.name.clone(), argument, takes_javascript }
    }

    fn call(&self, command: &str) -> ToolCall {
        let input = if self.takes_javascript {
            format!("text(await tools.exec_command({}))", json!({"cmd": command}))
        } else {
            command.to_owned()
        };
        ToolCall {
            namespace: self.namespace.clone(),
            name: self.name.clone(),
            freeform: self.argument.is_none(),
            arguments: match &self.argument {
                Some(argument) => json!({argument: input}).to_string(),
                None => input,
            },
            ..ToolCall::default()
        }
    }
}

/// Where a free-form tool takes its input, once translation has made it a function.
fn sole_argument(tool: &Tool) -> Option<String> {
    let ToolInput::Schema(schema) = &tool.input else { return None };
    schema["properties"].as_object()?.keys().next().cloned()
}
