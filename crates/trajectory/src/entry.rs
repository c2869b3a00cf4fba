//! What a trajectory holds.

use std::collections::BTreeMap;

use serde::Serialize;
use tiltyard_evidence::{CallOutcome, Denial, Exit, PlannedTrial, StopReason, Tokens};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Trajectory {
    pub trial: PlannedTrial,
    pub try_number: u32,
    /// Of all calls, side calls included.
    pub tokens: Tokens,
    /// In the order of the evidence.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    /// The record of the evidence that it comes from.
    pub record: u64,
    pub at_us: u64,
    /// Its conversation: 0 is the first, and subagents have their own.
    pub thread: Option<usize>,
    /// Its model call. For a tool result, that is the one that asked for it, if any did.
    pub call: Option<u64>,
    /// That call's step. A side call has none, nor has a call that was not answered.
    pub step: Option<u32>,
    #[serde(flatten)]
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Item {
    /// `kind` is as the agent's adapter names it, such as `subagent` or `compaction`.
    CallStarted {
        kind: Option<String>,
        side: bool,
    },
    /// A part of the agent's own system prompt that is new or has changed.
    SystemPrompt {
        text: String,
    },
    /// What the model got in place of the agent's system prompt.
    SystemOverride {
        text: String,
    },
    /// What the agent put into the conversation. Media is named, as in `[image/png, 912 bytes]`.
    Prompt {
        speaker: Speaker,
        text: String,
    },
    /// Empty when the provider withholds it.
    Reasoning {
        text: String,
    },
    Text {
        text: String,
    },
    Refusal {
        text: String,
    },
    ToolCall(ToolCall),
    /// As the agent first reported it to the model.
    ToolResult(ToolResult),
    /// What the gateway stripped, changed or left out, the first time that it did.
    Note {
        text: String,
    },
    /// The request is in the evidence, but cannot be read as a conversation.
    Unreadable,
    ProviderFailed {
        status: Option<u16>,
        cause: String,
    },
    CallEnded {
        outcome: CallOutcome,
        partial: bool,
        tokens: Tokens,
    },
    CallDenied {
        path: String,
        reason: Denial,
        cause: String,
    },
    Stopped {
        reason: StopReason,
    },
    AgentEnded {
        exit: Exit,
    },
    /// The agent's claim, which proves nothing.
    AgentReported {
        answer: Option<String>,
        error: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    System,
    User,
    /// The agent wrote it in the model's name.
    Assistant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ToolCall {
    /// Its place among the calls of its answer, from 0.
    pub index: usize,
    /// As the agent knows it, as `namespace.name` if it has a namespace.
    pub name: String,
    /// JSON with sorted keys and no white space, or else the text that the model wrote.
    pub arguments: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ToolResult {
    /// That of the call that it answers.
    pub index: Option<usize>,
    pub name: String,
    pub text: String,
    pub is_error: bool,
}

/// What the model called in one step, and what came of it. Both are in the order of the calls.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Step<'a> {
    pub number: u32,
    pub tool_calls: Vec<&'a ToolCall>,
    /// A call has none if no later request reported one.
    pub tool_results: Vec<&'a ToolResult>,
}

impl Trajectory {
    pub fn steps(&self) -> Vec<Step<'_>> {
        let mut steps = BTreeMap::new();
        for entry in &self.entries {
            let Some(number) = entry.step else { continue };
            let step = steps.entry(number).or_insert_with(|| Step { number, ..Step::default() });
            match &entry.item {
                Item::ToolCall(call) => step.tool_calls.push(call),
                Item::ToolResult(result) => step.tool_results.push(result),
                _ => {}
            }
        }
        steps.values_mut().for_each(|step| step.tool_results.sort_by_key(|result| result.index));
        steps.into_values().collect()
    }
}
