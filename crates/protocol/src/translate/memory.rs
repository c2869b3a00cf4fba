//! Remembers a provider's reasoning and signatures, which an agent of another protocol cannot carry.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::{Message, Notes, Part, Role, ToolCall};

/// Past this, the oldest answers are forgotten.
const MOST_BYTES: usize = 64 << 20;
/// What a part is charged on top of its text, for itself and its key.
const PART_BYTES: usize = 512;

/// Finds an answer again: by one of its calls, or by all that it said and called.
type Key = blake3::Hash;

struct Answer {
    parts: Vec<Part>,
    keys: Vec<Key>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Memory {
    answers: VecDeque<Answer>,
    /// How many answers were forgotten, which is the number of the first in `answers`.
    forgotten: usize,
    bytes: usize,
    /// Until an answer has had any, there is nothing to look for in a conversation.
    has_reasoning: bool,
    /// The numbers of the answers with each key, oldest first.
    numbers: HashMap<Key, VecDeque<usize>>,
}

impl Memory {
    /// Answers with no reasoning are kept too, so that they are not taken for an equal one that had some.
    pub(super) fn keep(&mut self, parts: &[Part]) {
        let Some(content) = content_key(parts) else { return };
        let keys: Vec<_> = calls(parts).map(call_key).chain([content]).collect();
        for &key in &keys {
            self.numbers.entry(key).or_default().push_back(self.forgotten + self.answers.len());
        }
        let bytes = parts.iter().map(size).sum();
        self.bytes += bytes;
        self.has_reasoning |= parts.iter().any(is_reasoned);
        self.answers.push_back(Answer { parts: parts.to_vec(), keys, bytes });
        while self.bytes > MOST_BYTES
            && let Some(oldest) = self.answers.pop_front()
        {
            self.forgotten += 1;
            self.bytes -= oldest.bytes;
            for key in oldest.keys {
                if let Some(numbers) = self.numbers.get_mut(&key) {
                    numbers.pop_front();
                    if numbers.is_empty() {
                        self.numbers.remove(&key);
                    }
                }
            }
        }
    }

    /// Leaves in `messages` the reasoning and signatures that the provider gave, and no others.
    pub(super) fn restore(&self, messages: &mut Vec<Message>, notes: &mut Notes) {
        let mut found = self.has_reasoning.then(|| self.find(messages)).into_iter().flatten();
        let mut used = HashSet::new();
        messages.retain_mut(|message| {
            // A provider takes each signature once, even if the agent split the turn.
            let number = found.next().flatten().filter(|&number| used.insert(number));
            let answer = number.map(|number| &self.answers[number - self.forgotten].parts);
            let answer = answer.filter(|parts| parts.iter().any(is_reasoned));
            if answer.is_none() && message.parts.iter().any(is_reasoned) {
                notes.add("reasoning that is not known to be the provider's was left out");
            }
            let was_empty = message.parts.is_empty();
            message.parts.retain(|part| !matches!(part, Part::Reasoning(_)));
            for part in &mut message.parts {
                if let Part::ToolCall(call) = part {
                    call.signature = None;
                }
            }
            if let Some(answer) = answer {
                message.parts = merge(answer, std::mem::take(&mut message.parts));
            }
            was_empty || !message.parts.is_empty()
        });
    }

