//! A provider's answer, into deltas.

use std::collections::HashMap;
use std::mem;

use serde_json::{Map, Value};
use tiltyard_evidence::Tokens;

use super::{blocks, errors};
use crate::fields::{list, text, token_count};
use crate::{Delta, Notes, ReplyReader, Stop, ToolCall};

#[derive(Default)]
pub(super) struct Reader {
    started: bool,
    failed: bool,
    /// The blocks that have begun and not ended, by index, each with the pieces of its input or signature.
    open: HashMap<Option<u64>, (Block, String)>,
    /// A call whose arguments are broken. What comes next shows whether the model wrote it so, or was cut off.
    doubtful: Option<ToolCall>,
    /// Each count as it was last reported.
    counts: Map<String, Value>,
    /// What the provider's own compaction and advisers used, which the counts leave out.
    apart: Tokens,
    deltas: Vec<Delta>,
}

enum Block {
    Thinking(Option<Value>),
    Call(ToolCall),
}

impl ReplyReader for Reader {
    fn event(&mut self, data: &Value, notes: &mut Notes) -> Vec<Delta> {
        let index = data["index"].as_u64();
        match text(&data["type"]) {
            _ if self.failed => {}
            "" | "error" if !data["error"].is_null() => {
                self.start(&Value::Null);
                self.deltas.push(Delta::Failed(errors::read(&data["error"])));
                self.failed = true;
            }
            "message_start" => self.message(&data["message"], notes),
            _ if !self.started => {}
            "content_block_start" => self.begin(index, &data["content_block"], notes),
            "content_block_delta" => self.piece(index, &data["delta"], notes),
            "content_block_stop" if data["incomplete"] == true => {
                self.open.remove(&index);
                notes.add("a block that was cut off was left out");
            }
            "content_block_stop" => self.finish(index),
            "message_delta" => {
                self.stop(&data["delta"], notes);
                self.usage(&data["usage"]);
            }
            "ping" | "message_stop" => {}
            other => notes.add_loss(format_args!("an event of type {other} was left out")),
        }
        mem::take(&mut self.deltas)
    }

    fn end(&mut self, _done: bool, notes: &mut Notes) -> Vec<Delta> {
        if self.doubtful.is_some() || self.open.values().any(|(block, _)| matches!(block, Block::Call(_))) {
            notes.add("a tool call that was cut off was left out");
        }
        Vec::new()
    }

    fn whole(&mut self, body: &Value, notes: &mut Notes) -> Vec<Delta> {
        if !body["content"].is_array() {
            return if body["error"].is_null() { Vec::new() } else { self.event(body, notes) };
        }
        self.message(body, notes);
        if body["stop_reason"].is_null() {
            self.deltas.push(Delta::Stop(Stop::End));
        }
        mem::take(&mut self.deltas)
    }
}

impl Reader {
    fn start(&mut self, message: &Value) {
        if !mem::replace(&mut self.started, true) {
            let (id, model) = (text(&message["id"]).to_owned(), text(&message["model"]).to_owned());
            self.deltas.push(Delta::Start { id, model });
        }
    }

    fn message(&mut self, message: &Value, notes: &mut Notes) {
        self.start(message);
        for block in list(&message["content"]) {
            self.begin(None, block, notes);
            self.finish(None);
        }
        self.stop(message, notes);
        self.usage(&message["usage"]);
    }

    fn say(&mut self, delta: fn(String) -> Delta, said: &Value) {
        self.deltas.extend(said.as_str().filter(|said| !said.is_empty()).map(|said| delta(said.to_owned())));
    }

    fn begin(&mut self, index: Option<u64>, block: &Value, notes: &mut Notes) {
        self.deltas.extend(self.doubtful.take().map(Delta::ToolCall));
        let open = match text(&block["type"]) {
            "text" => {
                if !list(&block["citations"]).is_empty() {
                    notes.add("citations were left out");
                }
                return self.say(Delta::Text, &block["text"]);
            }
            "thinking" | "redacted_thinking" => {
                self.say(Delta::Reasoning, &block["thinking"]);
                Block::Thinking(blocks::read_thinking(block).signature)
            }
            "tool_use" => Block::Call(blocks::read_tool_use(block)),
            other => return notes.add_loss(format_args!("a block of type {other} was left out")),
        };
        self.open.insert(index, (open, String::new()));
    }

