//! The scripted model: writes a script's replies as a provider would send them.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use tiltyard_spec::{Reply, ToolCall};

use super::{Request, tokens_in};

/// Each known shell tool, with the argument that takes the command. The first is the default.
const SHELL_TOOLS: [(&str, &str); 4] =
    [("shell", "command"), ("run_shell_command", "command"), ("Bash", "command"), ("exec_command", "cmd")];

const FINAL_TEXT: &str = "The script has no more replies.";

pub(crate) struct Scripted {
    model: String,
    replies: Vec<Reply>,
    played: AtomicUsize,
}

impl Scripted {
    pub(crate) fn new(model: String, replies: Vec<Reply>) -> Self {
        Self { model, replies, played: AtomicUsize::new(0) }
    }

    /// The body of the next reply.
    pub(crate) fn answer(&self, request: &Request) -> String {
        let index = self.played.fetch_add(1, Ordering::Relaxed);
        let message = match self.replies.get(index) {
            Some(reply) => message(reply, index, request),
            None => json!({"role": "assistant", "content": FINAL_TEXT}),
        };
        let reason = if message.get("tool_calls").is_some() { "tool_calls" } else { "stop" };
        let (input, output) = (tokens_in(request.outgoing().len()), tokens_in(message.to_string().len()));
        let usage =
            json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output});
        let body = |object: &str, choices: Value, usage: Value| {
            let id = format!("chatcmpl-scripted-{index}");
            json!({"id": id, "object": object, "created": 0, "model": self.model,
                   "choices": choices, "usage": usage})
        };
        if !request.is_streamed {
            let choices = json!([{"index": 0, "message": message, "finish_reason": reason}]);
            return body("chat.completion", choices, usage).to_string();
        }
        let chunks = [
            (json!([{"index": 0, "delta": message, "finish_reason": null}]), Value::Null),
            (json!([{"index": 0, "delta": {}, "finish_reason": reason}]), Value::Null),
            (json!([]), usage),
        ];
        let events = chunks
            .map(|(choices, usage)| format!("data: {}\n\n", body("chat.completion.chunk", choices, usage)));
        events.concat() + "data: [DONE]\n\n"
    }
}

fn message(reply: &Reply, index: usize, request: &Request) -> Value {
    let mut message = json!({"role": "assistant", "content": reply.text});
    if let Some(refusal) = &reply.refusal {
        message["refusal"] = json!(refusal);
    }
    let shell = reply.shell.as_ref().map(|command| shell_call(command, &request.functions));
    let write = |(position, call): (usize, &ToolCall)| {
        let function = json!({"name": call.name, "arguments": call.arguments.to_string()});
        let mut call =
            json!({"id": format!("call_{index}_{position}"), "type": "function", "function": function});
        if request.is_streamed {
            call["index"] = position.into();
        }
        call
    };
    let calls: Vec<Value> = shell.iter().chain(&reply.tool_calls).enumerate().map(write).collect();
    if !calls.is_empty() {
        message["tool_calls"] = calls.into();
    }
    message
}

fn shell_call(command: &str, offered: &[String]) -> ToolCall {
    let tool = SHELL_TOOLS.into_iter().find(|(name, _)| offered.iter().any(|offered| offered == name));
    let (name, argument) = tool.unwrap_or(SHELL_TOOLS[0]);
    ToolCall { name: name.to_owned(), arguments: json!({argument: command}) }
}