    /// The number of the answer that each message repeats. Equal turns are paired from the last, since it is
    /// the start of a conversation that agents cut.
    fn find(&self, messages: &[Message]) -> Vec<Option<usize>> {
        let mut taken = HashMap::<Key, usize>::new();
        let mut take = |key| {
            let taken = taken.entry(key).or_default();
            *taken += 1;
            let numbers = self.numbers.get(&key)?;
            numbers.get(numbers.len().checked_sub(*taken)?).copied()
        };
        let mut found = vec![None; messages.len()];
        for (Message { role, parts }, found) in messages.iter().zip(&mut found).rev() {
            if *role == Role::Assistant {
                let by_content = content_key(parts).and_then(&mut take);
                *found = calls(parts).map(call_key).find_map(&mut take).or(by_content);
            }
        }
        found
    }
}

/// The agent's turn, in the order of the provider's answer and with its reasoning. What the agent changed in
/// the text or the calls stays changed.
fn merge(answer: &[Part], turn: Vec<Part>) -> Vec<Part> {
    let is_same_text = words(answer).eq(words(&turn));
    let (mut turn_calls, mut said) = (Vec::new(), Vec::new());
    for part in turn {
        match part {
            Part::ToolCall(call) => turn_calls.push(Some(call)),
            Part::Text(_) | Part::Refusal(_) if is_same_text => {}
            part => said.push(part),
        }
    }
    let places: HashMap<_, _> = turn_calls.iter().flatten().map(|call| call.id.clone()).zip(0..).collect();
    let has_kept_ids = calls(answer).any(|call| places.contains_key(&call.id));
    let mut in_order = 0..;
    let mut merged = Vec::new();
    for part in answer {
        match part {
            Part::Reasoning(_) => merged.push(part.clone()),
            Part::Text(_) | Part::Refusal(_) if is_same_text => merged.push(part.clone()),
            Part::ToolCall(given) => {
                merged.append(&mut said);
                let place = if has_kept_ids { places.get(&given.id).copied() } else { in_order.next() };
                let call = place.and_then(|place: usize| turn_calls.get_mut(place)?.take());
                merged.extend(
                    call.map(|call| Part::ToolCall(ToolCall { signature: given.signature.clone(), ..call })),
                );
            }
            _ => merged.append(&mut said),
        }
    }
    merged.extend(said.into_iter().chain(turn_calls.into_iter().flatten().map(Part::ToolCall)));
    merged
}

fn calls(parts: &[Part]) -> impl Iterator<Item = &ToolCall> {
    parts.iter().filter_map(|part| if let Part::ToolCall(call) = part { Some(call) } else { None })
}

fn texts(parts: &[Part]) -> impl Iterator<Item = &str> {
    parts.iter().filter_map(|part| match part {
        Part::Text(text) | Part::Refusal(text) => Some(text.as_str()),
        _ => None,
    })
}

/// The text without white space, which agents trim and add between parts.
fn words(parts: &[Part]) -> impl Iterator<Item = u8> {
    texts(parts).flat_map(str::bytes).filter(|byte| !byte.is_ascii_whitespace())
}

fn is_reasoned(part: &Part) -> bool {
    matches!(part, Part::Reasoning(_) | Part::ToolCall(ToolCall { signature: Some(_), .. }))
}

fn call_key(call: &ToolCall) -> Key {
    blake3::hash(&[b"\xfe", call.id.as_bytes(), b"\xff", call.name.as_bytes()].concat())
}

/// `None` for a turn that says and calls nothing.
fn content_key(parts: &[Part]) -> Option<Key> {
    let mut content = Vec::new();
    texts(parts)
        .flat_map(str::split_ascii_whitespace)
        .for_each(|word| content.extend_from_slice(word.as_bytes()));
    for call in calls(parts) {
        content.extend([b"\xff", call.name.as_bytes(), b"\xff", call.plain_arguments().as_bytes()].concat());
    }
    (!content.is_empty()).then(|| blake3::hash(&content))
}

fn size(part: &Part) -> usize {
    let (text, signature) = match part {
        Part::Text(text) | Part::Refusal(text) => (text.len(), &None),
        Part::Media(media) => (media.mime_type.len() + media.base64.len(), &None),
        Part::Reasoning(reasoning) => (reasoning.text.len(), &reasoning.signature),
        Part::ToolCall(call) => (call.id.len() + call.name.len() + call.arguments.len(), &call.signature),
        Part::ToolResult(_) => (0, &None),
    };
    PART_BYTES + text + signature.as_ref().map_or(0, |signature| signature.to_string().len())
}
