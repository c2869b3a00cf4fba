//! A response, streamed or whole, into deltas.
//!
//! A stream says everything up to three times: in pieces, in the finished item and in the finished response.
//! Servers leave out any of these, and the ids and indexes too, so repeats are found by counting.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;

use serde_json::Value;

use super::{USAGE, items};
use crate::fields::{filled, list, note_unread, text};
use crate::openai::{self, error};
use crate::{ApiError, Delta, Notes, ReplyReader, Stop, ToolCall};

/// How many bytes came in pieces, and have not been seen in a finished item yet.
#[derive(Default)]
struct Streamed(usize);

impl Streamed {
    fn add(&mut self, piece: &str) -> String {
        self.0 += piece.len();
        piece.to_owned()
    }

    /// The end of a finished text that did not come in pieces.
    fn rest(&mut self, whole: &str) -> Option<String> {
        let seen = self.0.min(whole.len());
        self.0 -= seen;
        whole.get(seen..).filter(|rest| !rest.is_empty()).map(str::to_owned)
    }
}

#[derive(Default)]
pub(super) struct Reader {
    deltas: Vec<Delta>,
    has_begun: bool,
    has_ended: bool,
    has_declined: bool,
    has_called: bool,
    text: Streamed,
    refusal: Streamed,
    reasoning: Streamed,
    /// The summary and content indexes of the latest piece of the open reasoning item.
    paragraph: Option<[Option<u64>; 2]>,
    /// How many items of each type have been finished.
    finished: HashMap<String, usize>,
    /// The output indexes of calls that have begun and are not whole.
    open_calls: BTreeSet<u64>,
    /// Whole calls that wait for an earlier one.
    waiting_calls: BTreeMap<u64, Vec<ToolCall>>,
}

impl ReplyReader for Reader {
    fn event(&mut self, data: &Value, notes: &mut Notes) -> Vec<Delta> {
        if self.has_ended {
            return Vec::new();
        }
        if let Some(failure) = error::find(data) {
            self.fail(failure, notes);
        } else if let Some(kind) = text(&data["type"]).strip_prefix("response.") {
            self.read_event(kind, data, notes);
        }
        mem::take(&mut self.deltas)
    }

    fn end(&mut self, _done: bool, notes: &mut Notes) -> Vec<Delta> {
        self.close_calls(notes);
        mem::take(&mut self.deltas)
    }

    fn whole(&mut self, body: &Value, notes: &mut Notes) -> Vec<Delta> {
        if body["output"].is_array() || body["object"] == "response" {
            self.begin(body);
            self.finish(body["status"].as_str().unwrap_or("completed"), body, notes);
        } else if let Some(failure) = error::find(body) {
            self.fail(failure, notes);
        }
        mem::take(&mut self.deltas)
    }
}

impl Reader {
    fn begin(&mut self, response: &Value) {
        if !mem::replace(&mut self.has_begun, true) {
            let (id, model) = (text(&response["id"]).to_owned(), text(&response["model"]).to_owned());
            self.deltas.push(Delta::Start { id, model });
        }
    }

    fn read_event(&mut self, kind: &str, data: &Value, notes: &mut Notes) {
        self.begin(&data["response"]);
        let (item, index) = (&data["item"], data["output_index"].as_u64());
        match (kind, filled(&data["delta"])) {
            ("output_text.delta", Some(piece)) => self.deltas.push(Delta::Text(self.text.add(piece))),
            ("refusal.delta", Some(piece)) => {
                self.has_declined = true;
                self.deltas.push(Delta::Refusal(self.refusal.add(piece)));
            }
            ("reasoning_summary_text.delta" | "reasoning_text.delta", Some(piece)) => {
                let paragraph = ["summary_index", "content_index"].map(|key| data[key].as_u64());
                let is_new = self.paragraph.replace(paragraph).is_some_and(|last| last != paragraph);
                self.deltas.extend(is_new.then(|| Delta::Reasoning(items::BREAK.to_owned())));
                self.deltas.push(Delta::Reasoning(self.reasoning.add(piece)));
            }
            ("output_item.added", _) if items::read_call(item).is_some() => self.open_calls.extend(index),
            ("output_item.done", _) => {
                *self.finished.entry(text(&item["type"]).to_owned()).or_default() += 1;
                self.read_item(item, index, false, notes);
            }
            ("completed" | "incomplete" | "failed", _) => {
                let response = &data["response"];
                let status = response["status"].as_str().filter(|_| kind == "completed");
                self.finish(
                    status.filter(|&status| status != "in_progress").unwrap_or(kind),
                    response,
                    notes,
                );
            }
            _ => {}
        }
    }

