//! A task's variants, and the draw that picks one for an attempt.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::digest::Digest;
use crate::{SpecError, Task};

pub(crate) const SEED: &str = "seed";

/// What was drawn, by name, with `seed`. It is empty for a task that does not vary.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant(pub Map<String, Value>);

impl Variant {
    /// What `{{ variant.NAME }}` stands for, or with no name `{{ variant }}`.
    pub(crate) fn text(&self, name: Option<&str>) -> Option<String> {
        let Some(name) = name else { return Some(Value::from(self.0.clone()).to_string()) };
        let value = match name.split_once('.') {
            Some((name, key)) => self.0.get(name)?.get(key)?,
            None => self.0.get(name)?,
        };
        Some(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// All that can follow `variant.` in a placeholder.
    pub(crate) fn names(&self) -> Vec<String> {
        let names = self.0.iter().flat_map(|(name, value)| match value.as_object() {
            Some(table) => table.keys().map(|key| format!("{name}.{key}")).collect(),
            None => vec![name.clone()],
        });
        names.collect()
    }
}

/// What there is to draw from, by name. No list is empty.
#[derive(Debug)]
pub(crate) struct Choices(pub BTreeMap<String, Vec<Value>>);

impl Choices {
    /// Each draw has a digest of its own, so adding a name leaves the others as they were.
    pub(crate) fn draw(&self, seed: u64, task: &str, attempt: u32) -> Variant {
        self.pick(|name| {
            let mut digest = Digest::default();
            let [a, b, c, d, ..] =
                digest.field(seed.to_le_bytes()).field(task).field(attempt.to_le_bytes()).field(name).bytes();
            // So that `seed` fits a signed 32-bit number in whatever language reads it.
            (u32::from_le_bytes([a, b, c, d]) >> 1) as usize
        })
    }

    /// The fewest variants in which every choice occurs. There is at least one.
    pub(crate) fn covering(&self) -> impl Iterator<Item = Variant> {
        let longest = self.0.values().map(Vec::len).max().unwrap_or(1);
        (0..longest).map(|round| self.nth(round))
    }

    pub(crate) fn nth(&self, round: usize) -> Variant {
        self.pick(|_| round)
    }

    fn pick(&self, number: impl Fn(&str) -> usize) -> Variant {
        let drawn = self.0.iter().map(|(name, list)| (name.clone(), list[number(name) % list.len()].clone()));
        Variant(drawn.chain([(SEED.to_owned(), number(SEED).into())]).collect())
    }
}

impl Task {
    /// The task as every system meets it in one attempt of a run with this seed.
    pub fn drawn(self: &Arc<Self>, seed: u64, attempt: u32) -> Result<Arc<Self>, SpecError> {
        let Some(recipe) = self.recipe.as_ref().filter(|_| !self.variant.0.is_empty()) else {
            return Ok(Arc::clone(self));
        };
        recipe.build(recipe.choices.draw(seed, &self.name, attempt)).map(Arc::new)
    }
}
