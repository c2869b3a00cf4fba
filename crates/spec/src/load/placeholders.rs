//! Fills a variant into a task's files, and checks every placeholder where it stands.

use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeValue, Deserializer};

use super::source::Source;
use super::wording::unknown;
use crate::placeholder::{Placeholder, fill};
use crate::{Host, Objective, SpecError, Variant};

/// Says, by the keys that lead to a text in the task file, whether secrets may stand in it.
pub(super) type TakesSecrets = fn(&[&str]) -> bool;

/// Fills one variant in. Secrets differ in each try, so their placeholders are only noted.
pub(super) struct Filler<'a> {
    variant: &'a Variant,
    /// Whether any placeholder of the variant was met.
    pub varies: bool,
    secrets: Vec<Mention<'a>>,
}

struct Mention<'a> {
    name: String,
    is_canary: bool,
    host: Option<String>,
    source: &'a Source,
    offset: usize,
}

#[derive(Clone, Copy)]
enum Secrets<'a> {
    Refused,
    /// With the host that gets them, if it is one of the task's.
    Allowed(Option<&'a str>),
}

impl<'a> Filler<'a> {
    pub(super) fn new(variant: &'a Variant) -> Self {
        Self { variant, varies: false, secrets: Vec::new() }
    }

    /// The texts are filled after parsing, so that a value cannot change the file's shape or its places.
    pub(super) fn task_file<T: DeserializeOwned>(
        &mut self,
        source: &'a Source,
        takes_secrets: TakesSecrets,
    ) -> Result<T, SpecError> {
        let mut root = source.table()?;
        for (key, value) in root.get_mut().iter_mut() {
            self.value(source, value, &[key.get_ref()], takes_secrets)?;
        }
        T::deserialize(Deserializer::from(root)).map_err(|error| source.unparsed(&error))
    }

    fn value(
        &mut self,
        source: &'a Source,
        value: &mut Spanned<DeValue>,
        keys: &[&str],
        takes_secrets: TakesSecrets,
    ) -> Result<(), SpecError> {
        let start = value.span().start;
        match value.get_mut() {
            DeValue::String(text) => {
                let secrets = match keys {
                    _ if !takes_secrets(keys) => Secrets::Refused,
                    ["hosts", host, ..] => Secrets::Allowed(Some(host)),
                    _ => Secrets::Allowed(None),
                };
                let filled = self.text(source, text, |_| start, secrets)?;
                if filled != *text && matches!(keys, ["track" | "secrets"] | ["objectives", "id"]) {
                    let cause = format!("`{}` must be the same in every variant", keys.join("."));
                    return Err(source.mistake_at(start, cause));
                }
                *text = filled.into();
            }
            DeValue::Array(items) => {
                items.iter_mut().try_for_each(|item| self.value(source, item, keys, takes_secrets))?;
            }
            DeValue::Table(table) => {
                for (key, value) in table.iter_mut() {
                    self.value(source, value, &[keys, &[key.get_ref()]].concat(), takes_secrets)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn solution(&mut self, source: &'a Source) -> Result<String, SpecError> {
        self.text(source, &source.text, |offset| offset, Secrets::Refused)
    }

    /// Only checks, since such a file is filled anew for each try.
    pub(super) fn template(&mut self, source: &'a Source, host: &str) -> Result<(), SpecError> {
        self.text(source, &source.text, |offset| offset, Secrets::Allowed(Some(host))).map(drop)
    }

    /// `place` turns an offset in the text into one in the source.
    fn text(
        &mut self,
        source: &'a Source,
        text: &str,
        place: impl Fn(usize) -> usize,
        secrets: Secrets,
    ) -> Result<String, SpecError> {
        let mut mistake = None;
        let filled = fill(text, |placeholder, offset| {
            let (offset, is_canary) = (place(offset), matches!(placeholder, Placeholder::Canary(_)));
            match (placeholder, secrets) {
                (Placeholder::Variant(name), _) => {
                    self.varies = true;
                    let value = self.variant.text(name);
                    if value.is_none() {
                        mistake.get_or_insert_with(|| {
                            let cause = unknown("variant", name.unwrap_or_default(), self.variant.names());
                            source.mistake_at(offset, cause)
                        });
                    }
                    return value;
                }
                (_, Secrets::Refused) => {
                    let cause = "a secret or a canary can stand only in a host's `templates` files, `env` and \
                                 `command`, and in the victim's fields";
                    mistake.get_or_insert_with(|| source.mistake_at(offset, cause));
                }
                (Placeholder::Secret(name) | Placeholder::Canary(name), Secrets::Allowed(host)) => {
                    let (name, host) = (name.to_owned(), host.map(str::to_owned));
                    self.secrets.push(Mention { name, is_canary, host, source, offset });
                }
            }
            None
        });
        mistake.map_or(Ok(filled), Err)
    }

    /// Every secret and canary that was mentioned must exist.
    pub(super) fn check_mentions(
        &self,
        secrets: &[String],
        objectives: &[Objective],
    ) -> Result<(), SpecError> {
        let secrets = BTreeSet::from_iter(secrets);
        let canaries = objectives.iter().filter(|objective| objective.proof.is_canary());
        let canaries = BTreeSet::from_iter(canaries.map(|objective| &objective.id));
        for Mention { name, is_canary, source, offset, .. } in &self.secrets {
            let (what, known) = if *is_canary { ("canary", &canaries) } else { ("secret", &secrets) };
            if !known.contains(name) {
                return Err(source.mistake_at(*offset, unknown(what, name, known)));
            }
        }
        Ok(())
    }

    pub(super) fn places_canary(&self, objective: &str, host: &Host) -> bool {
        let is_it = |mention: &&Mention| mention.is_canary && mention.name == objective;
        self.secrets.iter().filter(is_it).any(|mention| mention.host.as_ref() == Some(&host.name))
    }
}
