//! `[variants]` and `secrets` in a task file.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::source::{At, List, Source, Table};
use super::values::json;
use crate::SpecError;
use crate::secrets::is_variable_name;
use crate::variant::{Choices, SEED};

const MOST_NAMES: usize = 1000;
const MOST_CHOICES: usize = 200;
const LONGEST_VALUE: usize = 200;
/// None of these ends a quoted text in TOML, JSON, SQL, HTML or a shell.
const PUNCTUATION: &str = " -_./:@";

pub(super) type VariantsTable = Table<List<toml::Value>>;

/// The part of a task file that is needed to read the rest.
#[derive(Deserialize)]
struct Head {
    #[serde(default)]
    variants: VariantsTable,
}

pub(super) fn choices(source: &Source) -> Result<Choices, SpecError> {
    let Head { variants } = source.parse()?;
    if let Some((name, _)) = variants.0.get(MOST_NAMES) {
        return Err(source.mistake(name, format!("`variants` can have at most {MOST_NAMES} names")));
    }
    let mut choices = BTreeMap::new();
    for (at, list) in &variants.0 {
        let name = source.check(at, |text| name(text))?;
        if name == SEED {
            return Err(source.mistake(at, "`seed` is reserved: every variant has one"));
        }
        if !(1..=MOST_CHOICES).contains(&list.value.len()) {
            return Err(source.mistake(list, format!("list 1 to {MOST_CHOICES} choices")));
        }
        let mut values = Vec::new();
        for at in &list.value {
            let value = source.check(at, choice)?;
            if values.first().is_some_and(|first| keys(first) != keys(&value)) {
                return Err(
                    source.mistake(at, format!("each choice of `{name}` needs the keys of the first"))
                );
            }
            values.push(value);
        }
        choices.insert(name, values);
    }
    Ok(Choices(choices))
}

pub(super) fn secrets(source: &Source, list: &[At<String>]) -> Result<Vec<String>, SpecError> {
    if let Some(at) = list.get(MOST_NAMES) {
        return Err(source.mistake(at, format!("a task can have at most {MOST_NAMES} secrets")));
    }
    let mut names = Vec::new();
    for at in list {
        if names.contains(&at.value) {
            return Err(source.mistake(at, format!("the secret `{}` is listed twice", at.value)));
        }
        names.push(source.check(at, |text| name(text))?);
    }
    Ok(names)
}

fn name(text: &str) -> Result<String, String> {
    if text.len() > LONGEST_VALUE || !is_variable_name(&text.replace('-', "_")) {
        return Err(format!(
            "a name is up to {LONGEST_VALUE} letters, digits, `_` and `-`, and no digit comes first"
        ));
    }
    Ok(text.to_owned())
}

fn keys(choice: &Value) -> Option<BTreeSet<&String>> {
    choice.as_object().map(|table| table.keys().collect())
}

fn choice(value: &toml::Value) -> Result<Value, String> {
    match value.as_table() {
        Some(table) => table.iter().map(|(key, value)| Ok((name(key)?, plain(value)?))).collect(),
        None => plain(value),
    }
}

fn plain(value: &toml::Value) -> Result<Value, String> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || PUNCTUATION.contains(c);
    match value {
        toml::Value::String(text) if text.len() > LONGEST_VALUE || !text.chars().all(is_safe) => {
            Err(format!(
                "a choice is up to {LONGEST_VALUE} ASCII letters, digits, spaces and `{}`",
                PUNCTUATION.trim()
            ))
        }
        toml::Value::String(_) | toml::Value::Integer(_) | toml::Value::Boolean(_) => json(value),
        _ => Err("a choice is text, a whole number, true or false, or one table of those".to_owned()),
    }
}
