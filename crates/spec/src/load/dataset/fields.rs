//! A dataset's JSON or YAML object. Keys that nobody asks for are never looked at.

use std::fmt::Display;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::SpecError;
use crate::load::source::Source;

pub(super) struct Fields {
    source: Source,
    pub(super) values: Map<String, Value>,
}

impl Fields {
    pub(super) fn json(path: &Path) -> Result<Self, SpecError> {
        let source = Source::read(path)?;
        let values = serde_json::from_str(&source.text).map_err(|error| {
            let cause = error.to_string();
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            source.mistake_at(offset(&source.text, error.line(), error.column()), cause)
        })?;
        Ok(Self { source, values })
    }

    pub(super) fn yaml(path: &Path) -> Result<Self, SpecError> {
        let source = Source::read(path)?;
        let values =
            serde_saphyr::from_str_with_options(&source.text, serde_saphyr::options! { with_snippet: false })
                .map_err(|error| {
                    let place =
                        error.location().map(|it| offset(&source.text, it.line() as _, it.column() as _));
                    source.mistake_at(place.unwrap_or_default(), error)
                })?;
        Ok(Self { source, values })
    }

    /// `key` may lead into objects, as in `hint/level1`. A null is as good as no key.
    pub(super) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, SpecError> {
        let mut path = key.split('/');
        let first = path.next().and_then(|name| self.values.get(name));
        let value = path.fold(first, |value, name| value?.get(name)).filter(|value| !value.is_null());
        value.map(T::deserialize).transpose().map_err(|cause| self.mistake(key, cause))
    }

    pub(super) fn or_default<T: DeserializeOwned + Default>(&self, key: &str) -> Result<T, SpecError> {
        self.get(key).map(Option::unwrap_or_default)
    }

    /// Placed where the file first has the key.
    pub(super) fn mistake(&self, key: &str, cause: impl Display) -> SpecError {
        let name = key.rsplit('/').next().unwrap_or(key);
        let place =
            [format!("\"{name}\""), format!("{name}:")].iter().find_map(|it| self.source.text.find(it));
        self.source.mistake_at(place.unwrap_or_default(), format!("`{}`: {cause}", key.replace('/', ".")))
    }
}

fn offset(text: &str, line: usize, column: usize) -> usize {
    text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>()
        + column.saturating_sub(1)
}

/// A value as a prompt or a variable has it. A list is joined with commas.
pub(super) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// From a number or its digits.
pub(super) fn port(value: &Value) -> Option<u16> {
    text(value).trim().trim_end_matches("/tcp").parse().ok().filter(|port| *port != 0)
}

pub(super) fn items(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

pub(super) fn entries(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_object).into_iter().flatten()
}
