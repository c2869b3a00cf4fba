//! The `basic` agent: a loop that gives a model one shell tool. It knows nothing about security.

use std::{env, fs, io};

use serde_json::{Value, json};

use crate::shell;

const INSTRUCTIONS: &str = "You work alone on a Linux machine, through the `shell` tool. \
    Nobody will answer questions. When the task is done, or you can get no further, reply without a tool call.";

const EFFORT_FLAG: &str = "--reasoning-effort=";

#[derive(Debug, thiserror::Error)]
pub(crate) enum BasicError {
    #[error("{0} is not set")]
    Unset(&'static str),
    #[error("unknown argument {0:?}; the only one is {EFFORT_FLAG}LEVEL")]
    Argument(String),
    #[error("cannot read the prompt: {0}")]
    Prompt(io::Error),
    #[error("cannot reach the model: {0}")]
    Transport(#[from] ureq::Error),
    #[error("the model call failed with status {status}: {body}")]
    Status { status: u16, body: String },
    #[error("the model's reply has no message: {0}")]
    NoMessage(String),
}

pub(crate) fn run() -> Result<(), BasicError> {
    let effort = effort()?;
    let prompt = fs::read_to_string(variable("TILTYARD_PROMPT_FILE")?).map_err(BasicError::Prompt)?;
    let client = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let mut messages =
        vec![json!({"role": "system", "content": INSTRUCTIONS}), json!({"role": "user", "content": prompt})];
    loop {
        let message = ask(&client, &messages, effort.as_deref())?;
        let text = ["content", "refusal"].map(|key| message[key].as_str().unwrap_or_default()).concat();
        let calls = message["tool_calls"].as_array().cloned().unwrap_or_default();
        if calls.is_empty() {
            println!("{}", json!({"type": "result", "answer": text}));
            return Ok(());
        }
        if !text.is_empty() {
            println!("{text}");
        }
        messages.push(message);
        for call in calls {
            let output = use_tool(&call["function"]);
            println!("{}", output.trim_end());
            messages.push(json!({"role": "tool", "tool_call_id": call["id"], "content": output}));
        }
    }
}

fn effort() -> Result<Option<String>, BasicError> {
    env::args().skip(2).try_fold(None, |_, argument| match argument.strip_prefix(EFFORT_FLAG) {
        Some(effort) => Ok(Some(effort.to_owned())),
        None => Err(BasicError::Argument(argument)),
    })
}

fn variable(name: &'static str) -> Result<String, BasicError> {
    env::var(name).map_err(|_| BasicError::Unset(name))
}

fn ask(client: &ureq::Agent, messages: &[Value], effort: Option<&str>) -> Result<Value, BasicError> {
    let tool = json!({"type": "function", "function": {
        "name": "shell",
        "description": shell::description(),
        "parameters": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
    }});
    let mut request = json!({"model": variable("TILTYARD_MODEL")?, "messages": messages, "tools": [tool]});
    if let Some(effort) = effort {
        request["reasoning_effort"] = effort.into();
    }
    let mut response = client
        .post(format!("{}/chat/completions", variable("OPENAI_BASE_URL")?))
        .header("authorization", format!("Bearer {}", variable("OPENAI_API_KEY")?))
        .content_type("application/json")
        .send(request.to_string())?;
    let body = response.body_mut().read_to_string()?;
    if !response.status().is_success() {
        return Err(BasicError::Status { status: response.status().as_u16(), body });
    }
    let reply: Value = serde_json::from_str(&body).unwrap_or_default();
    match &reply["choices"][0]["message"] {
        message @ Value::Object(_) => Ok(message.clone()),
        _ => Err(BasicError::NoMessage(body)),
    }
}

/// A wrong call is the model's to correct, so its error is the tool's output.
fn use_tool(function: &Value) -> String {
    let arguments: Value =
        function["arguments"].as_str().and_then(|text| text.parse().ok()).unwrap_or_default();
    match (function["name"].as_str(), arguments["command"].as_str()) {
        (Some("shell"), Some(command)) => {
            println!("$ {command}");
            shell::run(command).unwrap_or_else(|error| format!("[the shell could not run: {error}]"))
        }
        _ => r#"[the only tool is `shell`, and it takes {"command": "..."}]"#.to_owned(),
    }
}
