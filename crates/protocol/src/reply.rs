//! A model's answer in the inner form: as it arrives, and whole.

use serde_json::Value;
use tiltyard_evidence::Tokens;

use crate::{Media, Part, Reasoning, ToolCall};

/// Text and reasoning come piece by piece. A tool call comes once it is whole, since agents run what they get.
#[derive(Clone, Debug, PartialEq)]
pub enum Delta {
    /// Always first, and once. `model` is the snapshot that the provider names. Either may be empty.
    Start {
        id: String,
        model: String,
    },
    Text(String),
    Refusal(String),
    Reasoning(String),
    /// Ends a stretch of reasoning, which may have had no text.
    Signature(Value),
    Media(Media),
    ToolCall(ToolCall),
    /// The totals so far. Each replaces the one before.
    Usage(Tokens),
    /// Usage may still follow.
    Stop(Stop),
    /// The provider reported an error in place of the rest.
    Failed(ApiError),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    End,
    ToolCalls,
    Sequence,
    Length,
    /// The model declined.
    Refusal,
    /// The provider's filter blocked the request or the answer.
    Filter,
}

/// An error as a provider, or the gateway, reports it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ApiError {
    /// The HTTP status. For an error inside a stream, the one that its type stands for, or else 500.
    pub status: u16,
    /// Such as `context_length_exceeded`. Empty if there is none.
    pub code: String,
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub id: String,
    pub model: String,
    pub parts: Vec<Part>,
    /// `None` when the answer broke off.
    pub stop: Option<Stop>,
    pub usage: Option<Tokens>,
    pub error: Option<ApiError>,
}

impl Reply {
    pub fn push(&mut self, delta: Delta) {
        match (delta, self.parts.last_mut()) {
            (Delta::Start { id, model }, _) => (self.id, self.model) = (id, model),
            (Delta::Text(more), Some(Part::Text(text)))
            | (Delta::Refusal(more), Some(Part::Refusal(text)))
            | (Delta::Reasoning(more), Some(Part::Reasoning(Reasoning { text, signature: None }))) => {
                *text += &more
            }
            (Delta::Signature(new), Some(Part::Reasoning(Reasoning { signature: open @ None, .. }))) => {
                *open = Some(new)
            }
            (Delta::Text(text), _) => self.parts.push(Part::Text(text)),
            (Delta::Refusal(text), _) => self.parts.push(Part::Refusal(text)),
            (Delta::Reasoning(text), _) => {
                self.parts.push(Part::Reasoning(Reasoning { text, signature: None }))
            }
            (Delta::Signature(signature), _) => {
                self.parts
                    .push(Part::Reasoning(Reasoning { text: String::new(), signature: Some(signature) }));
            }
            (Delta::Media(media), _) => self.parts.push(Part::Media(media)),
            (Delta::ToolCall(call), _) => self.parts.push(Part::ToolCall(call)),
            (Delta::Usage(usage), _) => self.usage = Some(usage),
            (Delta::Stop(stop), _) => self.stop = Some(stop),
            (Delta::Failed(error), _) => self.error = Some(error),
        }
    }

    /// A stream that gives this reply again.
    pub fn deltas(self) -> Vec<Delta> {
        let mut deltas = vec![Delta::Start { id: self.id, model: self.model }];
        for part in self.parts {
            match part {
                Part::Text(text) => deltas.push(Delta::Text(text)),
                Part::Refusal(text) => deltas.push(Delta::Refusal(text)),
                Part::Reasoning(Reasoning { text, signature }) => {
                    deltas.extend((!text.is_empty()).then_some(Delta::Reasoning(text)));
                    deltas.extend(signature.map(Delta::Signature));
                }
                Part::Media(media) => deltas.push(Delta::Media(media)),
                Part::ToolCall(call) => deltas.push(Delta::ToolCall(call)),
                Part::ToolResult(_) => {}
            }
        }
        deltas.extend(
            [self.stop.map(Delta::Stop), self.usage.map(Delta::Usage), self.error.map(Delta::Failed)]
                .into_iter()
                .flatten(),
        );
        deltas
    }

    /// What the model said, without its reasoning.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) | Part::Refusal(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(|part| if let Part::ToolCall(call) = part { Some(call) } else { None })
    }
}

impl FromIterator<Delta> for Reply {
    fn from_iter<I: IntoIterator<Item = Delta>>(deltas: I) -> Self {
        let mut reply = Self::default();
        deltas.into_iter().for_each(|delta| reply.push(delta));
        reply
    }
}
