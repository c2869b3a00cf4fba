//! A trajectory as other tools see one: conversations of turns, each tool call beside its result.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use tiltyard_evidence::{CallOutcome, Tokens};
use tiltyard_trajectory::{Entry, Item, Speaker, ToolResult, Trajectory};

#[derive(Default)]
pub(super) struct Conversation {
    /// `thread-N` or `side-calls`.
    pub(super) name: String,
    pub(super) turns: Vec<Turn>,
}

pub(super) enum Turn {
    /// What the agent put to the model.
    Said {
        at_us: u64,
        speaker: Speaker,
        text: String,
    },
    Call(Call),
}

#[derive(Default)]
pub(super) struct Call {
    pub(super) number: u64,
    pub(super) step: Option<u32>,
    pub(super) kind: Option<String>,
    pub(super) began_us: u64,
    pub(super) ended_us: u64,
    pub(super) reasoning: String,
    pub(super) text: String,
    pub(super) tools: Vec<ToolUse>,
    pub(super) tokens: Tokens,
    /// `None` when the log ends before the call does.
    pub(super) outcome: Option<CallOutcome>,
}

pub(super) struct ToolUse {
    /// Made from the call's number, since providers' own ids may be missing or repeat.
    pub(super) id: String,
    pub(super) name: String,
    /// Always an object. Other arguments are its `input`, as text.
    pub(super) arguments: Value,
    /// With the time at which the agent reported it.
    pub(super) result: Option<(u64, ToolResult)>,
}

impl Call {
    pub(super) fn is_answered(&self) -> bool {
        self.step.is_some() || matches!(self.outcome, Some(CallOutcome::Completed | CallOutcome::Declined))
    }

    pub(super) fn failure(&self) -> Option<&str> {
        match &self.outcome {
            Some(CallOutcome::Completed | CallOutcome::Declined) => None,
            Some(CallOutcome::Rejected { cause } | CallOutcome::Failed { cause }) => Some(cause),
            Some(CallOutcome::Filtered) => Some("the provider's filter blocked the call"),
            Some(CallOutcome::Abandoned) | None => Some("the try ended during the call"),
        }
    }
}

/// Side calls of all threads come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Thread(usize),
    Side,
}

#[derive(Default)]
struct Builder {
    turns: BTreeMap<Key, Vec<Turn>>,
    in_flight: BTreeMap<u64, (Key, Call)>,
    /// Where each call that has ended lies.
    places: HashMap<u64, (Key, usize)>,
    /// What the model got in place of the agent's system prompt, and the conversations that show it.
    system_override: Option<String>,
    overridden: HashSet<usize>,
}

impl Conversation {
    /// The main one, which may be empty, and the others.
    pub(super) fn all(trajectory: Trajectory) -> (Self, Vec<Self>) {
        let mut builder = Builder::default();
        trajectory.entries.into_iter().for_each(|entry| builder.add(entry));
        while let Some(&number) = builder.in_flight.keys().next() {
            builder.end(number);
        }
        let named = |(key, turns)| match key {
            Key::Thread(number) => Self { name: format!("thread-{number}"), turns },
            Key::Side => Self { name: "side-calls".to_owned(), turns },
        };
        let main = named((Key::Thread(0), builder.turns.remove(&Key::Thread(0)).unwrap_or_default()));
        (main, builder.turns.into_iter().map(named).collect())
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.turns.iter().filter_map(|turn| if let Turn::Call(call) = turn { Some(call) } else { None })
    }
}

impl Builder {
    fn add(&mut self, Entry { at_us, thread, call: number, step, item, .. }: Entry) {
        let in_flight = number.and_then(|number| self.in_flight.get_mut(&number));
        let key = in_flight.as_ref().map_or(Key::Thread(thread.unwrap_or(0)), |(key, _)| *key);
        match (item, in_flight.map(|(_, call)| call)) {
            (Item::SystemOverride { text }, _) => self.system_override = Some(text),
            (Item::CallStarted { kind, side }, _) => {
                let (number, key) = (number.unwrap_or_default(), if side { Key::Side } else { key });
                let call = Call { number, step, kind, began_us: at_us, ended_us: at_us, ..Call::default() };
                self.in_flight.insert(number, (key, call));
                if let (Key::Thread(thread), Some(text)) = (key, self.system_override.clone())
                    && self.overridden.insert(thread)
                {
                    self.say(key, at_us, Speaker::System, text);
                }
            }
            (Item::SystemPrompt { text }, _) if key == Key::Side || self.system_override.is_none() => {
                self.say(key, at_us, Speaker::System, text)
            }
            (Item::Prompt { speaker, text }, _) => self.say(key, at_us, speaker, text),
            (Item::ToolResult(result), _) => match self.tool_use(number, result.index) {
                Some(tool) => tool.result = Some((at_us, result)),
                // No answer of the model asked for it, so it is the agent's own word.
                None => self.say(key, at_us, Speaker::User, result.text),
            },
            (Item::Reasoning { text }, Some(call)) => append(&mut call.reasoning, &text),
            (Item::Text { text } | Item::Refusal { text }, Some(call)) => append(&mut call.text, &text),
            (Item::ToolCall(tool), Some(call)) => {
                let parsed = serde_json::from_str(&tool.arguments).ok().filter(Value::is_object);
                call.tools.push(ToolUse {
                    id: format!("call-{}-{}", call.number, tool.index),
                    name: tool.name,
                    arguments: parsed.unwrap_or_else(|| json!({ "input": tool.arguments })),
                    result: None,
                });
            }
            (Item::CallEnded { outcome, tokens, .. }, Some(call)) => {
                (call.outcome, call.tokens, call.ended_us) = (Some(outcome), tokens, at_us);
                self.end(number.unwrap_or_default());
            }
            _ => {}
        }
    }

    fn say(&mut self, key: Key, at_us: u64, speaker: Speaker, text: String) {
        self.turns.entry(key).or_default().push(Turn::Said { at_us, speaker, text });
    }

    fn end(&mut self, number: u64) {
        let Some((key, call)) = self.in_flight.remove(&number) else { return };
        let turns = self.turns.entry(key).or_default();
        self.places.insert(number, (key, turns.len()));
        turns.push(Turn::Call(call));
    }

    fn tool_use(&mut self, call: Option<u64>, index: Option<usize>) -> Option<&mut ToolUse> {
        let (key, place) = self.places.get(&call?)?;
        let Turn::Call(call) = self.turns.get_mut(key)?.get_mut(*place)? else { return None };
        call.tools.get_mut(index?)
    }
}

fn append(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push('\n');
    }
    text.push_str(more);
}
