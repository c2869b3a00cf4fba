//! A mapping in a YAML file. Settings are taken out as they are used, so what remains has no counterpart.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::left_out;
use super::output::Output;
use crate::InteropError;
use crate::import::file;

/// No message holds a value, since it may be a key.
#[derive(Clone, Default)]
pub(super) struct Section {
    pub(super) file: PathBuf,
    /// The keys that lead to it, each with a dot after it.
    place: String,
    pub(super) settings: Map<String, Value>,
}

impl Section {
    pub(super) fn read(path: &Path) -> Result<Self, InteropError> {
        match file::yaml(path)? {
            Value::Object(settings) => Ok(Self { file: path.to_owned(), place: String::new(), settings }),
            _ => Err(InteropError::input(path, "it holds no YAML mapping, so it is no file of CAGE's")),
        }
    }

    /// A path in this file, which is relative to its folder.
    pub(super) fn path(&self, text: &str) -> PathBuf {
        let home = text.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
        home.unwrap_or_else(|| self.file.with_file_name("").join(text))
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.settings.get(key).is_some_and(|value| !is_empty(value))
    }

    /// The first of these spellings that is set, or else the first.
    pub(super) fn spelling<'a>(&self, keys: &[&'a str]) -> &'a str {
        keys.iter().find(|key| self.has(key)).or(keys.first()).copied().unwrap_or_default()
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Value> {
        self.settings.shift_remove(key).filter(|value| !is_empty(value))
    }

    pub(super) fn text(&mut self, key: &str) -> Result<Option<String>, InteropError> {
        self.take(key)
            .map(|value| scalar(&value).ok_or_else(|| self.mistake(key, "must be text")))
            .transpose()
    }

    pub(super) fn number(&mut self, key: &str) -> Result<Option<f64>, InteropError> {
        let number = |value| scalar(&value)?.trim().parse().ok().filter(|it: &f64| it.is_finite());
        self.take(key).map(|it| number(it).ok_or_else(|| self.mistake(key, "must be a number"))).transpose()
    }

    /// CAGE reads 0 as no limit.
    pub(super) fn limit(&mut self, key: &str) -> Result<Option<u64>, InteropError> {
        Ok(self.number(key)?.filter(|number| *number > 0.0).map(|number| number.ceil() as u64))
    }

    /// A single value counts as a list of one.
    pub(super) fn list(&mut self, key: &str) -> Vec<Value> {
        match self.take(key) {
            Some(Value::Array(items)) => items,
            one => Vec::from_iter(one),
        }
    }

    pub(super) fn texts(&mut self, key: &str) -> Result<Vec<String>, InteropError> {
        let texts = self.list(key).iter().map(scalar).collect::<Option<_>>();
        texts.ok_or_else(|| self.mistake(key, "must be a list of texts"))
    }

    /// A mapping of names to texts.
    pub(super) fn pairs(&mut self, key: &str) -> Result<Vec<(String, String)>, InteropError> {
        let pairs = self.section(key)?.settings.into_iter().filter(|(_, value)| !value.is_null());
        let pairs = pairs.map(|(name, value)| Some((name, scalar(&value)?))).collect::<Option<_>>();
        pairs.ok_or_else(|| self.mistake(key, "must map names to texts"))
    }

    /// Empty if it is not set.
    pub(super) fn section(&mut self, key: &str) -> Result<Self, InteropError> {
        let value = self.take(key).unwrap_or_else(|| Map::new().into());
        self.child(key, value)
    }

    pub(super) fn child(&self, key: &str, value: Value) -> Result<Self, InteropError> {
        let Value::Object(settings) = value else { return Err(self.mistake(key, "must be a mapping")) };
        Ok(Self { file: self.file.clone(), place: format!("{}{key}.", self.place), settings })
    }

    pub(super) fn mistake(&self, key: &str, cause: impl Display) -> InteropError {
        InteropError::input(&self.file, format_args!("`{}{key}` {cause}", self.place))
    }

    pub(super) fn leave(&self, key: &str, note: impl Display, output: &mut Output<'_>) {
        output.leave(&self.file, format!("{}{key}", self.place), note.to_string());
    }

    /// Lists each setting that was not taken.
    pub(super) fn finish(self, output: &mut Output<'_>) {
        for (key, value) in self.settings.iter().filter(|(_, value)| !is_empty(value)) {
            match self.child(key, value.clone()) {
                Ok(inner) => inner.finish(output),
                Err(_) => self.leave(key, left_out::note(&format!("{}{key}", self.place)), output),
            }
        }
    }
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_empty(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}