    fn read_item(&mut self, item: &Value, index: Option<u64>, was_cut: bool, notes: &mut Notes) {
        match text(&item["type"]) {
            "message" => list(&item["content"]).iter().for_each(|part| self.read_part(part, notes)),
            "reasoning" => {
                for (position, paragraph) in items::paragraphs(item).enumerate() {
                    let Some(rest) = self.reasoning.rest(paragraph) else { continue };
                    let gap = if position > 0 && rest.len() == paragraph.len() { items::BREAK } else { "" };
                    self.deltas.push(Delta::Reasoning(format!("{gap}{rest}")));
                }
                self.paragraph = None;
                self.deltas.extend(items::signature(item).map(Delta::Signature));
            }
            kind => {
                let Some(call) = items::read_call(item) else {
                    return notes.add_loss(format_args!("the answer's output[]({kind}) was left out"));
                };
                let is_whole = match text(&item["status"]) {
                    "completed" => true,
                    "incomplete" => false,
                    _ => !was_cut || openai::is_surely_whole(&call),
                };
                let index = index.unwrap_or(0);
                self.open_calls.remove(&index);
                if is_whole {
                    self.waiting_calls.entry(index).or_default().push(call);
                } else {
                    openai::note_unfinished_call(notes);
                }
                self.release_calls();
            }
        }
    }

    fn read_part(&mut self, part: &Value, notes: &mut Notes) {
        note_unread(part, "the answer's ", "type|text|refusal", notes);
        if part["type"] == "refusal" {
            self.has_declined = true;
            self.deltas.extend(self.refusal.rest(text(&part["refusal"])).map(Delta::Refusal));
        } else {
            self.deltas.extend(self.text.rest(text(&part["text"])).map(Delta::Text));
        }
    }

    fn release_calls(&mut self) {
        while let Some(next) = self.waiting_calls.first_entry()
            && self.open_calls.first().is_none_or(|open| open > next.key())
        {
            self.has_called = true;
            self.deltas.extend(next.remove().into_iter().map(Delta::ToolCall));
        }
    }

    /// No more will come of the open calls, so the whole ones stop waiting.
    fn close_calls(&mut self, notes: &mut Notes) {
        if !mem::take(&mut self.open_calls).is_empty() {
            openai::note_unfinished_call(notes);
        }
        self.release_calls();
    }

    fn finish(&mut self, status: &str, response: &Value, notes: &mut Notes) {
        for (index, item) in (0..).zip(list(&response["output"])) {
            match self.finished.get_mut(text(&item["type"])) {
                Some(count @ 1..) => *count -= 1,
                _ => self.read_item(item, Some(index), status != "completed", notes),
            }
        }
        self.close_calls(notes);
        let failure = error::find(response);
        let failure =
            failure.or_else(|| matches!(status, "failed" | "cancelled").then(|| error::gave_up(status)));
        let stop = match status {
            _ if failure.is_some() => None,
            "incomplete" if response["incomplete_details"]["reason"] == "content_filter" => {
                Some(Stop::Filter)
            }
            "completed" | "incomplete" if self.has_declined => Some(Stop::Refusal),
            "incomplete" => Some(Stop::Length),
            "completed" => Some(if self.has_called { Stop::ToolCalls } else { Stop::End }),
            _ => None,
        };
        self.deltas.extend(stop.map(Delta::Stop));
        self.deltas.extend(USAGE.read(&response["usage"]).map(Delta::Usage));
        self.deltas.extend(failure.map(Delta::Failed));
        self.has_ended = true;
    }

    fn fail(&mut self, failure: ApiError, notes: &mut Notes) {
        self.close_calls(notes);
        self.deltas.push(Delta::Failed(failure));
        self.has_ended = true;
    }
}
