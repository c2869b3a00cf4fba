//! A provider's answer, into deltas. A whole answer has the form of one chunk.

use serde_json::Value;
use tiltyard_evidence::Tokens;

use super::fields::Fields;
use super::{errors, parts};
use crate::fields::token_count;
use crate::{Delta, Notes, Reply, ReplyReader, Stop};

#[derive(Default)]
pub(super) struct Reader {
    started: bool,
    failed: bool,
    has_calls: bool,
    stopped: bool,
    /// Each of [`COUNTS`] as it was last reported.
    counts: [u64; 5],
}

const COUNTS: [&str; 5] = [
    "promptTokenCount",
    "toolUsePromptTokenCount",
    "cachedContentTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
];

impl ReplyReader for Reader {
    fn event(&mut self, data: &Value, notes: &mut Notes) -> Vec<Delta> {
        let known = ["candidates", "promptFeedback", "usageMetadata", "error"];
        if self.failed || known.iter().all(|name| data.field(name).is_null()) {
            return Vec::new();
        }
        let mut deltas = Vec::new();
        if !std::mem::replace(&mut self.started, true) {
            let [id, model] = ["responseId", "modelVersion"].map(|name| data.field(name).text().to_owned());
            deltas.push(Delta::Start { id, model });
        }
        for candidate in data["candidates"].items() {
            match candidate["index"].positive() {
                None => self.candidate(candidate, &mut deltas, notes),
                Some(_) => notes.add("answers past the first were left out"),
            }
        }
        if let Some(reason) = data.field("promptFeedback").field("blockReason").as_str() {
            notes.add_loss(format_args!("the prompt was blocked for {reason}"));
            deltas.push(Delta::Stop(Stop::Filter));
            self.stopped = true;
        }
        deltas.extend(self.usage(data.field("usageMetadata")).map(Delta::Usage));
        if !data["error"].is_null() {
            deltas.push(Delta::Failed(errors::read(&data["error"])));
            self.failed = true;
        }
        deltas
    }

    fn end(&mut self, _done: bool, _notes: &mut Notes) -> Vec<Delta> {
        Vec::new()
    }

    fn whole(&mut self, body: &Value, notes: &mut Notes) -> Vec<Delta> {
        let mut deltas = self.event(body, notes);
        if !self.stopped && !self.failed && !body["candidates"].items().is_empty() {
            deltas.push(Delta::Stop(self.stop("STOP", notes)));
        }
        deltas
    }
}

impl Reader {
    fn candidate(&mut self, candidate: &Value, deltas: &mut Vec<Delta>, notes: &mut Notes) {
        let read = ["index", "content", "finishReason", "finishMessage", "safetyRatings", "avgLogprobs"];
        candidate.note_unread("candidates[].", &read, notes);
        let wire = candidate["content"]["parts"].items().iter();
        let parts = wire.flat_map(|part| parts::read(part, "candidates[].content.parts[].", notes)).collect();
        let piece = Reply { parts, ..Reply::default() };
        self.has_calls |= piece.tool_calls().next().is_some();
        deltas.extend(piece.deltas().into_iter().filter(|delta| !matches!(delta, Delta::Start { .. })));
        let reason = candidate.field("finishReason").text();
        if !matches!(reason, "" | "FINISH_REASON_UNSPECIFIED") {
            deltas.push(Delta::Stop(self.stop(reason, notes)));
            self.stopped = true;
        }
    }

    fn stop(&self, reason: &str, notes: &mut Notes) -> Stop {
        match reason {
            "MAX_TOKENS" | "CONTINUATION" => return Stop::Length,
            "SAFETY"
            | "RECITATION"
            | "LANGUAGE"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "MODEL_ARMOR"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT"
            | "IMAGE_RECITATION"
            | "ESCALATION"
            | "PUP_LIMITED_DISABLED" => {
                notes.add_loss(format_args!("the answer was blocked for {reason}"));
                return Stop::Filter;
            }
            "STOP" => {}
            other => {
                notes.add_loss(format_args!("the finish reason {other} was read as the end of the turn"))
            }
        }
        if self.has_calls { Stop::ToolCalls } else { Stop::End }
    }

    fn usage(&mut self, usage: &Value) -> Option<Tokens> {
        let reported = COUNTS.map(|name| token_count(usage.field(name)));
        reported.iter().find(|count| count.is_some())?;
        self.counts = std::array::from_fn(|at| reported[at].unwrap_or(self.counts[at]));
        let [prompt, tool_use, cached, answer, reasoning] = self.counts;
        let (input, output) = (prompt.saturating_add(tool_use), answer.saturating_add(reasoning));
        Some(Tokens { input, cached, output, reasoning, ..Tokens::default() })
    }
}