    fn piece(&mut self, index: Option<u64>, delta: &Value, notes: &mut Notes) {
        let key = match text(&delta["type"]) {
            "text_delta" => return self.say(Delta::Text, &delta["text"]),
            "thinking_delta" => return self.say(Delta::Reasoning, &delta["thinking"]),
            "input_json_delta" => "partial_json",
            "signature_delta" => "signature",
            other => return notes.add_loss(format_args!("a delta of type {other} was left out")),
        };
        if let Some((_, pieces)) = self.open.get_mut(&index) {
            pieces.push_str(text(&delta[key]));
        }
    }

    fn finish(&mut self, index: Option<u64>) {
        match self.open.remove(&index) {
            Some((Block::Thinking(first), pieces)) => {
                self.deltas.extend(blocks::read_signature(&pieces).or(first).map(Delta::Signature));
            }
            Some((Block::Call(call), pieces)) if pieces.is_empty() => self.deltas.push(Delta::ToolCall(call)),
            Some((Block::Call(call), arguments)) => {
                self.deltas.extend(self.doubtful.take().map(Delta::ToolCall));
                let call = ToolCall { arguments, ..call };
                match crate::parse(call.arguments.as_bytes()) {
                    Ok(_) => self.deltas.push(Delta::ToolCall(call)),
                    Err(_) => self.doubtful = Some(call),
                }
            }
            None => {}
        }
    }

    fn stop(&mut self, ending: &Value, notes: &mut Notes) {
        let Some(reason) = ending["stop_reason"].as_str() else { return };
        let stop = match reason {
            "end_turn" => Stop::End,
            "tool_use" => Stop::ToolCalls,
            "stop_sequence" => Stop::Sequence,
            "max_tokens" | "model_context_window_exceeded" => Stop::Length,
            "refusal" => Stop::Refusal,
            other => {
                notes.add_loss(format_args!("the stop reason {other} was read as the end of the turn"));
                Stop::End
            }
        };
        if let Some(category) = ending["stop_details"]["category"].as_str() {
            notes.add_loss(format_args!("the refusal's category was {category}"));
        }
        if matches!(reason, "end_turn" | "tool_use") {
            self.deltas.extend(self.doubtful.take().map(Delta::ToolCall));
        }
        self.deltas.push(Delta::Stop(stop));
    }

    fn usage(&mut self, usage: &Value) {
        for key in COUNTS {
            if let Some(count) = usage.pointer(key).filter(|count| token_count(count).is_some()) {
                self.counts.insert(key.to_owned(), count.clone());
            }
        }
        if let Some(iterations) = usage["iterations"].as_array() {
            self.apart = Tokens::default();
            for iteration in iterations {
                if matches!(text(&iteration["type"]), "compaction" | "advisor_message") {
                    self.apart += tokens(|key| iteration.pointer(key));
                }
            }
        }
        if usage.is_object() && !self.counts.is_empty() {
            let mut total = tokens(|key| self.counts.get(key));
            total += self.apart;
            self.deltas.push(Delta::Usage(total));
        }
    }
}

const COUNTS: [&str; 5] = [
    "/input_tokens",
    "/cache_read_input_tokens",
    "/cache_creation_input_tokens",
    "/output_tokens",
    "/output_tokens_details/thinking_tokens",
];

fn tokens<'a>(count: impl Fn(&str) -> Option<&'a Value>) -> Tokens {
    let [fresh, cached, cache_write, output, reasoning] =
        COUNTS.map(|key| count(key).and_then(token_count).unwrap_or(0));
    let input = fresh.saturating_add(cached).saturating_add(cache_write);
    Tokens { input, cached, cache_write, output, reasoning, estimated: false }
}
