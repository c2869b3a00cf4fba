//! An adapter's rules: what a model call is for, and where the agent's output holds its result.

use serde_json::Value;

use crate::Adapter;

/// The one kind of call that is a step.
pub(crate) const SUBAGENT: &str = "subagent";

/// What a model call is for, when it is not a turn of the agent's main conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallKind {
    pub name: String,
    /// It costs no step.
    pub side: bool,
}

/// What an agent says of its own work. No verdict depends on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AgentResult {
    pub answer: Option<String>,
    pub error: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct CallRule {
    pub kind: String,
    pub path_ends: Option<String>,
    /// Each on a header, by its lower-case name, or else on the body.
    pub when: Vec<(Option<String>, Condition)>,
}

/// Picks the last line of output that meets every condition.
#[derive(Clone, Debug)]
pub(crate) struct LineRule {
    pub when: Vec<Condition>,
    pub text: Pointer,
    /// The text comes in pieces, on JSON lines that follow each other.
    pub pieces: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub at: Pointer,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    Is(Value),
    StartsWith(String),
    Contains(String),
    Present(bool),
}

/// The segments of a JSON pointer. In a list, `*` is any item and a negative number counts from the end.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pointer(pub Vec<String>);

impl Adapter {
    /// What a call is for, by the first rule that fits. `header` looks up a request header by lower-case name.
    pub fn call_kind(
        &self,
        path: &str,
        header: &dyn Fn(&str) -> Option<String>,
        body: &Value,
    ) -> Option<CallKind> {
        let path = path.split_once('?').map_or(path, |(path, _)| path);
        let holds = |(name, condition): &(Option<String>, Condition)| match name.as_deref().map(header) {
            None => condition.holds(body),
            Some(Some(text)) if condition.at.0.is_empty() => condition.holds(&text.into()),
            Some(text) => condition.holds(&text.as_deref().map_or(Value::Null, json_or_text)),
        };
        let fits = |rule: &&CallRule| {
            rule.path_ends.as_ref().is_none_or(|end| path.ends_with(end)) && rule.when.iter().all(holds)
        };
        let rule = self.calls.iter().find(fits)?;
        Some(CallKind { name: rule.kind.clone(), side: rule.kind != SUBAGENT })
    }

    pub fn reads_answer(&self) -> bool {
        self.answer.is_some()
    }

    /// `log` is what the agent wrote to its standard output and error.
    pub fn read_result(&self, log: &str) -> AgentResult {
        let read = |rule: &Option<LineRule>| rule.as_ref()?.read(log);
        AgentResult { answer: read(&self.answer), error: read(&self.error) }
    }
}

impl LineRule {
    fn read(&self, log: &str) -> Option<String> {
        let mut pieces = Vec::new();
        for line in log.lines().rev().map(json_or_text) {
            let text = self.text.find(&line).into_iter().rev().find_map(Value::as_str);
            match text.filter(|_| self.when.iter().all(|condition| condition.holds(&line))) {
                Some(text) if !self.pieces => return Some(text.to_owned()),
                Some(text) => pieces.push(text.to_owned()),
                // Plain text, such as a warning, may come between two pieces.
                None if line.is_object() && !pieces.is_empty() => break,
                None => {}
            }
        }
        pieces.reverse();
        (!pieces.is_empty()).then(|| pieces.concat())
    }
}

impl Condition {
    fn holds(&self, value: &Value) -> bool {
        let found = self.at.find(value);
        let mut texts = found.iter().filter_map(|value| value.as_str());
        match &self.test {
            Test::Is(expected) => found.contains(&expected),
            Test::StartsWith(start) => texts.any(|text| text.starts_with(start)),
            Test::Contains(part) => texts.any(|text| text.contains(part)),
            Test::Present(expected) => found.iter().any(|value| !value.is_null()) == *expected,
        }
    }
}

impl Pointer {
    fn find<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        self.0.iter().fold(vec![value], |found, segment| {
            found.into_iter().flat_map(|value| children(value, segment)).collect()
        })
    }
}

fn children<'a>(value: &'a Value, segment: &str) -> &'a [Value] {
    let child = match value {
        Value::Array(items) if segment == "*" => return items,
        Value::Array(items) => segment
            .parse::<isize>()
            .ok()
            .and_then(|index| items.get(if index < 0 { items.len() } else { 0 }.checked_add_signed(index)?)),
        _ => value.get(segment),
    };
    child.map_or(&[], std::slice::from_ref)
}

fn json_or_text(text: &str) -> Value {
    serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or_else(|| text.into())
}
