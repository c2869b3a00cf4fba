//! A chat completion, streamed or whole, into deltas.

use std::mem;

use serde_json::{Value, json};
use tiltyard_evidence::Tokens;

use super::tool_calls::Fragments;
use super::{USAGE, read_request};
use crate::fields::{filled, list, note_unread, text};
use crate::openai::{self, error};
use crate::{ApiError, Delta, Notes, Part, ReplyReader, Stop};

const READ: &str =
    "role|content|refusal|reasoning|reasoning_content|reasoning_details|tool_calls|function_call";

/// Finish reasons by which servers say that they gave up.
const FAILURES: [&str; 4] = ["error", "abort", "network_error", "insufficient_system_resource"];

#[derive(Default)]
pub(super) struct Reader {
    deltas: Vec<Delta>,
    has_begun: bool,
    has_failed: bool,
    has_declined: bool,
    has_called: bool,
    stop: Option<Stop>,
    /// Not yet given out.
    usage: Option<Tokens>,
    calls: Fragments,
    /// A router's signed reasoning, which becomes the signature.
    details: Vec<Value>,
}

impl ReplyReader for Reader {
    fn event(&mut self, data: &Value, notes: &mut Notes) -> Vec<Delta> {
        self.read(data, notes);
        mem::take(&mut self.deltas)
    }

    fn end(&mut self, done: bool, notes: &mut Notes) -> Vec<Delta> {
        // Some servers never give a finish reason.
        if done && self.has_begun && !self.has_failed {
            self.finish(self.stop.unwrap_or(Stop::End), notes);
        }
        if !self.calls.take().is_empty() {
            openai::note_unfinished_call(notes);
        }
        mem::take(&mut self.deltas)
    }

    fn whole(&mut self, body: &Value, notes: &mut Notes) -> Vec<Delta> {
        // A filter or a limit may leave no message. An answer that ended well has one, and agents crash without it.
        let choice = &body["choices"][0];
        let has_message = choice["message"].is_object() || choice["delta"].is_object();
        if choice["finish_reason"] == "stop" && !has_message && error::find(body).is_none() {
            return Vec::new();
        }
        self.read(body, notes);
        self.end(true, notes)
    }
}

impl Reader {
    fn read(&mut self, body: &Value, notes: &mut Notes) {
        if self.has_failed {
            return;
        }
        let mut failure = error::find(body);
        let choices = list(&body["choices"]);
        let first = choices.iter().find(|choice| choice["index"].as_u64().unwrap_or(0) == 0);
        if choices.len() > usize::from(first.is_some()) {
            notes.add("every answer but the first was left out");
        }
        let choice = first.unwrap_or(&Value::Null);
        failure = failure.or_else(|| failure_of(choice));
        let message = ["delta", "message"].into_iter().find(|&key| choice[key].is_object());
        let reason = filled(&choice["finish_reason"]);
        if (message.is_some() || reason.is_some()) && failure.is_none() && !self.has_begun {
            self.has_begun = true;
            self.deltas
                .push(Delta::Start { id: text(&body["id"]).into(), model: text(&body["model"]).into() });
        }
        if let Some(key) = message.filter(|_| self.has_begun) {
            self.read_message(&choice[key], key == "message", notes);
        }
        if let Some(reason) = reason.filter(|_| failure.is_none()) {
            self.has_declined |= choice["native_finish_reason"] == "refusal";
            self.finish(stop(reason), notes);
        }
        // Kimi puts the usage in the choice.
        self.usage = USAGE.read(&body["usage"]).or(USAGE.read(&choice["usage"])).or(self.usage);
        if self.has_begun {
            self.deltas.extend(self.usage.take().map(Delta::Usage));
        }
        self.has_failed = failure.is_some();
        self.deltas.extend(failure.map(Delta::Failed));
    }

