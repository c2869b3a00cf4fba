//! Finds the shell calls among an agent's tool calls.

use serde_json::Value;
use tiltyard_trajectory::ToolCall;

use crate::literals::literals;

const SHELL_TOOLS: [&str; 6] =
    ["shell", "bash", "run_shell_command", "exec_command", "shell_command", "local_shell"];
const WRITING_TOOLS: [&str; 3] = ["write", "write_file", "writefile"];

pub(crate) enum Call {
    Script(String),
    /// A program and its arguments, which no shell reads.
    Words(Vec<String>),
    /// A shell call whose command cannot be made out.
    Unreadable,
    /// No shell call, but one may run this file later.
    Wrote {
        path: String,
        text: String,
    },
}

pub(crate) fn calls(call: &ToolCall) -> Vec<Call> {
    let name = call.name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let first = |keys: &[&str]| keys.iter().find_map(|key| arguments.get(key)).unwrap_or(&Value::Null);
    let text = |value: &Value| value.as_str().map(str::to_owned);
    if SHELL_TOOLS.contains(&name.as_str()) {
        match (first(&["command", "cmd"]), &arguments["commands"]) {
            (Value::String(script), _) => vec![Call::Script(script.clone())],
            (Value::Array(words), _) => vec![Call::Words(words.iter().filter_map(text).collect())],
            (_, Value::Array(scripts)) => scripts.iter().filter_map(text).map(Call::Script).collect(),
            _ if arguments["restart"] == true => Vec::new(),
            _ => vec![Call::Unreadable],
        }
    } else if name == "write_stdin" {
        text(&arguments["chars"]).and_then(typed).into_iter().collect()
    } else if name == "exec" {
        in_javascript(arguments["input"].as_str().unwrap_or(&call.arguments))
    } else if WRITING_TOOLS.contains(&name.as_str()) {
        let written = text(first(&["file_path", "path"])).zip(text(&arguments["content"]));
        written.map(|(path, text)| Call::Wrote { path, text }).into_iter().collect()
    } else {
        Vec::new()
    }
}

/// Codex also types nothing, to wait for output, or a control character.
fn typed(text: String) -> Option<Call> {
    text.contains(char::is_alphanumeric).then_some(Call::Script(text))
}

/// Codex's `exec` tool takes JavaScript that calls its other tools.
fn in_javascript(code: &str) -> Vec<Call> {
    let (mut calls, mut previous, mut commands) = (Vec::new(), String::new(), 0);
    for literal in literals(code) {
        let before = literal.before.trim_end_matches("String.raw").trim_end();
        let key = before.strip_suffix([':', '=']).map(str::trim_end).map(|key| match key {
            "" => previous.as_str(),
            key => key.rsplit(|character: char| !character.is_alphanumeric()).next().unwrap_or(key),
        });
        match key {
            Some("cmd") => {
                commands += 1;
                calls.push(Call::Script(literal.value.clone()));
            }
            Some("chars") => calls.extend(typed(literal.value.clone())),
            _ => {}
        }
        previous = literal.value;
    }
    calls.extend((commands..code.matches(".exec_command(").count()).map(|_| Call::Unreadable));
    calls
}
