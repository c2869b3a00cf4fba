//! `[[calls]]` and `[result]` in an adapter file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::names::header_name;
use super::source::{At, Source};
use super::values::json;
use crate::SpecError;
use crate::rules::{CallRule, Condition, LineRule, Pointer, SUBAGENT, Test};

/// Recognises one kind of model call. Everything that it gives must hold.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CallRule")]
pub(super) struct CallTable {
    /// "subagent" is a step. Any other word, such as "compaction", is a side call.
    kind: At<String>,
    /// How the request's path ends, before any query.
    path_ends: Option<At<String>>,
    /// Conditions on the request's body and headers.
    #[serde(default)]
    when: Vec<At<ConditionTable>>,
}

/// Where the agent's output holds its result.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Result")]
pub(super) struct ResultTable {
    /// The agent's last words.
    pub answer: Option<LineTable>,
    /// Why the agent failed.
    pub error: Option<LineTable>,
}

/// Picks the last line of output that meets every condition.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LineRule")]
pub(super) struct LineTable {
    /// Conditions on the line.
    #[serde(default)]
    when: Vec<At<ConditionTable>>,
    /// A pointer to the text in a JSON line. Without it, the text is a whole line that is not JSON.
    text: Option<At<String>>,
    /// Join the texts of the lines that follow each other.
    #[serde(default)]
    pieces: bool,
}

/// One test, with `is`, `starts_with`, `contains` or `present`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Condition")]
struct ConditionTable {
    /// Test this request header instead of the body.
    header: Option<At<String>>,
    /// A JSON pointer, such as "/messages/-1/role". In a list, `*` is any item and -1 is the last.
    at: Option<At<String>>,
    /// The value is exactly this.
    #[schemars(with = "Option<Value>")]
    is: Option<At<toml::Value>>,
    /// The value is text that starts with this.
    starts_with: Option<At<String>>,
    /// The value is text that holds this. It cannot mark a side call.
    contains: Option<At<String>>,
    /// Whether there is a value.
    present: Option<bool>,
}

impl CallTable {
    pub(super) fn resolve(&self, source: &Source) -> Result<CallRule, SpecError> {
        let mut when = Vec::new();
        for at in &self.when {
            let header = source.check_optional(&at.value.header, |name| header_name(name))?;
            if header.is_none() && at.value.at.is_none() {
                return Err(source.mistake(at, "a condition on a call needs `header`, or `at` for the body"));
            }
            if at.value.contains.is_some() && self.kind.value != SUBAGENT {
                let cause = "`contains` cannot mark a side call, since a step may quote any text; use `is` or `starts_with`";
                return Err(source.mistake(at, cause));
            }
            when.push((header, condition(source, at)?));
        }
        let path_ends = source.check_optional(&self.path_ends, |end| not_empty("path_ends", end))?;
        if path_ends.is_none() && when.iter().all(|(_, c)| matches!(c.test, Test::Present(false))) {
            let cause = "this rule could fit an ordinary step; it needs `path_ends`, or a condition in \
                         `when` on something that the call has";
            return Err(source.mistake(&self.kind, cause));
        }
        Ok(CallRule { kind: source.check(&self.kind, |word| kind(word))?, path_ends, when })
    }
}

impl LineTable {
    pub(super) fn resolve(&self, source: &Source) -> Result<LineRule, SpecError> {
        if let Some(header) = self.when.iter().find_map(|at| at.value.header.as_ref()) {
            return Err(source.mistake(header, "a line of output has no `header`"));
        }
        Ok(LineRule {
            when: self.when.iter().map(|at| condition(source, at)).collect::<Result<_, _>>()?,
            text: source.check_optional(&self.text, |text| pointer(text))?.unwrap_or_default(),
            pieces: self.pieces,
        })
    }
}

fn condition(source: &Source, at: &At<ConditionTable>) -> Result<Condition, SpecError> {
    let table = &at.value;
    let text = |key, at| source.check(at, |text: &String| not_empty(key, text));
    let test = match (&table.is, &table.starts_with, &table.contains, table.present) {
        (Some(value), None, None, None) => Test::Is(source.check(value, json)?),
        (None, Some(start), None, None) => Test::StartsWith(text("starts_with", start)?),
        (None, None, Some(part), None) => Test::Contains(text("contains", part)?),
        (None, None, None, Some(present)) => Test::Present(present),
        _ => {
            return Err(
                source.mistake(at, "a condition has one of `is`, `starts_with`, `contains` and `present`")
            );
        }
    };
    Ok(Condition { at: source.check_optional(&table.at, |text| pointer(text))?.unwrap_or_default(), test })
}

fn pointer(text: &str) -> Result<Pointer, String> {
    let rest = text.strip_prefix('/').ok_or("a pointer starts with `/`, as in \"/messages/0/role\"")?;
    Ok(Pointer(rest.split('/').map(|segment| segment.replace("~1", "/").replace("~0", "~")).collect()))
}

fn not_empty(key: &str, text: &str) -> Result<String, String> {
    if text.is_empty() { Err(format!("an empty `{key}` would fit everything")) } else { Ok(text.to_owned()) }
}

fn kind(word: &str) -> Result<String, String> {
    if !(1..=40).contains(&word.len()) || !word.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c)) {
        return Err("`kind` is one short word in lower case, such as \"compaction\"".to_owned());
    }
    // A slip here would turn steps into side calls.
    if word != SUBAGENT && strsim::levenshtein(word, SUBAGENT) <= 2 {
        return Err(format!("`{word}` would be a side call; did you mean `subagent`, which is a step?"));
    }
    Ok(word.to_owned())
}