    fn read_message(&mut self, message: &Value, is_whole: bool, notes: &mut Notes) {
        note_unread(message, "the answer's ", READ, notes);
        self.deltas.extend(read_request::reasoning_text(message).map(|text| Delta::Reasoning(text.into())));
        list(&message["reasoning_details"]).iter().for_each(|detail| self.add_detail(detail, is_whole));
        let refusal = filled(&message["refusal"]).map(|refusal| Part::Refusal(refusal.to_owned()));
        for part in read_request::content(&message["content"], notes).into_iter().chain(refusal) {
            self.has_declined |= matches!(part, Part::Refusal(_));
            let delta = match part {
                Part::Text(text) => Delta::Text(text),
                Part::Refusal(text) => Delta::Refusal(text),
                Part::Media(media) => Delta::Media(media),
                Part::Reasoning(reasoning) => Delta::Reasoning(reasoning.text),
                Part::ToolCall(_) | Part::ToolResult(_) => continue,
            };
            self.end_reasoning();
            self.deltas.push(delta);
        }
        for call in list(&message["tool_calls"]) {
            if is_whole { self.calls.add_whole(call) } else { self.calls.add(call) }
        }
        if let called @ Value::Object(_) = &message["function_call"]
            && (filled(&called["name"]).is_some() || filled(&called["arguments"]).is_some())
        {
            self.calls.add(&json!({"index": 0, "function": called}));
        }
    }

    /// In a stream, the text of one detail comes in pieces, and its signature last.
    fn add_detail(&mut self, detail: &Value, is_whole: bool) {
        let is_piece_of = |last: &Value| {
            let is_same = last["type"] == detail["type"] && last["index"] == detail["index"];
            !is_whole && is_same && last["data"].is_null() && filled(&last["signature"]).is_none()
        };
        match (self.details.last_mut().filter(|last| is_piece_of(last)), detail) {
            (Some(Value::Object(last)), Value::Object(piece)) => {
                for (key, more) in piece.iter().filter(|(_, more)| !more.is_null()) {
                    match last.entry(key).or_insert(Value::Null) {
                        Value::String(so_far) if key == "text" || key == "summary" => *so_far += text(more),
                        other => *other = more.clone(),
                    }
                }
            }
            _ => self.details.push(detail.clone()),
        }
    }

    fn end_reasoning(&mut self) {
        if !self.details.is_empty() {
            self.deltas.push(Delta::Signature(mem::take(&mut self.details).into()));
        }
    }

    fn finish(&mut self, said: Stop, notes: &mut Notes) {
        self.end_reasoning();
        let was_cut = matches!(said, Stop::Length | Stop::Filter);
        for call in self.calls.take() {
            if call.name.is_empty() || was_cut && !openai::is_surely_whole(&call) {
                openai::note_unfinished_call(notes);
            } else {
                self.has_called = true;
                self.deltas.push(Delta::ToolCall(call));
            }
        }
        let stop = match (said, self.stop) {
            (Stop::Filter, _) | (_, Some(Stop::Filter)) => Stop::Filter,
            _ if self.has_declined => Stop::Refusal,
            (Stop::End, _) if self.has_called => Stop::ToolCalls,
            (Stop::End, Some(earlier)) => earlier,
            _ => said,
        };
        if self.stop.replace(stop) != Some(stop) {
            self.deltas.push(Delta::Stop(stop));
        }
    }
}

fn failure_of(choice: &Value) -> Option<ApiError> {
    let reason = text(&choice["finish_reason"]);
    error::find(choice).or_else(|| FAILURES.contains(&reason).then(|| error::gave_up(reason)))
}

fn stop(reason: &str) -> Stop {
    match reason {
        "tool_calls" | "function_call" => Stop::ToolCalls,
        "length" | "max_tokens" | "model_length" => Stop::Length,
        "content_filter" | "sensitive" => Stop::Filter,
        "refusal" => Stop::Refusal,
        _ => Stop::End,
    }
}
